"""The aircraft's end of the link: it answers any ground station that asks, and never waits for one."""

import queue
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import zmq

from ..core import SlickwatchError
from ..core.link import checked_address, link_socket
from ..core.messages import UP, BadMessage, Dial, Health, Run, decode, encode
from .backlog import Backlog
from .observation import Observation
from .watcher import Watcher

MAX_WATCHERS = 64
FORGET_AFTER_S = 15.0
_POLL_MS = 100
_READ_AT_ONCE = 200


class Downlink:
    """One thread owns the socket, the backlog and the watchers."""

    def __init__(self, address: str, run: Run, health: Callable[[], Health]) -> None:
        wanted = checked_address(address)
        self._socket = link_socket(zmq.ROUTER)
        # Credit bounds the queue. ZeroMQ's own bound would drop messages silently.
        self._socket.sndhwm = 0
        try:
            self._socket.bind(wanted)
        except zmq.ZMQError as error:
            self._socket.close()
            raise SlickwatchError(f"cannot listen on {address}: {zmq.strerror(error.errno or 0)}") from None
        self.address = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)
        self._run, self._health = run, health
        self._backlog = Backlog()
        self._watchers: dict[bytes, Watcher] = {}
        self._inbox: queue.SimpleQueue[Observation | None] = queue.SimpleQueue()
        self._bell, self._ear = socket.socketpair()
        self._bell.setblocking(False)
        self._thread = threading.Thread(target=self._serve, name="downlink", daemon=True)
        self._thread.start()

    def publish(self, observation: Observation) -> None:
        self.check()
        self._post(observation)

    def check(self) -> None:
        if not self._thread.is_alive():
            raise SlickwatchError("the downlink has stopped")

    def close(self) -> None:
        self._post(None)
        self._thread.join()
        for opened in (self._socket, self._bell, self._ear):
            opened.close()

    def _post(self, item: Observation | None) -> None:
        self._inbox.put(item)
        with suppress(BlockingIOError):
            self._bell.send(b"\0")

    def _serve(self) -> None:
        poller = zmq.Poller()
        poller.register(self._socket, zmq.POLLIN)
        poller.register(self._ear.fileno(), zmq.POLLIN)
        while True:
            if self._ear.fileno() in dict(poller.poll(_POLL_MS)):
                self._ear.recv(4096)
            while not self._inbox.empty():
                if (observation := self._inbox.get()) is None:
                    return
                self._backlog.add(observation)
                for watcher in self._watchers.values():
                    watcher.owe(observation.summary.frame)
            now_s = time.monotonic()
            with suppress(zmq.Again):
                for _ in range(_READ_AT_ONCE):
                    identity, *parts = self._socket.recv_multipart(zmq.NOBLOCK)
                    self._hear(identity, parts[0], now_s)
            self._watchers = {key: w for key, w in self._watchers.items() if now_s - w.heard_s < FORGET_AFTER_S}
            health = self._health()
            for identity, watcher in self._watchers.items():
                for message in watcher.sendable(health, now_s):
                    self._socket.send_multipart([identity, message])

    def _hear(self, identity: bytes, wire: bytes, now_s: float) -> None:
        try:
            message = decode(UP, wire)
        except BadMessage:
            # A ground station of another version learns ours from any answer.
            if identity not in self._watchers:
                self._socket.send_multipart([identity, encode(self._health())])
            return
        if isinstance(message, Dial):
            if len(self._watchers) >= MAX_WATCHERS:
                del self._watchers[min(self._watchers, key=lambda key: self._watchers[key].heard_s)]
            self._watchers[identity] = Watcher(self._run, self._backlog, message, now_s)
        elif watcher := self._watchers.get(identity):
            watcher.heard_s, watcher.limit_bytes = now_s, message.limit_bytes
