"""The papers' studies, as lists of training runs."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from typing import Literal

from ...core import SlickwatchError
from ..features import Wishes
from ..networks import ARCHITECTURES
from ..networks.arc import CONFIGURATIONS
from ..ratios import CHOSEN_RATIOS
from .recipe import Recipe

Study = Literal["oil", "clay", "skarn", "inputs"]
SAM = "sam"
"""Spectral angles to the mean spectrum of each class's training pixels."""

_NETWORKS = {
    "oil": [configuration.name for configuration in CONFIGURATIONS],
    "clay": ["clay3d2d", "cnn2d", "cnn3d", SAM],
    "skarn": ["skarn3d", "hybridsn", "cnn3d", "inception3d", "alexnet"],
    "inputs": ["skarn3d"],
}
_COMPONENTS = (3, 4, 5, 7)
_INPUTS = {
    "bands": Wishes(components=()),
    "components+ratios": Wishes(components=_COMPONENTS, ratios=CHOSEN_RATIOS, derived_only=True),
    "bands+ratios": Wishes(ratios=CHOSEN_RATIOS),
    "bands+components": Wishes(components=_COMPONENTS),
    "all": Wishes(components=_COMPONENTS, ratios=CHOSEN_RATIOS),
}


@dataclass(frozen=True)
class Job:
    variant: str
    """Runs that differ only in seed or fold have the same."""
    recipe: Recipe

    @property
    def name(self) -> str:
        fold = self.recipe.fold
        return f"{self.variant}_seed{self.recipe.seed}" + (f"_fold{fold[0] + 1}of{fold[1]}" if fold else "")


def _networks(study: Study, patterns: Sequence[str]) -> list[str]:
    known = list(dict.fromkeys([*_NETWORKS["oil"], *ARCHITECTURES, SAM]))
    found = [[name for name in known if fnmatch(name, pattern.lower())] for pattern in patterns]
    if unmatched := [pattern for pattern, names in zip(patterns, found) if not names]:
        raise SlickwatchError(f"no network is named like '{unmatched[0]}'; try slicknet, or arc2-n1-*")
    return list(dict.fromkeys(itertools.chain(*found))) or _NETWORKS[study]


def jobs_of(
    study: Study, recipe: Recipe, patterns: Sequence[str] = (), samples: Sequence[int] = (), seeds: int | None = None,
    folds: int | None = None,
) -> list[Job]:  # fmt: skip
    """Whatever is not given is as in the paper. Every variant gets one run before any gets its second."""
    is_papers = study == "oil" and recipe.split == "random"
    folds = folds or (4 if study == "clay" and recipe.split == "honest" else 1)
    inputs = _INPUTS if study == "inputs" else {"": recipe.wishes}
    return [
        Job(
            "_".join(filter(None, (network, fed, f"{size}samples" * bool(size)))),
            replace(
                recipe,
                architecture=network,
                seed=seed,
                samples=size,
                wishes=wishes,
                fold=(fold, folds) if folds > 1 else None,
            ),
        )
        for seed in range(seeds or (5 if study == "oil" else 1))
        for fold in range(folds)
        for size in samples or ((518, 259) if is_papers else (None,))
        for network in _networks(study, patterns)
        for fed, wishes in inputs.items()
    ]
