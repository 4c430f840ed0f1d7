import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from slickwatch.simulation.captures import write_flight

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path_factory, monkeypatch):
    """Commands keep their recordings and data in the folder that they run in."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("SLICKWATCH_DATA", PUBLIC_DATA))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; see docs/development.md")
    return folder


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    """Six simulated full-size frames in which a slick comes into view."""
    folder = tmp_path_factory.mktemp("flights") / "harbour"
    write_flight(folder, "harbour", 6, seed=8)
    return folder
