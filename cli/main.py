"""The `slickwatch` command."""

import logging
import os
import signal
import sys

import typer

from . import classify, cubes, flight, ground, minerals, models, playing

app = typer.Typer(
    help="Find oil on water in hyperspectral cubes, on a drone or from files.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    playing.demo, flight.edge, ground.ground, flight.doctor, flight.reference, flight.exposure, flight.keys,
    playing.replay, playing.extract, ground.export, ground.report, cubes.simulate, cubes.info, cubes.calibrate,
    classify.classify, models.train, models.evaluate, models.sweep, minerals.correct, minerals.match,
    minerals.features,
):  # fmt: skip
    app.command()(command)
app.command(hidden=True)(models.remake_demo_model)


def main() -> None:
    logging.basicConfig(format="slickwatch: %(message)s")
    # GDAL and tifffile log the faults that they then raise, and one line is enough.
    for library in ("rasterio", "tifffile"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    # By default torch's idle threads spin for so long that training crawls beside any other work.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="slickwatch", standalone_mode=False))
    except typer.Abort:
        sys.exit(130)
    except Exception as error:
        print(f"slickwatch: {' '.join(_explained(error).split())}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", 1))


def _explained(error: Exception) -> str:
    """A fault of the input or the machine in words. A fault of ours keeps its traceback."""
    from ..core import SlickwatchError

    if isinstance(error, SlickwatchError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if isinstance(error, ModuleNotFoundError) and error.name in (
        "torch",
        "onnx",
        "pytorch_optimizer",
        "matplotlib",
        "distributed",
    ):
        return f"this needs {error.name}; install Slickwatch's 'train' extra"
    # Typer's usage errors have no public base class.
    if format_message := getattr(error, "format_message", None):
        return format_message()
    raise error
