"""Reads students' answers. A message says what is wrong, and never gives the answer away."""

import math
import numbers
import reprlib
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from ..base.agent import Agent

HANDWRITING = "SeqLabel-Handwritten-v0"


class NotYet(Exception):
    """The answer is wrong. The message is the hint."""


# A check takes the answers as keywords. It raises NotYet, or gives a line on what was learned.
Check = Callable[..., str]


class Checks(dict[str, Check]):
    """Some lessons' checks, by the numbers of their exercises."""

    def of(self, exercise: str) -> Callable[[Check], Check]:
        """A decorator that makes a function the check of this exercise."""
        return lambda check: self.setdefault(exercise, check)


def expect(condition: Any, hint: str) -> None:
    """End the check with this hint, unless the condition holds."""
    if not condition:
        raise NotYet(hint)


def make(env_id: str = HANDWRITING, **keywords: Any) -> Any:
    """An env with no wrappers."""
    return gym.make(env_id, **keywords).unwrapped


def number(value: Any, name: str) -> float:
    """A finite number, of Python's or NumPy's."""
    is_number = isinstance(value, numbers.Real) and math.isfinite(value)
    expect(is_number, f"{name} should be a number, but it is {_shown(value)}.")
    return float(value)


def vector(value: Any, name: str, length: int | None = None) -> np.ndarray:
    """A list of finite numbers."""
    is_list = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim)
    expect(is_list, f"{name} should be a list of numbers, but it is {_shown(value)}.")
    expect(length in (None, len(value)), f"{name} should have {length} numbers, not {len(value)}.")
    return np.array([number(each, f"{name}[{k}]") for k, each in enumerate(value)])


def result(function: Any, name: str, *arguments: Any) -> float:
    """The number that a student's function gives."""
    return number(_called(function, name, *arguments), f"What {name} returns")


def array_result(function: Any, name: str, shape: tuple[int, ...], *arguments: Any) -> np.ndarray:
    """The array of finite numbers that a student's function gives. It may be a list or a tensor."""
    value = _called(function, name, *arguments)
    try:
        array = np.array(value.tolist() if hasattr(value, "tolist") else value, float)
    except (TypeError, ValueError):
        raise NotYet(f"{name} should return an array of numbers, not {_shown(value)}.") from None
    expect(value is not None, f"{name} returns nothing. Is its return missing?")
    expect(array.shape == shape, f"{name} should return the shape {shape}, not {array.shape}.")
    expect(np.isfinite(array).all(), f"{name} returns a NaN or an infinity.")
    return array


def _called(function: Any, name: str, *arguments: Any) -> Any:
    expect(callable(function), f"{name} should be a function, but it is {_shown(function)}.")
    value = function(*arguments)
    expect(value is not ..., f"Replace the ... in {name}.")
    return value


def same_function(
    given: Any, name: str, right: Callable[..., float], cases: list[tuple[Any, ...]], hint: str
) -> None:
    """The student's function must agree with `right` on the arguments of every case."""
    for case in cases:
        found, call = result(given, name, *case), f"{name}({', '.join(map(str, case))})"
        close = math.isclose(found, right(*case), rel_tol=1e-4, abs_tol=1e-9)
        expect(close, f"Your {call} gives {found:.4g}, which is wrong. {hint}")


def choice(value: Any, name: str, right: str, hint: str) -> None:
    """One of the three explanations that an exercise offers."""
    letter = value.strip("(). ").lower() if isinstance(value, str) else None
    expect(letter in ("a", "b", "c"), f'{name} should be "a", "b" or "c".')
    expect(letter == right, f"It is not ({letter}). {hint}")


def yes_or_no(value: Any, name: str, right: bool, hint: str) -> None:
    """True or False."""
    expect(isinstance(value, bool | np.bool_), f"{name} should be True or False.")
    expect(value == right, hint)


def trained(agent: Any, name: str, kind: str, env_id: str, split: str, **keywords: Any) -> Any:
    """An agent of that kind, which learned on that env."""
    is_kind = isinstance(agent, Agent) and agent.name == kind
    expect(is_kind, f"{name} should be an agent of the kind {kind}, but it is {_shown(agent)}.")
    expect(agent.train_steps, f"{name} has not learned yet. Call its learn.")
    origin = agent.origin
    expect(origin.get("id") == env_id, f"{name} should learn on {env_id}.")
    expect(origin["split"] == split, f"{name} should learn on the split {split}.")
    for key, value in keywords.items():
        found = origin["keywords"].get(key, agent.problem.traits.get(key))
        expect(found == value, f"{name} should learn on an env with {key}={value!r}.")
    return agent


def _shown(value: Any) -> str:
    return "still ..." if value is ... else reprlib.repr(value)
