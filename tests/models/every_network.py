"""A model of each network, for checks that must hold whatever it has learnt."""

from dataclasses import replace
from functools import cache
from unittest import mock

from slickwatch.calibration.radiometry import Radiometry
from slickwatch.models.features import Wishes
from slickwatch.models.networks import ARCHITECTURES, architecture_named
from slickwatch.models.training.dataset import Capture, Dataset
from slickwatch.models.training.train import Recipe, train
from slickwatch.simulation.captures import references_of, simulated_cube
from slickwatch.simulation.layout import CLASSES
from slickwatch.simulation.sensor import Sensor
from slickwatch.simulation.world import World

NETWORKS = [*ARCHITECTURES, "arc2-n3-nk3-do2"]


@cache
def tanks(side=140, count=16, seed=7):
    sensor, world = Sensor(seed, (side, side)), World("tanks", seed)
    references = references_of(sensor)
    radiometry = Radiometry.of(*references)
    captures = [
        Capture(simulated_cube(sensor.expose(truth.view), "tank"), truth.labels[:side, :side], radiometry)
        for truth in map(world.frame, range(count))
    ]
    return Dataset("tanks", CLASSES[:4], captures), *references


@cache
def briefly_trained(name):
    brief = replace(architecture_named(name), batches_an_epoch=4, batch=4)
    wishes = (
        Wishes(components=tuple(range(1, 15)), ratios=("b40/b120",), derived_only=True)
        if brief.window.unpadded
        else Wishes()
    )
    # With no oil class, `slicknet` reads spectra. The bundled model stands for the one that reads contrast.
    recipe = Recipe(name, epochs=1, test_share=0, wishes=wishes, oil=() if name == "slicknet" else None)
    with mock.patch("slickwatch.models.training.spectral_training.architecture_named", lambda _: brief):
        return train(tanks(50, 4)[0], recipe)
