"""What a vehicle's MAVLink messages say of the camera's pose and the time."""

import math
import os
from typing import Any

import numpy as np

from ...core.clock_offset import ClockOffset
from ...core.pose import Pose, angles_of, rotation
from ..clock import plausible
from ..settings import EdgeSettings
from .track import Position, Series, attitude_at, pose_of, position_at

_NOT_AN_AUTOPILOT = 8
_FIX_3D = 3
_YAW_LOCK, _YAW_FROM_NOSE, _YAW_FROM_NORTH = 16, 32, 64
# A gimbal's x is its line of sight. At a pitch of -90 the image's top is its -z.
_CAMERA_IN_GIMBAL = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])


def mavutil() -> Any:
    # pymavlink chooses its protocol as it is imported. Version 2 also reads version 1.
    os.environ["MAVLINK20"] = "1"
    os.environ.setdefault("MAVLINK_DIALECT", "common")
    from pymavlink import mavutil

    return mavutil


class Vehicle:
    """Times are the listener's. Each message is placed by the autopilot's own clock, which has no jitter."""

    def __init__(self, settings: EdgeSettings, limit: int | None = None) -> None:
        self._settings = settings
        self.address: tuple[int, int] | None = None
        self.utc_offset_s: float | None = None
        self.heard_s = -math.inf
        self.positions = Series[Position](limit)
        self._attitudes, self._gimbal = Series[np.ndarray](limit), Series[np.ndarray](limit)
        self._gimbal_from_north, self._has_fix = False, True
        self._clock = ClockOffset()

    def hear(self, message: Any, arrived_s: float) -> None:
        kind, sender = message.get_type(), (message.get_srcSystem(), message.get_srcComponent())
        if self.address is None and (
            kind == "GLOBAL_POSITION_INT" or (kind == "HEARTBEAT" and message.autopilot != _NOT_AN_AUTOPILOT)
        ):
            self.address = sender
        if self.address is None or sender[0] != self.address[0]:
            return
        if kind == "GIMBAL_DEVICE_ATTITUDE_STATUS":
            self._hear_gimbal(message, arrived_s)
        if sender != self.address:
            return
        self.heard_s = arrived_s
        if kind == "GPS_RAW_INT":
            self._has_fix = message.fix_type >= _FIX_3D
        if kind not in ("GLOBAL_POSITION_INT", "ATTITUDE", "SYSTEM_TIME"):
            return
        time_s = self._clock.local(message.time_boot_ms / 1000, arrived_s)
        if kind == "SYSTEM_TIME":
            if self._has_fix and message.time_unix_usec and plausible(message.time_unix_usec / 1e6, since_year=2005):
                self.utc_offset_s = message.time_unix_usec / 1e6 - time_s
        elif kind == "ATTITUDE":
            angles = np.degrees([message.yaw, message.pitch, message.roll])
            self._attitudes.add(time_s, rotation(*angles) if np.isfinite(angles).all() else None)
        else:
            place = message.lat / 1e7, message.lon / 1e7, message.relative_alt / 1000 + self._settings.takeoff_height_m
            known = self._has_fix and any(place[:2]) and abs(place[0]) <= 90 and abs(place[1]) <= 180
            self.positions.add(time_s, place if known else None)

    def _hear_gimbal(self, message: Any, arrived_s: float) -> None:
        flags, length = message.flags, math.hypot(*message.q)
        self._gimbal_from_north = bool(flags & _YAW_FROM_NORTH or (flags & _YAW_LOCK and not flags & _YAW_FROM_NOSE))
        if not 0.5 < length < 2:
            self._gimbal.add(arrived_s, None)
            return
        w, x, y, z = np.array(message.q) / length
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        self._gimbal.add(arrived_s, (np.eye(3) + 2 * w * cross + 2 * cross @ cross) @ _CAMERA_IN_GIMBAL)

    def pose_at(self, time_s: float) -> Pose | str:
        """The pose, or why it is not known."""
        if self.address is None or time_s - self.heard_s > 3:
            return "no telemetry from the autopilot"
        if (position := position_at(self.positions, time_s)) is None:
            lacks_fix = self.positions.samples and self.positions.samples[-1][1] is None
            return "no GPS fix" if lacks_fix else "no recent position from the autopilot"
        if (attitude := attitude_at(self._attitudes, time_s)) is None:
            return "no recent attitude from the autopilot"
        mount = self._settings.mount
        heading = rotation(angles_of(attitude)[0], 0, 0)
        if mount == "gimbal" or (mount == "auto" and self._gimbal.samples):
            if (gimbal := attitude_at(self._gimbal, time_s)) is None:
                return "no recent attitude from the gimbal"
            attitude = gimbal if self._gimbal_from_north else heading @ gimbal
        elif mount == "stabilised":
            attitude = heading
        return pose_of(position, attitude @ rotation(self._settings.mount_yaw_deg, 0, 0)) or ""
