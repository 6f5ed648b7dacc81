"""Judging scores: averages over seeds with their 95% intervals, and which score is the best."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

from envs_registry import ENVS

from .jobs import Job

_RESAMPLES, _AT_ONCE = 10_000, 200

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
    value, seeds = float(np.mean(values)), len(values)
    if seeds < 2:
        return Estimate(value, None, None)
    half = float(special.stdtrit(seeds - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(seeds))
    return Estimate(value, value - half, value + half)


# The next four follow Agarwal, Schwarzer, Castro, Courville and Bellemare, "Deep Reinforcement
# Learning at the Edge of the Statistical Precipice" (2021). An agent's runs are [envs, seeds].


def interquartile_mean(runs: Any) -> Estimate:
    """The mean of the middle half of all runs."""
    return _bootstrapped(lambda x: stats.trim_mean(x.reshape(len(x), -1), 0.25, axis=1), runs)[0]


def overall_mean(runs: Any) -> Estimate:
    """The mean of all runs."""
    return _bootstrapped(lambda x: x.mean(axis=(1, 2)), runs)[0]


def profile(runs: Any, thresholds: Sequence[float]) -> list[Estimate]:
    """For each threshold, the share of the runs that are above it."""
    return _bootstrapped(lambda x: (x[..., None] > thresholds).mean(axis=(1, 2)), runs)


def improvement(runs: Any, others: Any) -> Estimate:
    """The chance that one of `runs` beats one of `others` on the same env. A tie is half a win."""

    def chance(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (1 + np.sign(x[..., None] - y[..., None, :]).mean(axis=(1, 2, 3))) / 2

    return _bootstrapped(chance, runs, others)[0]


def _bootstrapped(statistic: Callable[..., np.ndarray], *agents: Any) -> list[Estimate]:
    """Each value of a statistic, with the percentiles of a stratified bootstrap as its interval.

    That keeps the envs, and resamples the seeds of each env and agent. `statistic` takes many
    resamples at once, as [resamples, envs, seeds] for each agent.
    """
    runs = [np.asarray(each, float) for each in agents]
    values = statistic(*(each[None] for each in runs)).ravel().tolist()
    if min(each.shape[1] for each in runs) < 2:
        return [Estimate(value, None, None) for value in values]
    rng = np.random.default_rng(0)  # The same results always give the same report.

    def resampled(each: np.ndarray) -> np.ndarray:
        seeds = rng.integers(each.shape[1], size=(_AT_ONCE, *each.shape))
        return np.take_along_axis(each[None], seeds, axis=2)

    draws = [statistic(*map(resampled, runs)) for _ in range(_RESAMPLES // _AT_ONCE)]
    bounds = np.percentile(np.concatenate(draws), [2.5, 97.5], axis=0).reshape(2, -1)
    return list(map(Estimate, values, *bounds.tolist()))


def perfect(metric: str) -> float | None:
    """What a perfect output scores on one of our own metrics, if that is the same for any input."""
    return None if metric in ("", "loss", "perplexity") else 100 * (metric not in _LOWER_IS_BETTER)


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
