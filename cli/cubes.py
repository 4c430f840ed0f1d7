"""Commands that make, describe and convert cubes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from .options import AsJson, Output, Panel, Scene, SceneName, Seed, WhiteDark, report


def simulate(
    out: Annotated[Path, Argument(help="A new or empty folder.")],
    scene: Scene = SceneName.harbour,
    frames: Annotated[int, Option(min=1, max=99_999, help="How many cubes, at 55 MB each.")] = 12,
    seed: Seed = 0,
) -> None:
    """Write a simulated flight: references, raw cubes, true labels and poses."""
    from ..simulation.captures import write_flight

    write_flight(out, scene.value, frames, seed)
    echo(f"Wrote {frames} simulated frames to {out}")


def info(
    path: Annotated[Path, Argument(help="A cube, a recording, a model file or 'demo'.")],
    check: Annotated[bool, Option("--check", help="Read a recording's every cube, to find damage.")] = False,
    as_json: AsJson = False,
) -> None:
    """Describe a cube, a recording or a model."""
    import msgspec

    from ..core import read_cube
    from ..core.band_files import band_files
    from ..models.model_file import is_model, read_manifest

    if is_model(path):
        facts = msgspec.to_builtins(read_manifest(path))
        report(
            {"kind": "model", **{key: value for key, value in facts.items() if as_json or key != "history"}}, as_json
        )
        return
    if path.is_dir() and not band_files(path):
        from ..core.recording import Recording

        report({"kind": "recording", **Recording(path).facts(check)}, as_json)
        return
    cube = read_cube(path)
    facts = {
        "kind": "cube",
        "rows": cube.rows,
        "columns": cube.columns,
        "bands": cube.bands,
        "type": cube.data.dtype.name,
        "wavelengths_nm": None if cube.wavelengths_nm is None else cube.wavelengths_nm.tolist(),
        "scale": cube.scale,
        "bad_bands": [band + 1 for band in cube.bad_bands],
        "georeferenced": cube.georeference is not None,
        "simulated": cube.simulated,
    }
    report(facts, as_json)


def calibrate(
    raw: Annotated[Path, Argument(help="A cube of raw counts.")],
    white: Annotated[Path, Option(help="The white reference.")],
    dark: Annotated[Path, Option(help="The dark reference.")],
    output: Output,
    white_dark: WhiteDark = None,
    panel: Panel = None,
) -> None:
    """Write a cube's reflectance as .hdr or .tif, with NaN where it is saturated or its reference is unusable."""
    from ..calibration.radiometry import Radiometry
    from ..calibration.reflectance import write_reflectance
    from ..core import read_cube
    from ..core.cube_files import files_of, files_to_write
    from ..core.outputs import refuse_overwrite

    cube, radiometry = read_cube(raw), Radiometry.from_files(white, dark, None, None, white_dark, panel)
    refuse_overwrite(files_to_write(output), files_of(raw, white, dark, white_dark))
    write_reflectance(output, cube, radiometry.calibration_for(cube))
    echo(f"Wrote {output}")
