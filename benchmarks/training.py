"""Training: the fast forms beside plain 3D convolutions, the oil paper's protocol, other days, and `unknown`."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from slickwatch.calibration.radiometry import Radiometry
from slickwatch.core import Cube
from slickwatch.models import Classifier
from slickwatch.models.model_file import Model
from slickwatch.models.networks import architecture_named
from slickwatch.models.runtimes.cpu import cpu_network
from slickwatch.models.training.dataset import Capture, DataSource
from slickwatch.models.training.export import to_onnx
from slickwatch.models.training.scores import score
from slickwatch.models.training.train import Recipe, train
from slickwatch.models.training.water_tanks import water_tanks
from slickwatch.simulation.canvas import SHAPE
from slickwatch.simulation.captures import references_of, simulated_cube, write_flight
from slickwatch.simulation.layout import CLASSES, Thing
from slickwatch.simulation.sensor import Sensor
from slickwatch.simulation.world import World

from .commands import run_measured
from .paper import PlainArc
from .speed import median_ms

TANK_SEED = 1000
OTHER_DAYS = range(1001, 1013)


def _forms() -> Iterator[str]:
    yield from ("| Against PyTorch's 3D convolutions, one thread | A training step | Running |", "|---|---|---|")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for name in (f"arc{arc}-n1-nk{nk}-do1" for arc in (1, 2) for nk in (1, 3, 2)):
        architecture, patches = architecture_named(name), torch.rand(4, 45, 45, 164)
        network = architecture.build(np.random.default_rng(0).random((99, 164)), 4, None, np.arange(164))
        plain = PlainArc({key: value.numpy() for key, value in network.state_dict().items()})
        flown = partial(cpu_network(to_onnx(network, architecture.window, 164), name), scene=np.zeros(0))
        ms = median_ms(
            {
                "train": lambda _, n=network, x=patches: n.inner(x).sum().backward(),
                "plain train": lambda _, n=plain, x=patches: n(x).sum().backward(),
                "run": lambda _, n=flown, x=patches: [n(patch[None].numpy()) for patch in x],
                "plain run": torch.inference_mode()(lambda _, n=plain, x=patches: n(x)),
            },
            rounds=1 if "nk1" not in name else 3,
        )
        yield f"| {name[:-4]} | {ms['plain train'] / ms['train']:.1f}x | {ms['plain run'] / ms['run']:.1f}x |"
    torch.set_num_threads(threads)


def other_days(model: Model, seeds: range) -> float:
    """The share of pixels called wrongly in a capture of each tank on each day."""
    captures = []
    for seed in seeds:
        world, sensor = World("tanks", seed), Sensor(seed, (180, 180))
        radiometry = Radiometry.of(*references_of(sensor))
        # The fifth capture is the tank of water again, for the first to be compared with.
        for truth in map(world.frame, range(5)):
            cube = simulated_cube(sensor.expose(truth.view), "tank")
            captures.append(Capture(cube, truth.labels[:180, :180], radiometry))
    scored = [capture for number, capture in enumerate(captures) if number % 5 < 4]
    with Classifier(model) as classifier:
        return 1 - score(classifier, scored, CLASSES[:4], water_tanks(captures, CLASSES)).overall_accuracy


class _OnlyHullsAndQuays(World):
    def _things_near(self, east_m: float, north_m: float) -> list[Thing]:
        return [thing for thing in super()._things_near(east_m, north_m) if thing.height_m >= 1]


def unknown_shares(model: Model, seeds: range) -> str:
    counts, sensor = np.zeros((2, 3)), Sensor(0, SHAPE)
    white, dark = references_of(sensor)
    with Classifier(model, white=white, dark=dark) as classifier:
        for truth in (_OnlyHullsAndQuays("harbour", seed).frame(n) for seed in seeds for n in (8, 100, 200, 400)):
            found = classifier.classify(Cube(sensor.expose(truth.view), white.wavelengths_nm))
            for row, among in zip(counts, (truth.labels == 5, truth.thickness_um > 0)):
                row += among.sum(), (found.labels[among] == 5).sum(), found.is_oil[among].sum()
    (solid, unknown, _), (oil, lost, found_oil) = counts
    return f"{unknown / solid:.1%} | {lost / oil:.1%} | {found_oil / oil:.1%}"


def _cost(folder: Path) -> Iterator[str]:
    facts, cost = run_measured(folder, "train tanks -o model")
    yield f"`train` on 80 full cubes: {cost}; {facts['test']['overall_accuracy']:.4f} on the captures held out."


def _protocol(folder: Path, days: range = OTHER_DAYS) -> Iterator[str]:
    yield (
        "| Simulated tanks, 518 patches | Paper's split | Errors on other days | Hull and quay called unknown | "
        "Oil called unknown | Oil found |"
    )
    yield "|---" * 6 + "|"
    dataset = DataSource(folder / "tanks").load()
    for name, vary in (("slicknet", 1), ("arc2", 1), ("arc2", 0)):
        model = train(dataset, Recipe(name, split="random", samples=518, vary=vary))
        assert model.manifest.test
        accuracy, errors = model.manifest.test.overall_accuracy, other_days(model, days)
        yield f"| {name}{', unvaried' * (not vary)} | {accuracy:.4f} | {errors:.1%} | {unknown_shares(model, days)} |"


def measure() -> Iterator[str]:
    with TemporaryDirectory() as folder:
        write_flight(Path(folder, "tanks"), "tanks", 80, TANK_SEED)
        yield from chain(_forms(), [""], _cost(Path(folder)), [""], _protocol(Path(folder)))
