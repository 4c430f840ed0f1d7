import numpy as np

from slickwatch.core import ClassMap
from slickwatch.core.class_map import map_names
from slickwatch.core.messages import Health, Run
from slickwatch.core.pose import Pose
from slickwatch.edge.observation import observe
from slickwatch.edge.sources.frames import Frame

RUN = Run("first", "test", ("water", "diesel"), ("diesel",), False, False)
HEALTH = Health(0, 0, None, None, False, None)
POSE = Pose(51.3, 4.3, 60, 0)


def labels_of(oil_side=0, fill=1):
    """A ragged edge of unknown makes the map several pieces long."""
    labels = np.full((410, 410), fill, np.uint8)
    labels[-40:][np.random.default_rng(oil_side).random((40, 410)) < 0.5] = 3
    labels[:oil_side, :oil_side] = 2
    return labels


def observation(frame, oil_side=0, fill=1, pose=POSE):
    colour = np.full((410, 410, 3), 0.05, np.float32)
    class_map = ClassMap(labels_of(oil_side, fill), map_names(RUN.classes), RUN.oil, colour[:, :, 0], colour)
    return observe(frame, Frame("", 1.8e9 + frame / 4, pose), class_map)
