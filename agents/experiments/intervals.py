"""Averages over seeds, with 95% confidence intervals from the percentile bootstrap."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import trim_mean

RESAMPLES = 10_000


class Estimate(NamedTuple):
    """A value and its interval. One seed gives no interval."""

    value: float
    low: float | None
    high: float | None


def mean(values: Sequence[float]) -> Estimate:
    """The mean of one value for each seed."""
    return _bootstrap([values], lambda runs: runs.mean(axis=-1))


def interquartile_mean(groups: Sequence[Sequence[float]]) -> Estimate:
    """The mean of the middle half of all runs, given each env's runs (Agarwal and others, 2021).

    The bootstrap is stratified: it resamples the seeds of each env, and keeps the envs.
    """
    return _bootstrap(groups, lambda runs: trim_mean(runs, 0.25, axis=-1))


def _bootstrap(
    groups: Sequence[Sequence[float]], statistic: Callable[[np.ndarray], np.ndarray]
) -> Estimate:
    value = float(statistic(np.concatenate(groups)))
    if min(map(len, groups)) < 2:
        return Estimate(value, None, None)
    rng = np.random.default_rng(0)  # The same results always give the same report.
    resampled = np.hstack([rng.choice(group, (RESAMPLES, len(group))) for group in groups])
    return Estimate(value, *np.percentile(statistic(resampled), [2.5, 97.5]).tolist())
