"""A thread whose death is noticed."""

import threading
from collections.abc import Callable

from .errors import SlickwatchError


class Stage:
    def __init__(self, name: str, work: Callable[[], None]) -> None:
        self.error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), name=name, daemon=True)
        self._thread.start()

    def _run(self, work: Callable[[], None]) -> None:
        try:
            work()
        except BaseException as error:
            self.error = error
            raise

    def check(self) -> None:
        if self.error:
            raise SlickwatchError(f"the {self._thread.name} has stopped: {self.error!r}")

    def join(self, timeout_s: float | None = None) -> None:
        self._thread.join(timeout_s)
