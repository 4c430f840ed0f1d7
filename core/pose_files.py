"""Poses as a CSV file, with a row for each frame."""

import csv
from collections.abc import Iterable
from pathlib import Path

import msgspec

from .pose import Pose


def write_poses(path: Path, poses: Iterable[Pose | None]) -> None:
    with path.open("w", newline="") as stream:
        rows = csv.writer(stream, lineterminator="\n")
        rows.writerow(["frame", *Pose.__struct_fields__])
        for number, pose in enumerate(poses):
            rows.writerow([number, *(round(value, 8) for value in (msgspec.structs.astuple(pose) if pose else ()))])
