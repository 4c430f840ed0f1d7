"""Choose bands, principal components and ratios, and work them out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core import SlickwatchError
from ..core.cube import MAX_BANDS
from .manifest import Features
from .ratios import CHOSEN_RATIOS, Ratio

STRONG_LOADING = 0.3
SKARN_CONTRASTS = ((2, 3), (8, 4), (5, 4), (6, 5))
"""Absorption and reflection in ASTER's bands: iron ore twice, wall rock, and skarn."""
CLAY_COMPONENTS = 30


@dataclass(frozen=True)
class Wishes:
    """What the user asked for. Bands and components count from 1."""

    bands: tuple[int, ...] = ()
    pick: int | None = None
    components: tuple[int, ...] | None = None
    contrasts: tuple[tuple[int, int], ...] = ()
    ratios: tuple[str, ...] | None = None
    derived_only: bool = False

    @property
    def derives(self) -> bool:
        return self.components is not None or self.ratios is not None or bool(self.contrasts)


def numbers_in(text: str, most: int = MAX_BANDS) -> tuple[int, ...]:
    """From the like of `8-57, 100`."""
    found: list[int] = []
    for part in [] if text.strip().lower() == "none" else re.split(r"[,;]", text.strip(" ,;")):
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-\u2013]\s*(\d{1,4})\s*)?", part)
        if not (match and 1 <= int(match[1]) <= int(match[2] or match[1]) <= most):
            raise SlickwatchError(f"{text[:60]!r} is not a list of numbers from 1, such as 8-57,100")
        found += range(int(match[1]), int(match[2] or match[1]) + 1)
    return tuple(dict.fromkeys(found))


def contrasts_in(text: str) -> tuple[tuple[int, int], ...]:
    if text.strip().lower() == "skarn":
        return SKARN_CONTRASTS
    pairs = [re.fullmatch(r"\s*b?(\d{1,4})\s*:\s*b?(\d{1,4})\s*", part) for part in text.split(",")]
    if not all(pairs):
        raise SlickwatchError(f"{text[:60]!r} is not a list of pairs of bands, such as 2:3,8:4")
    return tuple((int(pair[1]), int(pair[2])) for pair in pairs if pair)


def principal_axes(spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Loadings (components, bands), each with its greatest positive, and each component's share of the variance."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(spectra, rowvar=False)))
    loadings = axes.T[::-1]
    signs = np.sign(np.take_along_axis(loadings, np.abs(loadings).argmax(axis=1)[:, None], 1))
    return loadings * signs, variances[::-1].clip(0) / max(variances.sum(), 1e-30)


def contrasting(loadings: np.ndarray, pairs: Sequence[tuple[int, int]]) -> tuple[int, ...]:
    """The components whose loadings on both bands of some pair are strong and of opposite sign. Pairs are places."""
    strong = np.sign(loadings) * (np.abs(loadings) >= STRONG_LOADING)
    return tuple(n + 1 for n, signs in enumerate(strong) if any(signs[a] * signs[b] < 0 for a, b in pairs))


def picked(spectra: np.ndarray, count: int) -> np.ndarray:
    """Places of bands, each the one that those before it explain least (a pivoted Cholesky factorisation)."""
    left, chosen = np.atleast_2d(np.cov(spectra, rowvar=False)), list[int]()
    for _ in range(min(count, len(left))):
        chosen.append(best := int(np.where(np.isin(np.arange(len(left)), chosen), -np.inf, left.diagonal()).argmax()))
        left = left - np.outer(left[best], left[best]) / max(left[best, best], 1e-30)
    return np.sort(chosen)


def _place(bands: np.ndarray, number: int) -> int:
    if number - 1 not in bands:
        raise SlickwatchError(f"band {number} is not among the usable bands")
    return bands.tolist().index(number - 1)


def features_for(wishes: Wishes, bands: np.ndarray, spectra: np.ndarray) -> Features:
    """With no wish, the papers': the skarn paper's for ASTER's nine bands, and the clay paper's for over 30."""
    if not wishes.derives:
        if bands.tolist() == list(range(9)):
            return Features(not wishes.derived_only, (3, 4, 5, 7), CHOSEN_RATIOS)
        many = len(bands) > CLAY_COMPONENTS
        return Features(False, tuple(range(1, CLAY_COMPONENTS + 1))) if many else Features()
    pairs = [(_place(bands, first), _place(bands, second)) for first, second in wishes.contrasts]
    components = sorted({*(wishes.components or ()), *contrasting(principal_axes(spectra)[0], pairs)})
    if components and components[-1] > len(bands):
        raise SlickwatchError(f"there is no component {components[-1]} of {len(bands)} bands")
    features = Features(not wishes.derived_only, tuple(components), wishes.ratios or ())
    if not features.count(len(bands)):
        raise SlickwatchError("no band, component or ratio is left")
    return features


class Channels:
    """Bands, then components, then ratios. They are a linear mix of a spectrum and its ratios."""

    def __init__(self, features: Features, bands: np.ndarray, sample: np.ndarray) -> None:
        self._ratios, count = [Ratio(text) for text in features.ratios], len(bands)
        self._places = {number: _place(bands, number) for ratio in self._ratios for number in ratio.bands}
        loadings, shares = principal_axes(sample)
        chosen = [number - 1 for number in features.components]
        self.loadings, self.shares, kept = loadings[chosen], shares[chosen], count * features.bands
        self.names = [*(f"b{b + 1}" for b in bands[:kept]), *(f"pc{n}" for n in features.components), *features.ratios]
        every = np.eye(count + len(self._ratios))
        self.mixing = np.hstack([every[:, :kept], every[:, :count] @ self.loadings.T, every[:, count:]])
        self.offset = np.pad(-self.loadings @ sample.mean(axis=0), (kept, len(self._ratios)))

    def __call__(self, spectra: np.ndarray) -> np.ndarray:
        ratios = [ratio(lambda number: spectra[..., self._places[number], None]) for ratio in self._ratios]
        return np.concatenate([spectra, *ratios], axis=-1) @ self.mixing + self.offset
