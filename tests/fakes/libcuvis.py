"""Cubert's native library in Python, under the real `cuvis` and `cuvis-il` wheels."""

import ctypes
import itertools
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from slickwatch.simulation.constants import WAVELENGTHS_NM
from slickwatch.simulation.sensor import Sensor, View
from slickwatch.simulation.world import World

SIDE = 48


@dataclass
class Shot:
    counts: np.ndarray
    exposure_ms: float = 10.0
    time_s: float = field(default_factory=time.time)
    number: int = 0
    flags: int = 0
    quality: np.ndarray | None = None
    developed: bool = False


class Native:
    """What is in front of the lens is `facing`: water, the panel or the cap. Counts grow with the exposure."""

    def __init__(self, il):
        self.il, self._handles = il, itertools.count(1)
        self.plugged, self.mute, self.failing, self.skip, self.flags = True, False, False, 0, 0
        self.facing, self.quality = "water", None
        self.files, self.calls, self.settings, self.open = {}, [], {}, {}
        self._sensor, self._water = Sensor(8, (SIDE, SIDE)), World("tanks", 8).frame(0).view
        self._buffers, self._due_s, self._number = deque(maxlen=64), 0, 0

    def shot(self, facing, exposure_ms=10.0, **more):
        level = {"panel": 1, "cap": 0}.get(facing, facing)
        view = self._water if facing == "water" else View.of_panel((SIDE, SIDE), level)
        counts = self._sensor.expose(view, 16).astype(np.float32)
        return Shot(np.clip(100 + (counts - 100) * exposure_ms / 10, 0, 4095).astype(np.uint16), exposure_ms, **more)

    def install(self, monkeypatch):
        for name in dir(self):
            if name.startswith("cuvis_"):
                monkeypatch.setattr(self.il, name, getattr(self, name))
        for setting in ("operation_mode", "continuous", "auto_exp", "integration_time", "fps", "queue_size"):
            monkeypatch.setattr(self.il, f"cuvis_acq_cont_{setting}_set", self._setter(setting))
        for kind in ("session_file", "proc_cont", "acq_cont", "measurement"):
            monkeypatch.setattr(self.il, f"cuvis_{kind}_free", lambda at: self.open.pop(self.il.p_int_value(at), None))

    def _setter(self, name):
        def set_to(_, value):
            self.settings[name] = value
            self.calls.append(name)
            return self.il.status_ok if self.plugged else self.il.status_error

        return set_to

    def _give(self, out, value):
        self.il.p_int_assign(out, int(value))
        return self.il.status_ok

    def _opened(self, out, thing):
        if thing is None:
            return self.il.status_no_measurement
        self.open[handle := next(self._handles)] = thing
        return self._give(out, handle)

    def cuvis_init(self, *_):
        return self.il.status_ok

    def cuvis_get_last_error_msg(self):
        return "the native library says no"

    def cuvis_session_file_load(self, path, out):
        content = self.files.get(Path(path).name)
        return self.il.status_error if content is None else self._opened(out, content)

    def cuvis_session_file_get_size(self, handle, _, out):
        return self._give(out, len(self.open[handle]["shots"]))

    def cuvis_session_file_get_mesu(self, handle, number, _, out):
        return self._opened(out, self.open[handle]["shots"][number])

    def cuvis_session_file_get_reference_mesu(self, handle, _, kind, out):
        self.calls.append("read a reference")
        names = {self.il.Reference_White: "white", self.il.Reference_Dark: "dark"}
        return self._opened(out, self.open[handle].get(names.get(kind)))

    def cuvis_proc_cont_create_from_session_file(self, _, load_references, out):
        self.settings["load_references"] = load_references
        return self._opened(out, "processing")

    def cuvis_proc_cont_set_args(self, _, arguments):
        self.settings["processing_mode"] = arguments.processing_mode
        return self.il.status_ok

    def cuvis_proc_cont_set_reference(self, _, handle, kind):
        self.settings["reference"] = kind, self.open[handle]
        return self.il.status_ok

    def cuvis_proc_cont_apply(self, _, handle):
        self.open[handle].developed = True
        return self.il.status_error if self.failing else self.il.status_ok

    def cuvis_acq_cont_create_from_session_file(self, _, simulate, out):
        assert not simulate
        return self._opened(out, "camera")

    def cuvis_acq_cont_ready_get(self, _, out):
        return self._give(out, self.plugged)

    def cuvis_acq_cont_get_state(self, _, out):
        state = self.il.hardware_state_online if self.plugged else self.il.hardware_state_offline
        self.il.p_cuvis_hardware_state_t_assign(out, state)
        return self.il.status_ok

    def cuvis_acq_cont_has_next_measurement(self, _, out):
        running = self.plugged and not self.mute and self.settings.get("continuous")
        return self._give(out, bool(running and time.monotonic() > self._due_s))

    def cuvis_acq_cont_get_next_measurement(self, _, out, timeout_ms):
        assert timeout_ms > 0, "this would wait for ever"
        if not self.plugged:
            return self.il.status_error
        self._due_s, self._number, self.skip = (
            time.monotonic() + 1 / self.settings["fps"],
            self._number + 1 + self.skip,
            0,
        )
        facts = {"number": self._number, "flags": self.flags, "quality": self.quality}
        return self._opened(out, self.shot(self.facing, self.settings["integration_time"], **facts))

    def cuvis_mesu_metadata_allocate(self):
        return self.il.cuvis_mesu_metadata_t()

    def cuvis_mesu_metadata_free(self, _):
        pass

    def cuvis_measurement_get_metadata(self, handle, out):
        shot = self.open[handle]
        out.capture_time, out.integration_time = int(1000 * shot.time_s), shot.exposure_ms
        out.measurement_frame_id, out.measurement_flags, out.processing_mode = shot.number, shot.flags, self.il.Cube_Raw
        return self.il.status_ok

    def _images(self, handle):
        shot = self.open[handle]
        images = {"cube": shot.counts, "cube_info_layer": shot.quality} if shot.developed else {}
        return {key: image for key, image in images.items() if image is not None}

    def cuvis_measurement_get_data_count(self, handle, out):
        return self._give(out, len(self._images(handle)))

    def cuvis_measurement_get_data_info_swig(self, handle, kind, place):
        self.il.p_cuvis_data_type_t_assign(kind, self.il.data_type_image)
        return list(self._images(handle))[place]

    def cuvis_measurement_clear_cube(self, _):
        return self.il.status_ok

    def _pointer(self, kind, values):
        pointer = getattr(self.il, f"new_p_{kind}")(values.size * (values.itemsize if "char" in kind else 1))
        ctypes.memmove(int(pointer), values.ctypes.data, values.nbytes)
        return pointer

    def cuvis_measurement_get_data_image(self, handle, key, out):
        image = np.ascontiguousarray(np.atleast_3d(self._images(handle)[key]), np.uint16)
        out.height, out.width, out.channels = image.shape
        out.bytes, out.length, out.format = 2, image.nbytes, self.il.imbuffer_format_uint16
        out.raw = self._pointer("unsigned_char", image)
        if key == "cube":
            out.wavelength = self._pointer("unsigned_int", WAVELENGTHS_NM.astype(np.uint32))
        return self.il.status_ok
