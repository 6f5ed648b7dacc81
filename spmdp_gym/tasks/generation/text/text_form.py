"""Text generation in words."""

from typing import Any

from ....language.forms import Decision
from ..batch import Progress

_TASK = (
    "Write a sentence, one word at a time. If it has a prime, play those words first. "
    "<stop> ends the sentence."
)


def describe(problem: Any, x: Any, state: Progress) -> Decision:
    """The state is the view's."""
    return Decision(_TASK, problem.show(x, state), "Which word comes next?")
