"""Decoding without a beam: one episode for each example, with greedy, sampled or gold actions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spmdp_gym import CandidateBatch, InputError
from spmdp_gym.core.batch import Batch, Reference, require
from spmdp_gym.core.candidates import Choice
from spmdp_gym.core.problem import Examples, Problem

from .scorer import Scorer
from .selection import log_softmax, pick, spread

LOCKSTEP = 64  # How many examples are decoded side by side.

Rule = Callable[[CandidateBatch, np.ndarray], Choice]  # Picks actions, given all their scores.


def prediction_batch(problem: Problem, examples: Examples) -> Batch:
    """A batch for decoding one or more raw examples. No episode has started yet."""
    return problem.batch(problem.encode(examples), min(LOCKSTEP, len(examples)))


def play_examples(
    batch: Batch,
    move: Callable[[], Any],
    on_wave: Callable[[np.ndarray], None] | None = None,
    output: Callable[[int], Any] | None = None,
) -> list[Any]:
    """Play each of the batch's examples once, and give the outputs.

    `move` takes the active episodes at least one step on. A slot whose episode ends gets the next
    example at once. With `on_wave` it waits for all the others, and `on_wave(examples)` is called
    when they start again together. `output(slot)`, if given, replaces `batch.output`.
    """
    outputs: list[Any] = [None] * batch.n_examples
    held, dealt = np.full(batch.size, -1), 0  # Each slot's example, and how many have started.
    while True:
        idle = np.flatnonzero(~batch.active)
        for slot in idle[held[idle] >= 0].tolist():
            outputs[held[slot]], held[slot] = (output or batch.output)(slot), -1
        if dealt < batch.n_examples and len(idle) >= (batch.size if on_wave else 1):
            idle = idle[: batch.n_examples - dealt]
            held[idle] = np.arange(dealt, dealt + len(idle))
            batch.start(idle, held[idle])
            dealt += len(idle)
            if on_wave:
                on_wave(held[idle])
        elif len(idle) < batch.size:
            move()
        else:
            return outputs


def walk(batch: Batch, scorer: Scorer, rule: Rule = CandidateBatch.argmax) -> list[Any]:
    """`play_examples`, where `rule` picks every action from the scorer's scores."""
    slots, current = np.arange(batch.size), scorer

    def begin(examples: np.ndarray) -> None:
        nonlocal current
        current = scorer.starting(np.resize(examples, batch.size))

    def move() -> None:
        nonlocal current
        candidates = batch.candidates()
        scores = current.scores(batch, candidates)
        if batch.on_scores:
            batch.on_scores(candidates, scores)
        choice = rule(candidates, scores)
        current = current.extended(slots, choice.indices)
        batch.step(choice.actions)

    return play_examples(batch, move, begin)


def sampling(temperature: float, rng: np.random.Generator) -> Rule:
    """The rule that draws each action in proportion to exp(score / temperature)."""

    def draw(candidates: CandidateBatch, scores: np.ndarray) -> Choice:
        return candidates.sample(scores, rng, temperature)

    return draw if temperature > 1e-9 else CandidateBatch.argmax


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
        choice = pick(candidates, log_softmax(candidates, scores), indices)
        total += choice.values.sum()
        count += int(np.count_nonzero(np.diff(candidates.offsets) > 1))
        return choice

    walk(batch, scorer, follow)
    return float(np.exp(min(-total / max(count, 1), 700)))
