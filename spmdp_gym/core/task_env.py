"""The problem and the env of a plain `Task`."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from ..errors import InputError, printable
from ..features.ids import FeatureSpace
from .batch import Batch
from .copies import copied
from .env import StructuredEnv
from .fingerprint import same
from .losses import InputAsGold, given_gold, has_input_loss, measured
from .problem import Examples, Problem, digest
from .settings import check_bounds, check_count
from .task import Task
from .task_batch import OracleTaskBatch, TaskBatch

_METHODS = ("initial", "actions", "apply", "features")


class TaskProblem(Problem):
    """Nothing is fitted: names are hashed, so any two problems of one task agree on ids.

    A model file cannot hold the user's code, so a loaded one has no `task` until it is given one.
    """

    family = "task"

    def __init__(self, task: Any, bits: int) -> None:
        check_bounds("bits", check_count("bits", bits), 8, 24)
        self._task, self.bits = task, bits
        self.space = FeatureSpace.hashed(bits, 1, digest(self.state()))
        self.action_ids: dict[Any, int] | None = None
        if task is None:
            return
        if isinstance(task, type):
            raise InputError(f"Pass an instance of the task: {task.__name__}(), not the class.")
        needed = _METHODS if has_input_loss(task) else (*_METHODS, "loss")
        if missing := [name for name in needed if not callable(getattr(task, name, None))]:
            raise InputError(f"The task {type(task).__name__} lacks: {', '.join(missing)}.")
        if (listed := getattr(task, "all_actions", None)) is not None:
            actions = list(listed() if callable(listed) else listed)
            self.action_ids = {action: number for number, action in enumerate(actions)}
            if len(self.action_ids) < len(actions):
                raise InputError("The task's all_actions lists an action twice.")
            self.fixed_actions = True

    @property
    def task(self) -> Any:
        """The user's task."""
        if self._task is None:
            raise InputError(
                "This model is of your own Task, whose code is not in the file. "
                "Load it with load(path, task=...), or pass --task MODULE:ID."
            )
        return self._task

    @property
    def title(self) -> str:
        return type(self.task).__name__

    @property
    def traits(self) -> dict[str, Any]:
        return {"oracle": hasattr(self._task, "oracle_costs")}

    def encode(self, examples: Examples) -> Examples:
        return examples

    def batch(self, encoded: Examples, size: int) -> Batch:
        kind = OracleTaskBatch if hasattr(self.task, "oracle_costs") else TaskBatch
        return kind(self.task, encoded, size, self.space, self.action_ids)

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        task, scores = self.task, {}
        if hasattr(task, "metrics"):
            own = task.metrics(outputs, list(map(given_gold, golds)))
            scores = {name: float(value) for name, value in own.items()}
        elif not has_input_loss(task):
            scores = {"accuracy": 100 * sum(map(same, outputs, golds)) / len(golds)}
        if has_input_loss(task):
            name, pairs = f"{self.title}.input_loss", enumerate(zip(golds, outputs, strict=True))
            losses = [measured(name, task.input_loss, k, gold.x, y) for k, (gold, y) in pairs]
            scores.setdefault("loss", statistics.fmean(losses))
        return scores

    def show(self, x: Any, partial: Any) -> str:
        shows = hasattr(self.task, "show")
        text = self.task.show(x, partial) if shows else f"input:  {x!r}\noutput: {partial!r}"
        return "\n".join(map(printable, text.split("\n")))

    def draw(self, x: Any, partial: Any) -> np.ndarray:
        """The first lines of `show`, as a picture."""
        from ..render.image import INK, canvas, font, shortened

        image, pen = canvas(640, 320)
        for row, line in enumerate(self.show(x, partial).split("\n")[:15]):
            pen.text((10, 10 + 20 * row), shortened(line, 80), INK, font(14))
        return np.array(image)

    def state(self) -> dict[str, Any]:
        return {"bits": self.bits}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], task: Any = None) -> Self:
        return cls(task, state["bits"])


class TaskEnv(StructuredEnv):
    """The env of a plain `Task`, over `(x, gold)` pairs.

    `max_actions` bounds the actions of any one state, and defaults to the length of the task's
    `all_actions`. Feature names are hashed to `2**bits` ids. The env copies the lists,
    dictionaries, sets and arrays in the examples, so changing yours later has no effect.
    """

    def __init__(
        self,
        task: Task[Any, Any, Any],
        examples: Iterable[tuple[Any, Any]] | Examples,
        *,
        max_actions: int | None = None,
        bits: int = 20,
        **options: Any,
    ) -> None:
        problem = TaskProblem(task, bits)
        if max_actions is None:
            if problem.action_ids is None:
                raise InputError("Pass max_actions=, or give the task an all_actions.")
            max_actions = len(problem.action_ids)
        played = as_examples(examples, "examples", task)
        super().__init__(problem, played, max_actions=max_actions, **options)


def as_examples(pairs: Iterable[tuple[Any, Any]] | Examples, name: str, task: Any) -> Examples:
    """A copy of a user's `(x, gold)` pairs for `task`. Errors call them `name`."""
    if isinstance(pairs, Examples):  # Another env's, whose task may judge outputs differently.
        golds = pairs.golds or ()
        if all(isinstance(gold, InputAsGold) == has_input_loss(task) for gold in golds):
            return pairs
        pairs = zip(pairs.inputs, map(given_gold, golds), strict=True)
    if isinstance(pairs, str | Mapping) or not isinstance(pairs, Iterable):
        raise InputError(f"{name} must be (input, gold output) pairs, not {pairs!r:.60}.")
    listed = list(pairs)
    if not listed:
        raise InputError(f"{name} is empty. It needs one or more (input, gold output) pairs.")
    for number, pair in enumerate(listed):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            hint = " With no gold output, write (input, None)." * has_input_loss(task)
            raise InputError(f"{name}[{number}] is not an (input, gold output) pair.{hint}")
    inputs, golds = copied(([x for x, _ in listed], [gold for _, gold in listed]))
    return Examples(
        inputs, list(map(InputAsGold, inputs, golds)) if has_input_loss(task) else golds
    )
