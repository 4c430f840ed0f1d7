"""Shared libraries that stand in for ones that only the real hardware has."""

import shutil
import subprocess

import pytest


def compiled(folder, name, source=""):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", f"-Wl,-soname,{name}", "-o", folder / name]
    subprocess.run(command, input=source, text=True, check=True)
    return folder / name
