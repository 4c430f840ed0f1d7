"""Frames of measured water, clean or with oil implanted: body x transmittance + specular reflectance x sky + glint."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from slickwatch.core import Cube
from slickwatch.simulation import constants
from slickwatch.simulation.measured import PORT_OIL_ABSORPTION_PER_M
from slickwatch.simulation.optics import WATER_MIRROR, Oil, log_uniform

from . import water_shapes as shapes
from .water_camera import PIXEL_M, SIDE, Camera
from .water_sources import SPLITS, Water, debris_groups, draw_sky, draw_water, emulsions

CLEAR_FILM_UM = (3, 30)
DARK_FILM_UM = (3, 100)
SLICK_ACROSS_M = (2.6, 3.4)
DAMPED_SHARE = 0.5
"""Oil calms ripples in this share of the frames only, so that calm water cannot stand for oil."""
OIL_MIRROR = ((constants.DIESEL_INDEX - 1) / (constants.DIESEL_INDEX + 1)) ** 2
_THICKNESS_STEPS = 64
_FAINTEST_COVER = 0.002
"""Oil that covers less of a pixel than this is left out, to save time."""


@dataclass(frozen=True, eq=False)
class Frame:
    cube: Cube
    """Raw counts. The references are the camera's `white` and `dark`."""
    kind: str
    file: str
    is_oil: np.ndarray
    is_water: np.ndarray
    """Neither oil nor debris."""
    thickness_um: np.ndarray
    """0 outside the slick, and NaN where the source does not state it."""


@dataclass(frozen=True, eq=False)
class _Term:
    """A spectrum, and its weight in each pixel."""

    weight: np.ndarray
    spectrum: np.ndarray


@dataclass(frozen=True, eq=False)
class _Slick:
    cover: np.ndarray
    step: np.ndarray
    """Each pixel's row in the two tables below."""
    thickness_um: np.ndarray
    layers: np.ndarray
    """As `Oil.layer` gives them."""


@dataclass(eq=False)
class _Scene:
    """Starts as rippled water. Each kind of frame changes one thing."""

    split: str
    water: Water
    slope: np.ndarray
    sunlit: np.ndarray
    body: list[_Term]
    sky: list[_Term]
    debris: list[_Term] = field(default_factory=list)
    slick: _Slick | None = None


def _add_sky_patch(scene: _Scene, rng: np.random.Generator) -> None:
    """Another sky or flat glint, which swells across the frame to between half and three times what a film adds."""
    spectrum = draw_sky(scene.split, rng) if rng.random() < 0.5 else np.ones_like(scene.water.sky)
    film_adds = np.mean((OIL_MIRROR / WATER_MIRROR - 1) * scene.water.sky)
    swell = shapes.smooth_noise(rng, rng.uniform(3, 8))
    if rng.random() < 0.5:
        swell = shapes.blob(rng, rng.uniform(2.5, 5), edge_m=rng.uniform(1.5, 3))
    weight = log_uniform(rng, 0.5, 3) * (swell - swell.min()) / np.ptp(swell)
    scene.sky.append(_Term(weight, spectrum * film_adds / spectrum.mean()))


def _add_shadow(scene: _Scene, rng: np.random.Generator) -> None:
    """Of a mast, a hull or a tree. It takes the sun from the water, and leaves the reflected sky."""
    edge_m = rng.uniform(0.05, 0.15) if rng.random() < 0.5 else rng.uniform(0.4, 1.5)
    shade = shapes.blob(rng, rng.uniform(2, 4.5), edge_m)
    if rng.random() < 0.5:
        shade = shapes.box(rng, rng.uniform(3, 12), rng.uniform(0.7, 3.5), edge_m)
    # The whole sky is brighter than the part that the radiometer saw. Under cloud, the object hides some of it.
    diffuse = np.clip(1.5 * scene.water.sky, 0.1, 0.7)
    scene.body = [_Term(1 - shade, scene.water.body), _Term(shade, scene.water.body * diffuse)]
    scene.sunlit = 1 - shade


def _add_plume(scene: _Scene, rng: np.random.Generator) -> None:
    other = draw_water(scene.split, str(rng.choice(SPLITS[scene.split])), rng)
    edge_m = rng.uniform(0.15, 0.4) if rng.random() < 0.5 else rng.uniform(0.8, 2.5)
    inside = shapes.front(rng, edge_m) if rng.random() < 0.5 else shapes.blob(rng, rng.uniform(2.5, 5), edge_m)
    share = np.clip(rng.uniform(0.3, 1) * inside * (1 + 0.15 * shapes.smooth_noise(rng, 0.8)), 0, 1)
    scene.body = [_Term(1 - share, scene.water.body), _Term(share, other.body)]


def _add_debris(scene: _Scene, rng: np.random.Generator) -> None:
    """One to four things, each up to 2.5 m long, so that one mistake is often a square metre."""
    for _ in range(rng.integers(1, 5)):
        group = debris_groups()[rng.integers(len(debris_groups()))]
        cover = shapes.blob(rng, rng.uniform(0.5, 2.2), PIXEL_M)
        if rng.random() < 0.5:
            cover = shapes.box(rng, rng.uniform(0.5, 2.5), rng.uniform(0.2, 1.5), PIXEL_M)
        uncovered = np.maximum(1 - sum(term.weight for term in scene.debris), 0)
        # Wet things are darker than the dry samples that were measured.
        scene.debris.append(_Term(cover * uncovered, rng.uniform(0.5, 1) * group[rng.integers(len(group))]))


def _add_slick(scene: _Scene, rng: np.random.Generator, thickness_um: np.ndarray, layers: np.ndarray) -> None:
    """Its thickness wanders over about a third of the table."""
    cover = shapes.blob(rng, rng.uniform(*SLICK_ACROSS_M), edge_m=rng.uniform(0.05, 0.25))
    place = np.clip(rng.random() + 0.08 * shapes.smooth_noise(rng, 1), 0, 1)
    scene.slick = _Slick(cover, np.rint(place * (len(layers) - 1)).astype(int), thickness_um, layers)
    if rng.random() < DAMPED_SHARE:
        scene.slope = scene.slope * (1 - rng.uniform(0.3, 0.7) * cover)


def _add_film(scene: _Scene, rng: np.random.Generator, oil: Oil, range_um: tuple[float, float]) -> None:
    thickness_um = np.geomspace(*range_um, _THICKNESS_STEPS)
    _add_slick(scene, rng, thickness_um, oil.layer(thickness_um))


def _add_clear_film(scene: _Scene, rng: np.random.Generator) -> None:
    absorptions = [constants.DIESEL_ABSORPTION_PER_M, *PORT_OIL_ABSORPTION_PER_M.values()]
    _add_film(scene, rng, Oil(constants.DIESEL_INDEX, absorptions[rng.integers(len(absorptions))]), CLEAR_FILM_UM)


def crude(darkness: float) -> Oil:
    """From a light crude at 0 to a dark one at 1. The darker oil has the higher refractive index."""
    light, dark = constants.LIGHT_CRUDE_ABSORPTION_PER_M, constants.DARK_CRUDE_ABSORPTION_PER_M
    return Oil(constants.DIESEL_INDEX + 0.06 * darkness, light ** (1 - darkness) * dark**darkness)


def _add_dark_film(scene: _Scene, rng: np.random.Generator) -> None:
    _add_film(scene, rng, crude(rng.random()), DARK_FILM_UM)


def _add_emulsion(scene: _Scene, rng: np.random.Generator) -> None:
    """As it was measured. No light from the water passes it."""
    emulsion = emulsions()[rng.integers(len(emulsions()))]
    layer = np.stack([np.zeros_like(OIL_MIRROR), emulsion.reflectance, OIL_MIRROR])
    _add_slick(scene, rng, np.array([emulsion.thickness_um]), layer[None])


_Change = Callable[[_Scene, np.random.Generator], None]
_CLEAN: dict[str, _Change] = {
    "ripples": lambda scene, rng: None,
    "sky patches": _add_sky_patch,
    "shadows": _add_shadow,
    "plumes": _add_plume,
    "debris": _add_debris,
}
_OILED: dict[str, _Change] = {"clear film": _add_clear_film, "dark film": _add_dark_film, "emulsion": _add_emulsion}
CLEAN_KINDS, OILED_KINDS = tuple(_CLEAN), tuple(_OILED)
KINDS = CLEAN_KINDS + OILED_KINDS


def _summed(terms: Sequence[_Term], camera: Camera, where: np.ndarray | slice = slice(None)) -> np.ndarray:
    weights = np.stack([term.weight[where] for term in terms], axis=-1, dtype=np.float32)
    return weights @ camera.in_bands(np.array([term.spectrum for term in terms]))


def _mirrored(scene: _Scene, rng: np.random.Generator) -> list[_Term]:
    """Sky and sun as a perfect mirror with these ripples would show them."""
    sky_swing = np.maximum(1 + rng.uniform(0.05, 0.3) * scene.slope, 0)
    # Glint is log-normal: most of it comes from the few facets that face the sun.
    sparkle = rng.uniform(0.3, 1.2)
    facing = np.exp(sparkle * scene.slope - sparkle**2 / 2)
    glint = scene.water.glint * sky_swing + log_uniform(rng, 1e-4, 3e-3) * facing
    sun = _Term(glint * scene.sunlit, 1 / WATER_MIRROR)
    return [sun, *(_Term(term.weight * sky_swing, term.spectrum) for term in scene.sky)]


def _reflectance(scene: _Scene, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    mirrored = _mirrored(scene, rng)
    terms = [*scene.body, *(_Term(term.weight, WATER_MIRROR * term.spectrum) for term in mirrored)]
    if scene.debris:
        open_share = np.maximum(1 - sum(term.weight for term in scene.debris), 0)
        texture = np.maximum(1 + 0.12 * shapes.smooth_noise(rng, 0.2), 0)
        terms = [_Term(term.weight * open_share, term.spectrum) for term in terms]
        terms += [_Term(term.weight * texture, term.spectrum) for term in scene.debris]
    reflectance = _summed(terms, camera)
    if slick := scene.slick:
        where = slick.cover > _FAINTEST_COVER
        through, own, mirror = camera.in_bands(slick.layers)[slick.step[where]].swapaxes(0, 1)
        oiled = _summed(scene.body, camera, where) * through + own + mirror * _summed(mirrored, camera, where)
        reflectance[where] += slick.cover[where, None] * (oiled - reflectance[where])
    return reflectance


def make_frame(camera: Camera, split: str, kind: str, number: int) -> Frame:
    """The same arguments give the same scene, for any camera and light. The split's files take turns."""
    name = f"{split} {kind} {number}"
    rng, everywhere = np.random.default_rng(zlib.crc32(name.encode())), np.ones((SIDE, SIDE), np.float32)
    water = draw_water(split, SPLITS[split][number % len(SPLITS[split])], rng)
    body, sky = _Term(everywhere, water.body), _Term(everywhere, water.sky)
    scene = _Scene(split, water, shapes.ripples(rng), sunlit=everywhere, body=[body], sky=[sky])
    (_CLEAN | _OILED)[kind](scene, rng)
    cube = camera.expose(_reflectance(scene, camera, rng), name, rng)

    thickness_um = np.zeros((SIDE, SIDE), np.float32)
    if slick := scene.slick:
        thickness_um = np.where(slick.cover > 0.5, slick.thickness_um[slick.step], thickness_um)
    is_oil, is_debris = thickness_um != 0, sum(term.weight for term in scene.debris) > 0.5
    return Frame(cube, kind, water.file, is_oil, ~(is_oil | is_debris), thickness_um)


def frames(camera: Camera, split: str, count: int, kinds: Sequence[str] = KINDS) -> Iterator[Frame]:
    """`count` frames of each kind, with their truth."""
    return (make_frame(camera, split, kind, number) for kind in kinds for number in range(count))
