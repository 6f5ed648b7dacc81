"""Judging scores: averages over seeds with their 95% intervals, and which score is the best."""

import math
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from envs_registry import ENVS

from .jobs import Job

_RESAMPLES = 10_000

_LOWER_IS_BETTER = ("aer", "perplexity", "loss", "illegal_actions")
# To see how a user's metric follows the loss, play this many examples, each this many times.
_EXAMPLES, _TRIES = 64, 16


class Estimate(NamedTuple):
    """A value and its interval. One seed gives no interval."""

    value: float
    low: float | None
    high: float | None


def mean(values: Sequence[float]) -> Estimate:
    """The mean of one value for each seed, with Student's t interval."""
    return _t_interval(float(np.mean(values)), np.std(values) / len(values) ** 0.5, len(values))


def interquartile_mean(groups: Sequence[Sequence[float]]) -> Estimate:
    """The mean of the middle half of all runs, given each env's runs (Agarwal and others, 2021).

    Its standard error is from a bootstrap that resamples the seeds of each env, and keeps the envs.
    That bootstrap's own percentiles would be too narrow with few seeds.
    """
    rng = np.random.default_rng(0)  # The same results always give the same report.
    resampled = np.hstack([rng.choice(group, (_RESAMPLES, len(group))) for group in groups])
    spread = stats.trim_mean(resampled, 0.25, axis=-1).std()
    value = float(stats.trim_mean(np.concatenate(groups), 0.25))
    return _t_interval(value, spread, min(map(len, groups)))


def _t_interval(value: float, spread: float, seeds: int) -> Estimate:
    """`spread` is the standard error without Bessel's correction, as a bootstrap gives it."""
    if seeds < 2:
        return Estimate(value, None, None)
    half = float(stats.t.ppf(0.975, seeds - 1) * spread * math.sqrt(seeds / (seeds - 1)))
    return Estimate(value, value - half, value + half)


def lower_is_better(job: Job, metric: str, scores: Sequence[float]) -> bool:
    """The direction of a metric of the job's env, on which some agents have got `scores`.

    A user's task does not say it. But a lower loss is always better, so see which way the metric
    moves from the worst of some random outputs to the best.
    """
    if metric in _LOWER_IS_BETTER or job.env.rpartition(":")[2] in ENVS:
        return metric in _LOWER_IS_BETTER
    env = job.make_env().unwrapped.for_split(job.scored[0])
    golds = env.examples.golds[:_EXAMPLES]
    best, worst = (env.problem.metrics(each, golds) for each in _random_extremes(env, len(golds)))
    if metric not in best.keys() & worst.keys():
        return False
    if best[metric] != worst[metric]:
        return best[metric] < worst[metric]
    # Luck cannot move it, as it cannot make a long output exactly right. So this is its bad end.
    return statistics.fmean(scores) < worst[metric]


def _random_extremes(env: Any, count: int) -> tuple[list[Any], list[Any]]:
    """For each of the first examples, the random outputs with the lowest and the highest loss."""
    batch, rng = env.batch(count * _TRIES), np.random.default_rng(0)
    slots = np.arange(batch.size)
    batch.start(slots, slots // _TRIES)
    while batch.active.any():
        states = batch.candidates()
        batch.step(states.argmax(rng.random(len(states.actions))).actions)
    ranks = batch.loss.reshape(count, _TRIES).argsort(axis=1) + slots[::_TRIES, None]
    return [batch.output(s) for s in ranks[:, 0]], [batch.output(s) for s in ranks[:, -1]]
