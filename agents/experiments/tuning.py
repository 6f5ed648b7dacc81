"""`tune`: the paper's grid search (its section 5.5). It learns on `fit`, and scores on `dev`."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spmdp_gym import InputError
from spmdp_gym.errors import check_choice

from ..catalogue import make_agent
from ..custom.user_code import importable
from .jobs import env_job
from .runner import run_jobs
from .scores import lower_is_better

Grid = Mapping[str, Sequence[Any]]  # The values to try for each setting.

_IMITATION: Grid = {"rate": (1.0, 2.0, 4.0, 8.0), "margin": (1.0, 4.0)}
_PERCEPTRON: Grid = {"beam": (1, 4, 8), "margin": (1.0, 4.0, 16.0)}
_MAXENT: Grid = {"c": (0.1, 0.3, 1.0, 3.0, 10.0)}
_MAX_MARGIN: Grid = {"c": (0.03, 0.1, 0.3, 1.0)}

GRIDS: dict[str, Grid] = {
    "sarsa": {"rate": (0.1, 0.3, 0.6), "temperature": (0.1, 0.3, 1.0), "discount": (0, 0.5, 0.9)},
    "olpomdp": {"rate": (0.5, 2.0, 6.0), "beta": (0.0, 0.2, 0.5, 0.9), "entropy": (0.1, 0.3)},
    "rloo": {"rate": (0.25, 1.0, 4.0), "entropy": (0.05, 0.15, 0.3), "shortest": (0.15, 1.0)},
    "vine": {"rate": (1.0, 2.0, 6.0), "sharpness": (3.0, 8.0), "tie": (0.25, 1.0)},
    "searn": {"rate": (1.0, 2.0, 4.0, 8.0), "beta": (0.1, 0.3, 0.5, 1.0)},
    "dagger": _IMITATION,
    "lols": _IMITATION,
    "incremental": _PERCEPTRON,
    "laso": _PERCEPTRON,
    "ppo": {"rate": (0.003, 0.01, 0.03), "entropy": (0.05, 0.2)},
    "maxent-l1": _MAXENT,
    "maxent-l2": _MAXENT,
    "svm": _MAX_MARGIN,
    "crf": {"l2": (0.01, 0.1, 0.3, 1.0, 3.0)},
    "perceptron": {"passes": (5, 10, 15, 30)},
    "svm-struct": _MAX_MARGIN,
    "m3n": _MAX_MARGIN,
    "pcfg-me": {"c": (0.3, 1.0, 10.0), "prior": (0.5, 1.0)},
}


class Trial(NamedTuple):
    """A point of the grid, and its dev score or its error."""

    settings: dict[str, Any]
    score: float | None
    error: str | None


def tune(
    env_id: str,
    keywords: Mapping[str, Any],
    agent: str,
    settings: Mapping[str, Any],
    grid: Grid,
    *,
    metric: str | None,
    seed: int,
    steps: int | None,
    out: Path | None,
    n_jobs: int,
    scheduler: str | None,
) -> tuple[str, bool, list[Trial]]:
    """Run a job for each point of the grid. An empty one is the agent's default, less `settings`.

    Gives the metric (by default the task's first), whether lower is better, and the ranked trials.
    """
    agent = importable(agent)
    grid = grid or {k: v for k, v in GRIDS.get(agent, {}).items() if k not in settings}
    combinations = itertools.product(*grid.values())
    points = [{**settings, **dict(zip(grid, values, strict=True))} for values in combinations]
    for point in points:
        make_agent(agent, **point)  # A wrong name or setting fails now, not in every job.
    if not grid:
        raise InputError(f"{agent} has nothing to tune by default. Pass --grid KEY=A,B,C.")
    base, _ = env_job(env_id, keywords, "dev")
    base = dataclasses.replace(base, agent=agent, seed=seed, steps=steps)
    jobs = [dataclasses.replace(base, settings=each) for each in points]
    results = run_jobs(jobs, out, n_jobs, scheduler)
    scores = {job: result.scores("dev") for job, result in results.done.items()}
    if not scores:
        raise InputError(results.errors[jobs[0]])
    known = dict.fromkeys(name for each in scores.values() for name in each)
    metric = metric or next(iter(known))
    check_choice("metric", metric, known)
    scored, failed = [], []
    for job in jobs:
        # `evaluate` leaves out `illegal_actions` where there were none.
        score = scores.get(job, {}).get(metric, 0.0 if metric == "illegal_actions" else math.nan)
        if job in results.errors or math.isnan(score):
            error = results.errors.get(job, f"Its {metric} is not a number.")
            failed.append(Trial(dict(job.settings), None, error))
        else:
            scored.append(Trial(dict(job.settings), score, None))
    if not scored:
        raise InputError(f"No trial's {metric} is a number.")
    is_lower = lower_is_better(jobs[0], metric, [trial.score or 0 for trial in scored])
    scored.sort(key=lambda trial: trial.score or 0, reverse=not is_lower)
    return metric, is_lower, scored + failed
