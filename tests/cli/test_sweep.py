import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

from slickwatch.models.training.recipe import Recipe
from slickwatch.models.training.studies import jobs_of
from tests.processes import COMMAND, eventually, refusal, run_json


@pytest.fixture
def data(tmp_path):
    rng = np.random.default_rng(0)
    for name, slope in (("rising", 1), ("$falling <b>", -1)):
        (tmp_path / name).mkdir()
        for number in range(4):
            values = np.linspace(0.2, 0.5, 9)[::slope] + rng.normal(0, 0.01, (20, 20, 9))
            np.save(tmp_path / name / f"{number}.npy", values.astype(np.float32))
    return tmp_path


def test_the_studies_are_the_papers():
    oil = jobs_of("oil", Recipe(split="random"))
    assert (len({job.name for job in oil}), {job.recipe.samples for job in oil}) == (54 * 2 * 5, {259, 518})
    assert [len(jobs_of(study, Recipe())) for study in ("clay", "skarn", "inputs")] == [4 * 4, 5, 5]
    assert len(jobs_of("oil", Recipe(split="random"), ["arc2-n1-*"], [518], 2)) == 9 * 2


def test_a_sweep_goes_on_from_where_it_stopped_and_refuses_other_options(data):
    line = "sweep", data, "--study", "skarn", "--arch", "cnn3d,sam", "--epochs", 2, "-o", "out"
    run_json(*line)
    first = {path: path.stat().st_mtime for path in Path("out/runs").iterdir()}
    result = run_json(*line, "--seeds", 2)
    assert [(row["runs"], row["mean_accuracy"] > 0.9) for row in result["summary"]] == [(2, True)] * 2
    assert first.items() < {path: path.stat().st_mtime for path in Path("out/runs").iterdir()}.items()
    assert "$falling &lt;b&gt;" in Path("out/report.html").read_text()
    assert "other data or options" in refusal(*line, "--test-share", 0.3)


def test_a_cluster_finishes_though_one_of_two_workers_is_killed(data):
    with ExitStack() as stack:
        address = stack.enter_context(
            LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None)
        ).scheduler_address
        line = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            address,
            "--nthreads=1",
            "--no-nanny",
            "--no-dashboard",
        ]
        workers = [stack.enter_context(subprocess.Popen([*line, "--host=127.0.0.1"])) for _ in range(2)]
        stack.callback(lambda: [worker.kill() for worker in workers])
        line = [
            COMMAND,
            "sweep",
            data,
            "--study=skarn",
            "--arch=cnn3d",
            "--epochs=2",
            "--seeds=6",
            "--cluster",
            address,
        ]
        with subprocess.Popen([*line, "-o", "out", "--json"], stdout=subprocess.PIPE) as sweep:
            assert len(eventually(lambda: list(Path("out/runs").glob("cnn3d*")), 120)) < 6
            workers[0].kill()
            assert json.load(sweep.stdout)["runs"] == 6
