"""The aircraft's end of the link: it answers any admitted ground station that asks, and never waits for one."""

import logging
import queue
import socket
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial

import zmq
from zmq.auth.thread import ThreadAuthenticator
from zmq.utils import z85

from ...core import SlickwatchError
from ...core.keys import Keys
from ...core.link import checked_address, link_socket
from ...core.mcap_file import Place
from ...core.messages import UP, Answer, BadMessage, Command, Credit, Dial, Health, Run, decode, encode
from ...core.stage import Stage
from ..observation import Observation
from .backlog import Backlog, BlobKey
from .watcher import FIRST_CREDIT_BYTES, Newest, Watcher

log = logging.getLogger(__name__)

MAX_WATCHERS = 64
MAX_WAITING_ANSWERS = 64
# A connection can outlive a long blackout. An attempt that was never given credit lost to another.
FORGET_AFTER_S, FORGET_ATTEMPT_AFTER_S = 300.0, 15.0
_POLL_MS = 100
_READ_AT_ONCE = 200

Obey = Callable[[Command, Callable[[Answer], None]], None]


class _Admitted:
    def __init__(self, keys: Keys) -> None:
        # Its own key too, for commands typed on the aircraft.
        self._keys = {z85.encode(bytes.fromhex(key)) for key in (keys.public, *keys.admitted.values())}

    def callback(self, _domain: str, key: bytes) -> bool:
        return key in self._keys


class Downlink:
    """One thread owns the socket, the backlogs and the watchers."""

    def __init__(self, address: str, keys: Keys | None = None) -> None:
        """Binds at once, and answers from `start` on."""
        wanted = checked_address(address, keys)
        with ExitStack() as stack:
            context = zmq.Context()
            stack.callback(context.term)
            self._socket = stack.enter_context(link_socket(zmq.ROUTER, context))
            # Credit bounds the queue. ZeroMQ's own bound would drop messages silently.
            self._socket.sndhwm = 0
            if keys:
                if keys.public != keys.aircraft:
                    raise SlickwatchError("these are a ground station's keys; the aircraft needs aircraft.key")
                authenticator = ThreadAuthenticator(context)
                authenticator.start()
                stack.callback(authenticator.stop)
                authenticator.configure_curve_callback("slickwatch", _Admitted(keys))
                self._socket.curve_secretkey, self._socket.curve_server = z85.encode(bytes.fromhex(keys.secret)), True
                self._socket.zap_domain = b"slickwatch"
            try:
                self._socket.bind(wanted)
            except zmq.ZMQError as error:
                raise SlickwatchError(f"cannot listen on {address}: {zmq.strerror(error.errno or 0)}") from None
            self._bell, self._ear = map(stack.enter_context, socket.socketpair())
            self._opened = stack.pop_all()
        self._bell.setblocking(False)
        self.address = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)
        self.bad_messages = 0
        self._backlogs: list[Backlog] = []
        self._newest: Newest | None = None
        self._watchers: dict[bytes, Watcher] = {}
        self._inbox: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._stages: list[Stage] = []

    def start(self, run: Run, health: Callable[[], Health], obey: Obey, earlier: Iterable[Backlog] = ()) -> None:
        def load() -> None:
            for backlog in earlier:
                self._post(partial(self._backlogs.append, backlog))

        self._backlogs.append(Backlog(run))
        self._stages = [Stage("downlink", partial(self._serve, health, obey)), Stage("gap filler", load)]

    def publish(self, observation: Observation, published_s: float) -> None:
        def add() -> None:
            self._backlogs[0].add(observation)
            self._newest = Newest(observation.summary.frame, published_s, observation.picture)
            for watcher in self._watchers.values():
                watcher.publish(self._newest)

        self._post(add)

    def recorded(self, key: BlobKey, place: Place) -> None:
        self._post(lambda: self._backlogs[0].recorded(key, place))

    def check(self) -> None:
        for stage in self._stages:
            stage.check()

    def close(self) -> None:
        self._post(None)
        for stage in self._stages[:1]:
            stage.join()
        self._opened.close()

    def _post(self, job: Callable[[], None] | None) -> None:
        self._inbox.put(job)
        with suppress(OSError):
            self._bell.send(b"\0")

    def _serve(self, health_now: Callable[[], Health], obey: Obey) -> None:
        poller = zmq.Poller()
        poller.register(self._socket, zmq.POLLIN)
        poller.register(self._ear.fileno(), zmq.POLLIN)
        while True:
            if self._ear.fileno() in dict(poller.poll(_POLL_MS)):
                self._ear.recv(4096)
            while not self._inbox.empty():
                if (job := self._inbox.get()) is None:
                    return
                job()
            health = health_now()
            with suppress(zmq.Again):
                for _ in range(_READ_AT_ONCE):
                    identity, *parts = self._socket.recv_multipart(zmq.NOBLOCK)
                    self._hear(identity, parts[0], health, obey)
            for identity, watcher in list(self._watchers.items()):
                patience_s = FORGET_AFTER_S if watcher.limit_bytes > FIRST_CREDIT_BYTES else FORGET_ATTEMPT_AFTER_S
                if health.uptime_s - watcher.heard_s > patience_s:
                    del self._watchers[identity]
                for message in watcher.sendable(health):
                    self._socket.send_multipart([identity, message])

    def _hear(self, identity: bytes, wire: bytes, health: Health, obey: Obey) -> None:
        try:
            message = decode(UP, wire)
        except BadMessage as error:
            if not self.bad_messages:
                log.warning("a message from the ground was dropped: %s", error)
            self.bad_messages += 1
            # A ground station of another version learns ours from any answer.
            if identity not in self._watchers:
                self._socket.send_multipart([identity, encode(Credit(0))[:1]])
            return
        if isinstance(message, Dial):
            if len(self._watchers) >= MAX_WATCHERS:
                del self._watchers[min(self._watchers, key=lambda key: self._watchers[key].heard_s)]
            self._watchers[identity] = Watcher(self._backlogs, message.holding, self._newest, health.uptime_s)
        elif watcher := self._watchers.get(identity):
            watcher.heard_s = health.uptime_s
            if isinstance(message, Credit):
                watcher.limit_bytes = message.limit_bytes
            elif not isinstance(message, Command):
                watcher.accept(message)
            elif len(watcher.urgent) < MAX_WAITING_ANSWERS:
                obey(message, lambda answer: self._post(partial(watcher.urgent.append, encode(answer))))
