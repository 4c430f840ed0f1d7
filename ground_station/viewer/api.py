"""The read-only HTTP API."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Response
from fastapi import Path as InPath

from ...core.class_map import map_names
from ..station import Station


def status(station: Station) -> dict[str, Any]:
    live = station.live
    return {
        "frames_received": station.store.frames_received,
        "alerts": station.store.alert_counts()[0],
        "linked": station.linked,
        "run_id": live.run and live.run.id,
        "model": live.run and live.run.model,
        "simulated": live.run and (live.run.simulated_model or live.run.simulated_source),
        "newest_frame": live.summary and live.summary.frame,
        "frames_dropped": live.health and live.health.dropped_frames,
        "bad_messages": station.bad_messages,
    }


def routes(station: Station) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/status")
    def get_status() -> dict[str, Any]:
        return status(station)

    @router.get("/alerts")
    def get_alerts() -> list[dict[str, Any]]:
        return [asdict(alert) for alert in station.store.alerts()]

    @router.get("/frames/{frame}/map.tif")
    def get_map(frame: Annotated[int, InPath(ge=0, lt=2**53)], run_id: str | None = None) -> Response:
        from ...core.label_files import write_labels

        if (found := station.class_map(frame, run_id)) is None:
            raise HTTPException(404, f"the map of frame {frame} has not arrived")
        run, labels = found
        with TemporaryDirectory() as folder:
            path = Path(folder, "map.tif")
            write_labels(
                path,
                labels,
                map_names(run.classes),
                run.oil,
                simulated=run.simulated_model or run.simulated_source,
            )
            return Response(path.read_bytes(), media_type="image/tiff")

    return router
