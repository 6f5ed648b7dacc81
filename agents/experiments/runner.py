"""Runs jobs through joblib, here or on a Dask cluster, and keeps each result as it arrives."""

import contextlib
import json
import logging
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path

import joblib
from rich.progress import MofNCompleteColumn, Progress

import spmdp_gym
from spmdp_gym import InputError
from spmdp_gym.core.settings import check_count
from spmdp_gym.data.outputs import Outputs
from spmdp_gym.errors import import_extra

from ..training.progress import stderr_console
from .jobs import Job, Result, attempt

_CONNECT_SECONDS = 10


def run_jobs(
    jobs: Iterable[Job], folder: Path | None, n_jobs: int = 1, scheduler: str | None = None
) -> dict[str, Result]:
    """Every job's result by its key. Those in `folder` are reused; failures are not kept."""
    check_count("jobs", n_jobs)
    wanted = {job.key: job for job in jobs}
    paths = {key: folder / f"{key}.json" for key in wanted} if folder else {}
    results = {key: found for key, path in paths.items() if (found := _stored(path))}
    outputs = outputs_of(wanted.values())
    outputs.claim(*(paths[key] for key in paths.keys() - results), in_folder=True, fixed=True)
    # One corpus after another, since a worker keeps the last that it read.
    pending = sorted((job for key, job in wanted.items() if key not in results), key=_grouping)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    with Progress(*columns, console=stderr_console(), redirect_stdout=False) as progress:
        bar = progress.add_task("Jobs", total=len(wanted), completed=len(results))
        for job, result in _execute(pending, n_jobs, scheduler) if pending else ():
            results[job.key] = result
            if folder and "error" not in result:
                record = {"version": spmdp_gym.__version__, "job": job.description}
                text = json.dumps(record | {"result": result}, indent=1, default=str)
                outputs.write(paths[job.key], text)
            progress.advance(bar)
    return results


def outputs_of(jobs: Iterable[Job]) -> Outputs:
    """What writes results without harm to the files that these jobs read."""
    return Outputs(*{v for job in jobs for v in job.keywords.values() if isinstance(v, Path)})


def _grouping(job: Job) -> tuple[bool, str, str]:
    """The slow family first, so that no long job is left to run alone at the end."""
    return not job.env.startswith("Tree"), job.env, str(sorted(job.keywords.items()))


def _stored(path: Path) -> Result | None:
    try:
        return json.loads(path.read_bytes())["result"]
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _execute(jobs: list[Job], n_jobs: int, scheduler: str | None) -> Iterator[tuple[Job, Result]]:
    """When a job kills its worker, joblib gives up on all. Those that were under way are then run
    one at a time, to find the one to blame."""
    with _backend(scheduler):
        n_jobs = -1 if scheduler else n_jobs
        left = {job.key: job for job in jobs}
        while left:
            try:
                for job, result in _parallel(list(left.values()), n_jobs):
                    yield left.pop(job.key), result
            except Exception as error:
                if not _is_crash(error):
                    raise
                for key in list(left)[: max(2, 2 * n_jobs)]:
                    yield _alone(left.pop(key), n_jobs)


def _parallel(jobs: list[Job], n_jobs: int) -> Iterator[tuple[Job, Result]]:
    parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    return parallel(joblib.delayed(attempt)(job) for job in jobs)


def _alone(job: Job, n_jobs: int) -> tuple[Job, Result]:
    try:
        (outcome,) = _parallel([job], n_jobs)
        return outcome
    except Exception as error:
        if not _is_crash(error):
            raise
        return job, {"error": "Its worker died. It may have run out of memory."}


def _is_crash(error: Exception) -> bool:
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"


@contextlib.contextmanager
def _backend(scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        with warnings.catch_warnings():
            # joblib renews a worker that has grown, as one does by reading a corpus.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield
        return
    distributed = import_extra("distributed", "cluster")
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}.") from None
    with client, joblib.parallel_config(backend="dask", wait_for_workers_timeout=60):
        yield
