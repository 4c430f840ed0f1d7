"""Dial until the aircraft answers, and again whenever it falls silent."""

import math
import threading
import time
from collections import deque

import zmq

from ...core.keys import Keys
from ...core.link import checked_address
from ...core.messages import DOWN, Answer, BadMessage, Dial, Health, Offer, Result, decode
from ...core.stage import Stage
from .aircraft import SILENCE_S, Aircraft
from .connection import Connection
from .intake import Intake

REDIAL_S = 0.75
# On a slow link an answer can take several redials to come, so old attempts are kept a while.
_MAX_ATTEMPTS = 12
_POLL_S = 0.05


class Receiver:
    """One thread owns every socket. With no intake it asks for no frames."""

    def __init__(self, address: str, keys: Keys | None, aircraft: Aircraft, intake: Intake | None = None) -> None:
        self._address, self._keys, self._aircraft, self._intake = checked_address(address, keys), keys, aircraft, intake
        self._active: Connection | None = None
        self._attempts: deque[Connection] = deque()
        self._heard_s = self._dialled_s = -math.inf
        self._stop = threading.Event()
        self.stage = Stage("receiver", self._serve)

    def close(self) -> None:
        self._stop.set()
        self.stage.join()

    def _connections(self) -> list[Connection]:
        return [self._active, *self._attempts] if self._active else list(self._attempts)

    def _serve(self) -> None:
        while not self._stop.is_set():
            self._turn()
        self._keep(None)

    def _turn(self) -> None:
        now_s = time.monotonic()
        if now_s - self._heard_s > SILENCE_S and now_s - self._dialled_s > REDIAL_S:
            self._dial(now_s)
        connections = self._connections()
        if not connections:
            self._stop.wait(_POLL_S)
            return
        ready = zmq.select([connection.socket for connection in connections], [], [], _POLL_S)[0]
        if speaker := next((connection for connection in connections if connection.socket in ready), None):
            for wire in speaker.receive():
                try:
                    self._take(speaker, wire)
                except BadMessage as error:
                    self._aircraft.refuse(error)
        if self._intake and self._intake.must_ask_again():
            self._keep(None)
            self._dial(time.monotonic())
        commands = self._aircraft.unanswered()
        if active := self._active:
            active.grant(time.monotonic())
            for command in commands:
                if command.id not in active.commands_sent:
                    active.send(command)
            active.commands_sent = {command.id for command in commands}

    def _dial(self, now_s: float) -> None:
        dial = Dial(self._intake.holding() if self._intake else None)
        self._attempts.append(Connection(self._address, self._keys, dial, now_s))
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
        aircraft, intake, message = self._aircraft, self._intake, decode(DOWN, wire)
        if isinstance(message, Offer):
            self._take_offer(connection, message)
        elif (run := connection.runs.get(getattr(message, "slot", 0))) is None:
            raise BadMessage("a message before its run was named")
        elif isinstance(message, Health):
            aircraft.take_health(message)
            if intake:
                intake.take_health(run, message)
        elif isinstance(message, Answer):
            aircraft.take_answer(message)
        elif intake and isinstance(message, Result):
            intake.take_result(run, message)
        elif intake and not isinstance(message, Result) and (blob := connection.assemble(message)):
            intake.take_blob(run, message.kind, message.frame, blob)
        self._keep(connection)
        self._heard_s = time.monotonic()
        aircraft.change(heard_s=aircraft.clock(), fault=None)

    def _take_offer(self, connection: Connection, offer: Offer) -> None:
        if self._intake:
            self._intake.take_run(offer)
            if offer.slot:
                connection.send(self._intake.holding(offer.run))
        if not offer.slot:
            self._aircraft.take_run(offer.run, offer.uptime_s or 0)
        connection.runs[offer.slot] = offer.run
