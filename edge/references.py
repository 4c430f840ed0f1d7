"""The references of a flight: which serve a frame, and taking new ones without a restart."""

import queue
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..calibration.capture import averaged, check_dark, check_white
from ..calibration.reference_set import ReferenceSet
from ..calibration.references import Panel, panel_of, same_exposure
from ..core import Cube, SlickwatchError, read_cube
from ..core.actions import TakeReference
from ..core.envi import write_envi
from .clock import Clock
from .settings import EdgeSettings
from .sources.camera import Camera
from .sources.frames import Source

AVERAGED_FRAMES = 8
_FRAME_WAIT_S = 10.0
_SETTLING_FRAMES = 12


def given_references(
    white: Path | None, dark: Path | None, white_dark: Path | None, panel: Panel
) -> ReferenceSet | None:
    if white and dark:
        return ReferenceSet(read_cube(white), read_cube(dark), white_dark and read_cube(white_dark), panel)
    if white or dark or white_dark:
        raise SlickwatchError("give both a white and a dark reference, or neither")
    return None


class FieldReferences:
    """One white, and a dark for each exposure."""

    def __init__(self, settings: EdgeSettings, source: Source, clock: Clock) -> None:
        self._source, self._clock, self._folder = source, clock, settings.references
        self._panel = panel_of(settings.panel)
        self._taps: queue.Queue[Cube] | None = None
        self._taken_s: float | None = None
        self._served: tuple[object, ReferenceSet] | None = None
        given = given_references(settings.white, settings.dark, settings.white_dark, self._panel)
        if given and settings.scale is not None:
            raise SlickwatchError("give either references or a scale, not both")
        self._camera = source if isinstance(source, Camera) else None
        self._held: tuple[Cube | None, tuple[Cube, ...]] = None, ()
        if found := given or (source.references() if settings.scale is None else None):
            self._held = found.white, tuple(filter(None, (found.dark, found.white_dark)))
        elif self._camera and self._folder.is_dir():
            white = self._folder / "white.hdr"
            self._held = (
                read_cube(white) if white.exists() else None,
                tuple(map(read_cube, self._folder.glob("dark-*.hdr"))),
            )

    @property
    def taking(self) -> bool:
        return self._taps is not None

    def age_s(self, time_s: float | None) -> float | None:
        """Of the white, at a frame's time."""
        if self._taken_s is not None:
            return self._clock.uptime_s() - self._taken_s
        taken_s = self._held[0] and self._held[0].acquired_s
        return abs(time_s - taken_s) if time_s and taken_s else None

    def serving(self, cube: Cube) -> ReferenceSet | None:
        """None where a source needs none."""
        held = white, darks = self._held
        if self._served and self._served[0] == (held, cube.exposure_ms):
            return self._served[1]
        if white is None:
            if self._camera:
                raise SlickwatchError("there is no white reference")
            return None
        dark = _dark_for(darks, cube.exposure_ms, "the frames'")
        own = (
            None
            if same_exposure(white.exposure_ms, dark.exposure_ms)
            else _dark_for(darks, white.exposure_ms, "the white's")
        )
        self._served = (held, cube.exposure_ms), ReferenceSet(white, dark, own, self._panel)
        return self._served[1]

    def tap(self, cube: Cube) -> None:
        """While a reference is being taken, frames show the cap or the panel, and come here."""
        if (taps := self._taps) and not taps.full():
            taps.put(cube)

    def take(self, order: TakeReference) -> str:
        """The old reference stays unless the new one passes its checks and is saved."""
        if not self._source.live:
            raise SlickwatchError("references can be taken only from a camera")
        camera, (white, darks) = self._camera, self._held
        if order.exposure_ms and not camera:
            raise SlickwatchError("this source's exposure cannot be set")
        usual_ms = camera and camera.exposure_ms
        exposure_ms = order.exposure_ms or usual_ms
        own_dark = _dark_for(darks, exposure_ms, "the white's") if order.kind == "white" else None
        try:
            if camera and exposure_ms:
                camera.exposure_ms = exposure_ms
            self._taps = queue.Queue(2)
            cube = replace(averaged(_tapped(self._taps, exposure_ms), order.kind), acquired_s=self._clock.utc())
        finally:
            self._taps = None
            if camera and usual_ms:
                camera.exposure_ms = usual_ms
        if own_dark:
            check_white(cube, own_dark)
        else:
            check_dark(cube)
        if camera:
            write_envi(self._folder / ("white.hdr" if own_dark else f"dark-{exposure_ms:g}ms.hdr"), cube)
        if own_dark:
            self._held, self._taken_s = (cube, darks), self._clock.uptime_s()
        else:
            self._held = white, (cube, *(old for old in darks if not same_exposure(old.exposure_ms, exposure_ms)))
        return f"The new {order.kind}{f' at {exposure_ms:g} ms' if exposure_ms else ''} passed its checks and is in use"


def _dark_for(darks: tuple[Cube, ...], exposure_ms: float | None, whose: str) -> Cube:
    for dark in darks:
        if same_exposure(dark.exposure_ms, exposure_ms):
            return dark
    raise SlickwatchError(f"there is no dark reference at {whose} exposure of {exposure_ms:g} ms")


def _tapped(taps: "queue.Queue[Cube]", exposure_ms: float | None) -> Iterator[Cube]:
    """The first frames may have been exposed before the order."""
    taken = 0
    for count in range(AVERAGED_FRAMES + _SETTLING_FRAMES):
        try:
            cube = taps.get(timeout=_FRAME_WAIT_S)
        except queue.Empty:
            raise SlickwatchError("the camera sent no frame") from None
        if count and same_exposure(cube.exposure_ms, exposure_ms):
            yield cube
            if (taken := taken + 1) == AVERAGED_FRAMES:
                return
    raise SlickwatchError(f"the camera did not take up the exposure of {exposure_ms:g} ms")
