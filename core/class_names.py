"""What a class's name says about it."""

import re
from collections.abc import Sequence

_KIND_WORDS = {
    "diesel": re.compile(r"gasoil|diesel|mgo"),
    "light": re.compile(r"c10|petrol|gasoline|kerosene"),
    "heavy": re.compile(r"(fuel|crude)(oil)?|hfo|emulsion"),
}
_OIL_WORDS = re.compile("|".join(["oil|sheen|slick", *(words.pattern for words in _KIND_WORDS.values())]))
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


def kind_of_oil(name: str) -> str | None:
    """'diesel', 'light' or 'heavy'. The first that fits, so that 'diesel fuel' is not heavy."""
    name = re.sub(r"(?i)gas\W+oil|gas_oil", "gasoil", name)
    return next((kind for kind, words in _KIND_WORDS.items() if _says(words, name)), None)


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


def open_water_among(classes: Sequence[str], oil: Sequence[str]) -> tuple[str, ...]:
    """The classes that show water with no oil on it. In a model that names no water, that is every harmless one."""
    harmless = tuple(name for name in classes if name not in oil)
    return tuple(filter(is_water, harmless)) or harmless
