"""Run many trainings, here or on a Dask cluster. Each result is a file, so a sweep goes on from where it stopped."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from ...core import SlickwatchError
from ...core.outputs import written_whole
from ..manifest import Scores
from .baseline import sam_scores
from .dataset import Dataset, DataSource
from .splits import MIN_GAP
from .studies import SAM, Job
from .train import train

_RETRIES = 3


class Outcome(msgspec.Struct, frozen=True):
    name: str
    variant: str
    identity: str
    """Of the data and the options."""
    classes: tuple[str, ...]
    parameters: int
    seconds: float
    simulated: bool
    optimistic: bool
    test: Scores


def _identity(dataset: Dataset, job: Job) -> str:
    shapes = [(Path(c.cube.name).name, c.cube.data.shape, c.labels[::7, ::7].tobytes()) for c in dataset.captures]
    return hashlib.sha256(repr((job.recipe, dataset.classes, shapes)).encode()).hexdigest()[:16]


def run_job(source: DataSource | Dataset, job: Job) -> Outcome:
    dataset, started_s, recipe = source if isinstance(source, Dataset) else source.load(), time.monotonic(), job.recipe
    if recipe.architecture == SAM:
        rng = np.random.default_rng(recipe.seed)
        # With the clay network's gap, so that both are scored on the same pixels.
        parameters, scores = 0, sam_scores(dataset, recipe.split_of(dataset, 1, max(MIN_GAP, 25), rng), rng)
    else:
        manifest = train(dataset, recipe).manifest
        parameters, scores = manifest.parameters, manifest.test
    if scores is None:
        raise SlickwatchError(f"{dataset.name} is too small to hold anything out for a score")
    simulated, seconds = any(c.cube.simulated for c in dataset.captures), round(time.monotonic() - started_s, 1)
    facts = dataset.classes, parameters, seconds, simulated, recipe.split == "random", scores
    return Outcome(job.name, job.variant, _identity(dataset, job), *facts)


def _on_cluster(address: str, source: DataSource, jobs: Sequence[Job]) -> Iterator[Outcome]:
    """Workers read the data by the same paths. A lost worker's runs go to another."""
    from distributed import Client, as_completed

    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SlickwatchError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        source = replace(source, **{k: v.absolute() for k, v in vars(source).items() if isinstance(v, Path)})
        futures = [client.submit(run_job, source, job, retries=_RETRIES, priority=-n) for n, job in enumerate(jobs)]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()  # pyright: ignore[reportAttributeAccessIssue]


def sweep(
    source: DataSource, jobs: Sequence[Job], folder: Path, cluster: str | None, on_done: Callable[[Outcome, int], None]
) -> list[Outcome]:
    """`on_done` is told of each new result, and of how many are left."""
    dataset, done = source.load(), dict[str, Outcome]()
    for job in jobs:
        if (path := folder / "runs" / f"{job.name}.json").exists():
            try:
                done[job.name] = msgspec.json.decode(path.read_bytes(), type=Outcome)
            except msgspec.DecodeError as error:
                raise SlickwatchError(f"{path} is damaged; remove it to run it again: {error}") from None
            if done[job.name].identity != _identity(dataset, job):
                raise SlickwatchError(f"{folder} holds a sweep of other data or options; choose another folder")
    left = [job for job in jobs if job.name not in done]
    for outcome in _on_cluster(cluster, source, left) if cluster else (run_job(dataset, job) for job in left):
        with written_whole(folder / "runs" / f"{outcome.name}.json") as partial:
            partial.write_bytes(msgspec.json.encode(outcome))
        done[outcome.name] = outcome
        on_done(outcome, len(jobs) - len(done))
    return [done[job.name] for job in jobs]
