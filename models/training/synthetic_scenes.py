"""Whole scenes for training: measured and modelled water, with all that looks like oil and is not, and with oil.

Reflectance is body x transmission + specular reflectance x (sky + glint). The ranges here are wider than any one
harbour's on purpose. They were chosen on the validation waters of `benchmarks/real_water.py`, never on its test waters.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ...calibration.band_groups import REQUIRED_NM
from ...simulation.optics import WATER_MIRROR
from ...simulation.spectra_pool import THICK_UM, THICKNESS_STEPS, SpectraPool
from ...simulation.synthetic_spectra import OTHER, WATER
from .random_fields import RandomFields

_WATER_SPECULAR = float(WATER_MIRROR.mean())
_OILED_SHARE = 0.5
_FILLED_SHARE = 0.09
"""Of the scenes: those that one slick fills."""


@dataclass(frozen=True, eq=False)
class Scenes:
    reflectance: Tensor
    """(count, rows, columns, bands)"""
    water: Tensor
    """(count, 1, 1, bands): the background that the network is given."""
    oil_share: Tensor
    """(count, 1, 1, 1): how much of the view it is told to expect oil in."""
    kinds: Tensor
    """(count, rows, columns, 1), as `synthetic_spectra` numbers them."""
    oil: Tensor
    thick: Tensor


def _median(reflectance: Tensor) -> Tensor:
    step = max(1, reflectance.shape[1] // 16)
    return reflectance[:, ::step, ::step].flatten(1, 2).median(1).values[:, None, None]


def _typical(random: RandomFields, clean: Tensor) -> Tensor:
    """The median, or that of one corner, since a slick may leave only a corner of the last frame clean."""
    corner = clean[:, : random.rows // 3, : random.columns // 3]
    return torch.where(random.chance(0.3), _median(corner), _median(clean))


class SceneMaker:
    def __init__(self, pool: SpectraPool, centres_nm: Tensor, device: str) -> None:
        """`centres_nm` are those of the model's bands."""
        self._waters, self._oils, self._materials, self._oil_kinds, self._thick = (
            torch.from_numpy(values).to(device)
            for values in (pool.waters, pool.oils, pool.materials, pool.oil_kinds, pool.thickness_um >= THICK_UM)
        )
        self._nm = centres_nm.to(device)
        self._log_nm = (self._nm / 600).log()

    def __call__(self, random: RandomFields) -> Scenes:
        # Some scenes have nothing but ripples and perhaps oil, since most of a flight is like that.
        plain = random.chance(0.25)
        body, sky, ripples, glint = self._clean_water(random, ~plain)
        clean = body + _WATER_SPECULAR * (sky + ripples + glint)
        oiled, kinds, thick, only_contrast = self._slick(random, body, sky, ripples, glint, clean)
        oiled, kinds, solid = self._things(random, oiled, kinds, ~plain)
        shade, offset = self._shading(random, ~plain, solid), self._offset(random, clean)
        light = self._light(random)
        # Stray light carries a little of each band into all the others.
        stray = random.uniform(-0.02, 0.03).relu()
        oiled, clean = (values + stray * values.mean(3, keepdim=True) for values in (oiled, clean))
        reflectance = self._noisy(random, oiled * (shade * light) + offset)
        has_oil = (kinds != WATER) & (kinds != OTHER)
        true_water = _typical(random, clean * shade) * light + offset
        water, oil_share = self._background(random, reflectance, true_water, has_oil, only_contrast)
        present = self._bands_present(random)
        return Scenes(reflectance * present, water.clamp(min=1e-5) * present, oil_share, kinds, has_oil, thick)

    def _pick(self, random: RandomFields, table: Tensor) -> Tensor:
        return table[random.places(len(table))][:, None, None]

    def _clean_water(self, random: RandomFields, busy: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The light from within. Then the sky, its ripples and the sun, as a perfect mirror would show them."""
        body, plume, sky, sun = self._pick(random, self._waters).unbind(3)
        other_sky = torch.where(
            random.chance(0.5), self._pick(random, self._waters[:, 2]), random.log_uniform(0.1, 1.5)
        )
        front = random.cover(random.shape(random.log_uniform(12, 200), 0.3), random.log_uniform(2, 120))
        body = body + (plume - body) * (front * (busy & random.chance(0.45)) * random.uniform(0.2, 1.3).clamp(max=1))
        body = body * (1 + random.texture(random.log_uniform(3, 150)) * random.uniform(-0.08, 0.1).relu())

        waves = random.texture(random.log_uniform(0.8, 9), 6) + random.white_noise() * random.uniform(-0.5, 1).relu()
        # Clouds and gusts change the reflection as much as a film does, but never at a sharp edge. Ripples break
        # up the edge of a cloud's image.
        size = torch.where(random.chance(0.5), random.log_uniform(12, 50), random.log_uniform(14, 300))
        speckle = random.uniform(-0.4, 0.5).relu()
        smooth = random.texture(size) + random.uniform(-1.2, 0.6) + waves * speckle
        patch = torch.where(
            random.chance(0.5),
            torch.sigmoid(smooth * (random.uniform(1, 2.5) + 12 * speckle * random.uniform(0, 1))),
            random.cover(random.shape(size, broken=0, straight=0), 11 + size * random.uniform(0.15, 1.2)),
        )
        patch = patch * random.chance(0.7) * random.uniform(0.3, 1.4).clamp(max=1)
        cause = random.uniform(0, 1)
        changed_sky = torch.where(cause < 0.15, other_sky, sky * random.log_uniform(0.6, 4))
        changed_sky = torch.where(cause > 0.55, sky + other_sky * random.log_uniform(0.2, 2), changed_sky)
        # The change may have any film's colour, and dim the body as a film does, so that only an edge tells them apart.
        colour = (-random.uniform(-0.3, 1.3) * self._log_nm).exp()
        added = (changed_sky - sky) * torch.where(changed_sky > sky, colour, 1) * (cause < 0.8)
        sky = sky * random.uniform(0.9, 1.35) + added * patch
        body = body * (1 - patch * random.uniform(-0.04, 0.05).relu())
        glint = patch * (cause >= 0.8) * random.log_uniform(0.05, 2.5)

        ripples = (waves * random.uniform(-0.03, 0.38).relu()).clamp(min=-1)
        facets = torch.where(random.chance(0.5), waves, random.texture(random.log_uniform(0.7, 5), 3))
        glitter = (facets * random.uniform(0.2, 1.6)).clamp(max=4).exp()
        sunward = (random.texture(random.log_uniform(150, 600)) * random.uniform(-0.5, 1.5).relu()).exp()
        glint = glint + random.chance(0.45) * random.log_uniform(0.005, 1.2) * sunward
        glint = glint * torch.where(random.chance(0.75), glitter, 1)
        glint = glint * torch.where(random.chance(0.5), sun / sun.mean(3, keepdim=True), 1)

        shadow = random.cover(random.shape(random.log_uniform(6, 120), straight=0.5), random.log_uniform(1, 25))
        shadow = shadow * (busy & random.chance(0.3)) * random.uniform(0.4, 1.2).clamp(max=1)
        # Beside a hull or under a bridge, part of the sky is hidden too.
        hidden_sky = random.chance(0.2) * random.uniform(0, 0.7)
        sky = sky * (1 - shadow * hidden_sky)
        return body * (1 - shadow * sun), sky, sky * ripples, glint * (1 - shadow)

    def _slick(
        self, random: RandomFields, body: Tensor, sky: Tensor, ripples: Tensor, glint: Tensor, clean: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Reflectance, kinds, where the oil is thick, and the scenes whose oil has no spectrum of its own."""
        which, chance = random.places(len(self._oils)), random.uniform(0, 1)
        radius = torch.where(random.chance(0.4), random.log_uniform(12, 40), random.log_uniform(8, 220))
        depth = torch.where(chance < _FILLED_SHARE, 0.6 * radius + 30, random.shape(radius, straight=0.08))
        share = random.cover(depth, random.log_uniform(0.7, 7)) * (chance < _OILED_SHARE)
        swirl = random.texture(random.log_uniform(6, 60)) * random.uniform(0, 0.25)
        inward = (depth / radius * random.log_uniform(1, 5)).clamp(max=1) + swirl
        step = (inward.clamp(0, 1) * (THICKNESS_STEPS - 1)).long()[..., 0]
        through, own, specular = self._oils[which[:, None, None], step].unbind(3)
        # Not every oil's index rises towards the blue as diesel's does.
        specular = (
            _WATER_SPECULAR + (specular - _WATER_SPECULAR) * (random.uniform(-0.3, 0.8).relu() * self._log_nm).exp()
        )
        # Oil calms the ripples. That lessens the glint, or near the sun's image adds to it.
        calming = torch.where(random.chance(0.5), 1, random.uniform(0.25, 1))
        oil = body * through + own + specular * (sky + ripples * calming + glint * random.log_uniform(0.3, 1.4))
        kinds = torch.where(share > 0.5, self._oil_kinds[which].view(-1, 1, 1, 1), WATER)
        middle = self._oils[which, -1][:, None, None]
        only_contrast = (middle[..., 0, :].amin(3, True) > 0.15) & (middle[..., 1, :].amax(3, True) < 0.01)
        return clean + (oil - clean) * share, kinds, self._thick[which[:, None, None], step][..., None], only_contrast

    def _things(self, random: RandomFields, scene: Tensor, kinds: Tensor, busy: Tensor) -> tuple[Tensor, ...]:
        """First something large, such as land, a hull or a raft of weed. Then small debris.

        The last result is the cover of the large thing, which casts a shadow.
        """
        covers = []
        for smallest, largest, broken, banks in ((5, 250, 0.1, 0.4), (1.5, 25, 0.4, 0)):
            first, second, third = (self._pick(random, self._materials) for _ in range(3))
            pattern = random.texture(random.log_uniform(2, 60)) * (random.log_uniform(1, 12) * random.chance(0.6))
            material = first.lerp(second, (pattern - 1).clamp(0, 1)).lerp(third, (-pattern - 1).clamp(0, 1))
            material = material * (random.texture(random.log_uniform(1, 20)) * random.uniform(-0.1, 0.4).relu()).exp()
            depth = random.shape(random.log_uniform(smallest, largest), broken, straight=0.4)
            share = random.cover(depth, random.log_uniform(0.5, 5)) * (busy & random.chance(0.4))
            share = torch.where(busy & random.chance(0.015), 1, share)
            # Near a bank, the shallows and the light scattered from the land brighten the water.
            halo = random.cover(depth + random.uniform(0, 15), random.log_uniform(5, 40)) * share.amax((1, 2), True)
            scene = scene + first * (halo * random.log_uniform(0.02, 0.35) * random.chance(banks))
            kinds = torch.where(share > 0.5, OTHER, kinds)
            scene = scene + (material - scene) * (share * random.uniform(0.3, 3).clamp(max=1))
            covers.append(share)
        return scene, kinds, covers[0]

    def _shading(self, random: RandomFields, busy: Tensor, solid: Tensor) -> Tensor:
        """What dims the surface and the body alike: a cloud's shadow, a lens, and waves that focus light."""
        shadow = random.cover(random.shape(random.log_uniform(8, 200), straight=0.3), random.log_uniform(1, 80))
        shift = (torch.randint(-20, 21, (2,)) // random.step).tolist()
        cast = (solid.roll(shift, (1, 2)) - solid).relu()
        shadow = torch.maximum(shadow * (busy & random.chance(0.2)), cast * random.chance(0.75))
        # What is left in a shadow is grey, or the blue of the sky.
        left = random.log_uniform(0.1, 0.9) * (-random.uniform(-1, 5).relu() * (self._nm / 420).log().relu()).exp()
        uneven = random.texture(random.log_uniform(100, 600)) * random.uniform(-0.06, 0.08).relu()
        uneven = uneven + random.texture(random.log_uniform(1, 8), 4) * random.uniform(-0.15, 0.1).relu()
        return (1 - shadow * (1 - left)) * (1 + uneven)

    def _light(self, random: RandomFields) -> Tensor:
        """The change since the white that is left uncorrected. In a single cube that is all of it."""
        amount = torch.where(random.chance(0.3), 1, 0.15)
        return ((random.log_uniform(0.28, 3.3).log() + random.normal(0.35) * self._log_nm) * amount).exp()

    def _offset(self, random: RandomFields, clean: Tensor) -> Tensor:
        """Dark drift and stray light, which are worst where the sensor is weak, or too much taken off for the air."""
        drift = (random.normal(0.0008) + 0.0003) * (1 + random.uniform(0, 20) * self._log_nm**2)
        air = (
            clean[:, :1, :1].mean(3, keepdim=True)
            * random.uniform(0, 0.2)
            * (-random.uniform(0, 3) * self._log_nm).exp()
        )
        return random.chance(0.5) * drift - random.chance(0.12) * air

    def _noisy(self, random: RandomFields, reflectance: Tensor) -> Tensor:
        outer = (self._nm < REQUIRED_NM[0]) | (self._nm > REQUIRED_NM[1])
        weak = 1 + random.uniform(0, 10) * self._log_nm**2 + outer * random.chance(0.1) * random.uniform(0, 4)
        noise = random.log_uniform(2e-4, 2.5e-3) * weak * (0.4 + reflectance.relu() / 0.03).sqrt()
        stripes = torch.randn(random.count, 1, random.columns, 1, device=random.device) * random.chance(0.1) * 0.01
        return reflectance * (1 + stripes) + noise * random.white_noise(len(self._nm))

    def _background(
        self, random: RandomFields, reflectance: Tensor, true_water: Tensor, has_oil: Tensor, only_contrast: Tensor
    ) -> tuple[Tensor, Tensor]:
        """As in use: a single cube's median, water carried along a flight with its errors, or a tank of water."""
        share = has_oil.float().mean((1, 2), keepdim=True)
        # Nothing can find a clear film that fills a single cube, and to ask it would put doubt on all calm water.
        single = random.chance(0.45) & ~(only_contrast & (share > 0.85))
        size = torch.where(random.chance(0.12), random.uniform(0.1, 0.4), random.log_uniform(0.005, 0.08))
        error = size * (random.normal(1) + random.normal(1) * self._log_nm)
        carried = true_water * (error + random.normal(0.004, len(self._nm))).exp()
        stale = random.chance(0.05) & (share < 0.85)
        carried = torch.where(stale, carried.roll(1, 0), carried)
        expected = (share * random.uniform(0.6, 1.2) + random.normal(0.03)).clamp(0, 1)
        expected = torch.where(random.chance(0.22), random.uniform(-0.3, 1.1).clamp(0, 1), expected)
        return torch.where(single, _median(reflectance), carried), expected * ~(single | stale)

    def _bands_present(self, random: RandomFields) -> Tensor:
        """A factor for each band: 0 outside a narrower camera's range, and now and then wrong at its ends."""
        narrowest = random.chance(0.3)
        first_nm = torch.where(random.chance(0.65), 0, random.uniform(380, 460).clamp(max=REQUIRED_NM[0]))
        first_nm = torch.where(narrowest, REQUIRED_NM[0], first_nm)
        last_nm = torch.where(narrowest | random.chance(0.12), REQUIRED_NM[1], torch.inf)
        outer = (self._nm < REQUIRED_NM[0]) | (self._nm > REQUIRED_NM[1])
        wrong = (random.normal(0.6, len(self._nm)) * outer * random.chance(0.15)).exp()
        return ((first_nm < self._nm) & (self._nm < last_nm)) * wrong
