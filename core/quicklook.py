"""One picture of a class map: true colour, classes, probability of oil and thickness, each with its legend."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from .class_map import UNKNOWN, UNSEEN, ClassMap, Colour, palette
from .map_layers import THICKNESS_COLOURS, THICKNESS_NAMES
from .outputs import written_whole
from .true_colour import true_colour

# In pixels. A small map is enlarged by a whole factor, and a large one is shrunk.
_SMALLEST_SIDE, _LARGEST_SIDE = 400, 1200
_MARGIN, _LINE, _SWATCH = 12, 22, 14
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.5
_PAPER, _INK = (255, 255, 255), (20, 20, 20)
_UNSEEN_COLOUR = palette([UNSEEN], ())[0]
# From cool to warm, as water and oil are in the class map.
_PROBABILITY_COLOURS = {
    0: (20, 95, 165),
    0.25: (140, 190, 220),
    0.5: (250, 245, 200),
    0.75: (245, 150, 20),
    1: (200, 45, 20),
}


@dataclass(frozen=True, eq=False)
class _Panel:
    title: str
    image: np.ndarray
    """uint8 (rows, columns, 3): red, green and blue."""
    legend: Sequence[tuple[str, Colour]] = ()


def write_quicklook(path: Path, class_map: ClassMap) -> None:
    """As a PNG."""
    drawn = [_drawn(panel) for panel in _panels(class_map)]
    height = max(len(image) for image in drawn)
    padded = [np.pad(image, [(0, height - len(image)), (0, 0), (0, 0)], "edge") for image in drawn]
    with written_whole(path) as partial:
        partial.write_bytes(cv2.imencode(".png", cv2.cvtColor(np.hstack(padded), cv2.COLOR_RGB2BGR))[1].tobytes())


def _panels(class_map: ClassMap) -> Iterator[_Panel]:
    if class_map.colour is not None:
        yield _Panel("True colour", true_colour(class_map.colour))
    yield _named_values("Class", class_map.labels, class_map.names, palette(class_map.names, class_map.oil))
    if class_map.oil and class_map.oil_probability is not None:
        yield _probability(class_map.oil_probability)
    if class_map.oil and class_map.thickness is not None:
        yield _thickness(class_map.thickness, class_map)


def _named_values(title: str, values: np.ndarray, names: Sequence[str], colours: Sequence[Colour]) -> _Panel:
    """The legend has the values that occur, with their shares."""
    shares = np.bincount(values.ravel()) / values.size
    legend = [
        (f"{name}  {share:.1%}" if share >= 0.001 else f"{name}  <0.1%", colour)
        for name, colour, share in zip(names, colours, shares)
        if share
    ]
    return _Panel(title, np.array(colours, np.uint8)[values], legend)


def _probability(probability: np.ndarray) -> _Panel:
    steps, channels = list(_PROBABILITY_COLOURS), np.transpose(list(_PROBABILITY_COLOURS.values()))
    image = np.dstack([np.interp(np.nan_to_num(probability), steps, channel).astype(np.uint8) for channel in channels])
    image[np.isnan(probability)] = _UNSEEN_COLOUR
    legend = [(f"{step:g}", colour) for step, colour in _PROBABILITY_COLOURS.items()]
    return _Panel("Probability of oil", image, [*legend, (UNSEEN, _UNSEEN_COLOUR)])


def _thickness(thickness: np.ndarray, class_map: ClassMap) -> _Panel:
    """A pixel that is unseen or unknown is drawn as such, so that it does not look free of oil."""
    values, names = thickness.copy(), [name.replace("_", " ") for name in THICKNESS_NAMES]
    for name in (UNSEEN, UNKNOWN):
        values[class_map.labels == class_map.names.index(name)] = len(names)
        names.append(name)
    return _named_values("Thickness", values, names, [*THICKNESS_COLOURS, *palette((UNSEEN, UNKNOWN), ())])


def _resized(image: np.ndarray) -> np.ndarray:
    side = max(image.shape[:2])
    factor = min(max(1, _SMALLEST_SIDE // side), _LARGEST_SIDE / side)
    rows, columns = (max(1, round(length * factor)) for length in image.shape[:2])
    return cv2.resize(image, (columns, rows), interpolation=cv2.INTER_NEAREST)


def _drawn(panel: _Panel) -> np.ndarray:
    image, indent = _resized(panel.image), _SWATCH + _MARGIN // 2
    texts = [panel.title, *(text for text, _ in panel.legend)]
    width = max(image.shape[1], *(indent + cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)[0][0] for text in texts))
    top, bottom = _MARGIN + _LINE, _MARGIN + _LINE + len(image)
    page = np.full((bottom + _LINE * len(panel.legend) + _MARGIN, width + 2 * _MARGIN, 3), _PAPER, np.uint8)
    page[top:bottom, _MARGIN : _MARGIN + image.shape[1]] = image
    cv2.putText(page, panel.title, (_MARGIN, _MARGIN + _SWATCH), _FONT, _FONT_SCALE, _INK, 1, cv2.LINE_AA)
    for line, (text, colour) in enumerate(panel.legend, 1):
        foot = bottom + line * _LINE
        page[foot - _SWATCH : foot, _MARGIN : _MARGIN + _SWATCH] = colour
        cv2.putText(page, text, (_MARGIN + indent, foot - 2), _FONT, _FONT_SCALE, _INK, 1, cv2.LINE_AA)
    return page
