"""What a family tells a replay: where an episode left the gold output, and what to draw.

A *state* is what `Batch.partial` gives. A *scene* is one as plain values, which `scenes.js` draws.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .image import shortened

Scene = dict[str, Any]


class Word(NamedTuple):
    """A box in a scene. `looks` are classes of `replay.css`, and `ink` is a bitmap's rows."""

    text: str
    note: str
    looks: str = ""
    ink: list[str] | None = None


class Weights(NamedTuple):
    """An action's weights for the pixels of a picture, and those features' ids."""

    values: np.ndarray
    ink: list[str]
    ids: set[int]


class Review:
    """Compares one episode with its gold output. A family's `view` has a subclass of this name."""

    # Whether `mistakes` finds them all. If not, the oracle's costs mark steps too.
    complete = False
    # Whether a finished output's text is its outline, since `show` gives only a part of it.
    outlines = False

    def __init__(self, problem: Any, x: Any, gold: Any, final: Any) -> None:
        self.problem, self.x, self.gold, self.final = problem, x, gold, final

    def mistakes(self, states: Iterable[Any]) -> dict[int, str]:
        """A sentence for each wrong step, from 0. `states` run from the first to the final one."""
        return {}

    def right(self, step: int, actions: Sequence[int], name: Callable[[int], str]) -> list[int]:
        """Those of a step's actions that may agree with the gold output. The oracle picks one."""
        return list(actions)

    def scene(self, state: Any) -> Scene:
        """A state of the agent's. By default it is the env's own picture."""
        return {"picture": self.problem.draw(self.x, state)}

    def gold_scene(self) -> Scene:
        """The gold output, with its `text` unless that is an outline."""
        state = self.gold_state()
        return self.scene(state) | {"text": self.problem.show(self.x, state)}

    def gold_state(self) -> Any:
        """The final state of an episode that built the gold output, even if none can."""
        raise NotImplementedError

    def weights(self, theta: np.ndarray, state: Any, action: int) -> Weights | None:
        """An action's weights as a picture, if the decision is about one."""
        return None


def quoted(text: Any) -> str:
    """A user's word or label, for a sentence of ours."""
    return f"“{shortened(str(text), 60)}”"
