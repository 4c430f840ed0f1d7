"""Cubes that are kept as one TIFF file for each band."""

import re
from pathlib import Path

from .errors import SlickwatchError

# ASTER's band 3B looks backwards, and is no part of a spectrum.
_BAND = re.compile(r"(.*?)(?:^|[_. -])(?:b|band|imagedata)[_ ]?(\d{1,4})n?((?:[_.-].*)?)\.tiff?", re.IGNORECASE)


def band_files(path: Path) -> dict[int, Path]:
    """By band number, from their folder or any one of them. Empty if that is not what the path is."""
    named = None if path.is_dir() else _BAND.fullmatch(path.name)
    if not (path.is_dir() or (named and path.is_file())):
        return {}
    found: dict[int, Path] = {}
    for file in sorted((path.parent if named else path).iterdir()):
        match = _BAND.fullmatch(file.name)
        if not match or file.name[0] == "." or (named and match[1] != named[1]):
            continue
        if (other := found.setdefault(int(match[2]), file)) != file:
            raise SlickwatchError(f"{file} and {other.name} are the same band; name a file of one scene")
    return dict(sorted(found.items())) if len(found) > 1 else {}
