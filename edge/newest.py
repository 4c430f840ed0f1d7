"""Read a live source on its own thread, so that the newest frame wins."""

import threading
from collections.abc import Iterator

from .sources.frames import Frame


class NewestFrames:
    def __init__(self, frames: Iterator[Frame]) -> None:
        self.dropped = 0
        self._changed = threading.Condition()
        self._waiting: Frame | None = None
        self._ended = False
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._read, args=(frames,), name="source", daemon=True)
        self._thread.start()

    def _read(self, frames: Iterator[Frame]) -> None:
        try:
            for frame in frames:
                with self._changed:
                    if self._ended:
                        return
                    self.dropped += (self._waiting is not None) + frame.missed
                    self._waiting = frame
                    self._changed.notify()
                del frame
        except BaseException as error:
            self._error = error
        finally:
            getattr(frames, "close", bool)()
            with self._changed:
                self._ended = True
                self._changed.notify()

    def __iter__(self) -> "NewestFrames":
        return self

    def __next__(self) -> Frame:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._ended)
            frame, self._waiting = self._waiting, None
        if frame is None:
            raise self._error or StopIteration
        return frame

    def close(self) -> None:
        with self._changed:
            self._ended = True
        self._thread.join(2)
