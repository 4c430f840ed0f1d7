"""Poses from a file: a MAVLink log or a table."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

import numpy as np

from ...core import Cube, SlickwatchError
from ...core.messages import Summary
from ...core.pose import Pose, rotation
from ...core.tables import Row, read_table, utc_seconds
from ..clock import plausible
from ..settings import CAMERA_RATE_HZ, EdgeSettings
from . import Fix
from .track import Position, Series, attitude_at, pose_of, position_at
from .vehicle import Vehicle, mavutil

MAX_LOG_BYTES = 2**29
_ABSENT = "the pose file does not cover this frame"


@dataclass(frozen=True)
class PoseLog:
    at: Callable[[int, float | None], Fix]
    """From a frame's number and the time that its cube states."""

    def locate(self, number: int, cube: Cube | str, exposed_s: float) -> Fix:
        return self.at(number, None if isinstance(cube, str) else cube.acquired_s)

    def tell(self, summary: Summary, simulated: bool) -> None:
        """A log has no pilot."""

    def close(self) -> None:
        """The file was read whole."""


def open_log(path: Path, settings: EdgeSettings) -> PoseLog:
    """A cube that states no time is placed by its number, at the frame rate, from the log's first fix."""
    rate_hz = settings.fps or CAMERA_RATE_HZ
    return _from_tlog(path, settings, rate_hz) if path.suffix.lower() == ".tlog" else _from_table(path, rate_hz)


def read_tlog(path: Path, settings: EdgeSettings) -> Vehicle:
    if path.stat().st_size > MAX_LOG_BYTES:
        raise SlickwatchError(f"{path} is over {MAX_LOG_BYTES >> 20} MB")
    vehicle = Vehicle(settings)
    with closing(mavutil().mavlogfile(str(path))) as stream:
        while stream.f.tell() < stream.filesize:
            if (message := stream.recv_msg()) and message.get_type() != "BAD_DATA":
                vehicle.hear(message, message._timestamp)
    return vehicle


def _from_tlog(path: Path, settings: EdgeSettings, rate_hz: float) -> PoseLog:
    vehicle = read_tlog(path, settings)
    fixed = (
        time_s for time_s, place in vehicle.positions.samples if place and isinstance(vehicle.pose_at(time_s), Pose)
    )
    if (start_s := next(fixed, None)) is None:
        raise SlickwatchError(f"{path} holds no position with a GPS fix and an attitude")
    offset_s = vehicle.utc_offset_s or 0

    def at(number: int, stated_s: float | None) -> Fix:
        time_s = start_s + number / rate_hz if stated_s is None else stated_s - offset_s
        pose, utc_s = vehicle.pose_at(time_s), time_s + offset_s
        known_s = utc_s if plausible(utc_s, since_year=2005) else None
        return Fix(pose if isinstance(pose, Pose) else _ABSENT, known_s, vehicle.utc_offset_s is not None)

    return PoseLog(at)


def _pose(row: Row) -> Pose | None:
    lat, lon = row.number("lat", -90, 90), row.number("lon", -180, 180)
    height_m, yaw_deg = row.number("height_m", -100, 1e6), row.number("yaw_deg", -360, 360)
    tilts = [row.number(name, -180, 180) if name in row.cells else 0.0 for name in ("pitch_deg", "roll_deg")]
    if lat is None or lon is None or height_m is None or yaw_deg is None or lat == lon == 0:
        return None
    return Pose(lat, lon, height_m, yaw_deg, tilts[0] or 0.0, tilts[1] or 0.0)


def _time_s(row: Row) -> float | None:
    stated_s = utc_seconds(row.cells.get("time", ""))
    return row.number("time", 0, 1e10) if stated_s is None else stated_s


def _from_table(path: Path, rate_hz: float) -> PoseLog:
    columns = ("lat", "lon", "height_m", "yaw_deg")
    if not (rows := read_table(path, columns)):
        raise SlickwatchError(f"{path} holds no pose")
    names = {name for row in rows for name in row.cells}
    if unitless := sorted(name for name in names if name.startswith(("pitch", "roll")) and not name.endswith("_deg")):
        raise SlickwatchError(f"{path} has a column '{unitless[0]}'; give it in degrees as pitch_deg or roll_deg")
    if "frame" in names:
        by_frame: dict[float | None, Fix] = {}
        for row in rows:
            time_s, frame = _time_s(row), row.number("frame", 0, 2**32)
            fix = Fix(_pose(row) or _ABSENT, time_s if time_s and plausible(time_s, since_year=2005) else None)
            if frame is None or frame % 1 or by_frame.setdefault(frame, fix) != fix:
                raise SlickwatchError(f"{row.place}: the frame must be a whole number, given once")
        return PoseLog(lambda number, _: by_frame.get(number, Fix(_ABSENT)))
    timed = [(time_s, row) for row in rows if (time_s := _time_s(row)) is not None]
    timed.sort(key=itemgetter(0))
    if not timed:
        raise SlickwatchError(f"{path} needs a column 'frame' or 'time'")
    positions, attitudes = Series[Position](), Series[np.ndarray]()
    for time_s, pose in ((time_s, _pose(row)) for time_s, row in timed):
        positions.add(time_s, pose and (pose.lat, pose.lon, pose.height_m))
        attitudes.add(time_s, pose and rotation(pose.yaw_deg, pose.pitch_deg, pose.roll_deg))
    start_s, is_utc = timed[0][0], plausible(timed[0][0], since_year=2005)

    def at(number: int, stated_s: float | None) -> Fix:
        time_s = stated_s if stated_s is not None and is_utc else start_s + number / rate_hz
        pose = pose_of(position_at(positions, time_s), attitude_at(attitudes, time_s))
        return Fix(pose or _ABSENT, time_s if is_utc else None)

    return PoseLog(at)
