import numpy as np
from msgspec.structs import replace

from benchmarks.flights import RUN, START_S
from slickwatch.core import ClassMap
from slickwatch.core.class_map import map_names
from slickwatch.core.pose import Pose
from slickwatch.edge.observation import Stamp, observe

POSE = Pose(51.3, 4.3, 60, 0)
WITH_HULLS = replace(RUN, classes=("water", "diesel", "hull"), oil=("diesel",))


def labels_of(oil_side=0, fill=1):
    """A ragged edge of unseen makes the map several pieces long."""
    labels = np.full((410, 410), fill, np.uint8)
    labels[-40:][np.random.default_rng(oil_side).random((40, 410)) < 0.3] = 0
    labels[:oil_side, :oil_side] = 2
    return labels


def observation(frame, oil_side=0, fill=1, pose=POSE):
    colour = np.full((410, 410, 3), 0.05, np.float32)
    class_map = ClassMap(labels_of(oil_side, fill), map_names(RUN.classes), RUN.oil, colour[:, :, 0] + 0.85, colour)
    return observe(Stamp(frame, frame / 4, START_S + frame / 4, pose), class_map)
