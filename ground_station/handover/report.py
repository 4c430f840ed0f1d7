"""A flight's report: one HTML file, laid out as a POLREP, that needs nothing else to open or print."""

import hashlib
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import jinja2

from ...core.class_map import UNKNOWN, UNSEEN
from ..flights import Flight
from ..incidents.incident import BONN_CODES
from ..mosaic import legend_of
from ..pictures import best_picture
from ..records import Records
from . import phrases
from .coverage import coverage_of
from .exports import exported, oil_incidents
from .overview import overview_of


@dataclass(frozen=True)
class Circumstances:
    """What only the crew knows. What is left empty prints as a line to write on."""

    observer: str = ""
    wind: str = ""
    tide: str = ""
    sea: str = ""
    source: str = ""


def report_of(records: Records, flight: Flight, circumstances: Circumstances) -> str:
    incidents, coverage = oil_incidents(records, flight), coverage_of(records, flight)
    standing = [incident for incident in incidents if incident.state != "dismissed"]
    said = {incident.id: records.log.about(records.register.family(incident.id)) for incident in incidents}
    general = [entry for entry in records.log.between(flight.first_s - 60, flight.last_s + 60) if not entry.incident]
    areas = coverage.area_m2
    pages = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    return pages.from_string(Path(__file__).with_name("report.html").read_text("utf-8")).render(
        flight=flight, crew=circumstances, coverage=coverage, say=phrases, bonn=BONN_CODES, said=said,
        standing=standing, dismissed=[incident for incident in incidents if incident.state == "dismissed"],
        unknown=[incident for incident in records.register.shown(flight) if incident.state == "review"],
        pictures={incident.id: best_picture(records.archive, incident.seen) for incident in standing},
        overview=overview_of(records, flight, standing), legend=legend_of(flight), general=general,
        judged_m2=sum(areas.values()) - areas[UNSEEN] - areas[UNKNOWN], unjudged_m2=areas[UNSEEN] + areas[UNKNOWN],
        behind=records.db.value("SELECT count(*) FROM pending"),
        geojson_sha256=hashlib.sha256(exported(records, flight, ".geojson")).hexdigest(),
        now_s=time.time(), version=version("slickwatch"),
    )  # fmt: skip
