"""Outputs are written whole or not at all, and never over an input."""

import os
import shutil
import uuid
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from pathlib import Path

from .errors import SlickwatchError


@contextmanager
def written_whole(path: Path) -> Generator[Path]:
    """Yield a name beside `path` for a file or folder, which becomes `path` once the block ends well."""
    path = path.resolve()
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise SlickwatchError(f"{path} is not a regular file; choose another output")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        if partial.is_file():
            # A drone's power is pulled, not shut down.
            with partial.open("rb+") as stream:
                os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial)
        partial.unlink(missing_ok=True)


def refuse_overwrite(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    existing = [path for path in outputs if path.exists()]
    for output in existing:
        if output.is_dir():
            raise SlickwatchError(f"{output} is a folder; give the output's file name")
    read = {_identity(source) for source in inputs if source.exists()}
    for output in existing:
        if _identity(output) in read:
            raise SlickwatchError(f"{output} is an input; choose another output")


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name and link of one file."""
    status = path.stat()
    return status.st_dev, status.st_ino


def refuse_full_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SlickwatchError(f"{folder} already exists and is not an empty folder")
