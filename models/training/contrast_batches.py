"""Batches for a contrast model: from synthetic scenes, from a crew's captures, and from what a parent remembers."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...calibration.band_groups import averaging, groups_of
from ...calibration.kernel import CONTRAST_FLOOR
from ...calibration.projector import Projectors
from ...calibration.stem import COMPONENTS, Stem
from ...core import SlickwatchError
from ...simulation.constants import WAVELENGTHS_NM
from ...simulation.spectra_pool import Measurements, draw_pool
from ..classifier import TANK_OIL_SHARE
from ..networks.contrast import WINDOW
from ..runtimes.context import median_spectrum
from .dataset import Capture
from .examples import Crops, LabelledPixels
from .random_fields import RandomFields
from .synthetic_scenes import SceneMaker
from .targets import NOTHING, Targets
from .water_tanks import water_tanks

Batch = tuple[Tensor, Tensor, Tensor]
"""Contrast, scenes and targets."""
_CAMERAS = 64
# A clear film is no darker than water, and mirrors at most 2.6 times as much. Beyond these is a spectrum of its own.
_FILM_CONTRAST = (-0.15, 0.45)


def contrast_with(water: Tensor, reflectance: Tensor) -> Tensor:
    """As the kernel computes it."""
    return (reflectance - water) / (reflectance.abs() + water + CONTRAST_FLOOR)


def _any_camera(edges_nm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From the simulator's bands to the groups, through a camera of any spacing whose wavelengths are a little off."""
    step = rng.choice([4, 4, rng.uniform(3, 20)])
    stated_nm = np.arange(WAVELENGTHS_NM[0] + rng.uniform(0, min(step, 12)), WAVELENGTHS_NM[-1], step)
    response = np.exp(-0.5 * ((WAVELENGTHS_NM[:, None] - stated_nm - rng.normal(0, 1.5)) / (step / 2)) ** 2)
    return response / response.sum(axis=0) @ averaging(groups_of("", stated_nm, (), edges_nm), COMPONENTS)


class SyntheticBatches:
    def __init__(
        self,
        edges_nm: np.ndarray,
        targets: Targets,
        measurements: Measurements,
        pool_size: int,
        rng: np.random.Generator,
        device: str,
    ) -> None:
        pool = draw_pool(pool_size, measurements, [_any_camera(edges_nm, rng) for _ in range(_CAMERAS)], rng)
        self._scenes = SceneMaker(pool, torch.tensor(edges_nm[:-1] + edges_nm[1:]).float() / 2, device)
        other = targets.classes.index("other") if "other" in targets.classes else targets.other
        self._codes = torch.tensor([targets.water, *targets.oils, other], device=device)
        self._targets, self._device = targets, device

    def __call__(self, count: int, rows: int, columns: int, step: int = 1) -> Batch:
        """The sides are padded as they are in flight. With a step, only the means over cells of pixels are made."""
        rows, columns, multiple = rows // step, columns // step, WINDOW.multiple // step
        random = RandomFields(count, rows, columns, self._device, step)
        scenes = self._scenes(random)
        # Dead pixels, and whatever saturates. Flight gives them no contrast.
        unseen = random.texture(random.log_uniform(0.5, 40)) > random.uniform(0.8, 12)
        unseen |= scenes.reflectance.amax(3, True) > random.log_uniform(0.22, 4)
        contrast = contrast_with(scenes.water, scenes.reflectance) * ~unseen
        wanted = self._targets.with_thickness(self._codes[scenes.kinds], scenes.oil, scenes.thick)
        wanted = wanted.masked_fill(unseen, NOTHING)
        padding = (0, -columns % multiple, 0, -rows % multiple)
        contrast = functional.pad(contrast.permute(0, 3, 1, 2), padding, "replicate").permute(0, 2, 3, 1)
        scene = torch.cat([scenes.water, scenes.oil_share], 3)
        return contrast, scene, functional.pad(wanted[..., 0], padding, value=NOTHING)


class CaptureBatches:
    def __init__(
        self,
        captures: Sequence[Capture],
        stem: Stem,
        targets: Targets,
        side: int,
        cell: int | None,
        rng: np.random.Generator,
        others: Sequence[Capture] = (),
    ) -> None:
        """`others` are not shown, but may lend their tanks of water."""
        self.pixels = LabelledPixels(captures, len(targets.classes), rng)
        self._crops, self._side, self._targets = Crops(captures, stem, side, 0, cell, rng), side, targets
        projectors, tanks = Projectors(stem, kept=64), water_tanks([*others, *captures], targets.classes)

        @cache
        def water_in(capture: Capture) -> tuple[float, ...] | None:
            """None where oil fills the capture. Its own median would teach that no contrast is oil."""
            projector = projectors.for_cube(capture.cube, capture.radiometry)
            sample, labels = projector.sample(capture.cube), capture.labels[projector.sampled]
            if (water := np.append(False, targets.is_water)[labels]).any():
                return median_spectrum(sample[water])
            return None if np.append(False, targets.is_oil)[labels].mean() > 0.5 else median_spectrum(sample)

        def water_for(capture: Capture) -> tuple[float, ...]:
            if (own := water_in(tanks.get(capture.cube, capture))) is not None:
                return own
            if not len(wet):
                raise SlickwatchError(
                    f"oil fills {capture.cube.name} and no capture shows clean water to compare it with; add some"
                )
            return water_in(every[wet[np.abs(wet - every.index(capture)).argmin()]]) or ()

        every = [*others, *captures]
        wet = np.flatnonzero([np.append(False, targets.is_water)[c.labels[::4, ::4]].mean() > 0.1 for c in every])
        self._waters = torch.tensor([water_for(capture) for capture in captures])
        self._is_tank = torch.tensor([capture.cube in tanks for capture in captures])

    def _cropped(self, places: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """Reflectance, its water and its targets."""
        reflectance, wanted = map(torch.from_numpy, self._crops(places, holes=False))
        return reflectance, self._waters[places[:, 0]][:, None, None], wanted

    def plain(self, count: int, evenness: float = 0) -> Batch:
        reflectance, water, wanted = self._cropped(places := self.pixels.draw(count, evenness))
        oil_share = TANK_OIL_SHARE * self._is_tank[places[:, 0]].view(-1, 1, 1, 1)
        return _contrast_where_seen(water, reflectance), torch.cat([water, oil_share], 3), wanted

    def varied(self, count: int) -> Batch:
        """Under other light, with an imperfect background, as a patch on clean water, or filling a single cube."""
        reflectance, water, wanted = self._cropped(self.pixels.draw(count, evenness=0.5))
        random = RandomFields(count, self._side, self._side, "cpu")
        median = reflectance[:, ::8, ::8].flatten(1, 2).median(1).values[:, None, None].relu()
        usual = contrast_with(water, median)
        own_spectrum = (usual.amin(3, True) < _FILM_CONTRAST[0]) | (usual.amax(3, True) > _FILM_CONTRAST[1])
        alone = own_spectrum & median.any(3, True) & random.chance(0.25)
        water = torch.where(alone, median, water * (random.normal(0.02) * random.chance(0.3)).exp())
        contrast = _contrast_where_seen(water, reflectance)
        if (self.pixels.counts * self._targets.is_water[:-1]).any():
            around, around_water, around_wanted = self._cropped(self.pixels.draw(count, among=self._targets.is_water))
            share = random.cover(random.shape(random.log_uniform(8, 30)), random.log_uniform(0.7, 4))
            share = torch.where(alone | random.chance(0.5), 1, share)
            contrast = _contrast_where_seen(around_water, around).lerp(contrast, share)
            wanted = torch.where(share[..., 0] > 0.5, wanted, around_wanted)
        return contrast, _scene(random, water, self._targets, wanted, alone), wanted

    def memory(self, count: int) -> np.ndarray:
        """Rows of a pixel's contrast, its water and its class, for a later model to rehearse."""
        contrast, scene, wanted = self.plain(count, evenness=1)
        rows = []
        for crop, water, labels in zip(contrast, scene[:, 0, 0, :COMPONENTS], wanted):
            if len(labelled := labels[labels != NOTHING]):
                label = labelled.mode().values
                rows.append(torch.cat([crop[labels == label].median(0).values, water, label[None]]).numpy())
        return np.array(rows, np.float32).reshape(-1, 2 * COMPONENTS + 1)


def remembered_batch(memory: np.ndarray, targets: Targets, count: int, side: int) -> Batch:
    """Rows of `CaptureBatches.memory`, as noisy patches on their water."""
    random, rows = RandomFields(count, side, side, "cpu"), torch.from_numpy(memory)
    contrast, water, label = rows[random.places(len(rows))][:, None, None].split([COMPONENTS, COMPONENTS, 1], 3)
    inside = random.chance(0.4) | (random.shape(random.log_uniform(8, 30)) > 0)
    noise = random.white_noise(COMPONENTS) * random.log_uniform(0.005, 0.05) * (water > 0)
    wanted = torch.where(inside, label.long(), targets.water)[..., 0]
    contrast = contrast * inside
    return contrast + noise * (1 - contrast.abs()), _scene(random, water, targets, wanted, random.chance(0)), wanted


def _contrast_where_seen(water: Tensor, reflectance: Tensor) -> Tensor:
    return contrast_with(water, reflectance) * reflectance.any(3, keepdim=True)


def _scene(random: RandomFields, water: Tensor, targets: Targets, wanted: Tensor, alone: Tensor) -> Tensor:
    """The water under some change of light, and the share of oil that a flight or a tank would expect."""
    oily = torch.from_numpy(np.isin(wanted.numpy(), np.flatnonzero(targets.is_oil)))
    expected = torch.where(random.chance(0.5), TANK_OIL_SHARE, oily.float().mean((1, 2)).view(-1, 1, 1, 1))
    light = torch.where(random.chance(0.3), random.log_uniform(0.5, 2), 1)
    return torch.cat([water * light, expected * ~alone], 3)
