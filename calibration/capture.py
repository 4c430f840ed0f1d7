"""Average frames into a reference, and say what is wrong with it while it can still be taken again."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..core import Cube, SlickwatchError
from .references import from_references, full_scale, sampled

MAX_CLIPPED_SHARE = 0.01
MIN_WHITE_SHARE = 0.25
"""Of the sensor's range, in the brightest band."""
MAX_UNEVENNESS = 0.03
MAX_LOPSIDEDNESS = 0.15
MAX_FLICKER = 0.03
MAX_DARK_SHARE = 0.15
MAX_DARK_COLOUR = 0.01
"""How much a dark's bands may differ, as a share of the sensor's range. Light has a spectrum; darkness has none."""
_BLOCKS = 12


def averaged(cubes: Iterable[Cube], name: str) -> Cube:
    """Whole counts. A pixel that clips or is distrusted in any frame is left at full scale, which is unusable."""
    frames = iter(cubes)
    first = next(frames)
    total, peak = first.data.astype(np.float32), first.data.copy()
    distrusted = np.zeros(first.data.shape[:2], bool) if first.bad_pixels is None else first.bad_pixels.copy()
    levels = [sampled(first.data).mean()]
    for cube in frames:
        if cube.data.shape != first.data.shape:
            raise SlickwatchError(f"{cube.name} is not the size of {first.name}")
        total += cube.data
        np.maximum(peak, cube.data, out=peak)
        distrusted |= False if cube.bad_pixels is None else cube.bad_pixels
        levels.append(sampled(cube.data).mean())
    if np.ptp(levels) > MAX_FLICKER * np.mean(levels):
        raise SlickwatchError(
            f"the light changed by {np.ptp(levels) / np.mean(levels):.0%} during the {name}; try again"
        )
    top = full_scale(first, float(peak.max()))
    total /= len(levels)
    mean = (np.rint(total, out=total) if first.data.dtype.kind in "ui" else total).astype(first.data.dtype)
    mean[(peak >= top) | distrusted[:, :, None]] = top
    return replace(first, data=mean, name=name, bad_pixels=None)


def check_dark(dark: Cube) -> None:
    levels = np.median(sampled(dark.data), axis=(0, 1))
    top = full_scale(dark, float(dark.data.max()))
    if np.median(levels) > MAX_DARK_SHARE * top or np.ptp(levels) > MAX_DARK_COLOUR * top:
        raise SlickwatchError(
            f"the dark has light in it ({levels.min():.0f} to {levels.max():.0f} counts); put the cap on"
        )


def check_white(white: Cube, its_dark: Cube) -> None:
    top = full_scale(white, float(white.data.max()))
    if (clipped := (white.data.max(axis=2) >= top).mean()) > MAX_CLIPPED_SHARE:
        raise SlickwatchError(f"the white is clipped in {clipped:.0%} of its pixels; use a shorter exposure")
    levels = np.median(sampled(white.data), axis=(0, 1)) - np.median(sampled(its_dark.data), axis=(0, 1))
    if (share := levels.max() / top) < MIN_WHITE_SHARE:
        raise SlickwatchError(
            f"the white is dim, at {max(share, 0):.0%} of the sensor's range; "
            "take the cap off, fill the view with the panel, or use a longer exposure"
        )
    brightness = from_references(white, its_dark).span.mean(axis=2)
    rows, columns = (min(_BLOCKS, side) for side in brightness.shape)
    blocks = np.array(
        [
            [np.median(block) for block in np.array_split(strip, columns, 1)]
            for strip in np.array_split(brightness, rows)
        ]
    )
    # The lens darkens the corners smoothly and about equally. A shadow or the panel's edge does neither.
    y, x = (axis.ravel() for axis in np.meshgrid(np.linspace(-1, 1, rows), np.linspace(-1, 1, columns), indexing="ij"))
    smooth = np.column_stack([np.ones_like(x), x, y, x * x, y * y, (x * x + y * y) ** 2])
    fit = np.linalg.lstsq(smooth, blocks.ravel(), rcond=None)[0]
    rough, lopsided = np.abs(smooth @ fit - blocks.ravel()).max() / fit[0], 2 * np.hypot(*fit[1:3]) / fit[0]
    if not (0 <= rough <= MAX_UNEVENNESS and lopsided <= MAX_LOPSIDEDNESS):
        raise SlickwatchError(
            f"the white is uneven by {max(abs(rough), abs(lopsided)):.0%}; "
            "fill the view with the panel and keep shadows off it"
        )
