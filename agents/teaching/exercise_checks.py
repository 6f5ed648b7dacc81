"""`check_exercise`, which tells a student whether an answer is right."""

import html
import inspect
from dataclasses import dataclass
from typing import Any

from spmdp_gym import InputError
from spmdp_gym.errors import check_choice, printable

from . import checks_basics, checks_imitation_and_design, checks_one_number
from .exercise_answers import NotYet

CHECKS = checks_basics.CHECKS | checks_imitation_and_design.CHECKS | checks_one_number.CHECKS


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether an exercise's answer `passed`, and a `message` that says why."""

    exercise: str
    passed: bool
    message: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"Exercise {self.exercise}: {'correct' if self else 'not yet'}. {self.message}"

    def _repr_html_(self) -> str:
        colour = "#16a34a" if self else "#d97706"
        style = f"border-left: 5px solid {colour}; background: {colour}18; padding: 0.5em 0.8em"
        return f'<div style="{style}">{html.escape(repr(self))}</div>'


def check_exercise(exercise: str, /, **answers: Any) -> Verdict:
    """Check the answers to an exercise of the lessons, such as `"1.2"`.

    The exercise's cell shows the keywords. A wrong or missing answer gives a verdict with a hint,
    so the notebook runs on. An error in the student's own code is raised as usual.
    """
    check_choice("exercise", exercise, CHECKS)
    wanted = list(inspect.signature(CHECKS[exercise]).parameters)
    if set(answers) != set(wanted):
        raise InputError(f"Exercise {exercise} takes the keywords {', '.join(wanted)}.")
    if blank := [name for name in wanted if answers[name] is ...]:
        return Verdict(exercise, False, f"Replace the ... for {', '.join(blank)}.")
    try:
        return Verdict(exercise, True, CHECKS[exercise](**answers))
    except NotYet as wrong:
        return Verdict(exercise, False, printable(str(wrong)))
