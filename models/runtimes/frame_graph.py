"""A whole frame, from raw bytes to logits, as one ONNX graph for TensorRT.

It restates the kernel without leaning on NaN, and tests hold the two equal. Everything that references or the
background change is an input, so neither needs a new engine.
"""

from dataclasses import dataclass

import numpy as np

from ...calibration.kernel import CONTRAST_FLOOR
from ...calibration.layout import pixel_major
from ...calibration.projector import Projector
from ...calibration.stem import COMPONENTS
from ...core import Cube
from ..model_file import Model
from .context import Context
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

    def frame_inputs(self, model: Model) -> Tensors:
        raw = (np.uint8, (*self.shape, 2)) if self.counts else (np.float32, self.shape)
        inputs: Tensors = {"raw": raw, "distrusted": (np.uint8, (*self.shape[:2], 1))}
        if model.manifest.window.by_contrast:
            return inputs | {"scene": (np.float32, (1, 1, 1, COMPONENTS + 1)), "water": (np.float32, (COMPONENTS,))}
        return inputs | ({} if model.stem.keeps_bands else {"scene": (np.float32, (1, 1, 1, COMPONENTS))})

    def reference_inputs(self, model: Model) -> Tensors:
        bands, depth = self.shape[2], self.depth(model)
        shapes = {
            "dark": self.shape,
            "gain": self.shape,
            "bands": (bands, depth),
            "used": (bands,),
            "weights": (depth,),
            "basis": (depth, COMPONENTS),
            "colours": (depth, 4),
            **dict.fromkeys(("saturation", "no_data", "darkest"), (1,)),
        }
        return {name: (np.float32, shape) for name, shape in shapes.items()}

    def depth(self, model: Model) -> int:
        """The most bands that the stem can have. One that groups a camera's own bands may use any of them."""
        return max(len(model.stem.bands), 0 if model.stem.group_edges_nm is None else self.shape[2])

    def outputs(self, model: Model) -> Tensors:
        image, logits = self.shape[:2], len(model.manifest.classes) + 1 + model.manifest.window.by_contrast
        shapes = {"logits": (logits, *image), "energy": image, "residual": image, "colour": (*image, 4)}
        return {name: (np.float32, shape) for name, shape in shapes.items()}


def frame_values(model: Model, cube: Cube, context: Context) -> dict[str, np.ndarray]:
    raw = pixel_major(cube.data)
    distrusted = np.zeros(raw.shape[:2], bool) if cube.bad_pixels is None else cube.bad_pixels
    raw = raw[..., None].view(np.uint8) if raw.dtype == np.uint16 else raw
    distrusted = distrusted.astype(np.uint8)[..., None]
    values = {"raw": raw, "distrusted": distrusted, "scene": context.scene, "water": context.water}
    return {name: values[name] for name in FrameKind.of(cube).frame_inputs(model)}


def reference_values(model: Model, projector: Projector, kind: FrameKind) -> dict[str, np.ndarray]:
    calibration, stem, shape = projector.calibration, projector.stem, kind.shape
    padded = np.eye(len(stem.bands), kind.depth(model))
    span = calibration.span.astype(np.float32)
    usable = (span > 0) & np.isfinite(calibration.dark)
    gain = np.divide(calibration.factors.astype(np.float32), span, out=np.zeros_like(span), where=usable)
    saturation, no_data = np.nan_to_num(projector.limits, nan=_HUGE, posinf=_HUGE, neginf=-_HUGE)[:, None]
    values = {
        "dark": np.broadcast_to(np.nan_to_num(calibration.dark), shape),
        "gain": np.broadcast_to(gain, shape),
        "bands": projector.matrix @ padded,
        "weights": stem.weights @ padded,
        "basis": padded.T @ stem.basis,
        "colours": padded[stem.colour_bands()].T,
        "darkest": np.array([stem.darkest]),
        "used": projector.matrix.any(axis=1),
        "saturation": saturation,
        "no_data": no_data,
    }
    return {name: np.ascontiguousarray(value, np.float32) for name, value in values.items()}


def frame_graph(model: Model, kind: FrameKind, half: bool) -> bytes:
    g, stem = GraphBuilder(), model.stem
    for name, (dtype, shape) in (kind.frame_inputs(model) | kind.reference_inputs(model)).items():
        g.input(name, dtype, shape)
    rows, columns, _ = kind.shape

    raw = g("ReduceSum", g("Mul", g.real("raw"), np.array([1, 256])), [3], keepdims=0) if kind.counts else "raw"
    in_range = g("Less", raw, "saturation"), g("Greater", raw, -_HUGE), g("Not", g("Equal", raw, "no_data"))
    usable = g.every(*in_range, g("Greater", "gain", 0.0))
    faults = g("Add", g.total(g("Where", usable, 0.0, "used")), g.real("distrusted"))
    calibrated = g("Where", usable, g("Mul", g("Sub", raw, "dark"), "gain"), 0.0)
    spectra = g("MatMul", g("Reshape", calibrated, [rows * columns, -1]), "bands")
    weighted = g("Mul", spectra, "weights")
    by_pixel = g("MatMul", weighted, "basis"), g.total(g("Mul", weighted, weighted)), g("MatMul", spectra, "colours")
    components, energy, colour = (g("Reshape", value, [rows, columns, -1]) for value in by_pixel)
    residual = g("Sub", energy, g.total(g("Mul", components, components)))
    colour_faults = g("MatMul", g("Where", usable, 0.0, 1.0), g("MatMul", "bands", "colours"))
    measured = g("Less", faults, 0.5)
    lit = g("Greater", g.total(g("Mul", components, stem.brightness)), "darkest")
    seen = g.every(measured, lit, g("Greater", energy, 0.0), g("Less", energy, _HUGE))

    features = g("Reshape", spectra, [rows, columns, -1]) if stem.keeps_bands else components
    if model.manifest.window.by_contrast:
        divisor = g("Add", g("Abs", features), g("Add", "water", CONTRAST_FLOOR))
        features = g("Div", g("Sub", features, "water"), divisor)
    features = g("Where", seen, features, stem.fill)
    logits, seen = (_by_patch if model.manifest.window.patch > 1 else _by_pixel)(g, model, kind, half, features, seen)
    results = {
        "logits": logits,
        "energy": g("Reshape", g("Where", seen, energy, np.nan), [rows, columns]),
        "residual": g("Reshape", g("Where", measured, residual, np.nan), [rows, columns]),
        "colour": g("Where", g("Less", colour_faults, 1e-6), colour, np.nan),
    }
    for name, (dtype, shape) in kind.outputs(model).items():
        g.output(name, dtype, shape, results[name])
    return g.serialised()


def _with_edges_repeated(g: GraphBuilder, image: str, shape: tuple[int, ...], before: int, after: list[int]) -> str:
    for axis, extra in enumerate(after):
        image = g("Gather", image, np.arange(-before, shape[axis] + extra).clip(0, shape[axis] - 1).tolist(), axis=axis)
    return image


def _by_pixel(g: GraphBuilder, model: Model, kind: FrameKind, half: bool, features: str, seen: str) -> tuple[str, str]:
    """Logits (outputs, rows, columns), and which pixels are still seen."""
    (rows, columns, _), fill, multiple = kind.shape, model.stem.fill, model.manifest.window.multiple
    below, beside = -rows % multiple, -columns % multiple
    if model.manifest.window.by_contrast:
        features = _with_edges_repeated(g, features, kind.shape, 0, [below, beside])
    elif below or beside:
        features = g("Add", g("Pad", g("Sub", features, fill), [0, 0, 0, below, beside, 0]), fill)
    if halo := model.manifest.window.halo * model.manifest.window.unpadded:
        features = _with_edges_repeated(g, features, kind.shape, halo, [halo, halo])
    shape = 1, rows + below + 2 * halo, columns + beside + 2 * halo
    logits = g.network(model.graph, {"features": g("Unsqueeze", features, [0]), "scene": "scene"}, shape, half)
    return g("Slice", g("Squeeze", logits, [0]), [0, 0], [rows, columns], [1, 2]), seen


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

    logits = spread(g.network(model.graph, {"features": cut(features)}, [down * across], half))
    masked = g("ReduceMean", cut(g("Where", seen, 0.0, 1.0)), axes=[1, 2])
    whole_enough = g("LessOrEqual", spread(masked), model.manifest.thresholds.void_share)
    return g("Transpose", logits, perm=[2, 0, 1]), g.every(seen, whole_enough)
