"""Train a network on a dataset and package it as a model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import OneCycleLR

from ...calibration.projector import Projectors
from ...calibration.radiometry import Radiometry
from ...calibration.stem import Stem
from ...core import SlickwatchError
from ..class_names import oil_among
from ..classifier import Classifier
from ..decision import Decision
from ..known_answer import margin, period_for, sample_cube
from ..manifest import FORMAT_VERSION, Manifest, Provenance
from ..model_file import Model, Sample
from ..networks import ARCHITECTURES, Architecture
from ..tiles import tiles
from .dataset import Capture, Dataset
from .examples import LabelledPixels, draw_batch
from .export import to_onnx
from .scores import score
from .splits import split
from .stem_fit import fit_stem

_STEM_PIXELS = 30_000

Progress = Callable[[range], Iterable[int]]


@dataclass(frozen=True)
class Recipe:
    architecture: str = "slicknet"
    epochs: int | None = None
    seed: int = 0
    test_share: float = 0.2
    oil: tuple[str, ...] | None = None
    range_nm: tuple[float, float] | None = None


def train(dataset: Dataset, recipe: Recipe, progress: Progress = iter) -> Model:
    if (architecture := ARCHITECTURES.get(recipe.architecture)) is None:
        raise SlickwatchError(f"there is no network '{recipe.architecture}'; choose from {', '.join(ARCHITECTURES)}")
    classes, first = dataset.classes, dataset.captures[0]
    if len(classes) < 2:
        raise SlickwatchError(f"training needs two classes or more, and {dataset.name} has {len(classes)}")
    oil = oil_among(classes) if recipe.oil is None else recipe.oil
    if strangers := [name for name in oil if name not in classes]:
        raise SlickwatchError(f"the oil class '{strangers[0]}' is not among the classes: {', '.join(classes)}")
    for capture in dataset.captures:
        tiles(capture.labels.shape, architecture.window, 1)
    rng = np.random.default_rng(recipe.seed)
    torch.manual_seed(recipe.seed)
    parts = split(dataset, recipe.test_share, architecture.window, rng)
    pixels = LabelledPixels(parts.train, len(classes), rng)
    stem, thresholds, spectra, features = fit_stem(
        parts.train, pixels.draw(_STEM_PIXELS), architecture.keeps_bands, recipe.range_nm
    )
    if len(stem.bands) < architecture.min_bands:
        raise SlickwatchError(
            f"{recipe.architecture} needs {architecture.min_bands} usable bands; {dataset.name} has {len(stem.bands)}"
        )
    network = architecture.build(features, len(classes))
    epochs = recipe.epochs or architecture.epochs
    is_oil = torch.tensor([name in oil for name in classes])
    _fit(network, architecture, stem, parts.train, pixels, is_oil, progress, epochs, rng)
    scale = first.radiometry.scale_of(first.cube)
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        architecture=recipe.architecture,
        parameters=sum(weights.numel() for weights in network.parameters()),
        classes=classes,
        oil=tuple(name for name in classes if name in oil),
        sensor_bands=stem.sensor_bands,
        wavelengths_nm=None if stem.wavelengths_nm is None else tuple(stem.wavelengths_nm.tolist()),
        input_scale=None if scale == 1 else scale,
        keeps_bands=stem.keeps_bands,
        darkest=stem.darkest,
        window=architecture.window,
        thresholds=thresholds,
        trained_on=Provenance(
            dataset.name,
            any(c.cube.simulated for c in dataset.captures),
            len(parts.train),
            parts.method,
            epochs,
            recipe.seed,
        ),
    )
    graph = to_onnx(network, architecture.window, features.shape[1])
    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    model = Model(manifest, stem, graph, weights, _known_answer(network, manifest, stem, spectra, rng))
    with Classifier(model) as classifier:
        scores = score(classifier, parts.test, classes) if parts.test else None
    return replace(model, manifest=msgspec.structs.replace(manifest, test=scores))


def _fit(
    network: nn.Module, architecture: Architecture, stem: Stem, captures: Sequence[Capture], pixels: LabelledPixels,
    is_oil: Tensor, progress: Progress, epochs: int, rng: np.random.Generator,
) -> None:  # fmt: skip
    kinds = Projectors(stem, kept=len(captures))
    projectors = [kinds.for_cube(capture.cube, capture.radiometry) for capture in captures]
    steps = epochs * architecture.batches_an_epoch
    # SOAP reaches Adam's loss in a quarter of the steps on networks this small.
    optimiser = SOAP(
        network.parameters(), betas=(0.95, 0.99), weight_decay=architecture.weight_decay, max_precondition_dim=256
    )
    schedule = OneCycleLR(optimiser, architecture.learning_rate, steps, pct_start=0.05, cycle_momentum=False)
    network.train()
    dropouts = {layer: layer.p for layer in network.modules() if isinstance(layer, nn.Dropout)}
    for step in progress(range(steps)):
        # Heavy dropout from the start keeps Arc2 from ever telling light oils apart, so it comes in late.
        for layer, share in dropouts.items():
            layer.p = share * min(1, max(0, 3 * step / steps - 1.5))
        places = pixels.draw(architecture.batch)
        features, targets = draw_batch(
            captures, projectors, places, architecture.crop, architecture.window.patch > 1, rng
        )
        optimiser.zero_grad()
        _loss(network(torch.from_numpy(features)), torch.from_numpy(targets), is_oil).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    network.eval()


def _loss(logits: Tensor, targets: Tensor, is_oil: Tensor) -> Tensor:
    """Cross-entropy, with oil-or-not counted three times: the type of a thin film may be beyond telling."""
    labelled = targets >= 0
    log_odds = functional.log_softmax(logits.contiguous(), 1)
    loss = functional.nll_loss(log_odds, targets, ignore_index=-1, reduction="sum")
    if is_oil.any() and not is_oil.all():
        same_side = is_oil[None, :, None, None] == is_oil[targets][:, None]
        loss = loss - 2 * (((log_odds.exp() * same_side).sum(1) + 1e-12).log() * labelled).sum()
    return loss / labelled.sum().clamp(min=1)


def _known_answer(
    network: nn.Module, manifest: Manifest, stem: Stem, spectra: np.ndarray, rng: np.random.Generator
) -> Sample:
    """Answered by PyTorch, so that it checks the export as well as every later runtime."""
    period, edge = period_for(manifest.window), margin(manifest.window)
    reflectance = (
        spectra[np.sort(rng.integers(len(spectra), size=period**2))].reshape(period, period, -1).astype(np.float32)
    )
    cube = sample_cube(stem, reflectance, manifest.window)
    seen = Projectors(stem, 1).for_cube(cube, Radiometry(scale=1)).project(cube, range(cube.rows), range(cube.columns))
    with torch.no_grad():
        logits = network(torch.from_numpy(seen.features[None]))[0].contiguous().numpy()
    inner = (slice(edge, edge + period),) * 2
    return Sample(reflectance, *(answer[inner] for answer in Decision(manifest, stem)(logits, seen)))
