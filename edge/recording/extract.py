"""A recording's cubes as files, for other software and for training."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...calibration.reference_set import ReferenceSet
from ...calibration.reflectance import write_reflectance
from ...core import SlickwatchError
from ...core.envi import write_envi
from ...core.label_files import write_labels
from ...core.outputs import refuse_full_folder, written_whole
from ...core.pose_files import write_poses
from ...core.recording import Recording

Wanted = Mapping[Recording, Mapping[int, tuple[np.ndarray, tuple[str, ...]] | None]]
"""Frames, each perhaps with a label image and its names."""


def extract(wanted: Wanted, folder: Path) -> int:
    """Raw, if one plain white and dark serve them all, and else as reflectance. Gives the number of cubes."""
    refuse_full_folder(folder)
    frames = [(r, s) for r, labelled in wanted.items() for n in labelled if (s := r.results.summaries.get(n))]
    # A frame that went unjudged shows the cap or the panel, or has no references.
    frames = [(r, summary) for r, summary in frames if summary.references or summary.pixels[0] < sum(summary.pixels)]
    poses, held, raw = [], ("", None), len({summary.references for _, summary in frames}) == 1
    with written_whole(folder) as partial:
        for recording, summary in frames:
            if summary.references != held[0]:
                found = recording.references(summary.references)
                held = summary.references, found and ReferenceSet(**found[0], panel=found[1])
            references, cube = held[1], recording.cube(summary.frame)
            if cube is None or (summary.references and not references):
                continue
            name = f"{recording.folder.name}_{summary.frame:05d}"
            header = partial / "cubes" / f"{name}.hdr"
            if references and not (raw and not references.white_dark and set(references.panel_by_band) == {1}):
                write_reflectance(header, cube, references.radiometry.calibration_for(cube))
            else:
                write_envi(header, cube)
                for role, reference in references.cubes.items() if references and not poses else ():
                    write_envi(partial / f"{role}.hdr", reference)
            if labelled := wanted[recording][summary.frame]:
                write_labels(partial / "labels" / f"{name}.tif", *labelled, recording.run.oil, None, cube.simulated)
            poses.append(summary.pose)
        if not poses:
            raise SlickwatchError("none of those frames has its cube in the recording")
        write_poses(partial / "poses.csv", poses)
    return len(poses)
