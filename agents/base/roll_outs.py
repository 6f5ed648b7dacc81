"""An action's cost by trial: deviate with it, let a policy play on, and look at the loss."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.settings import bounded

from ..search.selection import spread, top
from .imitation import ImitationSettings

# Gives every slot's action, from a batch of deviations and the slot that each was forked from.
Policy = Callable[[Any, np.ndarray], np.ndarray]


@dataclasses.dataclass(frozen=True)
class RollOutSettings(ImitationSettings):
    """`ImitationSettings`, and the limits that make roll-outs affordable. None is no limit."""

    deviations: int | None = bounded(None, 2)  # How many of a state's actions are tried.
    depth: int | None = bounded(None, 0)  # How many steps follow a deviation.


def roll_out_costs(
    batch: Any,
    candidates: CandidateBatch,
    promise: np.ndarray,
    policy: Policy,
    settings: RollOutSettings,
) -> np.ndarray:
    """Every candidate's loss after a roll-out, less its state's least, in `reward_scale` units.

    Under a limit on deviations, those with the most `promise` are tried, and the others count as
    the worst that was tried.
    """
    owners = spread(candidates, np.arange(batch.size))
    tried = np.arange(len(owners))
    if settings.deviations is not None:
        tried = top(promise, candidates.offsets, settings.deviations)
    origins = owners[tried]
    trials = batch.fork(origins)
    trials.step(candidates.actions[tried])
    depth = 0
    while trials.active.any() and depth != settings.depth:
        trials.step(policy(trials, origins))
        depth += 1
    least, most = np.full(batch.size, np.inf), np.full(batch.size, -np.inf)
    np.minimum.at(least, origins, trials.loss)
    np.maximum.at(most, origins, trials.loss)
    losses = most[owners]
    losses[tried] = trials.loss
    costs = (losses - least[owners]) * batch.reward_scale[owners]
    return np.where(costs > 1e-6, costs, 0).astype(np.float32)  # Rounding must not break a tie.


def promise_of(
    scores: np.ndarray, reference: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Ranks deviations: the reference's flat indices first, then a sample by the model's odds."""
    promise = scores + rng.gumbel(size=len(scores))
    if reference is not None:
        promise[reference[reference >= 0]] = np.inf
    return promise
