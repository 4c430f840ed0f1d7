"""Everything in a ground station's folder, for the station itself and for exports and reports."""

from collections.abc import Sequence
from pathlib import Path

from .archive import Archive
from .database import Database
from .flights import Flight, flight_numbered, flights
from .incidents.register import Register
from .log import Log
from .mosaic import Mosaic


class Records:
    def __init__(self, folder: Path, writes: bool = False, notify: Sequence[str] = ()) -> None:
        self.db = db = Database(folder, writes=writes)
        self.archive, self.mosaic, self.log = Archive(db), Mosaic(db), Log(db, notify)
        self.register = Register(db, self.archive)

    def flights(self, runs: int = -1) -> list[Flight]:
        return flights(self.db, self.archive, runs)

    def flight(self, number: int | None) -> Flight:
        return flight_numbered(self.db, self.archive, number)

    def close(self) -> None:
        self.db.close()
