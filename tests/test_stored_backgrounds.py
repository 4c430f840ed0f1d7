"""Recording format 2 with a model of format 3: four simulated frames in which a film enters as the light falls."""

from pathlib import Path

import pytest

from slickwatch.core.recording import Recording
from slickwatch.edge.recording.replay import recorded_model
from slickwatch.models.model_file import checksum
from tests.processes import run_json

RECORDING = Path(__file__).with_name("stored") / "2/recording"


def test_the_backgrounds_and_the_model_open_and_replay_to_the_reviewed_results():
    recording = Recording(RECORDING)
    model = recorded_model(recording)
    assert (model.manifest.format_version, checksum(model)) == (3, recording.run.model_sha256)
    lights = [background.light[7] for background in recording.results.backgrounds.values()]
    # In truth the light fell by a tenth in each frame, and the film covered 0, 275, 659 and 1,043 pixels.
    assert lights == pytest.approx([1, 0.909, 0.848, 0.788], abs=0.001)
    assert [summary.pixels[2] for summary in recording.results.summaries.values()] == [0, 0, 410, 903]
    report = run_json("replay", RECORDING, "--headless", "--speed", 0)
    assert (report["reprocessed"], report["same_model"], report["damaged"]) == (4, True, [])
    # Another processor may round a pixel the other way.
    assert report["pixels_changed"] <= 2
