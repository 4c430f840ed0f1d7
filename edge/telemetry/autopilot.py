"""A live autopilot, over serial, UDP or TCP. Losing it costs the position and nothing else."""

import logging
import math
import re
import threading
import time
from contextlib import closing, suppress
from typing import Any

from ...core import Cube, SlickwatchError
from ...core.messages import Summary
from ...core.stage import Stage
from ..settings import EdgeSettings
from . import Fix
from .vehicle import Vehicle, mavutil

log = logging.getLogger(__name__)

URL = re.compile(
    r"(?:udp|udpin|udpout|tcp):(?://)?[\w.-]+:\d{1,5}|(?:serial:)?(/dev/[\w/.:-]+?|COM\d+)(?:[,:](\d{4,7}))?"
)
COMPONENT = 191
"""An onboard computer."""
TELL_EVERY_S = 30.0
_WARNING = 4
_SET_MESSAGE_INTERVAL = 511
# Position, attitude, the gimbal, the fix and the time, by message number.
_RATES_HZ = {33: 10, 30: 20, 285: 10, 24: 1, 2: 1}
_ASK_EVERY_S = 10.0
_SAMPLES_KEPT = 1000


class Autopilot:
    def __init__(self, url: str, settings: EdgeSettings) -> None:
        if not (match := URL.fullmatch(url)):
            raise SlickwatchError(
                f"the telemetry '{url}' is no file, nor an address like udpin:127.0.0.1:14550 or /dev/ttyTHS1:921600"
            )
        self._device, self._baud = match[1] or url.replace("://", ":"), int(match[2] or 57600)
        self._vehicle, self._lock = Vehicle(settings, _SAMPLES_KEPT), threading.Lock()
        self._fault, self._text = "", ""
        self._oil_s = self._told_s = -math.inf
        self._untold = False
        self._closing = threading.Event()
        self._mavutil = mavutil()
        self._stage = Stage("autopilot link", self._serve)

    def locate(self, number: int, cube: Cube | str, exposed_s: float) -> Fix:
        self._stage.check()
        with self._lock:
            pose, offset_s = self._vehicle.pose_at(exposed_s), self._vehicle.utc_offset_s
        pose = self._fault or pose if isinstance(pose, str) else pose
        return Fix(pose, None if offset_s is None else exposed_s + offset_s, from_gps=True)

    def tell(self, summary: Summary, simulated: bool) -> None:
        """Once for each time that oil comes into view. One that the limit holds back goes if oil is still in view."""
        if not summary.shows_oil:
            return
        now_s, since_s = summary.elapsed_s, summary.elapsed_s - self._oil_s
        self._oil_s, self._untold = now_s, self._untold or since_s > 2
        if self._untold and now_s - self._told_s >= TELL_EVERY_S:
            self._told_s, self._untold = now_s, False
            self._text = "Slickwatch: oil in view" + (" (simulated)" if simulated else "")

    def close(self) -> None:
        self._closing.set()
        self._stage.join(2)

    def _serve(self) -> None:
        while not self._closing.is_set():
            try:
                opened = self._mavutil.mavlink_connection(
                    self._device, self._baud, source_component=COMPONENT, retries=0
                )
                with closing(opened) as link:
                    self._fault = ""
                    self._listen(link)
            except OSError as error:
                if (fault := f"the autopilot's link is down: {error}") != self._fault:
                    log.warning(fault)
                self._fault, self._text = fault, ""
                self._closing.wait(1)

    def _listen(self, link: Any) -> None:
        beat_s = asked_s = -math.inf
        while not self._closing.is_set():
            message, now_s = link.recv_msg(), time.monotonic()
            if message is None:
                with suppress(ValueError):
                    link.select(0.05)
                # A closed TCP peer is always readable.
                self._closing.wait(0.002)
            else:
                with self._lock:
                    self._vehicle.hear(message, now_s)
            address = self._vehicle.address
            link.mav.srcSystem = address[0] if address else 1
            if now_s - beat_s >= 1:
                beat_s = now_s
                link.mav.heartbeat_send(18, 8, 0, 0, 4)  # an onboard controller, no autopilot, active
            if address and now_s - asked_s >= _ASK_EVERY_S:
                asked_s = now_s
                for number, rate_hz in _RATES_HZ.items():
                    link.mav.command_long_send(*address, _SET_MESSAGE_INTERVAL, 0, number, 1e6 / rate_hz, 0, 0, 0, 0, 0)
            if address and (text := self._text):
                self._text = ""
                link.mav.statustext_send(_WARNING, text.encode())
