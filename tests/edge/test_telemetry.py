import socket
import threading
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from slickwatch.core import Cube, SlickwatchError
from slickwatch.core.pose import Pose, rotation
from slickwatch.core.sun import sun_elevation_deg
from slickwatch.edge.clock import Clock
from slickwatch.edge.settings import EdgeSettings
from slickwatch.edge.surroundings import temperature_c
from slickwatch.edge.telemetry import open_telemetry
from slickwatch.edge.telemetry.vehicle import Vehicle, mavutil
from tests.edge.observations import observation
from tests.processes import eventually

SETTINGS = EdgeSettings("simulator", "demo")
POSES = "frame,lat,lon,height_m,yaw_deg\n0,51.3,4.3,60,350\n1,,,,\n"


def telemetry(name, **changes):
    return closing(open_telemetry(replace(SETTINGS, telemetry=str(name), **changes)))


def vehicle_that_heard(samples, **changes):
    """Each sample is (time, yaw, pitch), and perhaps a gimbal's quaternion and flags."""
    vehicle, mav = Vehicle(replace(SETTINGS, **changes)), mavutil().mavlink.MAVLink(None, 1, 1)
    for time_s, yaw, pitch, *gimbal in samples:
        ms = int(1000 * time_s)
        messages = [
            mav.global_position_int_encode(ms, 513_000_000 + ms, 43_000_000, 0, 56_000, 0, 0, 0, 65535),
            mav.attitude_encode(ms, 0, np.radians(pitch), np.radians(yaw), 0, 0, 0),
        ]
        if gimbal:
            messages.append(mav.gimbal_device_attitude_status_encode(0, 0, ms, gimbal[1], gimbal[0], 0, 0, 0, 0))
        for message in messages:
            vehicle.hear(mav.decode(bytearray(message.pack(mav))), time_s)
    return vehicle


@given(st.floats(-180, 180), st.floats(-60, 60), st.floats(0, 1))
def test_a_pose_is_interpolated_along_the_short_turn_and_takeoff_height_counts(yaw, turn, share):
    wrapped = (yaw + turn + 180) % 360 - 180
    pose = vehicle_that_heard([(10, yaw, 0), (11, wrapped, 0)], takeoff_height_m=4).pose_at(10 + share)
    assert rotation(pose.yaw_deg, 0, 0) == pytest.approx(rotation(yaw + share * turn, 0, 0), abs=1e-4)
    assert (pose.lat, pose.height_m) == pytest.approx((51.301 + share * 1e-4, 60), abs=1e-8)


@pytest.mark.parametrize(
    ("mount", "gimbal", "angles"),
    [
        ("fixed", (), (90, 10, 0)),
        ("stabilised", (), (90, 0, 0)),
        ("auto", ([0.5**0.5, 0, -(0.5**0.5), 0], 32), (90, 0, 0)),
        ("auto", ([0.5**0.5, 0, -(0.5**0.5), 0], 64), (0, 0, 0)),
        ("gimbal", ([np.cos(np.radians(40)), 0, -np.sin(np.radians(40)), 0], 32), (90, 10, 0)),
    ],
)
def test_mounts(mount, gimbal, angles):
    pose = vehicle_that_heard([(t, 90, 10, *gimbal) for t in (10, 11)], mount=mount).pose_at(10.5)
    assert rotation(pose.yaw_deg, pose.pitch_deg, pose.roll_deg) == pytest.approx(rotation(*angles), abs=1e-4)


def test_stale_telemetry_gives_no_pose():
    vehicle = vehicle_that_heard([(10, 0, 0), (11, 0, 0), (20, 0, 0)])
    assert [isinstance(vehicle.pose_at(time_s), Pose) for time_s in (10.5, 15, 22)] == [True, False, False]
    assert "gimbal" in vehicle_that_heard([(10, 0, 0), (11, 0, 0)], mount="gimbal").pose_at(10.5)


def test_the_real_flight_log_gives_the_track_that_it_holds(public_data):
    path = public_data / "mavlink/flight.tlog"
    with closing(mavutil().mavlink_connection(str(path))) as log:
        logged = np.array(
            [(m.lat, m.lon) for m in iter(lambda: log.recv_match(type="GLOBAL_POSITION_INT"), None) if m.lat]
        )
    with telemetry(path) as opened:
        fixes = [opened.locate(number, "", 0) for number in range(0, 6000, 4)]
    track = np.array([(fix.pose.lat, fix.pose.lon) for fix in fixes if isinstance(fix.pose, Pose)])
    gaps_m = np.linalg.norm(track[:, None] - logged / 1e7, axis=2) * 111_000
    assert len(track) > 600
    assert gaps_m.min(axis=1).max() < 5
    assert np.median(gaps_m.min(axis=0)) < 1
    assert isinstance(fixes[-1].pose, str)


def test_a_live_autopilot_gives_pose_and_time_and_the_pilot_is_told_once():
    with closing(socket.socket(type=socket.SOCK_DGRAM)) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    heard, state, stop = [], {"fix": 3}, threading.Event()

    def autopilot():
        with closing(
            mavutil().mavlink_connection(f"udpout:127.0.0.1:{port}", source_system=7, source_component=1)
        ) as link:
            while not stop.wait(0.03):
                ms = int(time.monotonic() * 1000) % 2**31
                link.mav.heartbeat_send(2, 3, 0, 0, 4)
                link.mav.gps_raw_int_send(0, state["fix"], 0, 0, 0, 0, 0, 0, 0, 9)
                link.mav.system_time_send(int((1.9e9 + time.monotonic()) * 1e6), ms)
                link.mav.global_position_int_send(ms, 513_000_000, 43_000_000, 0, 60_000, 0, 0, 0, 0)
                link.mav.attitude_send(ms, 0, 0, 1, 0, 0, 0)
                heard.extend(iter(link.recv_msg, None))

    def told():
        return [(m.text, m.get_srcSystem(), m.get_srcComponent()) for m in heard if m.get_type() == "STATUSTEXT"]

    with telemetry(f"udpin:127.0.0.1:{port}") as link:
        assert link.locate(0, "", time.monotonic()).pose == "no telemetry from the autopilot"
        (thread := threading.Thread(target=autopilot)).start()
        try:
            fix = eventually(lambda: isinstance((f := link.locate(0, "", time.monotonic() - 0.1)).pose, Pose) and f)
            assert (fix.pose.lat, fix.pose.yaw_deg) == pytest.approx((51.3, 57.296), abs=1e-3)
            assert fix.time_s == pytest.approx(1.9e9 + time.monotonic(), abs=2)
            for frame in [*range(8), 40, 60]:
                link.tell(observation(frame, 50).summary, False)
                time.sleep(0.08)
            assert eventually(told) == [("Slickwatch: oil in view", 7, 191)]
            link.tell(observation(200, 50).summary, False)
            eventually(lambda: len(told()) == 2)
            assert {33, 30} <= {m.param1 for m in heard if m.get_type() == "COMMAND_LONG"}
            state["fix"] = 1
            eventually(lambda: link.locate(0, "", time.monotonic() - 0.1).pose == "no GPS fix")
        finally:
            stop.set()
            thread.join()


@pytest.mark.parametrize(
    "text",
    [
        POSES,
        "\ufeff" + POSES.replace("\n", "\r\n").upper(),
        "sep=;\n" + POSES.replace(",", ";").replace(".", ","),
        POSES.replace(",", "\t") + "\n\n",
        POSES.replace(",", ", ").replace("51.3", '"51.3"'),
    ],
)
def test_pose_tables_as_they_are_saved(tmp_path, text):
    (tmp_path / "poses é.csv").write_bytes(text.encode())
    with telemetry(tmp_path / "poses é.csv") as table:
        poses = [table.locate(number, "", 0).pose for number in range(3)]
    assert poses == [Pose(51.3, 4.3, 60, 350), *["the pose file does not cover this frame"] * 2]


@given(st.integers(0, len(POSES)), st.integers(0, 9), st.text(',;"\n -.e0123456789nainf', max_size=6))
def test_a_damaged_pose_table_gives_poses_or_one_line(tmp_path, at, cut, inserted):
    (tmp_path / "poses.csv").write_text(POSES[:at] + inserted + POSES[at + cut :])
    try:
        with telemetry(tmp_path / "poses.csv") as table:
            pose = table.locate(0, "", 0).pose
        assert isinstance(pose, str) or abs(pose.lat) <= 90
    except SlickwatchError as error:
        assert "poses.csv" in str(error)


def test_a_table_by_time_meets_the_cubes_own_times(tmp_path):
    rows = "".join(f"2027-01-04T10:00:0{s}Z,51.3,4.3,{60 + s},{yaw}\n" for s, yaw in ((0, 350), (1, 10)))
    (tmp_path / "poses.csv").write_text("time,lat,lon,height_m,yaw_deg\n" + rows)
    with telemetry(tmp_path / "poses.csv") as table:
        by_number = table.locate(1, "", 0)
        by_time = table.locate(0, Cube(np.zeros((1, 1, 1)), acquired_s=1799056800.75), 0)
    assert (by_number.pose.yaw_deg, by_time.pose.yaw_deg, by_time.pose.height_m) == pytest.approx((355, 5, 60.75))


def test_a_clock_at_1970_or_jumping_back_breaks_nothing():
    now = {"monotonic": 5.0, "system": 5.0}
    clock = Clock(lambda: now["monotonic"], lambda: now["system"])
    assert clock.utc() is None
    now["system"] = 1.8e9
    assert clock.utc() == 1.8e9
    now.update(monotonic=6.0, system=1.79e9)
    assert (clock.utc(), clock.uptime_s()) == (1.8e9 + 1, 1)
    clock.set(6, 1.85e9)
    now.update(monotonic=8.0, system=1.9e9)
    assert (clock.utc(), clock.source) == (1.85e9 + 2, "GPS")


def test_the_sun_and_the_thermometer(tmp_path):
    # Noon at Greenwich at the June solstice of 2024: 90 - 51.48 + 23.44.
    assert sun_elevation_deg(51.48, 0, 1718884920) == pytest.approx(61.96, abs=0.1)
    assert temperature_c(tmp_path) is None
    for number, (kind, value) in enumerate([("cv0-thermal", "99000"), ("tj-thermal", "61500"), ("GPU-therm", "")]):
        (zone := tmp_path / f"thermal_zone{number}").mkdir()
        (zone / "type").write_text(kind), (zone / "temp").write_text(value)
    assert temperature_c(tmp_path) == 61.5
