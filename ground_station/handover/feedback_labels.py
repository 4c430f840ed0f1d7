"""The operator's decisions as labels for training."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
import shapely

from ...core.class_map import UNKNOWN, map_names
from ...core.messages import Summary
from ..evidence.plane import beside, mapped, placement_of
from ..incidents.incident import Evidence, Incident
from ..records import Records

NOT_OIL = "other"
FRAMES_AN_INCIDENT = 3
_SEARCH_FRAMES, _APART_FRAMES = 24, 4
_MARGIN_M = 1.0

FeedbackLabels = tuple[str, int, np.ndarray, tuple[str, ...]]
"""A run's id, a frame, its labels and their names."""


def feedback_labels(records: Records, has_cube: Callable[[str, int], bool]) -> Iterator[FeedbackLabels]:
    """Labels are the model's own, put right where an incident was dismissed. Oil that nobody decided on is left out."""
    flown = (incident for flight in records.flights.latest() for incident in records.register.shown(flight.runs))
    decided = [incident for incident in flown if incident.state in ("confirmed", "dismissed")]
    by_frame: dict[tuple[int, int], list[Incident]] = {}
    for incident in decided:
        (run, best), taken = incident.seen.best_frame, list[int]()
        for frame in sorted(range(best - _SEARCH_FRAMES, best + _SEARCH_FRAMES), key=lambda frame: abs(frame - best)):
            apart = len(taken) < FRAMES_AN_INCIDENT and all(abs(frame - other) >= _APART_FRAMES for other in taken)
            if apart and has_cube(records.archive.run(run).id, frame):
                taken.append(frame)
                by_frame.setdefault((run, frame), []).append(incident)
    for (number, frame), incidents in sorted(by_frame.items()):
        run, stored = records.archive.run(number), records.archive.frame(number, frame)
        if stored is None or (layers := records.archive.layers(stored)) is None:
            continue
        found = layers.labels
        names = (*map_names(run.classes), *([] if NOT_OIL in run.classes else [NOT_OIL]))
        suspect = np.array([name in run.oil or name == UNKNOWN for name in names])[found]
        labels = found * (cv2.dilate(suspect.view(np.uint8), np.ones((5, 5))) == 0)
        for incident in incidents:
            here = suspect & pixels_within(incident.seen, stored.summary, run.field_of_view_deg)
            labels[here] = found[here] if incident.state == "confirmed" else names.index(NOT_OIL)
        yield run.id, frame, labels, names


def pixels_within(seen: Evidence, summary: Summary, field_of_view_deg: float) -> np.ndarray:
    """A frame's mask of an incident's outline. With no outline, it is the whole frame."""
    shape = seen.shape
    mask = np.full((summary.rows, summary.columns), shape is None, np.uint8)
    if shape and (placement := placement_of(summary, field_of_view_deg)):
        on_plane = beside(seen.extent().outline, placement.corners[0, 0])
        for part in shapely.get_parts(on_plane.buffer(_MARGIN_M).intersection(shapely.Polygon(placement.corners))):
            if isinstance(part, shapely.Polygon) and not part.is_empty:
                ring = mapped(np.linalg.inv(placement.matrix), np.array(part.exterior.coords))
                cv2.fillPoly(mask, [np.rint(ring).astype(np.int32)], 1)
    return mask.view(bool)
