"""A loopback relay that behaves like a poor radio: a rate, a delay, and blackouts."""

import math
import select
import socket
import threading
import time
from collections import deque
from contextlib import suppress

_PACKET_BYTES, _HEADER_BYTES = 1400, 52


class Radio:
    """All connections share the rate, each way. Its queue has no limit, as a deep buffer's has none."""

    def __init__(self, address: str, kbit_s: float = math.inf, delay_s: float = 0) -> None:
        self._target = ("127.0.0.1", int(address.rpartition(":")[2]))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        self._bytes_s, self._delay_s = kbit_s * 125, delay_s
        self.blackout = ""
        """`held` keeps what is sent for later, and `dead` swallows the open connections for ever."""
        self.overheard = bytearray()
        """The first 100 kB."""
        self._open = True
        self._thread = threading.Thread(target=self._relay)
        self._thread.start()

    def _relay(self) -> None:
        peers: dict[socket.socket, tuple[socket.socket, int]] = {}
        everyone, free_s = [self._listener], [0.0, 0.0]
        queues: list[deque[tuple[float, socket.socket, bytes]]] = [deque(), deque()]
        while self._open:
            if self.blackout == "dead":
                peers, queues = {}, [deque(), deque()]
            for ready in select.select([self._listener, *([] if self.blackout else peers)], [], [], 0.002)[0]:
                if ready is self._listener:
                    everyone.append(near := ready.accept()[0])
                    with suppress(OSError):
                        if not self.blackout:
                            everyone.append(far := socket.create_connection(self._target))
                            peers |= {near: (far, 0), far: (near, 1)}
                            for end in (near, far):
                                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    continue
                data, (other, way) = b"", peers[ready]
                with suppress(OSError):
                    data = ready.recv(_PACKET_BYTES)
                if not data:
                    del peers[ready]
                self.overheard += data if len(self.overheard) < 100_000 else b""
                free_s[way] = max(free_s[way], time.monotonic()) + (len(data) + _HEADER_BYTES) / self._bytes_s
                queues[way].append((free_s[way] + self._delay_s, other, data))
            for queue in [] if self.blackout else queues:
                while queue and queue[0][0] <= time.monotonic():
                    _, other, data = queue.popleft()
                    with suppress(OSError):
                        other.sendall(data) if data else other.shutdown(socket.SHUT_RDWR)
        for opened in everyone:
            opened.close()

    def close(self) -> None:
        self._open = False
        self._thread.join()
