"""The names and colours of the values in a class map's `thickness` and `reasons` layers."""

from .class_map import Colour, Reason, Thickness

THICKNESS_NAMES = tuple(value.name.lower() for value in Thickness)
REASON_NAMES = tuple(value.name.lower() for value in Reason)

_NOTHING = (235, 238, 240)
_THICKNESS_COLOURS = {
    Thickness.NO_OIL: _NOTHING,
    Thickness.THIN: (255, 215, 50),
    Thickness.CANNOT_TELL: (235, 130, 30),
    Thickness.THICK: (130, 20, 10),
}
_REASON_COLOURS = {
    Reason.NONE: _NOTHING,
    Reason.MISSING: (130, 130, 130),
    Reason.CLIPPED: (0, 158, 115),
    Reason.TOO_DARK: (20, 20, 20),
    Reason.GLINT: (86, 180, 233),
    Reason.LIGHT_CHANGED: (51, 34, 136),
    Reason.POSSIBLE_OIL: (245, 150, 20),
    Reason.UNFAMILIAR: (204, 121, 200),
    Reason.BRIGHT_PATCH: (200, 45, 20),
}
THICKNESS_COLOURS: list[Colour] = [_THICKNESS_COLOURS[value] for value in Thickness]
REASON_COLOURS: list[Colour] = [_REASON_COLOURS[value] for value in Reason]
