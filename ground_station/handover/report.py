"""A flight's report: one HTML file, laid out as a POLREP, that needs nothing else to open or print."""

import hashlib
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import jinja2

from ...core.outputs import written_whole
from ..evidence.state import State
from ..incidents.incident import BONN_CODES
from ..records import Records
from ..store.flights import Flight
from . import phrases
from .coverage import coverage_of
from .exports import exported, oil_among
from .overview import overview_of
from .pictures import best_picture

ISSUED_FOLDER = "reports"
_AROUND_S = 60
"""Entries of the log that belong to no flight are shown if they fall this near to it."""


@dataclass(frozen=True)
class Circumstances:
    """What only the crew knows. What is left empty prints as a line to write on."""

    observer: str = ""
    wind: str = ""
    tide: str = ""
    sea: str = ""
    source: str = ""


def issued_reports(records: Records, flight: Flight) -> list[Path]:
    """The oldest first."""
    return sorted((records.folder / ISSUED_FOLDER).glob(f"flight-{flight.number}-*.html"))


def issue_report(records: Records, flight: Flight, circumstances: Circumstances) -> tuple[str, str | None]:
    """The report, and why no copy could be kept if none could. One that says nothing new is the one issued before."""
    body, now_s = _body_of(records, flight, circumstances), time.time()
    digest = hashlib.sha256(body.encode()).hexdigest()[:12]
    for path in issued_reports(records, flight):
        if path.stem.endswith(digest):
            return path.read_text("utf-8"), None
    page = f"{body}  <tr><th>Written<td>{phrases.utc(now_s)} by Slickwatch {version('slickwatch')}\n</table>\n</html>\n"
    name = f"flight-{flight.number}-{phrases.utc(now_s, '%Y%m%dT%H%M%SZ')}-{digest}.html"
    try:
        with written_whole(records.folder / ISSUED_FOLDER / name) as partial:
            partial.write_text(page, "utf-8")
    except OSError as error:
        return page, f"no copy of the report could be kept in {records.folder}: {error.strerror}"
    return page, None


def _body_of(records: Records, flight: Flight, circumstances: Circumstances) -> str:
    """All of it but the time of writing, which ends its last table."""
    shown, log, legend = records.register.shown(flight.runs), records.log, records.mosaic(flight).legend
    incidents, coverage = oil_among(shown), coverage_of(records, flight)
    standing = [incident for incident in incidents if incident.state != "dismissed"]
    pending = sum(records.db.value("SELECT count(*) FROM pending WHERE run = ?", run) for run in flight.runs)
    pages = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    return pages.from_string(Path(__file__).with_name("report.html").read_text("utf-8")).render(
        flight=flight,
        crew=circumstances,
        coverage=coverage,
        say=phrases,
        bonn=BONN_CODES,
        State=State,
        said={
            incident.id: log.about(records.register.family(incident.id, flight.runs), flight.runs) for incident in shown
        },
        standing=standing,
        dismissed=[incident for incident in shown if incident.state == "dismissed"],
        possible=[incident for incident in shown if incident.state == "review"],
        pictures={incident.id: best_picture(records.archive, incident.seen) for incident in standing},
        overview=overview_of(records, flight, standing),
        legend=dict(zip(legend.names, legend.colours)),
        general=log.general(flight.runs, flight.first_s - _AROUND_S, flight.last_s + _AROUND_S),
        behind=pending,
        damaged=[name for name, run in records.damage.found.copy().items() if run in flight.runs],
        geojson_sha256=hashlib.sha256(exported(records, flight, ".geojson")).hexdigest(),
    )
