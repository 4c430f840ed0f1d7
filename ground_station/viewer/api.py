"""The read-only HTTP API, and the map's tiles."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Response
from fastapi import Path as InPath
from fastapi.responses import HTMLResponse

from ...core.class_map import map_names
from ..handover.exports import FILES, exported, oil_incidents
from ..handover.features import as_geojson, features
from ..handover.phrases import iso
from ..handover.report import Circumstances, report_of
from ..log import ALERT
from ..mosaic import coloured
from ..pictures import png
from ..station import Station
from .backdrop import Backdrop

Whole = Annotated[int, InPath(gt=-(2**53), lt=2**53)]


def status(station: Station) -> dict[str, Any]:
    aircraft, live, records = station.aircraft, station.aircraft.live, station.records
    return {
        "frames_received": records.archive.frame_count,
        "caught_up": station.caught_up,
        "alerts": records.log.oil_alerts,
        "linked": aircraft.linked,
        "run_id": live.run and live.run.id,
        "model": live.run and live.run.model,
        "simulated": live.run and live.run.simulated,
        "replay": live.run and live.run.is_replay,
        "newest_frame": live.summary and live.summary.frame,
        "frame_age_s": None if live.frame_s is None else round(aircraft.clock() - live.frame_s, 3),
        "health": live.health and msgspec.structs.asdict(live.health),
        "bad_messages": aircraft.bad_messages,
        "fault": station.fault or live.fault,
    }


def routes(station: Station, backdrop: Backdrop) -> APIRouter:
    router, records = APIRouter(), station.records

    @router.get("/api/status")
    def get_status() -> dict[str, Any]:
        return status(station)

    @router.get("/api/incidents")
    def get_incidents(flight: int | None = None) -> Response:
        incidents = oil_incidents(records, None if flight is None else records.flight(flight))
        return Response(as_geojson(features(records, incidents)), media_type="application/geo+json")

    @router.get("/api/unknown")
    def get_unknown() -> Response:
        found = features(records, records.register.in_state("review"))
        return Response(as_geojson(found), media_type="application/geo+json")

    @router.get("/api/alerts")
    def get_alerts() -> list[dict[str, Any]]:
        waiting = records.log.waiting()
        return [asdict(alert) | {"acknowledged": alert not in waiting} for alert in records.log.latest(action=ALERT)]

    @router.get("/api/log")
    def get_log() -> list[dict[str, Any]]:
        return [asdict(entry) for entry in records.log.latest()]

    @router.get("/api/flights")
    def get_flights() -> list[dict[str, Any]]:
        return [
            {"flight": f.number, "from": iso(f.first_s), "to": iso(f.last_s), "frames": sum(g.frames for g in f.legs)}
            for f in records.flights()
        ]

    @router.get("/api/flights/{flight}/report.html")
    def get_report(flight: int, circumstances: Annotated[Circumstances, Depends()]) -> Response:
        return HTMLResponse(report_of(records, records.flight(flight), circumstances))

    @router.get("/api/flights/{flight}/{name}")
    def get_export(flight: int, name: str) -> Response:
        if name not in FILES:
            raise HTTPException(404, f"choose from report.html, {', '.join(FILES)}")
        headers = {"content-disposition": f'attachment; filename="flight-{flight}-{name}"'}
        return Response(exported(records, records.flight(flight), Path(name).suffix), headers=headers)

    @router.get("/api/frames/{frame}/map.tif")
    def get_map(frame: Whole, run_id: str | None = None) -> Response:
        from ...core.label_files import write_labels

        stored = records.archive.frame(records.archive.number_of(run_id) or 0, frame)
        if stored is None or (labels := records.archive.labels(stored)) is None:
            raise HTTPException(404, f"the map of frame {frame} has not arrived")
        run = records.archive.run(stored.run)
        with TemporaryDirectory() as folder:
            write_labels(path := Path(folder, "map.tif"), labels, map_names(run.classes), run.oil, None, run.simulated)
            return Response(path.read_bytes(), media_type="image/tiff")

    @router.get("/tiles/{flight}/{x}/{y}.png")
    def get_tile(flight: int, x: Whole, y: Whole) -> Response:
        found = next((f for f in records.flights(8) if f.number == flight), None) or records.flight(flight)
        image = png(coloured(found, records.mosaic.labels(found, (x, y))))
        return Response(image, media_type="image/png", headers={"cache-control": "no-store"})

    @router.get("/basemap/{zoom}/{x}/{y}")
    def get_basemap(zoom: Annotated[int, InPath(ge=0, le=30)], x: Whole, y: Whole) -> Response:
        found = backdrop.tile(zoom, x, y)
        return Response(found[0], media_type=found[1]) if found else Response(status_code=204)

    return router
