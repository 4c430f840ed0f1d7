from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.flights import held
from slickwatch.core.label_files import read_labels
from slickwatch.edge.pipeline import Pipeline
from slickwatch.edge.settings import EdgeSettings
from slickwatch.ground_station.settings import GroundSettings
from slickwatch.ground_station.station import Station
from tests.processes import eventually, refusal, run, run_json


def test_decisions_become_training_data_with_the_recordings_cubes(flight):
    def oil_and_other(folder):
        assert run("extract", "recordings", "--incidents", "ground-data", "-o", folder).returncode == 0
        labels, _ = read_labels(sorted(Path(folder, "labels").iterdir())[-1])
        return ((labels > 1) & (labels < 5)).sum(), (labels == 5).sum()

    settings = EdgeSettings(str(flight), "demo", telemetry=str(flight / "poses.csv"), bind="tcp://127.0.0.1:*")
    with (
        closing(Pipeline(settings)) as pipeline,
        closing(Station(GroundSettings(pipeline.downlink.address))) as station,
    ):
        pipeline.run()
        eventually(lambda: held(station, pipeline.identity.id) == (6, 6) and not station.behind)
        assert "none of those frames" in refusal("extract", "recordings", "--incidents", "ground-data", "-o", "none")
        station.decisions.confirm(1, "tester")
        oil, other = oil_and_other("confirmed")
        unknown = (read_labels(max(Path("confirmed/labels").iterdir()))[0] == 6).sum()
        station.decisions.dismiss(1, "pollen", "tester")
        assert oil > 5000
        # The doubtful rim of the slick is dismissed with it.
        assert oil_and_other("dismissed") == (0, pytest.approx(oil + other + unknown, rel=0.01))
    assert run_json("evaluate", "demo", "confirmed")["oil"]["recall"] > 0.6
