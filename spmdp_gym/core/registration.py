"""Gives a plain `Task` and its data a Gymnasium id."""

import dataclasses
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import gymnasium
from gymnasium.envs.registration import parse_env_id

from ..errors import InputError
from .splits import Splits
from .task import Task
from .task_env import TaskEnv, as_examples
from .vector import vector_entry_point

Pairs = Iterable[tuple[Any, Any]]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class RegisteredTask:
    """The entry point of a registered id."""

    metadata: ClassVar[dict[str, Any]] = TaskEnv.metadata  # Gymnasium reads the render modes here.

    env_id: str
    task: Any
    splits: Splits

    def __call__(self, *, split: str = "train", **options: Any) -> TaskEnv:
        for name in options.keys() & {"train", "dev", "test"}:
            raise InputError(f"{self.env_id} takes no {name}=. Its data is in its register_task.")
        env = TaskEnv(self.task, self.splits.examples(split), **options)
        env.corpus, env.split, env.splits = self.env_id, split, self.splits
        return env

    def make_vector(self, **keywords: Any) -> gymnasium.vector.VectorEnv:
        """The native vector env."""
        return vector_entry_point(self)(**keywords)

    def __deepcopy__(self, memo: object) -> Self:
        """Gymnasium copies a spec for each env and wrapper. The data need not go along."""
        return self


def register_task(
    env_id: str,
    task: Task[Any, Any, Any],
    *,
    train: Pairs,
    test: Pairs,
    dev: Pairs | None = None,
    **defaults: Any,
) -> None:
    """Make `gymnasium.make(env_id, split=...)`, `make_vec` and the commands work on `task`.

    Each split is `(input, gold output)` pairs. `defaults` are keywords of `TaskEnv`, such as
    `max_actions`. Registering an id again, as a notebook does, replaces the earlier task.
    """
    _check_id(env_id)
    given = {"train": train, "test": test} | ({} if dev is None else {"dev": dev})
    splits = Splits(**{name: as_examples(pairs, name, task) for name, pairs in given.items()})
    entry = RegisteredTask(env_id, task, splits)
    entry(**defaults)  # A mistake shows here, and not at the first `make`.
    gymnasium.registry.pop(env_id, None)
    gymnasium.register(env_id, entry, vector_entry_point=entry.make_vector, kwargs=defaults)


def registered_tasks() -> dict[str, Any]:
    """The task of each id that `register_task` has been given."""
    entries = (spec.entry_point for spec in gymnasium.registry.values())
    return {each.env_id: each.task for each in entries if isinstance(each, RegisteredTask)}


def _check_id(env_id: str) -> None:
    try:
        versioned = ":" not in env_id and parse_env_id(env_id)[2] is not None
    except (gymnasium.error.Error, TypeError):
        versioned = False
    if not versioned:
        raise InputError(f"{env_id!r:.60} is not an id. Give a name and a version: 'MyTask-v0'.")
    if env_id in gymnasium.registry and env_id not in registered_tasks():
        raise InputError(f"{env_id} is the id of another environment. Choose a new one.")
