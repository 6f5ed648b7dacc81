"""One path for each example under a `Scorer`: the greedy one, a sampled one, or the gold one."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from spmdp_gym import CandidateBatch, InputError
from spmdp_gym.core.batch import Batch, require
from spmdp_gym.core.input_view import Reference

from .scorer import Scorer
from .selection import Choice, best, explore, log_gibbs, pick, spread

Rule = Callable[[CandidateBatch, np.ndarray], Choice]  # From candidates and their scores.


def walk(batch: Batch, scorer: Scorer, rule: Rule = best) -> Iterator[Any]:
    """The output of each of the batch's examples, when `rule` picks every action."""
    slots = np.arange(batch.size)
    for first in range(0, batch.n_examples, batch.size):
        examples = np.arange(first, min(first + batch.size, batch.n_examples))
        batch.start(slots[: len(examples)], examples)
        current = scorer.starting(np.resize(examples, batch.size))
        while batch.active.any():
            candidates = batch.candidates()
            choice = rule(candidates, current.scores(batch, candidates))
            current = current.extended(slots, choice.indices)
            batch.step(choice.actions)
        yield from map(batch.output, range(len(examples)))


def sampling(temperature: float, rng: np.random.Generator) -> Rule:
    """The rule that draws each action in proportion to exp(score / temperature)."""

    def draw(candidates: CandidateBatch, scores: np.ndarray) -> Choice:
        return explore(candidates, scores, temperature, rng)

    return draw if temperature > 1e-9 else best


def reference_indices(batch: Reference, candidates: CandidateBatch) -> np.ndarray:
    """The flat index of each slot's gold action, and -1 in idle ones."""
    (found,) = (candidates.actions == spread(candidates, batch.reference_actions())).nonzero()
    playing = np.diff(candidates.offsets) > 0
    if len(found) != np.count_nonzero(playing):
        raise InputError("A gold output needs an action that is not legal.")
    indices = np.full(len(playing), -1)
    indices[playing] = found
    return indices


def perplexity(batch: Batch, scorer: Scorer) -> float:
    """exp of the mean of -log p(gold action), with the gold actions played (teacher forcing).

    A state with one legal action is no prediction, and does not count.
    """
    reference, total, count = require(batch, Reference, "Perplexity"), 0.0, 0

    def follow(candidates: CandidateBatch, scores: np.ndarray) -> Choice:
        nonlocal total, count
        indices = reference_indices(reference, candidates)
        choice = pick(candidates, log_gibbs(candidates, scores), indices)
        total += choice.values.sum()
        count += int(np.count_nonzero(np.diff(candidates.offsets) > 1))
        return choice

    for _ in walk(batch, scorer, follow):
        pass
    return float(np.exp(min(-total / max(count, 1), 700)))
