"""`clone_state` and `restore_state`: an env's state as the actions that lead to it."""

import re
from typing import Any, NamedTuple

from ..errors import InputError
from .fingerprint import fingerprint
from .problem import Examples, Problem, digest


class EnvState(NamedTuple):
    """An example and the actions played on it. Replaying them always reaches the same state."""

    example: int
    actions: tuple[int, ...]  # One that stood in for an illegal one, at a penalty, is -1 - its id.
    source: str  # The family and the split, in words.
    checksum: str  # Of the example and of the features.


class StateMaker:
    """Makes the states of one env, and tells them from those of others."""

    def __init__(self, problem: Problem, examples: Examples) -> None:
        self._problem, self._examples = problem, examples
        self._checksums: dict[int, str] = {}

    def make(self, split: str | None, example: int, actions: tuple[int, ...]) -> EnvState:
        """The state that these actions reach."""
        return EnvState(example, actions, self._source(split), self._checksum(example))

    def check(self, split: str | None, state: Any) -> None:
        """Refuse a state of an env with other data, another split or other features."""
        if not isinstance(state, EnvState):
            raise InputError(f"restore_state needs a value from clone_state, not {state!r:.60}.")
        if state.source != (source := self._source(split)):
            raise InputError(f"This state is from {state.source}, but the env is {source}.")
        if state.example >= len(self._examples) or state.checksum != self._checksum(state.example):
            raise InputError("This state is from an env with other examples or other features.")

    def _source(self, split: str | None) -> str:
        return self._problem.title + (f" (split={split})" if split else "")

    def _checksum(self, example: int) -> str:
        if example not in self._checksums:
            problem, inputs, golds = self._problem, self._examples.inputs, self._examples.golds
            gold = None if golds is None else golds[example]
            # Not too deep: a user's objects may link to all of their data.
            text = fingerprint(problem.contents(inputs[example], gold), depth=10)
            text = re.sub(r" at 0x\w+", "", text)  # Addresses differ between processes.
            self._checksums[example] = digest({"example": text, "space": problem.space})
        return self._checksums[example]
