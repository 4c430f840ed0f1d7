"""A model as one zip file. Nothing in it is pickled."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from ..calibration.stem import COMPONENTS, Stem
from ..core import SlickwatchError
from ..core.outputs import written_whole
from .manifest import FORMAT_VERSION, Manifest, format_version

DEMO = Path(__file__).with_name("demo.slick")
MAX_UNPACKED_BYTES = 2**30
_STEM_ARRAYS = ("bands", "weights", "basis", "fill")
_SAMPLE_ARRAYS = ("reflectance", "labels", "confidence")


@dataclass(frozen=True, eq=False)
class Sample:
    """One period of an image that repeats, and the answer for it away from the image's edges."""

    reflectance: np.ndarray
    labels: np.ndarray
    confidence: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    manifest: Manifest
    stem: Stem
    graph: bytes
    """ONNX, from `features` and perhaps `scene` to `logits`, as `networks` lays them out."""
    weights: dict[str, np.ndarray]
    sample: Sample
    memory: np.ndarray
    """Some training pixels' features, which keep a model that is adapted from forgetting."""
    name: str = "the model"


def model_path(model: str | os.PathLike[str]) -> Path:
    return DEMO if str(model) == "demo" else Path(model)


def is_model(path: Path) -> bool:
    if not model_path(path).is_file():
        return False
    with model_path(path).open("rb") as stream:
        return path.suffix == DEMO.suffix or stream.read(4) == b"PK\x03\x04"


def save_model(path: Path, model: Model) -> None:
    with written_whole(path) as partial:
        partial.write_bytes(model_bytes(model))


def checksum(model: Model) -> str:
    return hashlib.sha256(model_bytes(model)).hexdigest()


def model_bytes(model: Model) -> bytes:
    arrays = {f"stem/{name}": getattr(model.stem, name) for name in _STEM_ARRAYS}
    arrays |= {f"sample/{name}": getattr(model.sample, name) for name in _SAMPLE_ARRAYS}
    arrays["memory"] = model.memory
    arrays |= {f"weights/{name}": value for name, value in model.weights.items()}
    entries = {
        "manifest.json": msgspec.json.encode(model.manifest),
        "network.onnx": model.graph,
    }
    for name, value in arrays.items():
        np.save(stream := io.BytesIO(), value, allow_pickle=False)
        entries[f"{name}.npy"] = stream.getvalue()
    with zipfile.ZipFile(whole := io.BytesIO(), "w") as archive:
        for name, content in entries.items():
            # ZipInfo's fixed date keeps the same model the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return whole.getvalue()


@contextmanager
def _opened(model: str | os.PathLike[str]) -> Generator[tuple[zipfile.ZipFile, Manifest]]:
    path = model_path(model)
    if not path.is_file():
        raise SlickwatchError(f"the model {model} is not a file; give a model file or 'demo'")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GB")
            encoded = archive.read("manifest.json")
            if (version := format_version(encoded)) > FORMAT_VERSION:
                raise SlickwatchError(
                    f"the model {model} has format {version} and this Slickwatch reads up to "
                    f"{FORMAT_VERSION}; upgrade Slickwatch"
                )
            yield archive, msgspec.json.decode(encoded, type=Manifest)
    except (
        zipfile.BadZipFile, zlib.error, msgspec.DecodeError, KeyError, ValueError, EOFError, RuntimeError, OSError,
        MemoryError,
    ) as error:  # fmt: skip
        raise SlickwatchError(f"{model} is not a whole Slickwatch model: {error}") from None


def read_manifest(model: str | os.PathLike[str]) -> Manifest:
    with _opened(model) as (_, manifest):
        return manifest


def load_model(model: str | os.PathLike[str]) -> Model:
    with _opened(model) as (archive, manifest):

        def array(name: str) -> np.ndarray:
            return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)

        stem = Stem(
            sensor_bands=manifest.sensor_bands,
            wavelengths_nm=np.array(manifest.wavelengths_nm) if manifest.wavelengths_nm else None,
            darkest=manifest.darkest,
            keeps_bands=manifest.keeps_bands,
            grouped=manifest.window.by_contrast,
            group_edges_nm=None if manifest.group_edges_nm is msgspec.UNSET else np.array(manifest.group_edges_nm),
            **{name: array(f"stem/{name}.npy") for name in _STEM_ARRAYS},
        )
        sample = Sample(*(array(f"sample/{name}.npy") for name in _SAMPLE_ARRAYS))
        _check_shapes(stem, sample)
        weights = {name[8:-4]: array(name) for name in archive.namelist() if name.startswith("weights/")}
        return Model(
            manifest, stem, archive.read("network.onnx"), weights, sample, array("memory.npy"), Path(model).name
        )


def _check_shapes(stem: Stem, sample: Sample) -> None:
    """The kernels check no bounds, so a file's arrays must agree before they get there."""
    count, period = stem.bands.size, len(np.atleast_1d(sample.labels))
    expected = [
        (stem.bands, (count,)),
        (stem.weights, (count,)),
        (stem.bands if stem.wavelengths_nm is None else stem.wavelengths_nm, (count,)),
        (stem.basis, (count, COMPONENTS)),
        (stem.fill, (count if stem.keeps_bands else COMPONENTS,)),
        (sample.reflectance, (period, period, count)),
        (sample.labels, (period, period)),
        (sample.confidence, (period, period)),
    ]
    if not count or not period or any(array.shape != shape for array, shape in expected):
        raise ValueError("its arrays do not fit each other")
