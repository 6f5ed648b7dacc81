"""Captioning in words."""

from typing import Any

from ....language.forms import Decision
from ..batch import Progress

_TASK = "Name the picture, one word at a time. Denser characters are darker. <stop> ends the name."


def describe(problem: Any, x: Any, state: Progress) -> Decision:
    """The state is the view's."""
    return Decision(_TASK, problem.show(x, state), "Which word comes next?")
