"""The ground's end of the link: it dials until the aircraft answers, and again whenever it falls silent."""

import logging
import threading
import time
from collections import deque
from dataclasses import replace

import zmq

from ..core.link import checked_address
from ..core.messages import DOWN, BadMessage, Dial, Health, Piece, Ranges, Run, Summary, decode
from .connection import Connection
from .station import SILENCE_S, Station

log = logging.getLogger(__name__)

REDIAL_S = 0.75
# On a slow link an answer can take several redials to come, so old attempts are kept a while.
_MAX_ATTEMPTS = 12
_POLL_MS = 50


class Receiver:
    """One thread owns every socket."""

    def __init__(self, address: str, station: Station) -> None:
        self._address, self._station = checked_address(address), station
        self._active: Connection | None = None
        self._attempts: deque[Connection] = deque()
        self._heard_s = self._dialled_s = -float("inf")
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="receiver", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _connections(self) -> list[Connection]:
        return [self._active, *self._attempts] if self._active else list(self._attempts)

    def _serve(self) -> None:
        while not self._stop.is_set():
            try:
                self._turn()
            except Exception as error:
                # Most likely a full disk. What was not stored is asked for again on the next connection.
                fault = f"the ground station cannot take in frames: {error}"
                if fault != self._station.live.fault:
                    log.error(fault)
                self._station.live = replace(self._station.live, fault=fault, heard_s=None)
                self._keep(None)
                self._stop.wait(SILENCE_S)
        self._keep(None)

    def _turn(self) -> None:
        now_s = time.monotonic()
        if now_s - self._heard_s > SILENCE_S and now_s - self._dialled_s > REDIAL_S:
            self._dial(now_s)
        connections = self._connections()
        if not connections:
            self._stop.wait(_POLL_MS / 1000)
            return
        ready = zmq.select([connection.socket for connection in connections], [], [], _POLL_MS / 1000)[0]
        if speaker := next((connection for connection in connections if connection.socket in ready), None):
            with self._station.store.transaction():
                for wire in speaker.receive():
                    try:
                        self._take(speaker, wire)
                    except BadMessage as error:
                        self._station.refuse(error)
        if self._active:
            self._active.grant(time.monotonic())

    def _dial(self, now_s: float) -> None:
        # A station that has just started asks for the newest frame again, to have something to show.
        run = self._station.live.run or self._station.store.run()
        dial = self._station.store.holdings(run.id) if run else Dial("", (), ())
        if self._station.live.summary is None:
            dial = Dial(dial.run_id, *(_less_last(ranges) for ranges in (dial.summaries, dial.maps)))
        self._attempts.append(Connection(self._address, dial, now_s))
        self._dialled_s = now_s
        if len(self._attempts) > _MAX_ATTEMPTS:
            self._attempts.popleft().socket.close()

    def _keep(self, winner: Connection | None) -> None:
        for connection in self._connections():
            if connection is not winner:
                connection.socket.close()
        self._active = winner
        self._attempts.clear()

    def _take(self, connection: Connection, wire: bytes) -> None:
        station, message = self._station, decode(DOWN, wire)
        if isinstance(message, Run):
            connection.run = message
            station.take_run(message)
        elif connection.run is None:
            raise BadMessage("a message before the run was named")
        elif isinstance(message, Summary):
            station.take_summary(connection.run, message)
        elif isinstance(message, Health):
            station.take_health(message)
        elif isinstance(message, Piece) and (blob := connection.assemble(message)):
            station.take_blob(connection.run, message.kind, message.frame, blob)
        self._keep(connection)
        self._heard_s = time.monotonic()
        station.heard()


def _less_last(ranges: Ranges) -> Ranges:
    return (*ranges[:-1], (ranges[-1][0], ranges[-1][1] - 1)) if ranges else ()
