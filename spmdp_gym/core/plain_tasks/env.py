"""The problem and the env of a plain `Task`, and `register_task`, which gives it an id."""

import dataclasses
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import gymnasium
from gymnasium.envs.registration import parse_env_id

from ...errors import InputError
from ...features.ids import SLACK, FeatureSpace
from ...render.scenes import Passage
from ..batch import Batch
from ..envs.registration import register_dense
from ..envs.single import StructuredEnv
from ..envs.vector import vector_entry_point
from ..losses import InputAsGold, given_gold, has_input_loss, measured
from ..problem import Examples, Problem, Splits, digest
from ..settings import check_bounds, check_count
from ..user_values import copied, same, written_out
from .features import count_columns, has_matrix
from .generated import Generate, Generated, drawn_splits
from .task import OracleTaskBatch, Task, TaskBatch

# The room for actions where nothing says how much is needed, as when a loaded planner predicts.
_MANY_ACTIONS = 4096


class TaskProblem(Problem):
    """Nothing is fitted: names are hashed, so any two problems of one task agree on ids.

    A task with a `feature_matrix` has an id for each of its `columns` instead.

    A model file cannot hold the user's code, so a loaded one has no `task` until it is given one.
    """

    family = "task"
    max_actions = _MANY_ACTIONS  # An env puts its own here.

    def __init__(self, task: Any, bits: int, columns: int | None = None) -> None:
        check_bounds("bits", check_count("bits", bits), 8, 24)
        self._task, self.bits, self.columns = task, bits, columns
        self.space = FeatureSpace.hashed(bits, 1, digest(self.state()))
        if columns is not None:
            check_bounds("columns", check_count("columns", columns), 1, 2**24 - SLACK)
            self.space = self.space._replace(n_features=columns + SLACK)
        self.action_ids: dict[Any, int] | None = None
        if task is None:
            return
        check_methods(task, "features" if columns is None else "feature_matrix")
        if (listed := getattr(task, "all_actions", None)) is not None:
            actions = list(listed() if callable(listed) else listed)
            self.action_ids = {action: number for number, action in enumerate(actions)}
            if len(self.action_ids) < len(actions):
                raise InputError("The task's all_actions lists an action twice.")
            self.fixed_actions, self.max_actions = True, len(actions)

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
        matrix = {"matrix": True} if self.columns else {}
        return {"oracle": hasattr(self._task, "oracle_costs")} | matrix

    def encode(self, examples: Examples) -> Examples:
        return examples

    def batch(self, encoded: Examples, size: int) -> Batch:
        kind = OracleTaskBatch if hasattr(self.task, "oracle_costs") else TaskBatch
        return kind(self.task, encoded, size, self.space, self.action_ids, self.columns)

    def without_gold(self, inputs: Sequence[Any]) -> Examples:
        by_input = has_input_loss(self.task)
        return Examples(inputs, [InputAsGold(x, None) for x in inputs] if by_input else None)

    def most_actions(self, inputs: Sequence[Any]) -> int:
        return self.max_actions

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

    def scene(self, x: Any, partial: Any) -> Passage:
        if hasattr(self.task, "show"):
            text = self.task.show(x, partial)
        else:
            text = f"input:  {written_out(x)}\noutput: {written_out(partial)}"
        return Passage([(line, "") for line in text.split("\n")])

    def state(self) -> dict[str, Any]:
        return {"bits": self.bits} | ({"columns": self.columns} if self.columns else {})

    @classmethod
    def from_state(cls, state: Mapping[str, Any], task: Any = None) -> Self:
        return cls(task, state["bits"], state.get("columns"))


def check_methods(task: Any, features: str | None = None) -> None:
    """Refuse what is not a task. `features` names the method for those, if only one will do."""
    if isinstance(task, type):
        raise InputError(f"Pass an instance of the task: {task.__name__}(), not the class.")
    features = features or ("feature_matrix" if has_matrix(task) else "features")
    needed = ["initial", "actions", "apply", features] + ["loss"] * (not has_input_loss(task))
    if missing := [name for name in needed if not callable(getattr(task, name, None))]:
        raise InputError(f"The task {type(task).__name__} lacks: {', '.join(missing)}.")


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
        check_methods(task)
        played = as_examples(examples, "examples", task)
        columns = count_columns(task, played.inputs) if has_matrix(task) else None
        problem = TaskProblem(task, bits, columns)
        if max_actions is None:
            if problem.action_ids is None:
                raise InputError("Pass max_actions=, or give the task an all_actions.")
            max_actions = len(problem.action_ids)
        super().__init__(problem, played, max_actions=max_actions, **options)
        problem.max_actions = self.max_actions


def as_examples(pairs: Iterable[tuple[Any, Any]] | Examples, name: str, task: Any) -> Examples:
    """A copy of a user's `(x, gold)` pairs for `task`. Errors call them `name`."""
    if isinstance(pairs, Generated):
        return pairs.for_task(task)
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


Pairs = Iterable[tuple[Any, Any]]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class RegisteredTask:
    """The entry point of a registered id."""

    metadata: ClassVar[dict[str, Any]] = TaskEnv.metadata  # Gymnasium reads the render modes here.

    env_id: str
    task: Any
    splits: Splits

    @property
    def parts(self) -> list[Any]:
        """The user's objects that decide what the envs play."""
        train = self.splits.train
        made = [train.stream.generate, len(train)] if isinstance(train, Generated) else [train]
        return [self.task, *made, self.splits.dev, self.splits.test]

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
    train: Pairs | int | None = None,
    test: Pairs | int | None = None,
    dev: Pairs | int | None = None,
    generate: Generate | None = None,
    **defaults: Any,
) -> None:
    """Make `gymnasium.make(env_id, split=...)`, `make_vec` and the commands work on `task`.

    Each split is `(input, gold output)` pairs. `defaults` are keywords of `TaskEnv`, such as
    `max_actions`. Registering an id again, as a notebook does, replaces the earlier task.

    With `generate`, `generate(rng)` gives one such pair, and training draws a fresh one for every
    episode. `dev` and `test` are then fixed draws, 200 and 500 unless they are given as other
    numbers or as pairs. `train` is how many examples count as one pass, by default 1,000. A draw
    that equals an example of `dev` or `test` is thrown away, unless most would be.
    `reset(options={"index": i})` draws example i again, in any process.
    """
    _check_id(env_id)
    check_methods(task)
    if generate is None and (train is None or test is None):
        raise InputError("register_task needs train= and test=, or generate=.")
    parts: dict[str, Any] = {"train": train, "dev": dev, "test": test}
    for name, given in parts.items():
        if given is not None and (generate is None or isinstance(given, Iterable)):
            parts[name] = as_examples(given, name, task)
    splits = Splits(**parts) if generate is None else drawn_splits(generate, task, **parts)
    entry = RegisteredTask(env_id, task, splits)
    entry(**defaults)  # A mistake shows here, and not at the first `make`.
    gymnasium.registry.pop(env_id, None)
    gymnasium.register(env_id, entry, vector_entry_point=entry.make_vector, kwargs=defaults)
    register_dense(env_id)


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
