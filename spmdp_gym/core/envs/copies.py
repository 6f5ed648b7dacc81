"""The three ways to get an env's state again: its `spec`, a cloned state, and a deep copy."""

import copy
import dataclasses
import os
from typing import Any, NamedTuple, TypeVar

import numpy as np
from gymnasium.envs.registration import EnvSpec

from ...errors import InputError
from ..problem import Examples, Problem, digest
from ..user_values import portable_fingerprint

Env = TypeVar("Env")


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
        is_here = state.example < self._examples.index_limit
        if not is_here or state.checksum != self._checksum(state.example):
            raise InputError("This state is from an env with other examples or other features.")

    def _source(self, split: str | None) -> str:
        return self._problem.title + (f" (split={split})" if split else "")

    def _checksum(self, example: int) -> str:
        if example not in self._checksums:
            if len(self._checksums) > len(self._examples):  # Generated examples never end.
                self._checksums.clear()
            problem, inputs, golds = self._problem, self._examples.inputs, self._examples.golds
            gold = None if golds is None else golds[example]
            text = portable_fingerprint(problem.contents(inputs[example], gold))
            self._checksums[example] = digest({"example": text, "space": problem.space})
        return self._checksums[example]


class HasSpec:
    """An env's `spec`, which is Gymnasium's record of the id and the keywords that made it.

    Paths among the keywords are kept as text, since `EnvSpec.to_json` refuses a `Path`.
    """

    _spec: EnvSpec | None = None

    @property
    def spec(self) -> Any:
        """The id and the keywords that `gym.make` was given, or None."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            paths = {k: os.fspath(v) for k, v in spec.kwargs.items() if isinstance(v, os.PathLike)}
            spec = dataclasses.replace(spec, kwargs=spec.kwargs | paths)
        self._spec = spec

    def _spec_with(self, keywords: dict[str, Any]) -> EnvSpec | None:
        spec = self._spec
        return spec and dataclasses.replace(spec, kwargs=spec.kwargs | keywords)


def copy_sharing(env: Env, memo: dict[int, Any], *shared: Any) -> Env:
    """A deep copy of a single or vector env, but for `shared`. Its batch is forked."""
    memo |= {id(each): each for each in shared}
    if batch := vars(env).get("live_batch"):
        memo[id(batch)] = batch.fork(np.arange(batch.size))
    twin = memo[id(env)] = object.__new__(type(env))
    state = copy.deepcopy(vars(env), memo)
    getattr(twin, "__setstate__", vars(twin).update)(state)
    return twin
