"""Drawing in words."""

from typing import Any

from ....language.forms import Decision
from ..batch import Progress

_TASK = (
    "Draw a character, one pen move at a time. draw X,Y extends the stroke by that offset, "
    "lift X,Y moves the pen and starts a stroke, and <stop> ends the character."
)


def describe(problem: Any, x: Any, state: Progress) -> Decision:
    """The state is the view's."""
    return Decision(_TASK, problem.show(x, state), "Which move comes next?")
