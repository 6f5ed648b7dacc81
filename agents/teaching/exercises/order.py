"""Lesson 4: the order of decisions."""

from typing import Any

import numpy as np

from ...evaluation import evaluate
from ..episode import Episode
from .answers import HANDWRITING, expect, make, number, same_function, trained, vector

_UNSEEN = "SeqLabel-HandwrittenUnseen-v0"


def unseen_words(agents: Any, context_gain: Any, free_gain: Any) -> str:
    """Three agents, and the differences between their scores."""
    cases, scores = [("left-to-right", 0), ("left-to-right", 10), ("free", 10)], []
    expect(
        isinstance(agents, dict) and set(cases) <= set(agents), f"agents needs the keys {cases}."
    )
    for order, context in cases:
        name, keywords = f"agents[{order!r}, {context}]", {"order": order, "context": context}
        agent = trained(agents[order, context], name, "sarsa", _UNSEEN, "train", **keywords)
        scores.append(evaluate(agent, make(_UNSEEN, split="test", **keywords))["accuracy"])
    gains = np.diff(scores)
    given = {"context_gain": context_gain, "free_gain": free_gain}
    for (name, value), right in zip(given.items(), gains, strict=True):
        hint = f"{name} is not the difference between these agents' accuracies on test."
        expect(abs(number(value, name) - right) < 0.1, hint)
    return (
        f"On new words, context is worth {gains[0]:+.1f} points and the free order "
        f"{gains[1]:+.1f}. Compare those with the first plot."
    )


def easy_first(agent: Any, by_step: Any) -> str:
    """The mean reward of each step, over the first 100 test words of 9 letters."""
    trained(agent, "agent", "sarsa", HANDWRITING, "train", order="free")
    by_step, env = vector(by_step, "by_step", 9), make(order="free", split="test")
    words = [k for k, gold in enumerate(env.examples.golds) if len(gold) == 9][:100]
    episodes = [Episode.of(env, index, agent) for index in words]
    means = np.mean([[each.step(each.agent_action()) for _ in by_step] for each in episodes], 0)
    hint = "by_step should have the mean reward of each step, from 0 to 1, over those 100 words."
    expect(np.allclose(by_step, means, atol=0.015), hint)
    return f"Its first decision is {means[0]:.0%} right, and its last {means[-1]:.0%}."


def count_actions(fixed_order: Any, free_order: Any) -> str:
    """Both formulas must agree with the env."""
    for order, name, formula in (
        ("left-to-right", "fixed_order", fixed_order),
        ("free", "free_order", free_order),
    ):
        env = make(order=order)
        words = {len(gold): index for index, gold in enumerate(env.examples.golds)}
        counts = {n: _scored(env, index) for n, index in sorted(words.items())}
        hint = "Add up len(observation) over an episode."
        same_function(formula, name, counts.__getitem__, [(n,) for n in counts], hint)
    return "For 100 positions that is 2,600 actions in a fixed order, and 131,300 in a free one."


def _scored(env: Any, index: int) -> int:
    observation, _ = env.reset(options={"index": index})
    count = 0
    while observation:
        count += len(observation)
        observation, *_ = env.step(observation.actions[0])
    return count


CHECKS = (unseen_words, easy_first, count_actions)
