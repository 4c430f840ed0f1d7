"""What the camera and its session files share: Cubert's SDK, and its measurements as cubes."""

import importlib
import logging
import os
from collections.abc import Generator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core import Cube, SlickwatchError
from ..settings import EdgeSettings

# Saturated, bad pixel, incomplete spectrum. The other bits judge references, which the SDK is not given.
_DISTRUSTED = 1 | 2 | 64
_FLAGS = ("OVERILLUMINATED",)


@cache
def sdk(settings_folder: Path | None) -> Any:
    """Only a process's first `init` counts."""
    try:
        cuvis: Any = importlib.import_module("cuvis")
    except (ImportError, SystemExit, AttributeError) as error:
        raise SlickwatchError(f"Cubert's SDK 3.6 is not installed, or CUVIS is not set: {error}") from None
    if not hasattr(cuvis, "SdkSettings"):
        raise SlickwatchError("this cuvis is older than 3.6, and would stall the link while it waits for a frame")
    # The SDK logs each exception as it makes it, and we report them ourselves.
    logging.getLogger().addFilter(lambda record: record.module != "cuvis_aux")
    folder = settings_folder or os.environ.get("CUVIS_SETTINGS")
    with sdk_errors(cuvis, "Cubert's SDK does not start"):
        cuvis.init(str(folder) if folder else cuvis.SdkSettings(force_gpu_mode="cuda"), logging.WARNING)
    return cuvis


@contextmanager
def sdk_errors(cuvis: Any, what: str) -> Generator[None]:
    try:
        yield
    except (cuvis.cuvis_aux.SDKException, ValueError, RuntimeError) as error:
        raise SlickwatchError(f"{what}: {error}") from None


def session_file(cuvis: Any, path: Path) -> Any:
    if not path.is_file():
        raise SlickwatchError(f"{path} does not exist")
    with sdk_errors(cuvis, f"{path} cannot be opened"):
        return cuvis.SessionFile(path)


class Developer:
    """Turns sensor images into cubes of raw counts. It never loads a file's white or dark."""

    def __init__(self, cuvis: Any, base: Any, settings: EdgeSettings, distance: Any = None) -> None:
        self._cuvis = cuvis
        with sdk_errors(cuvis, "the camera's calibration cannot be used"):
            self._context = cuvis.ProcessingContext(base, load_references=False)
            self._context.processing_mode = cuvis.ProcessingMode.Raw
            if settings.distance_reference:
                distance = session_file(cuvis, settings.distance_reference)[0]
                if distance is None:
                    raise SlickwatchError(f"{settings.distance_reference} holds no measurement")
            if distance is not None:
                self._context.set_reference(distance, cuvis.ReferenceType.Distance)
        self.lacks_distance = distance is None

    def cube(self, measurement: Any, name: str) -> Cube:
        with sdk_errors(self._cuvis, f"{name} cannot be processed"):
            image = self._context.apply(measurement).data.get("cube")
        if image is None:
            raise SlickwatchError(f"{name} gave no cube")
        quality, distrusted = measurement.data.get("cube_info_layer"), None
        if quality is not None:
            distrusted = (np.atleast_3d(quality.array).astype(np.uint32) & _DISTRUSTED).max(axis=2) > 0
        wavelengths_nm = np.array(image.wavelength) if image.wavelength else None
        return Cube(
            image.array, wavelengths_nm, name, exposure_ms=float(measurement.integration_time), bad_pixels=distrusted
        )


def flags_of(measurement: Any) -> str | None:
    return ", ".join(flag.lower() for flag in _FLAGS if flag in measurement.measurement_flags) or None
