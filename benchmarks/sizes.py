"""Other sensors, sizes and ways of storing a cube, through Python and through the commands."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import spectral

from slickwatch.core import Cube, read_cube
from slickwatch.core.envi import INTERLEAVES, write_envi
from slickwatch.models import Classifier
from slickwatch.simulation.canvas import SHAPE
from slickwatch.simulation.captures import references_of, simulated_cube
from slickwatch.simulation.sensor import Sensor
from slickwatch.simulation.world import World

from .commands import seconds
from .paper import NumpyCalibration
from .speed import median_ms

# Rows, columns, and the bands' first and last nm and their number.
CASES = (
    (64, 64, (350, 1002, 164), "bip"),
    *((410, 410, (350, 1002, 164), interleave) for interleave in INTERLEAVES),
    (410, 410, (351, 999, 217), "bip"),
    (1300, 1300, (350, 1002, 164), "bip"),
    (290, 275, (450, 850, 51), "bip"),
    *((1000, 1080, (430, 910, 61), interleave) for interleave in ("bip", "bsq")),
)


def _resized(cube: Cube, rows: int, columns: int, nm: np.ndarray) -> Cube:
    assert cube.wavelengths_nm is not None
    nearest = np.abs(cube.wavelengths_nm - nm[:, None]).argmin(axis=1)
    data = cube.data.take(nearest, 2).take(np.arange(rows), 0, mode="wrap").take(np.arange(columns), 1, mode="wrap")
    return replace(cube, data=data, wavelengths_nm=nm)


def _store(header: Path, cube: Cube, interleave: str) -> None:
    write_envi(header, cube, [cube.data.transpose(INTERLEAVES[interleave])])
    header.write_text(header.read_text().replace("= bip", f"= {interleave}"))


def _row(folder: Path, model: str) -> str:
    frame, white, dark = (read_cube(folder / f"{name}.hdr") for name in ("frame", "white", "dark"))
    calibrate = NumpyCalibration(white.data, dark.data)
    library = calibrate(frame.data)[0, :4].copy()
    with Classifier(model, white=white, dark=dark) as classifier:
        contenders = {
            "ours": lambda _: classifier.classify(frame),
            "angles": lambda _: spectral.spectral_angles(calibrate(frame.data), library).argmin(axis=2),
        }
        ms = median_ms(contenders, rounds=2)
    raw = "frame.hdr --white white.hdr --dark dark.hdr"
    lines = "info frame.hdr", f"calibrate {raw} -o out.hdr", f"classify {raw} --model {model} -o out.tif"
    commands = " | ".join(f"{seconds(folder, line, 1):.1f}" for line in lines)
    return f"{ms['ours']:.1f} | {ms['angles'] / ms['ours']:.1f}x | {commands}"


def measure() -> Iterator[str]:
    yield "| Raw cube | `Classifier`, ms | Against spectral angles | `info`, s | `calibrate`, s | `classify`, s |"
    yield "|---" * 6 + "|"
    sensor, truth = Sensor(1000, SHAPE), World("harbour", 1000).frame(10)
    simulated = simulated_cube(sensor.expose(truth.view), "frame"), *references_of(sensor)
    for rows, columns, bands, interleave in CASES:
        with TemporaryDirectory() as name:
            folder, nm = Path(name), np.linspace(*bands)
            for title, cube in zip(("frame", "white", "dark"), simulated):
                _store(folder / f"{title}.hdr", _resized(cube, rows, columns, nm), interleave)
            yield f"| {rows} x {columns} x {bands[2]}, {interleave} | {_row(folder, 'demo')} |"
