"""The map. It sends the browser only what has changed; `page.js` draws it."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from nicegui import ui

from ..evidence.plane import placement_of, to_degrees
from ..handover.features import geometry_of
from ..incidents.incident import Incident
from ..records import Records
from ..store.flights import Flight, legs_of
from ..store.zones import zones_in
from .backdrop import Backdrop
from .frame_pane import Shown
from .widgets import Changes


def _lat_lon(points: object) -> list[list[float]]:
    return to_degrees(np.array(points))[:, ::-1].round(8).tolist()


class Chart:
    def __init__(self, records: Records, backdrop: Backdrop, on_place: Callable[[float, float], Any]) -> None:
        self._records, self._backdrop, self._changed = records, backdrop, Changes()
        options = {"attributionControl": False, "maxZoom": 23, "zoomSnap": 0.5, "preferCanvas": True}
        self._map = ui.leaflet(zoom=3, options=options).props("id=chart").classes("chart")
        self._map.clear_layers()
        self._map.on("map-contextmenu", lambda event: on_place(*(event.args["latlng"][key] for key in ("lat", "lng"))))
        self._forget()

    def _forget(self) -> None:
        self._revision = self._last_frame_id = 0
        self._incidents: dict[int, Incident] = {}

    def _send(self, news: dict[str, Any]) -> None:
        if news := {key: value for key, value in news.items() if value not in ([], None)}:
            ui.run_javascript(f"slickwatch.draw({self._map.id}, {json.dumps(news)})")

    def centre_on(self, lat: float, lon: float) -> None:
        self._send({"centre": [lat, lon]})

    def refresh(self, flights: Sequence[Flight], frames: Sequence[Shown], incidents: Sequence[Incident]) -> None:
        if not self._map.is_initialized:
            return
        news: dict[str, Any] = {}
        if self._changed("backdrop", None):
            news["backdrop"] = {"zooms": self._backdrop.zooms, "outline": self._backdrop.outline}
        if self._changed("flights", numbers := [flight.number for flight in flights]):
            self._forget()
            news["reset"] = {"flights": ",".join(map(str, numbers))}
        if flights:
            news |= self._flown(flights) | self._marked(incidents)
        if self._changed("zones", zones := zones_in(self._records.db)):
            news["zones"] = {"all": [[zone.lat, zone.lon, zone.radius_m] for zone in zones]}
        if self._changed("footprints", [shown.summary for shown in frames]) or "reset" in news:
            placements = (placement_of(shown.summary, shown.run.field_of_view_deg) for shown in frames)
            news["footprints"] = {"all": [_lat_lon(placement.corners) for placement in placements if placement]}
        self._send(news)

    def _flown(self, flights: Sequence[Flight]) -> dict[str, Any]:
        mosaic, archive, is_first = self._records.mosaic(*flights), self._records.archive, not self._revision
        patches = mosaic.patches(self._revision)
        track = [
            (leg.number, *row) for leg in legs_of(flights) for row in archive.track(leg.number, self._last_frame_id)
        ]
        self._revision = max((patch.revision for patch in patches), default=self._revision)
        self._last_frame_id = max((row[1] for row in track), default=self._last_frame_id)
        boxes = mosaic.main_boxes()[:, :4] if is_first else [patch.window.bounds for patch in patches]
        return {
            "changed": [_lat_lon(box) for box in boxes],
            "track": [[run, frame // 2, round(lat, 7), round(lon, 7)] for run, _, frame, lat, lon in track],
        }

    def _marked(self, incidents: Sequence[Incident]) -> dict[str, Any]:
        before, self._incidents = self._incidents, {i.id: i for i in incidents if i.seen.outline}
        changed = [incident for number, incident in self._incidents.items() if before.get(number) != incident]
        return {
            "gone": [number for number in before if number not in self._incidents],
            "incidents": [
                [i.id, i.state, geometry_of(i), [i.seen.lat, i.seen.lon], i.seen.error_radius_m] for i in changed
            ],
        }
