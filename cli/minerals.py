"""Commands for satellite scenes: correct them, match them to a library, and look at their features."""

from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options as shared
from .options import AsJson, Labels, Output, Scale, report, shares_of, wishes_from


class Sensor(str, Enum):
    hyperion = "hyperion"
    aster = "aster"


class Level(str, Enum):
    surface = "surface"
    top = "top"
    radiance = "radiance"


class Method(str, Enum):
    sid = "sid"
    sam = "sam"


def correct(
    scene: Annotated[Path, Argument(help="A folder with a GeoTIFF for each band, one of those, or a stack.")],
    sensor: Annotated[Sensor, Option(case_sensitive=False)],
    output: Annotated[Path, Option("--output", "-o", help="A .tif or .hdr file.")],
    level: Annotated[
        Level, Option(help="Reflectance of the ground or at the top of the air, or radiance.")
    ] = Level.surface,
    bands: Annotated[str, Option(help="Hyperion's. By default the clay paper's 8-57,100-120,191-224.")] = "none",
    gains: Annotated[str | None, Option(help="ASTER's, if no metadata lie beside it: NOR, or nine names.")] = None,
    sun_elevation: Annotated[float | None, Option(min=1, max=90, help="In degrees, if no metadata give it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Turn a Hyperion or ASTER scene into georeferenced reflectance."""
    from ..calibration.satellite import sensors
    from ..calibration.satellite.correct import correction_for, write_corrected
    from ..core.cube_files import files_to_write
    from ..core.outputs import refuse_overwrite
    from ..models.features import numbers_in

    output = output if output.suffix else output.with_suffix(".hdr")
    outputs = files_to_write(output)
    found = sensors.aster(scene, gains) if sensor is Sensor.aster else sensors.hyperion(scene, numbers_in(bands))
    refuse_overwrite(outputs, found.files)
    found = replace(found, sun_elevation_deg=sun_elevation or found.sun_elevation_deg)
    correction = correction_for(found, level.value)
    write_corrected(output, found, correction)
    sizes = dict(zip(("rows", "columns", "bands"), found.cube.data.shape))
    report({"output": str(output), **sizes, "level": level.value, "from": correction.basis}, as_json)


def match(
    cube: Annotated[Path, Argument(help="Reflectance, with wavelengths.")],
    library: Annotated[Path, Option(help="USGS text files, an ENVI library or a CSV, or a folder of them.")],
    output: Output,
    method: Method = Method.sid,
    threshold: Annotated[float | None, Option(min=0, help="By default 0.02 for sid and 0.1 radians for sam.")] = None,
    classes: Annotated[str, Option(help="Only these materials, with commas between.")] = "",
    scale: Scale = None,
    as_json: AsJson = False,
) -> None:
    """Map each pixel to the nearest library spectrum's material. The map can serve as labels."""
    from ..core import read_cube
    from ..core.cube_files import files_of
    from ..core.label_files import refuse_other_than_tiff, write_labels
    from ..core.outputs import refuse_overwrite
    from ..core.spectral_library import read_library
    from ..models import matching

    refuse_other_than_tiff(output)
    scene, names = read_cube(cube), [name.strip() for name in classes.split(",") if name.strip()]
    refuse_overwrite([output], files_of(cube))
    found = matching.match(scene, matching.chosen(read_library(library), names), method.value, threshold, scale)
    write_labels(output, found.labels, found.names, (), scene.georeference, scene.simulated)
    shares = {name: share for name, share in shares_of(found.labels, found.names).items() if share}
    report({"output": str(output), "shares": shares}, as_json)


def features(
    cube: Annotated[Path, Argument(help="Reflectance.")],
    output: Annotated[
        Path, Option("--output", "-o", help="A .tif or .hdr of the channels, or .html of scatter plots.")
    ],
    labels: Labels = None,
    bands: shared.Bands = None,
    pick: shared.Pick = None,
    components: shared.Components = None,
    contrasts: shared.Contrasts = None,
    ratios: shared.Ratios = None,
    scale: Scale = None,
    as_json: AsJson = False,
) -> None:
    """Work out principal components and band ratios, to look at before training on them."""
    from ..models.training.preview import preview

    wishes = wishes_from(
        bands, pick, components, contrasts, ratios, not pick or bool(components or contrasts or ratios)
    )
    report({"output": str(output), **preview(cube, labels, scale, wishes, output)}, as_json)
