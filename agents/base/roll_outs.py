"""Roll-outs: to find an action's cost, play it, let a policy finish, and take the final loss."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.batch import Forkable, require
from spmdp_gym.core.settings import bounded
from spmdp_gym.errors import notice

from ..search.selection import spread, top
from ..training.run import Run
from .imitation import ImitationSettings

# Gives every slot's action, from a batch of deviations and the slot that each was forked from.
Policy = Callable[[Any, np.ndarray], np.ndarray]


@dataclasses.dataclass(frozen=True)
class RollOutSettings(ImitationSettings):
    """Limits that make roll-outs affordable, beside the imitation learners' settings."""

    # How many of a state's actions get a roll-out: the oracle's action, and a sample of those that
    # the model likes. The rest count as the worst that was tried. None tries all.
    deviations: int | None = bounded(None, 2)
    # How many steps a roll-out takes before its partial output is scored. None plays to the end,
    # as per-episode rewards always need.
    depth: int | None = bounded(None, 0)


def check_roll_outs(run: Run, settings: RollOutSettings, user: str) -> None:
    """Refuse an env whose states cannot be copied, and say if `depth` cannot apply."""
    require(run.batch, Forkable, user)
    if run.per_episode and settings.depth is not None:
        notice(
            f"A per-episode env scores no partial output, so depth={settings.depth} does not "
            "apply. Each roll-out plays to the end, which is slow on long inputs."
        )


def roll_out_costs(
    run: Run,
    candidates: CandidateBatch,
    promise: np.ndarray,
    policy: Policy,
    settings: RollOutSettings,
) -> np.ndarray:
    """Every candidate's loss after a roll-out, less its state's least, in `reward_scale` units.

    Under a limit on deviations, those with the most `promise` are tried, and the others count as
    the worst that was tried. The roll-outs' steps count in the run's budget. If it runs out, the
    costs mean nothing.
    """
    batch: Any = run.batch
    owners = spread(candidates, np.arange(batch.size))
    tried = np.arange(len(owners))
    if settings.deviations is not None:
        tried = top(promise, candidates.offsets, settings.deviations)
    origins = owners[tried]
    trials = batch.fork(origins)
    actions, depth = candidates.actions[tried], 0
    while True:
        steps = int(np.count_nonzero(trials.active))
        trials.step(actions)
        run.count(steps, np.empty(0))
        is_deep = depth == settings.depth and not run.per_episode
        if is_deep or run.finished or not trials.active.any():
            break
        actions, depth = policy(trials, origins), depth + 1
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
    """Which actions to try first: the oracle's, and then a sample by the model's probabilities."""
    promise = scores + rng.gumbel(size=len(scores))
    if reference is not None:
        promise[reference[reference >= 0]] = np.inf
    return promise
