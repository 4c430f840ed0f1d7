"""Both ends over real sockets."""

import stat
import time
from contextlib import closing

import numpy as np
import pytest
import zmq
from msgspec.structs import replace

from benchmarks.flights import RUN, Aloft, held
from benchmarks.radio import Radio
from slickwatch.core import SlickwatchError
from slickwatch.core.actions import SetExposure
from slickwatch.core.keys import make_keys, read_keys
from slickwatch.core.link import link_socket
from slickwatch.core.messages import Answer, Dial, Holding, Offer, Piece, Result, encode
from slickwatch.edge.link.backlog import Backlog
from slickwatch.edge.link.commands import Commands
from slickwatch.ground_station.link.call import called
from slickwatch.ground_station.settings import GroundSettings
from slickwatch.ground_station.station import Station
from tests.edge.observations import labels_of, observation
from tests.processes import eventually, run


def frames(numbers):
    return [observation(frame, frame) for frame in numbers]


def test_a_late_ground_station_gets_every_frame_and_the_newest_picture(opened, aircraft, tmp_path):
    aircraft.publish(frames(range(40)))
    station = opened(Station(GroundSettings(aircraft.address, data=tmp_path)))
    eventually(lambda: held(station) == (40, 40) and station.aircraft.live.picture)
    archive, live = station.records.archive, station.aircraft.live
    assert np.array_equal(archive.layers(archive.frame(1, 17)).labels, labels_of(17))
    assert (live.summary.frame, live.maps[-1][0], live.picture[0], station.aircraft.bad_messages) == (39, 39, 39, 0)


def test_either_end_restarts_and_frames_count_once_even_from_the_run_before(opened, tmp_path):
    with closing(Aloft()) as first:
        first.publish(frames(range(5)))
        settings = GroundSettings(first.address, data=tmp_path)
        with closing(Station(settings)) as station:
            eventually(lambda: held(station) == (5, 5))
        station = opened(Station(settings))
        eventually(lambda: station.aircraft.live.maps)
        with pytest.raises(SlickwatchError, match="another ground station"):
            Station(settings)
    eventually(lambda: not station.aircraft.linked)
    earlier = Backlog(RUN)
    for seen in frames(range(9)):
        earlier.add(seen)
    opened(Aloft(replace(RUN, id="second"), first.address, earlier=[earlier])).publish(frames(range(3)))
    eventually(lambda: (held(station), held(station, "second")) == ((9, 9), (3, 3)))
    assert (station.records.archive.frame_count, station.aircraft.live.summary.frame) == (12, 2)
    assert len(station.records.flights.latest()) == 1


@pytest.mark.parametrize("kind", ["held", "dead"])
def test_after_a_blackout_all_comes_and_a_command_is_carried_out_once(opened, aircraft, tmp_path, kind):
    radio, done = opened(Radio(aircraft.address, 2000, 0.02)), []
    commands = opened(Commands(RUN.id, aircraft.uptime_s, lambda action: (str(done.append(action)), None), bool))
    aircraft.obey = commands.obey
    station = opened(Station(GroundSettings(radio.address, data=tmp_path)))
    aircraft.publish(frames(range(2)))
    eventually(lambda: held(station) == (2, 2) and station.aircraft.linked)
    radio.blackout = kind
    answer = station.aircraft.ask(SetExposure(5))
    eventually(lambda: not station.aircraft.linked)
    aircraft.publish(frames(range(2, 30)))
    assert held(station) == (2, 2)
    assert not station.aircraft.ask(SetExposure(6)).result().done
    radio.blackout = ""
    eventually(lambda: held(station) == (30, 30))
    assert (answer.result().done, done) == (True, [SetExposure(5)])


def test_on_a_slow_radio_summaries_alone_raise_the_alert(opened, aircraft, tmp_path):
    radio = opened(Radio(aircraft.address, 32, 0.15))
    aircraft.publish(observation(frame, 80 * (frame > 5)) for frame in range(12))
    station = opened(Station(GroundSettings(radio.address, data=tmp_path)))
    eventually(lambda: station.records.log.oil_alerts and held(station)[0] == 12)
    assert held(station)[1] < 6
    assert station.records.register.shown()[0].seen.area_m2 == pytest.approx((80 * 26.754 / 410) ** 2, rel=0.1)


def test_a_stalled_or_garbled_station_holds_up_no_other(opened, aircraft, tmp_path):
    aircraft.publish(frames(range(20)))
    stalled = opened(link_socket(zmq.DEALER))
    stalled.connect(aircraft.address)
    for wire in (b"", b"\x02\xc1", encode(Dial(Holding("")))):
        stalled.send(wire)
    stations = [opened(Station(GroundSettings(aircraft.address, data=tmp_path / name))) for name in "ab"]
    eventually(lambda: [held(station) for station in stations] == [(20, 20)] * 2)
    waiting = 0
    while stalled.poll(200):
        waiting += len(stalled.recv())
    assert (600 <= waiting < 2000, aircraft.downlink.bad_messages) == (True, 2)


def test_bad_messages_are_counted_and_another_version_is_named(opened, tmp_path):
    other = opened(link_socket(zmq.ROUTER))
    other.bind("tcp://127.0.0.1:*")
    station = opened(Station(GroundSettings(other.getsockopt_string(zmq.LAST_ENDPOINT), data=tmp_path)))
    caller, summary = other.recv_multipart()[0], observation(0).summary
    other.send_multipart([caller, b"\x01"])
    assert "link version 1" in eventually(lambda: station.aircraft.live.fault)
    assert not station.aircraft.linked
    bad = [Result(3, summary), Result(0, replace(summary, pixels=(1,))), Piece(0, "map", 0, 0, 3, b"bad")]
    for message in [Offer(0, RUN, 0), Result(0, summary), *bad, Piece(0, "map", 0, 9, 99, b"x"), Answer("?", True, "")]:
        other.send_multipart([caller, encode(message)])
    eventually(lambda: station.aircraft.bad_messages == 5)
    assert held(station) == (1, 0)


def test_with_keys_only_listed_stations_get_in_and_nothing_is_in_clear(opened, tmp_path):
    assert run("keys", tmp_path / "ours").returncode == 0
    aircraft_path, tablet = make_keys(tmp_path / "ours", "tablet")
    assert {stat.S_IMODE(path.stat().st_mode) for path in aircraft_path.parent.iterdir()} == {0o600}
    aircraft = opened(Aloft(replace(RUN, model="a telling name"), keys=read_keys(aircraft_path)))
    radio = opened(Radio(aircraft.address))
    for path in (tablet, tablet.with_name("ground.key")):
        with called(radio.address, read_keys(path), 30) as caller:
            assert caller.live.run.model == "a telling name"
    assert b"telling" not in radio.overheard
    stranger = replace(read_keys(make_keys(tmp_path / "theirs", "ground")[1]), aircraft=read_keys(tablet).aircraft)
    for keys in (None, stranger):
        with called(aircraft.address, keys, 1) as caller:
            assert caller.live.run is None


def test_a_frames_age_is_counted_from_when_it_was_classified(opened, aircraft, tmp_path):
    aircraft.publish(frames([0]))
    time.sleep(1)
    station = opened(Station(GroundSettings(aircraft.address, data=tmp_path)))
    assert time.monotonic() - eventually(lambda: station.aircraft.live.frame_s) > 0.8
