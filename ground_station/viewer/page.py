"""The live page. Each browser gets its own copy, which redraws only what has changed."""

import base64
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from nicegui import ui

from ...core.class_map import map_names, palette
from ...core.map_coding import COARSE_NAMES, unpack_coarse
from ..station import Live, Station
from ..store import Alert
from . import wording

REFRESH_S = 0.05
ALERTS_SHOWN = 8
MAX_LAG_FRAMES = 4
"""A full map further behind than this gives way to the newest summary's coarse one."""
_BLANK = "data:image/gif;base64,R0lGODlhAQABAAAAACwAAAAAAQABAAA="


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


class _Pane:
    def __init__(self, name: str) -> None:
        with ui.element("figure").classes("pane"):
            self._caption = ui.label(name).classes("caption")
            self._image = ui.element("img").props(f'id={name.lower().replace(" ", "-")} alt="{name}"')
        self._name, self._source = name, ""
        self.show("", _BLANK)

    def show(self, note: str, source: str) -> None:
        self._caption.set_text(f"{self._name}, {note}" if note else self._name)
        if source != self._source:
            self._source = self._image.props["src"] = source
            self._image.update()


class Page:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._drawn: dict[str, object] = {}
        ui.add_css(Path(__file__).with_name("page.css").read_text("utf-8"))
        with ui.element("header").classes("top"):
            ui.label("Slickwatch").classes("brand")
            self._caveat = ui.label().classes("caveat")
            self._facts = ui.label().classes("facts")
        with ui.element("div").classes("verdict").props("id=verdict role=status") as self._verdict:
            self._headline, self._detail = ui.label().classes("headline"), ui.label()
        with ui.element("div").classes("verdict blind").props("id=frozen"):
            ui.label("This page has lost the ground station").classes("headline")
        with ui.element("div").classes("board"):
            self._picture, self._map = _Pane("Picture"), _Pane("Class map")
            with ui.element("aside"):
                self._alerts = ui.element("div").props("id=alerts")
            self._legend = ui.element("div").classes("legend")
        self._refresh()
        ui.timer(REFRESH_S, self._refresh)

    def _changed(self, part: str, state: object) -> bool:
        changed = part not in self._drawn or self._drawn[part] != state
        self._drawn[part] = state
        return changed

    def _refresh(self) -> None:
        station, live = self._station, self._station.live
        verdict = wording.verdict(station)
        self._caveat.set_text(wording.caveat(station))
        self._facts.set_text(wording.facts(station))
        self._headline.set_text(verdict.headline)
        self._detail.set_text(verdict.detail)
        if self._changed("tone", verdict.tone):
            self._verdict.classes(replace=f"verdict {verdict.tone}")
        if self._changed("picture", live.picture):
            frame, jpeg = live.picture or (None, None)
            self._picture.show(f"frame {frame}" if jpeg else "", _data_url("jpeg", jpeg) if jpeg else _BLANK)
        if self._changed("map", (live.run, live.summary, live.class_map and live.class_map[0])):
            self._draw_map(live)
        self._draw_alerts()

    def _draw_map(self, live: Live) -> None:
        if live.run is None or live.summary is None:
            self._map.show("", _BLANK)
            return
        if live.class_map and live.summary.frame - live.class_map[0] <= MAX_LAG_FRAMES:
            note, labels = f"frame {live.class_map[0]}", live.class_map[1]
            names, oil = map_names(live.run.classes), live.run.oil
        else:
            note, labels = f"frame {live.summary.frame}, coarse", unpack_coarse(live.summary.coarse)
            names, oil = COARSE_NAMES, ("oil",)
        colours = palette(names, oil)
        image = np.array(colours, np.uint8)[:, ::-1].take(labels, axis=0)
        self._map.show(note, _data_url("png", cv2.imencode(".png", image)[1].tobytes()))
        if self._changed("legend", (names, oil)):
            self._legend.clear()
            with self._legend:
                unseen, *others = zip(names, colours)
                for name, colour in (*others, unseen):
                    ui.label(name).classes("key").style(f"--swatch: rgb{colour}")

    def _draw_alerts(self) -> None:
        store = self._station.store
        alerts, (total, waiting) = store.alerts(ALERTS_SHOWN), store.alert_counts()
        # Buttons are rebuilt only when the list changes, or a click could land on one that has just gone.
        if self._changed("alerts", (total, [(alert.id, alert.acknowledged_s) for alert in alerts])):
            self._alerts.clear()
            with self._alerts:
                ui.label(f"Alerts: {waiting} new of {total}" if total else "No alerts").classes("caption")
                self._alert_labels = [self._alert_card(alert) for alert in alerts]
            ui.page_title(f"({waiting}) Oil alert" if waiting else "Slickwatch")
        for labels, alert in zip(self._alert_labels, alerts):
            for label, line in zip(labels, wording.alert_lines(alert)):
                label.set_text(line)

    def _alert_card(self, alert: Alert) -> tuple[ui.label, ui.label]:
        fresh = alert.acknowledged_s is None
        with ui.element("div").classes("alert new" if fresh else "alert").props("role=alert" if fresh else ""):
            labels = ui.label().classes("title"), ui.label()
            if fresh:
                ui.button("Acknowledge", color=None, on_click=partial(self._acknowledge, alert)).props("flat no-caps")
        return labels

    def _acknowledge(self, alert: Alert) -> None:
        assert alert.id is not None
        self._station.store.acknowledge(alert.id, time.time())
