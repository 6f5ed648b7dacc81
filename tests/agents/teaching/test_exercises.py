"""What every check shares. `tests/test_lessons.py` runs each on right and wrong answers."""

import inspect

import numpy as np
import pytest
from spmdp_agents import check_exercise
from spmdp_agents.teaching.exercise_checks import CHECKS

from spmdp_gym import InputError


@pytest.mark.parametrize("exercise", CHECKS)
def test_an_answer_of_the_wrong_kind_gets_a_hint_and_no_error(exercise):
    names = inspect.signature(CHECKS[exercise]).parameters
    for junk in (..., None, "\x1b<b>", float("nan"), np.zeros((2, 2))):
        verdict = check_exercise(exercise, **dict.fromkeys(names, junk))
        assert not verdict and not verdict.passed
        assert verdict.message.isprintable() and "<b>" not in verdict._repr_html_()


def test_a_wrong_formula_is_shown_a_case_but_not_the_answer():
    verdict = check_exercise("4.3", fixed_order=lambda n: 26 * n, free_order=lambda n: 26 * n * n)
    assert verdict.message.startswith("Your free_order(3) gives 234, which is wrong.")
    assert "156" not in verdict.message


@pytest.mark.parametrize(
    ("returned", "hint"),
    [
        (None, "Is its return missing?"),
        ("text", "should return an array of numbers"),
        ([[1, 2], [3]], "should return an array of numbers"),
        (np.zeros(8), "should return the shape (2, 4), not (8,)"),
        (np.full((2, 4), np.nan), "a NaN"),
    ],
)
def test_a_function_that_returns_no_fitting_array_gets_a_hint(returned, hint):
    verdict = check_exercise("9.1", leave_one_out=lambda _: returned, multiple=abs)
    assert not verdict and hint in verdict.message


def test_an_error_in_the_students_code_keeps_its_traceback():
    with pytest.raises(ZeroDivisionError):
        check_exercise("7.3", threshold=lambda gain, cost: gain / 0)


def test_an_unknown_exercise_or_keyword_is_refused():
    with pytest.raises(InputError, match=r"Unknown exercise '9\.4'"):
        check_exercise("9.4")
    with pytest.raises(InputError, match="takes the keywords target, same_at"):
        check_exercise("2.2", target=max)
