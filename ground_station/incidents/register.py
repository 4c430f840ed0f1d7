"""The incidents in the database. Each keeps its number, and its decisions, as frames come in any order."""

import json
from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from ...core import SlickwatchError
from ..archive import Archive
from ..database import Database
from ..flights import Flight
from .incident import Incident, State, evidence_of
from .sighting import Sighting

LASTING_LOOKS = 8
"""An unknown patch is offered for review after this many."""
HIDDEN: tuple[State, ...] = ("withdrawn", "merged")
# When incidents turn out to be one, the first of these lives on, so that a merge never hides a live one.
_PRECEDENCE: tuple[State, ...] = ("confirmed", "probable", "dismissed")


class Register:
    def __init__(self, db: Database, archive: Archive) -> None:
        self._db, self._archive = db, archive
        self.revision = 0

    def _where(self, clause: str, *values: object) -> list[Incident]:
        rows = self._db.rows(f"SELECT incident FROM incidents WHERE {clause}", *values)
        return [msgspec.json.decode(text, type=Incident) for (text,) in rows]

    def get(self, number: int) -> Incident:
        """Or the one that it was merged into."""
        for incident in self._where("id = ?", number):
            return self.get(incident.merged_into) if incident.merged_into else incident
        raise SlickwatchError(f"there is no incident {number}")

    def in_state(self, state: State) -> list[Incident]:
        return self._where("state = ?", state)

    def told_of_since(self, time_s: float) -> list[Incident]:
        """Those that have alerted, and were in sight at that time or later."""
        return self._where(f"last_s >= ? AND state IN {_PRECEDENCE}", time_s)

    def shown(self, flight: Flight | None = None) -> list[Incident]:
        """Of one flight or of all, by number."""
        found = self._where(f"last_s >= ? AND state NOT IN {HIDDEN}", flight.first_s if flight else 0)
        found = [incident for incident in found if not flight or set(flight.runs) & set(incident.seen.runs)]
        return sorted(found, key=lambda incident: incident.id)

    def family(self, number: int) -> list[int]:
        """Its number, and those of the incidents merged into it."""
        sql = "SELECT id FROM incidents WHERE state = 'merged' AND json_extract(incident, '$.merged_into') = ?"
        return [number, *(n for (child,) in self._db.rows(sql, number) for n in self.family(child))]

    def put(self, incident: Incident) -> None:
        values = incident.id, incident.state, incident.seen.last_seen_s, msgspec.json.encode(incident).decode()
        self._db.rows("REPLACE INTO incidents VALUES (?, ?, ?, ?)", *values)
        self.revision += 1

    def forget(self, keys: Iterable[str]) -> None:
        """Sightings that a coarse map suggested and the full one does not bear out."""
        for key in keys:
            if number := self._db.value("SELECT incident FROM members WHERE key = ?", key):
                self._db.rows("DELETE FROM members WHERE key = ?", key)
                incident = self.get(number)
                alone = not self._db.value("SELECT 1 FROM members WHERE incident = ?", incident.id)
                if alone and incident.state != "confirmed":
                    self.put(replace(incident, state="withdrawn"))

    def enter(self, slicks: Iterable[Sighting]) -> Iterator[tuple[Incident, Sighting]]:
        """Gives each slick's incident with its new evidence, for the caller to judge and put."""
        taken: set[int] = set()
        absorbed: dict[int, int] = {}
        for slick in sorted(slicks, key=lambda s: s.first):
            if slick.kind == "unknown" and slick.looks < LASTING_LOOKS:
                continue
            keys, seen = json.dumps(slick.keys), evidence_of(slick, self._archive.run(slick.last.run).simulated)
            sql = "id IN (SELECT incident FROM members WHERE key IN (SELECT value FROM json_each(?)))"
            known = sorted((i for i in self._where(sql, keys) if i.id not in taken), key=_precedence)
            number = known[0].id if known else (self._db.value("SELECT max(id) FROM incidents") or 0) + 1
            taken.add(number)
            absorbed |= {other.id: number for other in known[1:]}
            sql = "REPLACE INTO members SELECT value, ?2 FROM json_each(?1) WHERE value NOT IN "
            self._db.rows(f"{sql} (SELECT key FROM members WHERE incident = ?2)", keys, number)
            fresh = Incident(number, "doubtful" if slick.kind == "oil" else "review", seen)
            yield replace(known[0], seen=seen) if known else fresh, slick
        for number, into in absorbed.items():
            if number not in taken:
                self.put(replace(self.get(number), state="merged", merged_into=into))


def _precedence(incident: Incident) -> tuple[int, int]:
    return (*_PRECEDENCE, incident.state).index(incident.state), incident.id
