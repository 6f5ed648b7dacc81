"""`compare`: trains some agents on some envs with several seeds, as resumable jobs."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from spmdp_gym import InputError
from spmdp_gym.core.batch import Oracle
from spmdp_gym.core.settings import check_count
from spmdp_gym.errors import check_choice, printable

from ..catalogue import make_agent
from ..custom.user_code import exit_error, importable
from .comparison_report import FILES, SCALE, Comparison, EnvJobs, summarise
from .jobs import env_job, pairs
from .runner import run_jobs

Entry = tuple[Any, Mapping[str, Any]]  # An id with its keywords, or an agent with its settings.


class Budget(NamedTuple):
    """The size of one run. None is no limit."""

    steps: int | None = None  # How many decisions it learns from.
    scored: int | None = None  # It is scored on a fixed sample of this many examples.


# A released version never changes. To change the suite, add a version, and make it the latest.
SUITES = {
    "suite-v1": {
        "SeqLabel-Handwritten-v0": Budget(300_000, 1000),
        "SeqLabel-Chunk-v0": Budget(500_000, 500),
        "TreeTransform-Listings-v0": Budget(200_000, 100),
        "TreeTransform-Shakespeare-v0": Budget(100_000, 20),
        "DepParse-English-v0": Budget(400_000, 500),
        "Align-Hansards-v0": Budget(10_000, 50),
        "Simplify-News-v0": Budget(50_000, 300),
    },
}
LATEST = "suite-v1"
SUITES["suite"] = SUITES[LATEST]


def compare(
    envs: Any,
    agents: Any,
    *,
    seeds: int = 5,
    steps: int | None = None,
    split: str = "test",
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Comparison:
    """Train each of `agents` on each of `envs`, once for each seed, and score them on `split`.

    An env is an id, `"suite"`, or a pair `(id, keywords)`. An agent is a name or class that
    `make_agent` takes, or a pair `(agent, settings)`. Each run learns from `steps` decisions, and
    is scored ten times on the way. Without `steps`, it runs as `learn` would, and is scored at the
    end. With `split="dev"`, agents learn on `fit`.

    The folder `out` gets `runs.csv` and `report.html`. It also keeps each run's result, so that
    the same call resumes. `jobs` runs happen at once, or they go to the Dask `scheduler`.
    """
    entries = _entries(envs, "envs"), _entries(agents, "agents")
    folder = None if out is None else Path(out)
    return run_comparison(*entries, {}, {}, seeds, steps, split, folder, jobs, scheduler)


def run_comparison(
    envs: list[Entry],
    agents: list[Entry],
    keywords: Mapping[str, Any],
    settings: Mapping[str, Any],
    seeds: int,
    steps: int | None,
    split: str,
    out: Path | None,
    n_jobs: int,
    scheduler: str | None,
) -> Comparison:
    """`compare`, with `keywords` for every env and `settings` for every agent."""
    if not (envs and agents):
        raise InputError("compare needs at least one env and one agent.")
    check_choice("split", split, ("test", "dev"))
    seeds = check_count("seeds", seeds)
    steps = None if steps is None else check_count("steps", steps)
    try:
        learners = _labelled(_agent(agent, own, settings) for agent, own in agents)
        by_env = _labelled(_env_jobs(envs, keywords, learners, seeds, steps, split))
    except SystemExit as stop:
        raise exit_error(stop) from stop
    jobs = [job for env in by_env.values() for runs in env.values() for job in runs]
    results = run_jobs(jobs, out, n_jobs, scheduler, FILES)
    is_suite = len(envs) == 1 and envs[0][0] in SUITES and steps is None
    suite = (LATEST if envs[0][0] == "suite" else envs[0][0]) if is_suite else None
    return summarise(by_env, results, out, suite)


def _entries(given: Any, name: str) -> list[Entry]:
    def is_pair(value: Any) -> bool:
        return isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[1], Mapping)

    if isinstance(given, Mapping):
        raise InputError(f"{name} must be a list. Give keywords as a pair: (name, {{...}}).")
    is_one = isinstance(given, str) or is_pair(given) or not isinstance(given, Iterable)
    return [tuple(each) if is_pair(each) else (each, {}) for each in ([given] if is_one else given)]


def _label(name: str, given: Mapping[str, Any]) -> str:
    return printable(",".join([name, *pairs(given)]))


def _labelled(entries: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Entries that would have the same label get a number."""
    found: dict[str, Any] = {}
    for label, value in entries:
        names = (label if k == 1 else f"{label} ({k})" for k in range(1, len(found) + 2))
        found[next(name for name in names if name not in found)] = value
    return found


def _agent(agent: Any, own: Mapping[str, Any], shared: Mapping[str, Any]) -> tuple[str, Entry]:
    """An agent's label, and what a job needs to make it."""
    settings = {**shared, **own}
    made = make_agent(agent, **settings)  # A mistake shows now, and once.
    agent = agent if made.user_class else made.name
    return _label(getattr(agent, "__name__", agent), own), (importable(agent), settings)


def _env_jobs(
    envs: list[Entry],
    shared: Mapping[str, Any],
    agents: Mapping[str, Entry],
    seeds: int,
    steps: int | None,
    split: str,
) -> Iterator[tuple[str, EnvJobs]]:
    """Each env's label, and its jobs."""
    for name, own in envs:
        if not isinstance(name, str):
            raise InputError(f"An env is an id or a pair (id, keywords), not {name!s:.60}.")
        keywords = {**shared, **own}
        if name in SUITES and keywords:
            raise InputError(f"{name} is fixed, so it takes no {min(keywords)}.")
        for env_id, budget in SUITES.get(name, {name: Budget()}).items():
            base, scored = env_job(env_id, keywords, split)
            like = functools.partial(dataclasses.replace, base, sample=budget.scored)
            limit = steps or budget.steps
            runs = {
                label: [like(agent=a, settings=s, steps=limit, seed=seed) for seed in range(seeds)]
                for label, (a, s) in agents.items()
            }
            # Random and the oracle have one seed, so the scale is the same in every comparison.
            scale = [like(agent="random"), like(agent="oracle")]
            has_oracle = isinstance(scored.live_batch, Oracle)
            yield _label(env_id, own), runs | {SCALE: scale if has_oracle else []}
