"""One frame: its picture under its class map."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from nicegui import ui

from ...core.class_map import map_names
from ...core.map_coding import COARSE_NAMES, unpack_coarse
from ...core.messages import Run, Summary
from ..handover.pictures import class_image, jpeg_url
from ..link.aircraft import Live
from ..store.archive import Archive, Stored
from .widgets import box, set_source

MAX_LAG_FRAMES = 4
"""A picture or a full map further behind than this gives way to what is newer."""
_CLICK = """(e) => { const r = e.target.getBoundingClientRect();
    emit((e.clientY - r.top) / r.height, (e.clientX - r.left) / r.width) }"""


@dataclass(frozen=True, eq=False)
class Shown:
    run: Run
    summary: Summary
    frame: int
    labels: np.ndarray | None = None
    jpeg: bytes | None = None

    @property
    def identity(self) -> object:
        return self.run.id, self.frame, self.labels is None, self.jpeg is None


def shown_live(live: Live) -> Shown | None:
    """A picture is never put under another frame's map."""
    if live.run is None or live.summary is None:
        return None
    newest = live.summary.frame
    maps = {frame: labels for frame, labels in live.maps if newest - frame <= MAX_LAG_FRAMES}
    frame, jpeg = live.picture if live.picture and live.picture[0] in maps else (max(maps, default=newest), None)
    return Shown(live.run, live.summary, frame, maps.get(frame), jpeg)


def shown_from(archive: Archive, stored: Stored) -> Shown:
    frame, jpeg = archive.picture_near(stored.run, stored.summary.frame, 2) or (stored.summary.frame, None)
    stored = archive.frame(stored.run, frame) or stored
    layers = archive.layers(stored)
    return Shown(archive.run(stored.run), stored.summary, frame, layers and layers.labels, jpeg)


class FramePane:
    def __init__(self, on_pixel: Callable[[int, int, int], Any]) -> None:
        """`on_pixel` gets the frame, row and column of a click."""
        self._shown: Shown | None = None
        with box("row-of"):
            self._caption = ui.label().classes("caption").props("id=frame-caption")
            overlaid = ui.checkbox("Classes", value=True).props("dense").classes("last")
        with box("frame") as self._frame:
            self._picture = ui.element("img").props('id=picture alt="The camera\'s picture"')
            self._classes = ui.element("img").props('id=class-map alt="The class map"')
        overlaid.on_value_change(lambda event: self._frame.classes(replace="frame" if event.value else "frame bare"))

        def clicked(event: Any) -> Any:
            if shown := self._shown:
                sides = shown.summary.rows, shown.summary.columns
                return on_pixel(shown.frame, *(min(max(int(at * n), 0), n - 1) for at, n in zip(event.args, sides)))
            return None

        self._frame.on("click", clicked, js_handler=_CLICK)
        self._draw(None)

    def show(self, shown: Shown | None) -> None:
        if (shown and shown.identity) != (self._shown and self._shown.identity):
            self._draw(shown)

    def _draw(self, shown: Shown | None) -> None:
        self._shown, caption, classes = shown, "No frame yet", None
        if shown and shown.labels is not None:
            caption = f"Frame {shown.frame}" + ("" if shown.jpeg else ", no picture")
            classes = class_image(shown.labels, map_names(shown.run.classes), shown.run.oil, bool(shown.jpeg))
        elif shown:
            caption = f"Frame {shown.frame}, coarse"
            classes = class_image(unpack_coarse(shown.summary.coarse), COARSE_NAMES, ("oil",), bool(shown.jpeg))
        if shown:
            self._frame.style(f"aspect-ratio: {shown.summary.columns} / {shown.summary.rows}")
        self._caption.set_text(caption)
        set_source(self._picture, jpeg_url(shown and shown.jpeg))
        set_source(self._classes, classes)
