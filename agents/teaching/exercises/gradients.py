"""Lesson 3: policy gradients."""

import itertools
from typing import Any

from ...evaluation import evaluate
from .answers import HANDWRITING, choice, expect, make, number, same_function, trained


def derive(true_gradient: Any, mean_estimate: Any) -> str:
    """Both formulas must agree with an average over every possible episode."""

    def mean(beta: float, n: int, labels: int) -> float:
        episodes = itertools.product(range(labels), repeat=n)  # Label 0 is always the right one.
        estimates = (
            -sum(map(bool, played)) * beta ** (n - 1) * ((played[0] == 0) - 1 / labels)
            for played in episodes
        )
        return sum(estimates) / labels**n

    hint = "Differentiate the right letter's probability by its own score, with all scores at 0."
    same_function(
        true_gradient, "true_gradient", lambda n: mean(1, 1, n), [(26,), (2,), (5,)], hint
    )
    cases = [(1.0, 3, 4), (0.5, 3, 4), (0.9, 5, 3), (0.3, 2, 26), (0.0, 4, 2)]
    hint = "How often has the trace decayed when the one reward comes?"
    same_function(mean_estimate, "mean_estimate", mean, cases, hint)
    return "Any beta under 1 loses the first letter's credit exponentially in the word's length."


def no_baseline(agent: Any, why: Any) -> str:
    """An agent that learned from late rewards with no baseline."""
    trained(agent, "agent", "olpomdp", HANDWRITING, "fit", reward="per-episode")
    settings = agent.settings
    expect(not settings.baseline and settings.beta == 1, "agent needs baseline=False and beta=1.")
    choice(why, "why", "a", "Look at the first plot again. What does a baseline change there?")
    accuracy = evaluate(agent, make(split="dev"))["accuracy"]
    return f"Your agent reads {accuracy:.0f}% of the dev letters. The noise drowns the gradient."


def no_entropy(agent: Any, n_letters: Any) -> str:
    """An agent that learned with no entropy bonus, and how many letters it still uses."""
    trained(agent, "agent", "olpomdp", HANDWRITING, "fit")
    expect(agent.origin["keywords"].get("reward") != "per-episode", "Use per-decision rewards.")
    expect(agent.settings.entropy == 0, "agent should learn with entropy=0.")
    used = {letter for word in agent.predict(make(split="dev").examples.inputs) for letter in word}
    hint = "n_letters is not the number of distinct letters in this agent's readings of dev."
    expect(number(n_letters, "n_letters") == len(used), hint)
    return f"It writes only {' '.join(sorted(used))}. A letter that is not tried earns no reward."


CHECKS = (derive, no_baseline, no_entropy)
