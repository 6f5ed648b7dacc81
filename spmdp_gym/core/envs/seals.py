"""Hides gold outputs from an agent's code while it is scored, or while it learns.

A planner that holds an env could copy it, try each action and read the reward, which is to read the
gold output. So while a *seal* is in force, the envs of the sealed split refuse all that depends on
gold. That holds for every such env, whenever it was made. It stops mistakes, and is no sandbox:
other threads and processes are not sealed, and the data's files stay readable.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple, NoReturn

from ...errors import InputError
from ..losses import InputAsGold
from ..problem import Examples, Problem, Splits
from ..user_values import fingerprint


class Seal(NamedTuple):
    """A split whose gold outputs are hidden. Any seal also hides those of every `test` split."""

    data: Any  # What tells the envs of one corpus from others.
    split: str | None


TEST = Seal(None, "test")

SEALS: ContextVar[tuple[Seal, ...]] = ContextVar("seals", default=())


@contextlib.contextmanager
def sealed_by(seals: tuple[Seal, ...]) -> Iterator[None]:
    """Inside this block, these seals are in force, and no others."""
    token = SEALS.set(seals)
    try:
        yield
    finally:
        SEALS.reset(token)


class HasGold:
    """An env's examples and splits. Under a seal, they have their inputs alone."""

    problem: Problem
    _examples: Examples
    # Both are None for a `TaskEnv` that was given its examples directly.
    split: str | None = None
    _splits: Splits | None = None

    @property
    def examples(self) -> Examples:
        """This split's inputs and gold outputs."""
        return self._visible(self._examples, self.split)

    @examples.setter
    def examples(self, examples: Examples) -> None:
        self._examples = examples
        vars(self).pop("_has_secrets", None)

    @property
    def splits(self) -> Splits | None:
        """All of the corpus."""
        if self._splits is None or not SEALS.get():
            return self._splits
        parts = {name: part for name, part in vars(self._splits).items() if part is not None}
        shown = {name: self._visible(part, name) for name, part in parts.items()}
        return dataclasses.replace(self._splits, **shown)

    @splits.setter
    def splits(self, splits: Splits | None) -> None:
        self._splits = splits

    @functools.cached_property
    def _data(self) -> Any:
        if self._splits is not None:
            return self.problem.title, len(self._splits.train)
        return len(self._examples), fingerprint(self._examples.inputs[0], depth=10)

    @functools.cached_property
    def _has_secrets(self) -> bool:
        """Where the input alone judges an output, the rewards tell nothing that it does not."""
        golds = () if self._examples.golds is None else self._examples.golds
        return not all(isinstance(gold, InputAsGold) and gold.given is None for gold in golds)

    @property
    def seal(self) -> Seal:
        """The seal for scoring an agent on this env."""
        return TEST if self.split == "test" else Seal(self._data, self.split)

    def check_open(self, what: str) -> None:
        """Refuse `what`, which depends on the gold outputs, if they are hidden."""
        if self._is_sealed(self.split):
            _refuse(what, self.split)

    def _visible(self, examples: Examples, split: str | None) -> Examples:
        return _InputsOnly(examples, split) if self._is_sealed(split) else examples

    def _is_sealed(self, split: str | None) -> bool:
        for seal in SEALS.get():
            if split == "test" or (self._overlap(seal.split, split) and seal.data == self._data):
                return self._has_secrets
        return False

    def _overlap(self, one: str | None, other: str | None) -> bool:
        """Whether two splits share examples. Without a dev set, `dev` is a part of `train`."""
        if one == other or "train" not in (one, other):
            return one == other
        is_carved = self._splits is not None and self._splits.dev is None
        return "fit" in (one, other) or (is_carved and "dev" in (one, other))


class _InputsOnly(Examples):
    _split: str | None

    def __init__(self, examples: Examples, split: str | None) -> None:
        vars(self).update(inputs=examples.inputs, _split=split)

    @property
    def golds(self) -> NoReturn:
        _refuse("examples.golds", self._split)


def _refuse(what: str, split: str | None) -> NoReturn:
    whose = f"the {split} split's" if split else "this env's"
    raise InputError(
        f"{what} would tell of {whose} gold outputs, which are hidden from an agent that is, or "
        "will be, scored on them. To plan, search in env.unwrapped.for_inputs(inputs), or give "
        "your class the method plan(make_envs)."
    )
