"""The read-only HTTP API, and the map's tiles."""

import logging
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Response
from fastapi import Path as InPath
from fastapi.responses import HTMLResponse

from ...core.class_map import map_names
from ..evidence.mosaic import FINEST_ZOOM
from ..handover.exports import FILES, exported, oil_among
from ..handover.features import as_geojson, features
from ..handover.phrases import iso
from ..handover.pictures import png
from ..handover.report import Circumstances, issue_report, issued_reports
from ..link.aircraft import Aircraft
from ..settings import MAX_AIRCRAFT
from ..station import RUNS_LISTED, Station
from ..store.log import ALERT
from .backdrop import Backdrop

log = logging.getLogger(__name__)

Whole = Annotated[int, InPath(gt=-(2**53), lt=2**53)]
FlightList = Annotated[str, InPath(pattern=rf"^\d{{1,15}}(,\d{{1,15}}){{0,{MAX_AIRCRAFT - 1}}}$")]


def status_of(aircraft: Aircraft) -> dict[str, Any]:
    live = aircraft.live
    return {
        "name": aircraft.name,
        "linked": aircraft.linked,
        "run_id": live.run and live.run.id,
        "model": live.run and live.run.model,
        "simulated": live.run and live.run.simulated,
        "replay": live.run and live.run.is_replay,
        "newest_frame": live.summary and live.summary.frame,
        "frame_age_s": None if live.frame_s is None else round(aircraft.clock() - live.frame_s, 3),
        "health": live.health and msgspec.structs.asdict(live.health),
        "bad_messages": aircraft.bad_messages,
        "fault": live.fault,
    }


def status(station: Station) -> dict[str, Any]:
    """With several aircraft, the link, the age and the fault are the worst of them, and the rest is the first's."""
    fleet, records = [status_of(aircraft) for aircraft in station.fleet], station.records
    ages_s = [each["frame_age_s"] for each in fleet]
    return fleet[0] | {
        "frames_received": records.archive.frame_count,
        "behind": station.behind,
        "caught_up": station.caught_up,
        "alerts": records.log.oil_alerts,
        "linked": all(each["linked"] for each in fleet),
        "frame_age_s": None if None in ages_s else max(ages_s),
        "bad_messages": sum(each["bad_messages"] for each in fleet),
        "fault": station.fault or next((each["fault"] for each in fleet if each["fault"]), None),
        "aircraft": fleet,
    }


def routes(station: Station, backdrop: Backdrop) -> APIRouter:
    router, records = APIRouter(), station.records

    @router.get("/api/status")
    def get_status() -> dict[str, Any]:
        return status(station)

    @router.get("/api/incidents")
    def get_incidents(flight: int | None = None) -> Response:
        runs = station.present_runs() if flight is None else records.flights.numbered(flight).runs
        incidents = oil_among(records.register.shown(runs, present=flight is None))
        return Response(as_geojson(features(records, incidents, runs)), media_type="application/geo+json")

    @router.get("/api/unknown")
    def get_unknown() -> Response:
        runs = station.present_runs()
        patches = [incident for incident in records.register.shown(runs) if incident.state == "review"]
        return Response(as_geojson(features(records, patches, runs)), media_type="application/geo+json")

    @router.get("/api/alerts")
    def get_alerts() -> list[dict[str, Any]]:
        waiting = records.log.waiting()
        alerts = [alert for alert in waiting if alert.id < 0] + records.log.latest(action=ALERT)
        return [asdict(alert) | {"acknowledged": alert not in waiting} for alert in alerts]

    @router.get("/api/log")
    def get_log() -> list[dict[str, Any]]:
        return [asdict(entry) for entry in records.log.latest()]

    @router.get("/api/flights")
    def get_flights() -> list[dict[str, Any]]:
        return [
            {
                "flight": flight.number,
                "aircraft": flight.aircraft,
                "replay": flight.is_replay,
                "from": iso(flight.first_s),
                "to": iso(flight.last_s),
                "frames": sum(leg.frames for leg in flight.legs),
                "reports": [path.name for path in issued_reports(records, flight)],
            }
            for flight in records.flights.latest()
        ]

    @router.get("/api/flights/{flight}/report.html")
    def get_report(flight: int, circumstances: Annotated[Circumstances, Depends()]) -> Response:
        page, problem = issue_report(records, records.flights.numbered(flight), circumstances)
        if problem:
            log.error(problem)
        return HTMLResponse(page)

    @router.get("/api/flights/{flight}/reports/{name}")
    def get_issued_report(flight: int, name: str) -> Response:
        for path in issued_reports(records, records.flights.numbered(flight)):
            if path.name == name:
                return HTMLResponse(path.read_bytes())
        raise HTTPException(404, "no such report was issued; /api/flights lists them")

    @router.get("/api/flights/{flight}/{name}")
    def get_export(flight: int, name: str) -> Response:
        if name not in FILES:
            raise HTTPException(404, f"choose from report.html, {', '.join(FILES)}")
        headers = {"content-disposition": f'attachment; filename="flight-{flight}-{name}"'}
        return Response(exported(records, records.flights.numbered(flight), Path(name).suffix), headers=headers)

    @router.get("/api/frames/{frame}/map.tif")
    def get_map(frame: Whole, run_id: str | None = None) -> Response:
        from ...core.label_files import write_labels

        stored = records.archive.frame(records.archive.number_of(run_id) or 0, frame)
        if stored is None or (layers := records.archive.layers(stored)) is None:
            raise HTTPException(404, f"the map of frame {frame} has not arrived")
        run = records.archive.run(stored.run)
        with TemporaryDirectory() as folder:
            write_labels(
                path := Path(folder, "map.tif"), layers.labels, map_names(run.classes), run.oil, None, run.simulated
            )
            return Response(path.read_bytes(), media_type="image/tiff")

    @router.get("/tiles/{flights}/{zoom}/{x}/{y}.png")
    def get_tile(
        flights: FlightList, zoom: Annotated[int, InPath(ge=0, le=FINEST_ZOOM)], x: Whole, y: Whole
    ) -> Response:
        numbers = set(map(int, flights.split(",")))
        mosaic = records.mosaic(
            *(flight for flight in records.flights.latest(RUNS_LISTED) if numbers & set(flight.runs))
        )
        image = png(mosaic.legend.coloured(mosaic.tile(zoom, x, y)))
        return Response(image, media_type="image/png", headers={"cache-control": "no-store"})

    @router.get("/basemap/{zoom}/{x}/{y}")
    def get_basemap(zoom: Annotated[int, InPath(ge=0, le=30)], x: Whole, y: Whole) -> Response:
        found = backdrop.tile(zoom, x, y)
        return Response(found[0], media_type=found[1]) if found else Response(status_code=204)

    return router
