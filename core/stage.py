"""A thread whose death is noticed."""

import threading
from collections.abc import Callable

from .errors import SlickwatchError


class Stage:
    def __init__(self, name: str, work: Callable[[], None]) -> None:
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), name=name, daemon=True)
        self._thread.start()

    def _run(self, work: Callable[[], None]) -> None:
        try:
            work()
        except BaseException as error:
            self._error = error
            raise

    def check(self) -> None:
        if self._error:
            raise SlickwatchError(f"the {self._thread.name} has stopped: {self._error!r}")

    def join(self, timeout_s: float | None = None) -> None:
        self._thread.join(timeout_s)
