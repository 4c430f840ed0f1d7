"""A whole frame, from raw bytes to class map, as one ONNX graph for TensorRT.

It restates the kernel and the decision without leaning on NaN, and tests hold the two equal. Everything
that references change is an input, so new references need no new engine.
"""

import math
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from ...calibration.layout import pixel_major
from ...calibration.projector import Projector, scene_steps
from ...core import Cube
from ...core.class_map import UNKNOWN
from ..decision import GLINT_FLATNESS, glinting_labels
from ..model_file import Model
from .graph_builder import GraphBuilder

_HUGE = 1e38

Tensors = dict[str, tuple[type, tuple[int, ...]]]


@dataclass(frozen=True)
class FrameKind:
    """All that an engine depends on, besides the model."""

    shape: tuple[int, ...]
    counts: bool
    """16-bit counts, which TensorRT can take only as pairs of bytes; otherwise float32."""

    @staticmethod
    def of(cube: Cube) -> "FrameKind":
        return FrameKind(cube.data.shape, pixel_major(cube.data[:1, :1]).dtype == np.uint16)

    def frame_inputs(self) -> Tensors:
        raw = (np.uint8, (*self.shape, 2)) if self.counts else (np.float32, self.shape)
        return {"raw": raw, "distrusted": (np.uint8, (*self.shape[:2], 1))}

    def reference_inputs(self, model: Model) -> Tensors:
        bands = self.shape[2]
        shapes = {"dark": self.shape, "gain": self.shape, "bands": (bands, len(model.stem.bands)), "used": (bands,)}
        return {name: (np.float32, shape) for name, shape in (shapes | {"saturation": (1,), "no_data": (1,)}).items()}

    def outputs(self) -> Tensors:
        image = self.shape[:2]
        return {"labels": (np.uint8, image), "confidence": (np.float32, image), "colour": (np.float32, (*image, 4))}


def frame_values(cube: Cube) -> dict[str, np.ndarray]:
    raw = pixel_major(cube.data)
    distrusted = np.zeros(raw.shape[:2], bool) if cube.bad_pixels is None else cube.bad_pixels
    raw = raw[..., None].view(np.uint8) if raw.dtype == np.uint16 else raw
    return {"raw": raw, "distrusted": distrusted.astype(np.uint8)[..., None]}


def reference_values(projector: Projector, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    calibration = projector.calibration
    span = calibration.span.astype(np.float32)
    usable = (span > 0) & np.isfinite(calibration.dark)
    gain = np.divide(calibration.factors.astype(np.float32), span, out=np.zeros_like(span), where=usable)
    saturation, no_data = np.nan_to_num(projector.limits, nan=_HUGE, posinf=_HUGE, neginf=-_HUGE)[:, None]
    values = {
        "dark": np.broadcast_to(np.nan_to_num(calibration.dark), shape),
        "gain": np.broadcast_to(gain, shape),
        "bands": projector.matrix,
        "used": projector.matrix.any(axis=1),
        "saturation": saturation,
        "no_data": no_data,
    }
    return {name: np.ascontiguousarray(value, np.float32) for name, value in values.items()}


def frame_graph(model: Model, kind: FrameKind, half: bool) -> bytes:
    g, stem, limits = GraphBuilder(), model.stem, model.manifest.thresholds
    for name, (dtype, shape) in (kind.frame_inputs() | kind.reference_inputs(model)).items():
        g.input(name, dtype, shape)
    rows, columns, _ = kind.shape

    raw = g("ReduceSum", g("Mul", g.real("raw"), np.array([1, 256])), [3], keepdims=0) if kind.counts else "raw"
    in_range = g("Less", raw, "saturation"), g("Greater", raw, -_HUGE), g("Not", g("Equal", raw, "no_data"))
    usable = g.every(*in_range, g("Greater", "gain", 0.0))
    faults = g("Add", g.total(g("Where", usable, 0.0, "used")), g.real("distrusted"))
    calibrated = g("Where", usable, g("Mul", g("Sub", raw, "dark"), "gain"), 0.0)
    spectra = g("MatMul", g("Reshape", calibrated, [rows * columns, -1]), "bands")
    weighted = g("Mul", spectra, stem.weights)
    spectra, components, energy = (
        g("Reshape", value, [rows, columns, -1])
        for value in (spectra, g("MatMul", weighted, stem.basis), g.total(g("Mul", weighted, weighted)))
    )
    residual = g("Sub", energy, g.total(g("Mul", components, components)))
    measured = g("Less", faults, 0.5)
    lit = g("Greater", g("Gather", components, [0], axis=2), stem.darkest)
    seen = g.every(measured, lit, g("Greater", energy, 0.0), g("Less", energy, _HUGE))

    features = g("Where", seen, spectra if stem.keeps_bands else components, stem.fill)
    odds, seen = (_by_patch if model.manifest.window.patch > 1 else _by_pixel)(g, model, kind, half, features, seen)

    is_oil = np.isin([*model.manifest.classes, UNKNOWN], model.manifest.oil)
    oil_sum = g.total(g("Mul", odds, is_oil))
    oily = g("GreaterOrEqual", oil_sum, limits.oil)
    eligible = g("Mul", odds, g("Where", oily, is_oil, ~is_oil))
    winner, confidence = g("ArgMax", eligible, axis=2), g("ReduceMax", eligible, axes=[2])
    fits = g("LessOrEqual", residual, g("Add", g("Mul", energy, limits.residual_share), limits.residual_floor))
    doubtful = g.every(g("Not", oily), g("GreaterOrEqual", oil_sum, limits.doubt_or_oil))
    fits = g.every(fits, g("Less", g.real(winner), len(is_oil) - 1.0), g("Not", doubtful))
    colour = g("Gather", spectra, stem.colour_bands().tolist(), axis=2)
    blue, infrared = (g("Gather", colour, [channel], axis=2) for channel in (2, 3))
    glint = g.every(
        fits,
        g("Greater", g("Gather", glinting_labels(model.manifest, stem)[1:], winner), 0.5),
        g("Greater", g("Min", blue, infrared), limits.glint),
        g("Less", infrared, g("Mul", blue, GLINT_FLATNESS)),
    )
    seen = g.every(seen, g("Not", glint), g("Greater", confidence, 0.0))
    labels = g("Where", seen, g("Where", fits, g("Add", g.real(winner), 1.0), float(len(is_oil))), 0.0)
    results = {
        "labels": g("Cast", g("Reshape", labels, [rows, columns]), to=TensorProto.UINT8),
        "confidence": g("Reshape", g("Where", g.every(seen, fits), confidence, 0.0), [rows, columns]),
        "colour": g("Where", measured, colour, np.nan),
    }
    for name, (dtype, shape) in kind.outputs().items():
        g.output(name, dtype, shape, results[name])
    return g.serialised()


def _scene(g: GraphBuilder, model: Model, kind: FrameKind, features: str) -> str:
    if not model.manifest.window.scene:
        return g("Reshape", model.stem.fill, [1, 1, 1, -1])
    steps = scene_steps(kind.shape)
    count = math.prod(-(-side // step) for side, step in zip(kind.shape, steps))
    pixels = g("Reshape", g("Slice", features, [0, 0], list(kind.shape[:2]), [0, 1], list(steps)), [count, -1])
    upper_half = g("TopK", g("Transpose", pixels, perm=[1, 0]), [count - count // 2], axis=1)
    return g("Reshape", g("ReduceMin", upper_half, axes=[1]), [1, 1, 1, -1])


def _by_pixel(g: GraphBuilder, model: Model, kind: FrameKind, half: bool, features: str, seen: str) -> tuple[str, str]:
    """Probabilities (rows, columns, classes), and which pixels are still seen."""
    (rows, columns, _), fill, multiple = kind.shape, model.stem.fill, model.manifest.window.multiple
    scene = {"scene": _scene(g, model, kind, features)}
    below, beside = -rows % multiple, -columns % multiple
    if below or beside:
        features = g("Add", g("Pad", g("Sub", features, fill), [0, 0, 0, below, beside, 0]), fill)
    if halo := model.manifest.window.halo * model.manifest.window.unpadded:
        for axis, side in enumerate((rows, columns)):
            features = g("Gather", features, np.arange(-halo, side + halo).clip(0, side - 1).tolist(), axis=axis)
    shape = 1, rows + below + 2 * halo, columns + beside + 2 * halo
    logits = g.network(model.graph, {"features": g("Unsqueeze", features, [0]), **scene}, shape, half)
    logits = g("Transpose", g("Squeeze", logits, [0]), perm=[1, 2, 0])
    return g("Softmax", g("Slice", logits, [0, 0], [rows, columns], [0, 1]), axis=2), seen


def _by_patch(g: GraphBuilder, model: Model, kind: FrameKind, half: bool, features: str, seen: str) -> tuple[str, str]:
    patch = model.manifest.window.patch
    down, across = (side // patch for side in kind.shape[:2])

    def cut(image: str) -> str:
        grid = g(
            "Reshape",
            g("Slice", image, [0, 0], [down * patch, across * patch], [0, 1]),
            [down, patch, across, patch, -1],
        )
        return g("Reshape", g("Transpose", grid, perm=[0, 2, 1, 3, 4]), [down * across, patch, patch, -1])

    def spread(by_patch: str) -> str:
        image = g("Reshape", by_patch, [down, across, -1])
        for axis, count in enumerate((down, across)):
            image = g("Gather", image, np.minimum(np.arange(kind.shape[axis]) // patch, count - 1).tolist(), axis=axis)
        return image

    odds = g(
        "Softmax",
        g("Reshape", g.network(model.graph, {"features": cut(features)}, [down * across], half), [down * across, -1]),
        axis=1,
    )
    masked = g("ReduceMean", cut(g("Where", seen, 0.0, 1.0)), axes=[1, 2])
    return spread(odds), g.every(seen, g("LessOrEqual", spread(masked), model.manifest.thresholds.void_share))
