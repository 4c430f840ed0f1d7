"""The files that are written for each classified cube, and their names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

from .class_map import ClassMap
from .cube import Georeference
from .label_files import write_labels, write_named_values, write_probability
from .map_layers import REASON_COLOURS, REASON_NAMES, THICKNESS_COLOURS, THICKNESS_NAMES

LAYERS = ("oil_probability", "thickness", "reasons")


@dataclass(frozen=True)
class MapFiles:
    """`map.tif`, and beside it perhaps `map.thickness.tif` and the other layers, and `map.png`."""

    path: Path
    layers: bool = False
    quicklook: bool = False

    @property
    def beside(self) -> dict[str, Path]:
        """The files other than the class map, by what they hold."""
        files = {layer: self.path.with_suffix(f".{layer}{self.path.suffix}") for layer in LAYERS if self.layers}
        return files | ({"quicklook": self.path.with_suffix(".png")} if self.quicklook else {})

    @property
    def paths(self) -> list[Path]:
        return [self.path, *self.beside.values()]

    def write(self, class_map: ClassMap, place: Georeference | None, simulated: bool) -> None:
        """The class map comes last, so where it is new the other files are too."""
        files = self.beside
        if self.layers:
            probability, thickness, reasons = class_map.oil_probability, class_map.thickness, class_map.reasons
            assert probability is not None and thickness is not None and reasons is not None
            write_probability(files["oil_probability"], probability, place, simulated)
            write_named_values(files["thickness"], thickness, THICKNESS_NAMES, THICKNESS_COLOURS, place, simulated)
            write_named_values(files["reasons"], reasons, REASON_NAMES, REASON_COLOURS, place, simulated)
        if self.quicklook:
            # OpenCV is slow to load, and nothing else here needs it.
            from .quicklook import write_quicklook

            write_quicklook(files["quicklook"], class_map)
        write_labels(self.path, class_map.labels, class_map.names, class_map.oil, place, simulated)


def files_in_folder(folder: MapFiles, cubes: Sequence[Path]) -> dict[Path, MapFiles]:
    """`a.hdr` gives `a.tif`. Beside `a.npy` it gives `a.hdr.tif`, and a name that is still taken gets a number."""
    # Some file systems ignore case.
    stems, taken, chosen = Counter(cube.stem.casefold() for cube in cubes), set[str](), {}
    for cube in cubes:
        stem = cube.stem if stems[cube.stem.casefold()] == 1 else cube.name
        for name in chain([stem], (f"{stem}-{number}" for number in count(2))):
            chosen[cube] = replace(folder, path=folder.path / f"{name}.tif")
            names = {path.name.casefold() for path in chosen[cube].paths}
            if taken.isdisjoint(names):
                taken |= names
                break
    return chosen
