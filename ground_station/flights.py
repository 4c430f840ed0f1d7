"""A flight is one run, or several with only a restart between them."""

from dataclasses import dataclass
from functools import cached_property

from ..core import SlickwatchError
from ..core.class_map import map_names
from ..core.messages import Run
from .archive import Archive
from .database import Database

MAX_RESTART_S = 180.0


@dataclass(frozen=True)
class Leg:
    number: int
    run: Run
    frames: int
    last_frame: int
    first_s: float
    last_s: float


@dataclass(frozen=True)
class Flight:
    legs: tuple[Leg, ...]

    @property
    def number(self) -> int:
        return min(self.runs)

    @property
    def runs(self) -> tuple[int, ...]:
        return tuple(leg.number for leg in self.legs)

    @property
    def first_s(self) -> float:
        return self.legs[0].first_s

    @property
    def last_s(self) -> float:
        return max(leg.last_s for leg in self.legs)

    @property
    def simulated(self) -> bool:
        return any(leg.run.simulated for leg in self.legs)

    @property
    def is_replay(self) -> bool:
        return self.legs[0].run.is_replay

    @cached_property
    def names(self) -> tuple[str, ...]:
        return map_names(self.legs[0].run.classes)

    @property
    def oil(self) -> tuple[str, ...]:
        return self.legs[0].run.oil

    def continues_with(self, leg: Leg) -> bool:
        first, then = ((run.classes, run.oil, run.simulated_source) for run in (self.legs[0].run, leg.run))
        return first == then and not (self.is_replay or leg.run.is_replay) and leg.first_s - self.last_s < MAX_RESTART_S


def flights(db: Database, archive: Archive, runs: int = -1) -> list[Flight]:
    """Those of the last so many runs, in order of time."""
    sql = "SELECT number, frames, last_frame, first_s, last_s FROM runs WHERE frames ORDER BY number DESC LIMIT ?"
    found: list[Flight] = []
    for number, *facts in sorted(db.rows(sql, runs), key=lambda row: row[3]):
        leg = Leg(number, archive.run(number), *facts)
        found.append(Flight((*(found.pop().legs if found and found[-1].continues_with(leg) else ()), leg)))
    return found


def flight_numbered(db: Database, archive: Archive, number: int | None) -> Flight:
    """By default the one that came down last."""
    if not (known := flights(db, archive)):
        raise SlickwatchError(f"{db.path} holds no flight")
    if number is None:
        return max(known, key=lambda flight: flight.number)
    if found := next((flight for flight in known if number in flight.runs), None):
        return found
    numbers = sorted(flight.number for flight in known)
    raise SlickwatchError(f"there is no flight {number}; the latest are {', '.join(map(str, numbers[-10:]))}")
