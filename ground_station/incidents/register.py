"""The incidents in the database.

Each run keeps its own findings, and only that run's frames or the operator change them. An incident is the findings
that share a number: those of one flight for its record, or all of them for the present picture.
"""

import json
import math
from collections.abc import Collection, Iterable, Sequence

import msgspec
from msgspec.structs import replace

from ...core import SlickwatchError
from ...core.pose import metres_a_degree
from ..store.damage import Damage
from ..store.database import Database
from .incident import Incident, State, combined
from .track import Anchor

HIDDEN: tuple[State, ...] = ("withdrawn", "merged")
_AMONG = "IN (SELECT value FROM json_each(?))"


class Finding(msgspec.Struct, frozen=True):
    """One slick as one run saw it, and what had been decided when that run last saw it."""

    run: int
    incident: Incident
    heard_s: float
    """When its evidence last changed, by the ground's clock."""
    decided: int = 0
    """Orders the findings of one incident: the greatest holds its state."""
    anchors: tuple[Anchor, ...] = ()
    cleared_s: float | None = None
    cleared_by: int | None = None
    """When another run saw its place clean, and which. That is no part of this run's record."""
    owed: bool = False
    """Whether an alert or an update is waiting for its time."""
    id: int | None = None


_DECODER = msgspec.json.Decoder(Finding)


def incident_of(findings: Sequence[Finding], number: int, *, present: bool) -> Incident:
    """From its own findings and those of the incidents merged into it. The `present` picture counts `cleared_s`."""
    own = [finding for finding in findings if finding.incident.id == number]
    standing = [finding for finding in findings if finding.incident.state not in HIDDEN]
    deciding = max(own, key=lambda f: (f.incident.state not in HIDDEN, f.decided, f.incident.seen.last_seen_s))
    parts = (
        replace(seen := f.incident.seen, no_longer_seen_s=seen.no_longer_seen_s or (f.cleared_s if present else None))
        for f in standing or own
    )
    return replace(deciding.incident, seen=combined(tuple(parts)))


def incidents_of(findings: Iterable[Finding], *, present: bool) -> dict[int, tuple[Incident, list[Finding]]]:
    """By number, each with its findings. A merged incident's number leads to the one that it is part of."""
    by_number: dict[int, list[Finding]] = {}
    for finding in findings:
        by_number.setdefault(finding.incident.id, []).append(finding)
    parents = {n: max(own, key=lambda finding: finding.decided).incident.merged_into for n, own in by_number.items()}
    families: dict[int, list[int]] = {}
    for number in by_number:
        path = [number]
        while (parent := parents[path[-1]]) in by_number and parent not in path:
            path.append(parent)
        families.setdefault(path[-1], []).append(number)
    found = {}
    for root, numbers in families.items():
        family = [finding for number in numbers for finding in by_number[number]]
        found |= dict.fromkeys(numbers, (incident_of(family, root, present=present), family))
    return found


class Register:
    def __init__(self, db: Database, damage: Damage) -> None:
        self._db, self._damage = db, damage
        self.revision = 0
        """Counted up after each change is committed."""

    def _findings(self, clause: str, *values: object) -> list[Finding]:
        found = []
        for key, run, text in self._db.rows(f"SELECT id, run, finding FROM findings WHERE {clause}", *values):
            with self._damage.set_aside(f"finding {key}", run):
                found.append(replace(_DECODER.decode(text), id=key))
        return found

    def finding(self, key: int) -> Finding | None:
        return next(iter(self._findings("id = ?", key)), None)

    def of_runs(self, runs: Collection[int]) -> list[Finding]:
        return self._findings(f"run {_AMONG}", json.dumps(list(runs)))

    def owed(self) -> list[Finding]:
        return self._findings("owed")

    def muted_since(self, heard_s: float) -> list[Finding]:
        return self._findings("heard_s >= ? AND state = 'muted'", heard_s)

    def near(self, lat: float, lon: float, reach_m: float, since_s: float) -> list[Finding]:
        """Those heard of since a time whose outline may come within reach of a place."""
        north_or_south = "abs(lat - ?2) * ?5 <= reach_m + ?6"
        east_or_west = "(180 - abs(180 - abs(lon - ?3))) * ?4 <= reach_m + ?6"
        clause = f"heard_s >= ?1 AND {north_or_south} AND {east_or_west} AND state NOT IN {HIDDEN}"
        return self._findings(clause, since_s, lat, math.remainder(lon, 360), *metres_a_degree(lat), reach_m)

    def family(self, number: int, runs: Collection[int] | None = None) -> list[int]:
        """Its number and those of the incidents merged into it, in the records of some runs or of all."""
        return sorted({finding.incident.id for finding in self.lookup(number, runs)[1]})

    def _tied_to(self, number: int) -> list[int]:
        """Its number, and every other that any merge ties to it."""
        sql = "SELECT number, merged_into FROM findings WHERE number = ?1 UNION "
        sql += "SELECT number, merged_into FROM findings WHERE merged_into = ?1"
        numbers = [number]
        for known in numbers:
            numbers += {n for pair in self._db.rows(sql, known) for n in pair if n and n not in numbers}
        return numbers

    def lookup(
        self, number: int, runs: Collection[int] | None = None, without: Collection[int] = ()
    ) -> tuple[Incident, list[Finding]]:
        """An incident or the one that it was merged into, and its findings: of some runs, or of all but some."""
        findings = self._findings(f"number {_AMONG}", json.dumps(self._tied_to(number)))
        findings = [f for f in findings if (runs is None or f.run in runs) and f.run not in without]
        if found := incidents_of(findings, present=runs is None).get(number):
            return found
        raise SlickwatchError(f"there is no incident {number}")

    def get(self, number: int, runs: Collection[int] | None = None) -> Incident:
        return self.lookup(number, runs)[0]

    def shown(self, runs: Collection[int] | None = None, *, present: bool = False) -> list[Incident]:
        """By number. Of some runs, as their own record unless `present`, or of all as they stand at present."""
        findings = self._findings("1") if runs is None else self.of_runs(runs)
        found = incidents_of(findings, present=present or runs is None)
        return [i for number, (i, _) in sorted(found.items()) if i.id == number and i.state not in HIDDEN]

    def next_number(self) -> int:
        return (self._db.value("SELECT max(number) FROM findings") or 0) + 1

    def put(self, finding: Finding) -> Finding:
        incident, seen = finding.incident, finding.incident.seen
        reach_m = None
        if (shape := seen.shape) and seen.lat is not None:
            west, south, east, north = shape.bounds
            east_m, north_m = metres_a_degree(seen.lat)
            reach_m = max((east - west) * east_m, (north - south) * north_m)
        values = finding.id, incident.id, finding.run, incident.state, incident.merged_into, finding.owed
        text = msgspec.json.encode(finding).decode()
        sql = "REPLACE INTO findings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        key = self._db.write(sql, *values, finding.heard_s, seen.lat, seen.lon, reach_m, text)
        self._db.after_commit(self._count_change)
        return replace(finding, id=key)

    def _count_change(self) -> None:
        self.revision += 1
