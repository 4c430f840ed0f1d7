"""Both ends over real sockets."""

import select
import socket
import threading
from contextlib import ExitStack, closing

import msgspec
import numpy as np
import pytest
import zmq

from slickwatch.core.link import link_socket
from slickwatch.core.messages import Dial, encode
from slickwatch.edge.downlink import Downlink
from slickwatch.ground_station.receiver import Receiver
from slickwatch.ground_station.station import Station
from slickwatch.ground_station.store import Store
from tests.edge.observations import HEALTH, RUN, labels_of, observation
from tests.processes import eventually


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


def aircraft(stack, frames, address="tcp://127.0.0.1:*", run=RUN):
    downlink = stack.enter_context(closing(Downlink(address, run, lambda: HEALTH)))
    for frame in frames:
        downlink.publish(observation(frame, frame))
    return downlink


def ground(stack, folder, address):
    station = Station(stack.enter_context(closing(Store(folder))))
    stack.enter_context(closing(Receiver(address, station)))
    return station


def has_everything(station, count, run=RUN):
    return station.store.holdings(run.id) == Dial(run.id, ((0, count),), ((0, count),))


class Radio:
    """A loopback relay whose open connections can be made to swallow everything, for ever."""

    def __init__(self, address):
        self._target = ("127.0.0.1", int(address.rpartition(":")[2]))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        self.working, self._open = True, True
        self._thread = threading.Thread(target=self._relay)
        self._thread.start()

    def _relay(self):
        peers, dead = {}, []
        while self._open:
            if not self.working:
                dead += peers
                peers = {}
            for ready in select.select([self._listener, *peers], [], [], 0.02)[0]:
                if ready is self._listener:
                    near, far = ready.accept()[0], socket.create_connection(self._target)
                    peers |= {near: far, far: near}
                elif ready in peers:
                    try:
                        peers[ready].sendall(data := ready.recv(65536))
                    except OSError:
                        data = b""
                    if not data:
                        dead += [ready, peers.pop(peers.pop(ready))]
        for opened in (*dead, *peers, self._listener):
            opened.close()

    def close(self):
        self._open = False
        self._thread.join()


def test_a_late_ground_station_gets_every_frame_and_the_newest_picture(stack, tmp_path):
    station = ground(stack, tmp_path, aircraft(stack, range(40)).address)
    eventually(lambda: has_everything(station, 40) and station.live.picture)
    assert np.array_equal(station.class_map(17)[1], labels_of(17))
    assert (station.live.summary.frame, station.live.class_map[0], station.live.picture[0]) == (39, 39, 39)
    assert station.bad_messages == 0


def test_either_end_restarts_and_frames_count_once(stack, tmp_path):
    with ExitStack() as first_flight:
        downlink = aircraft(first_flight, range(5))
        with ExitStack() as first_station:
            station = ground(first_station, tmp_path, downlink.address)
            eventually(lambda: has_everything(station, 5))
        station = ground(stack, tmp_path, downlink.address)
        eventually(lambda: station.live.class_map)
        downlink.publish(observation(5))
        eventually(lambda: has_everything(station, 6))
    eventually(lambda: not station.linked)
    second = msgspec.structs.replace(RUN, id="second")
    aircraft(stack, range(3), downlink.address, second)
    eventually(lambda: has_everything(station, 3, second))
    assert (station.store.frames_received, station.live.summary.frame) == (9, 2)


def test_what_a_dead_connection_swallowed_comes_again(stack, tmp_path):
    downlink = aircraft(stack, range(2))
    radio = stack.enter_context(closing(Radio(downlink.address)))
    station = ground(stack, tmp_path, radio.address)
    eventually(lambda: has_everything(station, 2))
    radio.working = False
    eventually(lambda: not station.linked)
    for frame in range(2, 12):
        downlink.publish(observation(frame))
    assert station.store.frames_received == 2
    radio.working = True
    eventually(lambda: has_everything(station, 12))


def test_a_stalled_or_garbled_station_holds_up_no_other(stack, tmp_path):
    downlink = aircraft(stack, range(20))
    stalled = stack.enter_context(link_socket(zmq.DEALER))
    stalled.connect(downlink.address)
    for wire in (b"", b"\x01\xc1", encode(Dial("", (), ()))):
        stalled.send(wire)
    station = ground(stack, tmp_path, downlink.address)
    eventually(lambda: has_everything(station, 20))
    waiting = 0
    while stalled.poll(200):
        waiting += len(stalled.recv())
    assert 2400 <= waiting < 4000


def test_an_aircraft_of_another_version_is_named(stack, tmp_path):
    newer = stack.enter_context(link_socket(zmq.ROUTER))
    newer.bind("tcp://127.0.0.1:*")
    station = ground(stack, tmp_path, newer.getsockopt_string(zmq.LAST_ENDPOINT))
    newer.send_multipart([newer.recv_multipart()[0], b"\x02"])
    assert "link version 2" in eventually(lambda: station.live.fault)
    assert not station.linked
