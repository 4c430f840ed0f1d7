"""Train a network that reads spectra as they are: the papers' networks, and `slicknet` for anything but oil."""

from pathlib import Path

import msgspec
import numpy as np

from ...core import SlickwatchError
from ...simulation.synthetic_spectra import draw_specimens
from ..features import Wishes, features_for
from ..manifest import Features
from ..model_file import Model
from ..networks import Architecture, architecture_named
from ..networks.gated import Gated
from .adapt import rehearsal, take_over
from .batches import Batches
from .examples import LabelledPixels
from .fit import Batch, Plan, Progress, fit, fit_gate
from .packaging import Trained
from .recipe import Recipe
from .splits import Split
from .stem_fit import STEM_PIXELS, Fitted, fit_stem
from .targets import Targets
from .variation import SPECIMENS, Variation

_MEMORY_VALUES = 2**14
_VALIDATION_BATCHES = 16
# Oil must be more likely than not. From a quarter as likely, a pixel is not called clean.
_DOUBT, _OIL = 0.2, 0.5


def train_on_spectra(
    name: str,
    parts: Split,
    targets: Targets,
    recipe: Recipe,
    base: Model | None,
    checkpoint: Path | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Trained:
    architecture, count = architecture_named(name), len(targets.classes)
    pixels, window = LabelledPixels(parts.train, count, rng), architecture.window
    specimens = draw_specimens(SPECIMENS, rng) if targets.afloat else None
    wider, places = specimens if recipe.vary else None, pixels.draw(STEM_PIXELS)
    fitted = fit_stem(parts.train, places, architecture.keeps_bands, recipe.range_nm, recipe.wishes, base, wider)
    stem, features = (
        fitted.stem,
        base.manifest.features if base else _features(name, architecture, recipe.wishes, fitted),
    )
    network = architecture.build(fitted.features, count, features, stem.bands)
    variation = Variation(stem, fitted.spectra, fitted.labels, targets, specimens, rng)
    batches = Batches(parts.train, pixels, stem, architecture, parts.cell, rng)
    if base:
        added = (fitted.features[fitted.labels == n] for n in range(len(base.manifest.classes), count))
        usual = np.array([np.median(own, axis=0) if len(own) else stem.fill for own in added])
        take_over(network, base, usual, batches.side)
    if isinstance(network, Gated):
        familiar, strange = variation.for_a_gate(fitted.features, fitted.labels)
        fit_gate(network.gate, np.concatenate([familiar, base.memory]) if base else familiar, strange)

    validation = []
    if parts.validation:
        held = LabelledPixels(parts.validation, count, rng)
        held = Batches(parts.validation, held, stem, architecture, parts.cell, rng)
        validation = [held.plain() for _ in range(_VALIDATION_BATCHES)]
    kept = base and rehearsal(base, np.flatnonzero(pixels.counts == 0).tolist(), batches.side)
    epochs = recipe.epochs or architecture.epochs
    plan = Plan(
        epochs,
        architecture.batches_an_epoch,
        # What the captures lack is forgotten at any greater rate.
        architecture.learning_rate * (0.05 if kept else 0.3 if base else 1),
        architecture.weight_decay,
        patience=recipe.patience or max(4, epochs // 2),
        penalties=architecture.penalties,
        checkpoint=checkpoint,
        identity=recipe.identity(targets.classes, base and base.name, fitted.features),
    )

    def draw(done: float) -> Batch:
        return batches.varied(variation, recipe.vary * (1 - architecture.fading * min(1, 2 * done)))

    history = fit(network, plan, draw, validation, targets, rng, progress, kept)
    before = base and base.manifest.thresholds
    oil, doubt = (before.oil, min(before.doubt_or_oil, _DOUBT)) if before else (_OIL, _DOUBT)
    thresholds = msgspec.structs.replace(fitted.thresholds, oil=oil, doubt=doubt)
    remembered = fitted.features
    if base:
        remembered = np.concatenate([remembered[:: 1 + len(remembered) // len(base.memory)], base.memory])
    memory = rng.permutation(remembered)[: _MEMORY_VALUES // len(stem.fill)]
    return Trained(network, stem, window, thresholds, history, fitted.spectra, memory, features, base)


def _features(name: str, architecture: Architecture, wishes: Wishes, fitted: Fitted) -> Features | None:
    bands, features = fitted.stem.bands, None
    if architecture.window.unpadded:
        features = features_for(wishes, bands, fitted.spectra)
    if (count := features.count(len(bands)) if features else len(bands)) < architecture.min_channels:
        raise SlickwatchError(f"{name} needs {architecture.min_channels} usable bands or channels, and has {count}")
    return features
