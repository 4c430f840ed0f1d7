"""A flight is one run of one aircraft, or several with only a restart between them."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core import SlickwatchError
from ...core.messages import Run
from .archive import Archive
from .damage import Damage
from .database import Database

MAX_RESTART_S = 180.0
_COLUMNS = (
    "number, aircraft, frames, last_frame, first_s, last_s, last_elapsed_s, booted_s, heard_s, frames_made, finished"
)


@dataclass(frozen=True)
class Leg:
    """A run, and what has come of it. `schema.py` explains the fields."""

    run: Run
    number: int
    aircraft: str
    frames: int
    last_frame: int
    first_s: float
    last_s: float
    last_elapsed_s: float
    booted_s: float | None
    heard_s: float | None
    frames_made: int
    finished: bool

    @property
    def epoch_s(self) -> float:
        """The UTC at which its own clock read zero."""
        return self.last_s - self.last_elapsed_s

    def follows(self, other: "Leg") -> bool:
        """Both the aircraft's clock and the ground's must say so, since an aircraft may boot with yesterday's."""
        mine, others = ((leg.aircraft, leg.run.classes, leg.run.oil, realm_of(leg.run)) for leg in (self, other))
        ground_gap_s = self.booted_s - other.booted_s - other.last_elapsed_s if self.booted_s and other.booted_s else 0
        return mine == others and max(abs(self.first_s - other.last_s), ground_gap_s) < MAX_RESTART_S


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
    def aircraft(self) -> str:
        return self.legs[0].aircraft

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

    @property
    def oil(self) -> tuple[str, ...]:
        return self.legs[0].run.oil

    def flew_with(self, other: "Flight") -> bool:
        """Whether two aircraft were in the air together."""
        return self.aircraft != other.aircraft and self.first_s <= other.last_s and other.first_s <= self.last_s


def realm_of(run: Run) -> str:
    """Real flights, simulated flights and each replay share nothing with one another."""
    return f"replay {run.id}" if run.is_replay else "simulated" if run.simulated_source else "real"


def legs_of(flights: Sequence[Flight]) -> list[Leg]:
    return [leg for flight in flights for leg in flight.legs]


class Flights:
    def __init__(self, db: Database, archive: Archive, damage: Damage) -> None:
        self._db, self._archive, self._damage = db, archive, damage

    def _legs(self, clause: str, *values: object) -> list[Leg]:
        legs = []
        for row in self._db.rows(f"SELECT {_COLUMNS} FROM runs WHERE frames {clause}", *values):
            with self._damage.set_aside("the description", row[0]):
                legs.append(Leg(self._archive.run(row[0]), *row))
        return legs

    def leg(self, run: int) -> Leg:
        for leg in self._legs("AND number = ?", run):
            return leg
        raise SlickwatchError(f"run {run} cannot be read")

    def latest(self, runs: int = -1) -> list[Flight]:
        """Those of the last so many runs, in order of time."""
        found: list[list[Leg]] = []
        for leg in sorted(self._legs("ORDER BY number DESC LIMIT ?", runs), key=lambda leg: (leg.first_s, leg.number)):
            if earlier := next((legs for legs in reversed(found) if leg.follows(legs[-1])), None):
                earlier.append(leg)
            else:
                found.append([leg])
        return [Flight(tuple(legs)) for legs in found]

    def numbered(self, number: int | None) -> Flight:
        """By default the one that came down last."""
        if not (known := self.latest()):
            raise SlickwatchError(f"{self._db.path} holds no flight")
        if number is None:
            return max(known, key=lambda flight: flight.number)
        if found := next((flight for flight in known if number in flight.runs), None):
            return found
        numbers = sorted(flight.number for flight in known)
        raise SlickwatchError(f"there is no flight {number}; the latest are {', '.join(map(str, numbers[-10:]))}")

    def later_than(self, leg: Leg) -> set[int]:
        """The runs of later flights, which must not change this one's record."""
        sql = "SELECT number FROM runs WHERE number > ? AND first_s > ?"
        return {number for (number,) in self._db.rows(sql, leg.number, leg.last_s + MAX_RESTART_S)}
