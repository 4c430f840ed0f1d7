"""What a class's name says about it."""

import re
from collections.abc import Sequence

_OIL_WORDS = re.compile(
    r"(gas|fuel|crude)?oil|diesel|fuel|crude|c10|petrol|gasoline|kerosene|hfo|mgo|emulsion|sheen|slick"
)
_WATER_WORDS = re.compile(r"(sea)?water|sea|clean")
_HARMLESS_WORDS = re.compile(
    r"other|background|algae|(sea)?weed|kelp|foam|wake|debris|plastic|hull|ship|boat|quay|land|concrete|sand|shadow|glint"
)


def _says(words: re.Pattern[str], name: str) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return any(
        words.fullmatch(word) or words.fullmatch(word.rstrip("0123456789s")) for word in re.findall(r"[a-z0-9]+", name)
    )


def is_water(name: str) -> bool:
    return _says(_WATER_WORDS, name) and not _says(_OIL_WORDS, name)


def oil_among(classes: Sequence[str]) -> tuple[str, ...]:
    """Beside water or oil, a class with an unfamiliar name counts as oil: a missed slick is the worse mistake."""
    if not any(_says(_OIL_WORDS, name) or is_water(name) for name in classes):
        return ()
    denied = re.compile(r"no|not|non|without")
    return tuple(
        name
        for name in classes
        if not _says(denied, name) and (_says(_OIL_WORDS, name) or not (is_water(name) or _says(_HARMLESS_WORDS, name)))
    )
