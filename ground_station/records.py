"""Everything in a ground station's folder, for the station itself and for exports and reports."""

from collections.abc import Sequence
from pathlib import Path

from .evidence.mosaic import Mosaic, TileCache
from .incidents.register import Register
from .migration import from_version_1
from .store.archive import Archive
from .store.damage import Damage
from .store.database import Database
from .store.flights import Flight, Flights, legs_of
from .store.log import Log


class Records:
    def __init__(self, folder: Path, writes: bool = False, notify: Sequence[str] = ()) -> None:
        self.folder, self.damage, self._tiles = folder, Damage(), TileCache()
        self.db = db = Database(folder, lambda db: from_version_1(db, self.damage), writes=writes)
        self.archive, self.log, self.register = Archive(db, self.damage), Log(db, notify), Register(db, self.damage)
        self.flights = Flights(db, self.archive, self.damage)

    def mosaic(self, *flights: Flight) -> Mosaic:
        return Mosaic(self.db, self.damage, self._tiles, legs_of(flights))

    def close(self) -> None:
        self.db.close()
