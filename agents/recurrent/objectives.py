"""The three ways to train. Each plays episodes, and gives a loss function for every step."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.batch import Oracle, Reference, require

from ..search.decoding import reference_indices
from ..search.selection import any_best, spread
from ..training.run import Run
from .model import Model, RecurrentScorer
from .network import Step
from .settings import RecurrentSettings

# Takes a step's scores. Gives the loss's gradient with respect to them, and each slot's loss.
Loss = Callable[[np.ndarray], tuple[np.ndarray, Any]]


class PlayedStep(NamedTuple):
    """One step of a batch of episodes, kept so that the network can learn from it afterwards."""

    step: Step
    played: np.ndarray  # The flat index of the candidate that each slot played, or -1.
    loss: Loss


def teacher_forcing(run: Run, model: Model) -> Iterator[PlayedStep]:
    """Play the gold actions, and raise their probability. A task without them uses its oracle."""
    batch: Any = run.batch
    has_gold = isinstance(batch, Reference)
    if not has_gold:
        require(batch, Oracle, "Teacher forcing")
    while batch.active.any():
        candidates = batch.candidates()
        if has_gold:
            played = reference_indices(batch, candidates)
            loss = functools.partial(_likelihood, candidates, played)
        else:
            costs = batch.oracle_costs()
            played = any_best(candidates, -costs, run.rng).indices
            loss = functools.partial(_likelihood_of_any, candidates, costs <= 0)
        yield PlayedStep(model.step(batch, candidates), played, loss)
        batch.step(np.where(played >= 0, candidates.actions[played], -1))


def dagger(run: Run, scorer: RecurrentScorer, settings: RecurrentSettings) -> Iterator[PlayedStep]:
    """Play the model's own actions more and more, and raise the probability of the oracle's."""
    batch, slots = require(run.batch, Oracle, "DAgger"), np.arange(run.batch.size)
    while batch.active.any():
        candidates, free = batch.candidates(), batch.oracle_costs() <= 0
        scores = scorer.scores(batch, candidates)
        guided = spread(candidates, run.rng.random(batch.size) < settings.mixing**run.time)
        choice = candidates.argmax(_masked(scores, free | ~guided))
        loss = functools.partial(_likelihood_of_any, candidates, free)
        yield PlayedStep(scorer.step, choice.indices, loss)
        scorer = scorer.extended(slots, choice.indices)
        batch.step(choice.actions)


def policy_gradient(
    run: Run,
    examples: np.ndarray,
    scorer: RecurrentScorer,
    settings: RecurrentSettings,
    entropy: float,
) -> tuple[list[list[PlayedStep]], np.ndarray]:
    """REINFORCE: play each example `samples` times. Gives the steps, and the mean final losses.

    A return's baseline is the mean of the other episodes' returns from the same step on.
    """
    batch, count = run.batch, settings.samples
    episodes, losses = [], np.zeros(batch.size)
    for _ in range(count):
        batch.start(np.arange(len(examples)), examples)
        episodes.append(list(_sampled(run, scorer)))
        losses += batch.loss / count
    returns = np.zeros((count, max(map(len, episodes)) + 1, batch.size))
    for own, steps in zip(returns, episodes, strict=True):
        for time in reversed(range(len(steps))):
            own[time] = steps[time][2] + settings.discount * own[time + 1]
    advantages = returns - returns.mean(axis=0)
    if settings.standardise:
        advantages /= returns.std(axis=0, ddof=1) + 1e-6
    else:
        advantages *= count / (count - 1)
    return [
        [
            PlayedStep(
                step,
                played,
                functools.partial(_reinforce_loss, step.candidates, played, gain, entropy),
            )
            for (step, played, _), gain in zip(steps, gains, strict=False)
        ]
        for steps, gains in zip(episodes, advantages.astype(np.float32), strict=True)
    ], losses


def _sampled(run: Run, scorer: RecurrentScorer) -> Iterator[tuple[Step, np.ndarray, np.ndarray]]:
    """Sample one episode in each slot. Yields each step, what it played, and its scaled rewards."""
    batch, slots = run.batch, np.arange(run.batch.size)
    while batch.active.any():
        candidates = batch.candidates()
        scores = scorer.scores(batch, candidates)
        choice = candidates.sample(scores, run.rng)
        yield scorer.step, choice.indices, batch.step(choice.actions)[0] * batch.reward_scale
        scorer = scorer.extended(slots, choice.indices)


def _masked(scores: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    return np.where(allowed, scores, np.float32(-1e14))


def _likelihood(
    candidates: CandidateBatch, gold: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """-log p(gold)"""
    gradient = candidates.softmax(scores)
    chances = np.where(gold >= 0, gradient[gold], 1)
    gradient[gold[gold >= 0]] -= 1
    return gradient, -np.log(chances + 1e-30)


def _likelihood_of_any(
    candidates: CandidateBatch, free: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """-log of the sum of p over the actions that cost nothing"""
    p = candidates.softmax(scores)
    chances = np.where(np.diff(candidates.offsets) > 0, candidates.totals(p * free), 1)
    return p - candidates.softmax(_masked(scores, free)), -np.log(chances + 1e-30)


def _reinforce_loss(
    candidates: CandidateBatch,
    played: np.ndarray,
    advantages: np.ndarray,
    entropy: float,
    scores: np.ndarray,
) -> tuple[np.ndarray, float]:
    """-advantage * log p(played) - entropy * H(p)"""
    p = candidates.softmax(scores)
    gradient = p * spread(candidates, advantages)
    gradient[played[played >= 0]] -= advantages[played >= 0]
    if entropy:
        terms = p * np.log(p + np.float32(1e-30))
        gradient += entropy * (terms - p * spread(candidates, candidates.totals(terms)))
    return gradient, 0.0
