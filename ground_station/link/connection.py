"""One socket to the aircraft, and the credit that it is given."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress

import zmq
from zmq.utils import z85

from ...core.keys import Keys
from ...core.link import HEARTBEAT_S, MIN_CREDIT_BYTES, link_socket
from ...core.messages import BadMessage, BlobKind, Credit, Dial, Message, Piece, Run, encode

CREDIT_S = 0.6
"""How much of the measured throughput may be in flight, which is the most that a new summary waits behind."""
_THROUGHPUT_WINDOW_S = 1.0
_READ_AT_ONCE = 200
_BLOBS_UNDER_WAY = 3


class Connection:
    def __init__(self, address: str, keys: Keys | None, dial: Dial, now_s: float) -> None:
        self.socket = link_socket(zmq.DEALER)
        # ZeroMQ reconnecting by itself would hide the messages lost in between.
        self.socket.reconnect_ivl = -1
        if keys:
            own = (z85.encode(bytes.fromhex(key)) for key in (keys.secret, keys.public, keys.aircraft))
            self.socket.curve_secretkey, self.socket.curve_publickey, self.socket.curve_serverkey = own
        self.socket.connect(address)
        self.runs: dict[int, Run] = {}
        """By slot."""
        self.commands_sent: set[str] = set()
        self._received_bytes = self._granted_at_bytes = 0
        self._granted_s = now_s
        self._history = deque([(now_s, 0)])
        self._blobs: dict[tuple[int, BlobKind, int], list[bytearray]] = {}
        self.send(dial)

    def send(self, message: Message) -> None:
        with suppress(zmq.Again):
            self.socket.send(encode(message), zmq.NOBLOCK)

    def receive(self) -> Iterator[bytes]:
        with suppress(zmq.Again):
            for _ in range(_READ_AT_ONCE):
                wire = self.socket.recv(zmq.NOBLOCK)
                self._received_bytes += len(wire)
                yield wire

    def grant(self, now_s: float) -> None:
        """Also repeats the grant now and then, which tells the aircraft that we are still here."""
        if self._received_bytes == self._granted_at_bytes and now_s - self._granted_s < HEARTBEAT_S:
            return
        history = self._history
        history.append((now_s, self._received_bytes))
        while len(history) > 2 and history[1][0] <= now_s - _THROUGHPUT_WINDOW_S:
            history.popleft()
        bytes_per_s = (self._received_bytes - history[0][1]) / max(now_s - history[0][0], _THROUGHPUT_WINDOW_S)
        self._granted_at_bytes, self._granted_s = self._received_bytes, now_s
        self.send(Credit(self._received_bytes + max(MIN_CREDIT_BYTES, int(CREDIT_S * bytes_per_s))))

    def assemble(self, piece: Piece) -> bytes | None:
        """The whole map or picture, once this is its last piece. A replay may send one twice at once."""
        key = piece.slot, piece.kind, piece.frame
        copies = self._blobs.pop(key, [])
        if not piece.offset_bytes:
            copies.append(bytearray())
        at = next((at for at, blob in enumerate(copies) if len(blob) == piece.offset_bytes), None)
        if at is None or len(copies) + sum(map(len, self._blobs.values())) > _BLOBS_UNDER_WAY:
            self._blobs.clear()
            raise BadMessage("a piece out of order")
        copies[at] += piece.data
        whole = bytes(copies.pop(at)) if len(copies[at]) >= piece.total_bytes else None
        if copies:
            self._blobs[key] = copies
        return whole
