"""One socket to the aircraft, and the credit that it is given."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress

import zmq

from ..core.link import HEARTBEAT_S, MIN_CREDIT_BYTES, link_socket
from ..core.messages import BadMessage, BlobKind, Credit, Dial, Message, Piece, Run, encode

CREDIT_S = 0.6
"""How much of the measured throughput may be in flight, which is the most that a new summary waits behind."""
_THROUGHPUT_WINDOW_S = 1.0
_READ_AT_ONCE = 500


class Connection:
    def __init__(self, address: str, dial: Dial, now_s: float) -> None:
        self.socket = link_socket(zmq.DEALER)
        # ZeroMQ reconnecting by itself would hide the messages lost in between.
        self.socket.reconnect_ivl = -1
        self.socket.connect(address)
        self.run: Run | None = None
        self._received_bytes = self._granted_at_bytes = 0
        self._granted_s = now_s
        self._history = deque([(now_s, 0)])
        self._blobs: dict[BlobKind, tuple[int, bytearray]] = {}
        self._send(dial)

    def _send(self, message: Message) -> None:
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
        self._send(Credit(self._received_bytes + max(MIN_CREDIT_BYTES, int(CREDIT_S * bytes_per_s))))

    def assemble(self, piece: Piece) -> bytes | None:
        """The whole map or picture, once this is its last piece."""
        frame, blob = self._blobs.pop(piece.kind, (None, bytearray()))
        if not piece.offset_bytes:
            frame, blob = piece.frame, bytearray()
        if frame != piece.frame or len(blob) != piece.offset_bytes:
            raise BadMessage("a piece out of order")
        blob += piece.data
        if len(blob) >= piece.total_bytes:
            return bytes(blob)
        self._blobs[piece.kind] = (piece.frame, blob)
        return None
