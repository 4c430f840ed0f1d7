"""What could not be read or taken in. It is set aside and named, and everything else goes on."""

import logging
import sqlite3
from collections.abc import Generator
from contextlib import contextmanager

log = logging.getLogger(__name__)

MAX_NAMED = 200


class Damage:
    def __init__(self) -> None:
        self.found: dict[str, int | None] = {}
        """What was set aside, and its run where that is known."""

    @contextmanager
    def set_aside(self, what: str, run: int | None = None) -> Generator[None]:
        """Ends its block on any fault but one of the disk, which is the station's to report and try again."""
        try:
            yield
        except sqlite3.OperationalError:
            raise
        except Exception as error:
            name = what if run is None else f"{what} of run {run}"
            if name not in self.found and len(self.found) < MAX_NAMED:
                log.error("%s was set aside: %r", name, error)
                self.found[name] = run
