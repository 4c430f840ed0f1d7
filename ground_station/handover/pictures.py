"""Pictures and class maps as images for a page."""

import base64
from collections.abc import Collection, Sequence

import cv2
import numpy as np

from ...core.class_map import UNKNOWN, UNSEEN, map_names, palette
from ..incidents.incident import Evidence
from ..store.archive import Archive


def data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def jpeg_url(jpeg: bytes | None) -> str | None:
    return data_url("jpeg", jpeg) if jpeg else None


def png(image: np.ndarray) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def class_image(labels: np.ndarray, names: Sequence[str], oil: Collection[str], over_picture: bool) -> str:
    """Over a picture, what is harmless is left clear."""
    table = np.array([(*colour[::-1], 255) for colour in palette(names, oil)], np.uint8)
    if over_picture:
        table[:, 3] = [150 if name in oil else 200 if name in (UNSEEN, UNKNOWN) else 0 for name in names]
    return data_url("png", png(table.view(np.uint32)[:, 0].take(labels)[:, :, None].view(np.uint8)))


def best_picture(archive: Archive, seen: Evidence) -> tuple[str | None, str | None]:
    """The picture nearest to an incident's best look, and that frame's class map."""
    run, frame = seen.best_frame
    frame, jpeg = archive.picture_near(run, frame, 8) or (frame, None)
    layers = archive.layers(stored) if (stored := archive.frame(run, frame)) else None
    names, oil = map_names(archive.run(run).classes), archive.run(run).oil
    return jpeg_url(jpeg), None if layers is None else class_image(layers.labels, names, oil, False)
