"""`compare`: trains some agents on some envs with several seeds, as resumable jobs."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from spmdp_gym import InputError
from spmdp_gym.core.batch import Oracle
from spmdp_gym.core.plain_tasks.env import TaskProblem
from spmdp_gym.core.settings import check_count
from spmdp_gym.errors import check_choice

from ..catalogue import make_agent
from ..custom.user_code import exit_error, importable
from . import comparison_report
from .comparison_results import Comparison, EnvPlan, gathered
from .jobs import Result, env_job, label
from .runner import run_jobs
from .suites import Case, Entry, bundled_runs, cases_of, suite_named


class _Learner(NamedTuple):
    """An agent, as a job makes it."""

    agent: str | type
    settings: Mapping[str, Any]
    learns_from: str | None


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

    An env is an id, `"suite"`, `"diagnostics"`, or a pair `(id, keywords)`. An agent is a name or
    class that `make_agent` takes, or a pair `(agent, settings)`. Each run learns from `steps`
    decisions, and is scored ten times on the way. Without `steps`, it runs as `learn` would, and is
    scored at the end. With `split="dev"`, agents learn on `fit`. The suite and the diagnostics have
    their own budgets, and set the agents beside runs of ours that come with the package.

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
        learners = _labelled(_learner(agent, own, settings) for agent, own in agents)
        plans = _labelled(_plans(envs, keywords, learners, seeds, steps, split))
    except SystemExit as stop:
        raise exit_error(stop) from stop
    if not plans:
        raise InputError("The per-episode track is for agents that learn from rewards alone.")
    jobs = [job for plan in plans.values() for job in plan.every_job()]
    files = comparison_report.report_files(plans.values())
    found, tracks = gathered(plans, run_jobs(jobs, out, n_jobs, scheduler, files))
    if out:
        comparison_report.write(found, tracks, out)
    return found


def _entries(given: Any, name: str) -> list[Entry]:
    def is_pair(value: Any) -> bool:
        return isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[1], Mapping)

    if isinstance(given, Mapping):
        raise InputError(f"{name} must be a list. Give keywords as a pair: (name, {{...}}).")
    is_one = isinstance(given, str) or is_pair(given) or not isinstance(given, Iterable)
    return [tuple(each) if is_pair(each) else (each, {}) for each in ([given] if is_one else given)]


def _labelled(entries: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Entries that would have the same label get a number."""
    found: dict[str, Any] = {}
    for text, value in entries:
        names = (text if k == 1 else f"{text} ({k})" for k in range(1, len(found) + 2))
        found[next(name for name in names if name not in found)] = value
    return found


def _learner(agent: Any, own: Mapping[str, Any], shared: Mapping[str, Any]) -> tuple[str, _Learner]:
    """An agent's label, and what a job needs to make it."""
    settings = {**shared, **own}
    made = make_agent(agent, **settings)  # A mistake shows now, and once.
    agent = agent if made.user_class else made.name
    name = label(getattr(agent, "__name__", agent), own)
    return name, _Learner(importable(agent), settings, made.learns_from)


def _plans(
    envs: list[Entry],
    shared: Mapping[str, Any],
    learners: Mapping[str, _Learner],
    seeds: int,
    steps: int | None,
    split: str,
) -> Iterator[tuple[str, EnvPlan]]:
    """Each env's label, and what to run on it."""
    seen = set()  # The tracks so far. One that is named twice would count double.
    for name, own in envs:
        if not isinstance(name, str):
            raise InputError(f"An env is an id or a pair (id, keywords), not {name!s:.60}.")
        keywords, suite = {**shared, **own}, suite_named(name)
        cases = cases_of(name, keywords) if suite else [Case(name, keywords=keywords)]
        cases = [case for case in cases if case.track not in seen]
        seen |= {case.track for case in cases if case.track}
        # The bundled runs say nothing of another split or budget.
        bundled = bundled_runs(suite) if suite and split == "test" and steps is None else {}
        for case in cases:
            taking_part = {
                name: learner
                for name, learner in learners.items()
                if case.track != "per-episode" or learner.learns_from in ("reward", None)
            }
            if not taking_part:
                continue
            base, scored = env_job(case.env, case.keywords, split)
            like = functools.partial(dataclasses.replace, base, sample=case.scored)
            limit, title = steps or case.steps, label(case.env, case.keywords if suite else own)
            jobs = {
                name: [like(agent=a, settings=s, steps=limit, seed=seed) for seed in range(seeds)]
                for name, (a, s, _) in taking_part.items()
            }
            problem, has_oracle = scored.problem, isinstance(scored.live_batch, Oracle)
            has_metrics = isinstance(problem, TaskProblem) and hasattr(problem.task, "metrics")
            # Random and the oracle have one seed, so the scale is the same in every comparison.
            plan = EnvPlan(
                case,
                suite,
                jobs,
                bundled=_beside(bundled.get(title, {}), taking_part),
                random=like(agent="random"),
                oracle=like(agent="oracle") if has_oracle else None,
                has_own_metrics=has_metrics,
                difficulty=getattr(scored, "difficulty", None),
            )
            yield title, plan


def _beside(
    bundled: Mapping[str, tuple[Entry, Any]], learners: Mapping[str, _Learner]
) -> dict[str, dict[int, Result]]:
    """The bundled runs of the agents that are not trained here."""
    found = {}
    for name, ((agent, settings), curves) in bundled.items():
        if name in learners and learners[name][:2] == (agent, settings):
            continue
        teacher = make_agent(agent, **settings).learns_from
        runs = {seed: Result(curve, {}, {}, teacher) for seed, curve in curves.items()}
        found[f"{name} (bundled)" if name in learners else name] = runs
    return found
