"""One full raw frame through `Classifier.classify` and through each peer."""

import time
from collections.abc import Callable

import numpy as np
import spectral

from slickwatch.calibration.radiometry import Radiometry
from slickwatch.models import Classifier, Flight
from slickwatch.models.training.dataset import Capture, Dataset
from slickwatch.models.training.train import Recipe, train
from slickwatch.simulation.canvas import SHAPE
from slickwatch.simulation.captures import references_of, simulated_cube
from slickwatch.simulation.layout import CLASSES
from slickwatch.simulation.sensor import Sensor
from slickwatch.simulation.world import World

from .paper import PATCH, NumpyCalibration, PlainArc, patch_classes

ROUNDS = 7
_TURN_S = 0.5


def median_ms(contenders: dict[str, Callable[[int], object]], rounds: int = ROUNDS) -> dict[str, float]:
    """Contenders take turns, so that a busy moment on the machine falls on all of them."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            # Let the last contender's spinning threads settle, then warm up.
            time.sleep(0.2)
            call(0)
            ends = time.perf_counter() + _TURN_S
            while (started := time.perf_counter()) < ends:
                call(len(times[name]) + 1)
                times[name].append(1000 * (time.perf_counter() - started))
    return {name: float(np.median(taken)) for name, taken in times.items()}


def measure() -> list[str]:
    sensor, tanks = Sensor(1, SHAPE), World("tanks", 1)
    white, dark = references_of(sensor)
    radiometry = Radiometry.of(white, dark)
    truths = [tanks.frame(number) for number in range(12)]
    cubes = [simulated_cube(sensor.expose(truth.view), "tank") for truth in truths]
    captures = [Capture(cube, truth.labels, radiometry) for cube, truth in zip(cubes[:8], truths)]
    arc2_model = train(Dataset("simulated tanks", CLASSES[:4], captures), Recipe("arc2", test_share=0))
    # Four frames in turn, so that none is still in cache.
    frames = cubes[8:]
    arc2, slicknet = (Classifier(model, white=white, dark=dark) for model in (arc2_model, "demo"))
    plain, calibrate = PlainArc(arc2_model.weights), NumpyCalibration(white.data, dark.data)
    standardise = NumpyCalibration(white.data, dark.data, plain.centre, plain.spread)
    library = np.array([calibrate(frame.data).mean(axis=(0, 1)) for frame in frames])
    flight = Flight(slicknet)
    ms = median_ms(
        {
            "paper": lambda n: patch_classes(plain, standardise(frames[n % 4].data)),
            "angles": lambda n: spectral.spectral_angles(calibrate(frames[n % 4].data), library).argmin(axis=2),
            "arc2": lambda n: arc2.classify(frames[n % 4]),
            "slicknet": lambda n: slicknet.classify(frames[n % 4]),
            "flight": lambda n: flight.classify(frames[n % 4], truths[8 + n % 4].pose),
        }
    )
    same = unknown = 0
    for frame in frames:
        labels, spectra = arc2.classify(frame).labels, standardise(frame.data)
        # The paper does not mask a dead pixel, whose reflectance is nonsense. Both get our stand-in for it.
        spectra[labels == 0] = (arc2_model.stem.fill - plain.centre) / plain.spread
        ours = np.median(labels[: 9 * PATCH, : 9 * PATCH].reshape(9, PATCH, 9, PATCH), axis=(1, 3))
        unknown += int((ours == len(arc2.names) - 1).sum())
        same += int((ours == patch_classes(plain, spectra) + 1).sum())
    paper, angles, ours = ms["paper"], ms["angles"], ms["slicknet"]
    return [
        "| One raw frame, 410 x 410 x 164 | ms | Against the paper | Against spectral angles |",
        "|---|---|---|---|",
        f"| The paper as written | {paper:,.0f} | | |",
        f"| NumPy calibration and Spectral Python's angles | {angles:.1f} | | |",
        f"| Slickwatch, the same Arc2 weights | {ms['arc2']:.1f} | {paper / ms['arc2']:.1f}x | |",
        f"| Slickwatch, slicknet | {ours:.1f} | {paper / ours:.0f}x | {angles / ours:.1f}x |",
        f"| The same in flight | {ms['flight']:.1f} | {paper / ms['flight']:.0f}x | {angles / ms['flight']:.1f}x |",
        "",
        f"Of {81 * len(frames)} patches, the two forms of Arc2 agree on {same}; ours calls {unknown} unknown.",
    ]
