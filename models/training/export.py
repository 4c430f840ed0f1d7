"""A trained network as a plain ONNX graph."""

import io
import warnings

import torch
from torch import nn

from ..manifest import Window
from ..runtimes.graph_builder import OPSET, folded


def to_onnx(network: nn.Module, window: Window, feature_count: int) -> bytes:
    side = window.patch if window.patch > 1 else 8 * window.multiple + 2 * window.halo * window.unpadded
    axes = {0: "batch"} if window.patch > 1 else {0: "batch", 2: "rows", 3: "columns"}
    input_axes = {max(0, axis - 1): name for axis, name in axes.items()}
    traced = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, side, side, feature_count), torch.zeros(1, 1, 1, feature_count + window.by_contrast)),
            traced,  # pyright: ignore[reportArgumentType]
            input_names=["features", "scene"],
            output_names=["logits"],
            dynamic_axes={
                "features": input_axes,
                "scene": {0: "batch"},
                "logits": {axis: name + "_out" * (axis > 0) for axis, name in axes.items()},
            },
            opset_version=OPSET,
            dynamo=False,
        )
    return folded(traced.getvalue()).SerializeToString()
