"""Lesson 8: writing and comparing your own agent."""

from typing import Any

import numpy as np

from ...catalogue import make_agent
from ...evaluation import evaluate
from .answers import HANDWRITING, expect, make, yes_or_no


def explore_better(learner: Any) -> str:
    """A class that learns more from 20,000 rewards than random play does, which is about 45%."""
    accuracy = _accuracy(learner, steps=20_000)
    hint = "Play the best action most of the time, but not always."
    expect(accuracy >= 58, f"It reads {accuracy:.1f}% of dev, and needs 58%. {hint}")
    return f"It reads {accuracy:.1f}% of dev. It spends its tries on the letters that are in doubt."


def imitate(learner: Any) -> str:
    """A class that learns more from 5,000 steps than rewards can teach in so few."""
    accuracy = _accuracy(learner, steps=5000)
    hint = "On a mistake, add the right action's features and subtract your own choice's."
    expect(accuracy >= 58, f"It reads {accuracy:.1f}% of dev, and needs 58%. {hint}")
    return f"It reads {accuracy:.1f}% of dev. The oracle names the letter, and a reward does not."


def tell_apart(found: Any, overlap: Any) -> str:
    """A comparison of two agents on dev, and whether their intervals overlap."""
    expect(hasattr(found, "scores") and hasattr(found, "runs"), "found should come from compare.")
    rows = found.scores
    expect([row["env"] for row in rows] == [HANDWRITING] * 2, "Compare two agents on handwriting.")
    expect(all(row["seeds"] >= 5 for row in rows), "Each agent needs five seeds that finish.")
    # A comparison does not name its split, but an accuracy counts whole letters of that split.
    letters = sum(map(len, make(split="dev").examples.golds))
    right = np.array([row["value"] for row in found.runs]) * letters / 100
    expect(np.allclose(right, right.round(), rtol=0, atol=1e-3), 'Choose settings on split="dev".')
    overlapping = max(row["low"] for row in rows) <= min(row["high"] for row in rows)
    yes_or_no(overlap, "overlap", overlapping, "Look at low and high in found.scores again.")
    if overlapping:
        return "The intervals overlap, so do not name a winner from them. More seeds narrow them."
    return "The intervals are apart, so the seeds alone do not explain the difference."


def _accuracy(learner: Any, steps: int) -> float:
    """The mean on dev over two seeds."""
    expect(isinstance(learner, type), "learner should be the class itself, with no brackets.")
    fit = make(split="fit")
    agents = (make_agent(learner).learn(fit, steps=steps, seed=seed) for seed in range(2))
    return float(np.mean([evaluate(agent, make(split="dev"))["accuracy"] for agent in agents]))


CHECKS = (explore_better, imitate, tell_apart)
