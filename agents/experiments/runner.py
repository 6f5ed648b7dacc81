"""Runs jobs through joblib, here or on a Dask cluster, and keeps each result as it arrives."""

import contextlib
import dataclasses
import functools
import glob
import hashlib
import json
import logging
import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import NamedTuple

import joblib
from threadpoolctl import threadpool_limits

import spmdp_gym
from envs_registry import ENVS
from spmdp_gym import InputError
from spmdp_gym.core.settings import check_count
from spmdp_gym.data.outputs import Outputs
from spmdp_gym.errors import import_extra, silenced

from ..custom.user_code import UserCode, exit_error
from ..presets import possible_rows
from ..training.progress import progress_bar
from .jobs import Job, Point, Result, pairs, run

_CONNECT_SECONDS = 10

Stamps = dict[str, tuple[int, int]]  # The size of each file, and the time of its last change.
Work = dict[str, tuple[Job, UserCode]]  # By the key that names each result's file.
Outcome = tuple[str, Result | str]  # A key, and the result or the error.


class Results(NamedTuple):
    """Each job is in one of the two, in the order in which the jobs were given."""

    done: dict[Job, Result]
    errors: dict[Job, str]

    @property
    def failures(self) -> list[str]:
        """A line for each job that failed."""
        return [f"{job}: {error}" for job, error in self.errors.items()]


def run_jobs(
    jobs: Sequence[Job],
    out: Path | None,
    n_jobs: int = 1,
    scheduler: str | None = None,
    report: Iterable[str] = (),
) -> Results:
    """Run the jobs that have no result in `out/jobs` yet. A failure is not kept there.

    `report` names the files that the caller will write in `out`. If one cannot be written, that
    shows now, and not after a long run.
    """
    check_count("jobs", n_jobs)
    data = {path: _stamps(path) for path in {p for job in jobs for p in _data_paths(job)}}
    keys, work = _keyed(jobs, data)
    files = {key: out / "jobs" / f"{key}.json" for key in work} if out else {}
    found: dict[str, Result | str] = {k: r for k, file in files.items() if (r := _stored(file))}
    outputs = Outputs(*data)
    if out:
        _check_outside(out, data)
        Outputs(*data).claim(*(out / name for name in report), in_folder=True, fixed=True)
        outputs.claim(*(files[key] for key in files.keys() - found), in_folder=True, fixed=True)
    in_order = [keys[job] for job in sorted(keys, key=_order)]
    pending = {key: work[key] for key in in_order if key not in found}
    with (
        progress_bar("agents", shown=True) as show,
        contextlib.closing(_outcomes(pending, n_jobs, scheduler)) as outcomes,
    ):
        show(len(found) / len(work), f"{len(found)} of {len(work)} jobs")
        for key, result in outcomes:
            _check_unchanged(data)
            found[key] = result
            if out and isinstance(result, Result):
                outputs.write(files[key], _as_json(work[key][0], result))
            show(len(found) / len(work), f"{len(found)} of {len(work)} jobs")
    by_job = [(job, found[key]) for job, key in keys.items()]
    done = {job: each for job, each in by_job if isinstance(each, Result)}
    return Results(done, {job: each for job, each in by_job if isinstance(each, str)})


def _keyed(jobs: Sequence[Job], data: Mapping[Path, Stamps]) -> tuple[dict[Job, str], Work]:
    """Each job's key, and what a worker needs for each key.

    A key changes with the job, the package's version, the agent's presets for the family, and the
    user's data and code. It is made once, so a later edit cannot move a result to another key.
    """

    @functools.cache  # All seeds share it, and data in memory takes time to hash.
    def user_code(job: Job) -> UserCode:
        code = UserCode.of(job.env, job.agent, job.values)
        code.load()  # An edit since the import shows now, and once.
        return code

    keys, work = {}, {}
    for job in dict.fromkeys(jobs):
        code = user_code(dataclasses.replace(job, seed=0))
        traits = {"family": ENVS[job.env].family} if job.env in ENVS else {}
        presets = possible_rows(str(job.agent), traits)
        stamps = [data[path] for path in _data_paths(job)]
        parts = [job.description, spmdp_gym.__version__, presets, stamps, code.digest]
        text = json.dumps(parts, sort_keys=True, default=str)
        keys[job] = hashlib.sha256(text.encode()).hexdigest()[:20]
        work[keys[job]] = job, code
    return keys, work


def _order(job: Job) -> tuple[bool, str, list[str]]:
    """The slow family first, so that no long job is left to run alone at the end. Then one corpus
    after another, since a worker keeps the last that it read."""
    return not job.env.startswith("Tree"), job.env, sorted(pairs(job.keywords))


def _data_paths(job: Job) -> list[Path]:
    return sorted(value for value in job.keywords.values() if isinstance(value, Path))


def _stamps(path: Path) -> Stamps:
    """Of a file, or of all but the hidden files in a folder."""
    # Unlike Path's own, this glob follows links to folders, as the readers do.
    inside = glob.glob("**", root_dir=path, recursive=True)  # noqa: PTH207
    files = [path, *(path / name for name in inside if "__pycache__" not in name)]
    return {str(f): (f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.is_file()}


def _check_outside(out: Path, data: Iterable[Path]) -> None:
    for path in data:
        if path.is_dir() and out.resolve().is_relative_to(path.resolve()):
            raise InputError(
                f"{out}: is inside the data in {path}, so results could be read as examples. "
                "Name a folder outside it."
            )


def _check_unchanged(data: Mapping[Path, Stamps]) -> None:
    for path, before in data.items():
        if changed := before.items() ^ _stamps(path).items():
            raise InputError(
                f"{min(changed)[0]}: changed during the run, so the scores would not all be of the "
                "same data. Start the run again."
            )


def _as_json(job: Job, result: Result) -> str:
    record = {"version": spmdp_gym.__version__, "job": job.description, "result": result._asdict()}
    return json.dumps(record, indent=1, default=str)


def _stored(file: Path) -> Result | None:
    try:
        result = Result(**json.loads(file.read_bytes())["result"])
        return result._replace(curve=[Point(*point) for point in result.curve])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _outcomes(left: Work, n_jobs: int, scheduler: str | None) -> Generator[Outcome, None, None]:
    """When a job kills its worker, joblib gives up on all. Those that were under way are then run
    one at a time, to find the one to blame."""
    with _backend(scheduler if left else None):
        n_jobs = -1 if scheduler else n_jobs
        while left:
            yield from _until_a_crash(list(left), left, n_jobs)
            for key in list(left)[: max(2, 2 * n_jobs)]:
                yield from _until_a_crash([key], left, n_jobs)
                if left.pop(key, None):
                    yield key, "Its worker died. It may have run out of memory."


def _until_a_crash(keys: list[str], left: Work, n_jobs: int) -> Iterator[Outcome]:
    """Run the jobs with these keys, and take each out of `left` when it is over."""
    parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    try:
        for key, result in parallel([joblib.delayed(_attempt)(key, *left[key]) for key in keys]):
            del left[key]
            yield key, result
    except Exception as error:
        if not (isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"):
            raise


def _attempt(key: str, job: Job, code: UserCode) -> Outcome:
    """What a worker does. A failure is only a message, so that it stops no other job."""
    try:
        # Notices would repeat for every job, and BLAS sums differ with the number of threads.
        with silenced(), threadpool_limits(1):
            code.load()
            return key, run(job)
    except InputError as error:
        return key, str(error)
    except SystemExit as stop:
        return key, str(exit_error(stop))
    except Exception as error:
        return key, f"{type(error).__name__}: {error}"


@contextlib.contextmanager
def _backend(scheduler: str | None) -> Iterator[None]:
    with warnings.catch_warnings():
        # joblib warns when it renews a worker that has grown, as one does by reading a corpus,
        # and when a run ends early.
        warnings.filterwarnings("ignore", category=UserWarning, module="joblib")
        if scheduler is None:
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
