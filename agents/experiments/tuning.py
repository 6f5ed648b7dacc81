"""The paper's grid search (its section 5.5): learn on `fit`, score on `dev`."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from spmdp_gym import InputError
from spmdp_gym.errors import check_choice

from ..catalogue import make_agent
from .jobs import Job, Result

Grid = Mapping[str, Sequence[Any]]

LOWER_IS_BETTER = ("aer", "perplexity", "loss")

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


def grid_jobs(base: Job, grid: Grid) -> list[Job]:
    """A job for each point. An empty `grid` is the agent's default, less what `base` fixes."""
    assert base.agent is not None
    make_agent(base.agent, **{**base.settings} | {key: each[0] for key, each in grid.items()})
    grid = grid or {k: v for k, v in GRIDS.get(base.agent, {}).items() if k not in base.settings}
    if not grid:
        raise InputError(f"{base.agent} has nothing to tune by default. Pass --grid KEY=A,B,C.")
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    base = dataclasses.replace(base, train="fit", scored=("dev",))
    jobs = [dataclasses.replace(base, settings={**base.settings, **point}) for point in points]
    for job in jobs:
        make_agent(base.agent or "", **job.settings)  # A wrong setting fails now, not in every job.
    return jobs


def ranked(
    jobs: Sequence[Job], results: Mapping[str, Result], metric: str | None
) -> tuple[str, list[Trial]]:
    """The metric (by default the task's first) and the trials, best first."""
    found = [results[job.key] for job in jobs]
    scored = [result["scores"]["dev"] for result in found if "error" not in result]
    if not scored:
        raise InputError(found[0]["error"])
    metric = metric or next(iter(scored[0]))
    check_choice("metric", metric, scored[0])
    trials = [
        Trial(dict(job.settings), None, result["error"])
        if "error" in result
        else Trial(dict(job.settings), result["scores"]["dev"][metric], None)
        for job, result in zip(jobs, found, strict=True)
    ]
    sign = 1 if metric in LOWER_IS_BETTER else -1
    return metric, sorted(trials, key=lambda t: (t.score is None, sign * (t.score or 0)))
