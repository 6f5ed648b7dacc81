"""`check_task`: plays a plain `Task` on some examples, and says what it gets wrong."""

import copy
import math
import numbers
import random
import reprlib
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError, notice, printable
from ..losses import given_gold, has_input_loss
from ..settings import check_count
from ..user_values import fingerprint, same
from .env import TaskProblem, as_examples, check_methods
from .features import count_columns, has_matrix, matrix_at
from .generated import Generate, Generated, Stream
from .task import Task

_STATES = 12  # How many states of an episode are examined closely.
_ACTIONS = 12  # And how many actions of each.
_ROLLED_OUT = 3  # From how many states of an episode the oracle's costs are tried out.

Policy = Callable[[Any, Sequence[Any]], Any]  # From a partial output and its actions to one.


class TaskReport(NamedTuple):
    """What `check_task` saw of a task in which it found no fault."""

    examples: int
    longest_episode: int
    most_actions: int  # In any one state. `max_actions` must be at least this.


def check_task(
    task: Task[Any, Any, Any],
    examples: Iterable[tuple[Any, Any]] | None = None,
    *,
    generate: Generate | None = None,
    max_examples: int = 20,
    max_steps: int = 2000,
    seed: int = 0,
) -> TaskReport:
    """Raise `InputError` at the first fault of `task` on a sample of `(x, gold)` pairs.

    Give it `examples`, or `generate` as `register_task` takes it. An episode that takes more than
    `max_steps` counts as endless. The examples are not changed.

    It looks for a method that changes its arguments, is random or keeps state; a loss that is
    negative, not 0 on the gold output, or fails on a partial one; an oracle that is worse than it
    claims; and features that are not finite numbers, or are the same for every action.
    """
    check_methods(task)
    if (examples is None) == (generate is None):
        raise InputError("check_task needs either examples or generate=.")
    if generate is not None:
        examples = Generated.of(Stream(generate, "train"), 1000, task)  # type: ignore[assignment]
    data = as_examples(examples, "examples", task)  # type: ignore[arg-type]
    problem = TaskProblem(task, 8, count_columns(task, data.inputs) if has_matrix(task) else None)
    assert data.golds is not None
    rng = random.Random(check_count("seed", seed, low=0))
    size = min(len(data), check_count("max_examples", max_examples))
    max_steps = check_count("max_steps", max_steps)
    trials = [
        _Trial(
            problem, k, *copy.deepcopy((data.inputs[k], given_gold(data.golds[k]))), max_steps, rng
        )
        for k in sorted(rng.sample(range(len(data)), size))
    ]
    for trial in trials:
        trial.run()
    for trial in reversed(trials):
        trial.check_repeatable()
    _check_overall(trials)
    longest = max(trial.longest for trial in trials)
    return TaskReport(size, longest, max(trial.most_actions for trial in trials))


def _check_overall(trials: list["_Trial"]) -> None:
    """The checks that need all the sampled examples."""
    if any(t.most_actions > 1 for t in trials) and not any(t.tells_apart for t in trials):
        if trials[0].columns:
            raise InputError(
                "feature_matrix gives every action of a state the same row, so no policy can tell "
                "them apart. Make the columns depend on the action."
            )
        raise InputError(
            "features gives every action of a state the same features, so no policy can tell "
            "them apart. Put the action in the names, as in f'{word} -> {action}'."
        )
    if "oracle" in trials[0].final_losses:
        oracle, chance = (
            statistics.fmean(t.final_losses[policy] for t in trials)
            for policy in ("oracle", "random")
        )
        if oracle > chance and not _close(oracle, chance):
            raise InputError(
                f"The oracle disagrees with the loss: following it ends at a mean loss of "
                f"{oracle:.3g}, and random actions at {chance:.3g}. Give good actions low costs."
            )
    if not any(trial.met_gold or trial.by_input for trial in trials):
        notice(
            "No episode that check_task played built its gold output, so it could not check that "
            "the loss is 0 there. Can the actions build it, and is it in the form of output(x, y)?"
        )


class _Trial:
    """The checks on one example."""

    def __init__(
        self, problem: TaskProblem, index: int, x: Any, gold: Any, limit: int, rng: random.Random
    ) -> None:
        self.task, self.action_ids, self.columns = problem.task, problem.action_ids, problem.columns
        self.index, self.x, self.gold, self.limit, self.rng = index, x, gold, limit, rng
        self.longest = self.most_actions = 0
        self.tells_apart = self.met_gold = False
        self.by_input = has_input_loss(self.task)  # Then no output need have a loss of 0.
        self.final_losses: dict[str, float] = {}
        self._answers: list[tuple[str, dict[str, Any], str]] = []

    def run(self) -> None:
        """Play an episode with each of several policies, and examine some of its states."""
        start = self._watched("initial", x=self.x)
        if not len(self._examine(start, 0)):
            raise self._fault("the initial state has no action, so there is nothing to decide.")
        policies: dict[str, Policy] = {
            "first": lambda y, actions: actions[0],
            "last": lambda y, actions: actions[-1],
            "random": lambda y, actions: actions[self.rng.randrange(len(actions))],
            "greedy": self._greedy,
        }
        if hasattr(self.task, "oracle_costs"):
            policies["oracle"] = self._oracle
        paths = {}
        for name, policy in policies.items():
            paths[name] = path = self._play(start, policy, name, watching=True)
            for step, y in self._some(list(enumerate(path[:-1])), _STATES):
                self._examine(y, step)
            self._examine(path[-1], len(path) - 1)
            self.final_losses[name] = self._check_final(path[-1])
            self.longest = max(self.longest, len(path) - 1)
        self._check_gold_itself(paths["greedy"][-1])
        if "oracle" in paths and getattr(self.task, "oracle_is_optimal", True):
            for name in ("oracle", "random"):
                for y in self._some(paths[name][:-1], _ROLLED_OUT):
                    self._check_oracle(y)

    def check_repeatable(self) -> None:
        """Episodes run interleaved, so an answer may depend on nothing but the arguments."""
        for method, arguments, answer in self._some(self._answers, 200)[::-1]:
            if fingerprint(self._call(method, *arguments.values())) != answer:
                raise self._fault(
                    f"{method} gave two answers to the same arguments. It must not be random, "
                    "and must keep the state in y and not on the task."
                )

    def _play(self, y: Any, policy: Policy, name: str, watching: bool = False) -> list[Any]:
        path = [y]
        while len(actions := self._actions(y)):
            if len(path) > self.limit:
                raise self._fault(
                    f"the episode has not ended after {self.limit} steps of always taking the "
                    f"{name} action. actions must give none once y is complete or too long. "
                    "If episodes do last longer, raise max_steps."
                )
            action = policy(y, actions)
            if watching and len(path) <= 10 * _STATES:
                y = self._watched("apply", x=self.x, y=y, action=action)
            else:
                y = self._call("apply", self.x, y, action)
            path.append(y)
        return path

    def _examine(self, y: Any, step: int) -> Sequence[Any]:
        """Try every method on a state. Gives its actions."""
        self._watched("actions", x=self.x, y=y)
        if self.by_input:
            self._check_loss(self._watched("input_loss", x=self.x, y=self._output(y)), y)
        else:
            self._check_loss(self._watched("loss", y=y, gold=self.gold), y)
        actions = self._actions(y)
        if len(set(map(fingerprint, actions))) < len(actions):
            raise self._fault(f"actions lists an action twice for y = {_brief(y)}.")
        described = set()
        if self.columns and len(actions):
            state, where = (self.x, y, actions), f"example {self.index}, step {step}"
            described = {row.tobytes() for row in matrix_at(self.task, state, self.columns, where)}
            self._watched("feature_matrix", x=self.x, y=y, actions=actions)
        for action in self._some(list(actions), _ACTIONS):
            if self.action_ids is not None and action not in self.action_ids:
                raise self._fault(f"the action {_brief(action)} is not in all_actions.")
            if not self.columns:
                features = self._watched("features", x=self.x, y=y, action=action)
                self._check_features(features)
                described.add(fingerprint(features))
            if self._watched("apply", x=self.x, y=y, action=action) is None:
                raise self._fault("apply gave None. It must return the new partial output.")
        self.tells_apart |= len(described) > 1
        if len(actions) and hasattr(self.task, "oracle_costs"):
            self._watched("oracle_costs", x=self.x, y=y, gold=self.gold)
            self._costs(y, actions)
        if hasattr(self.task, "show") and not isinstance(self._watched("show", x=self.x, y=y), str):
            raise self._fault("show must give a string.")
        if hasattr(self.task, "output"):
            self._watched("output", x=self.x, y=y)
        return actions

    def _check_features(self, features: Any) -> None:
        if not isinstance(features, Mapping):
            raise self._fault(f"features must give {{name: number}}, not {_brief(features)}.")
        for name, value in features.items():
            if not (isinstance(name, str) and _is_number(value)):
                raise self._fault(
                    f"features gave {_brief(name)}: {_brief(value)}. "
                    "A name must be a string, and a value a finite number."
                )

    def _check_loss(self, loss: Any, y: Any) -> float:
        if self.by_input and not _is_number(loss):
            raise self._fault(
                f"input_loss gave {_brief(loss)} for y = {_brief(y)}. It must be a finite number."
            )
        if not self.by_input and (not _is_number(loss) or loss < -1e-9):
            raise self._fault(
                f"loss gave {_brief(loss)} for y = {_brief(y)}. It must be a finite number, "
                "0 for the gold output and never below."
            )
        return float(loss)

    def _check_final(self, y: Any) -> float:
        output = self._output(y)
        if same(output, self.gold) or fingerprint(output) == fingerprint(self.gold):
            self._check_zero(y)
        if hasattr(self.task, "metrics"):
            scores = self._call("metrics", [output], [self.gold])
            if not (isinstance(scores, Mapping) and all(map(_is_number, scores.values()))):
                raise self._fault(f"metrics must give {{name: number}}, not {_brief(scores)}.")
        return self._loss(y)

    def _check_gold_itself(self, final: Any) -> None:
        """If no episode built the gold output, check its loss directly, where it can be a `y`."""
        if self.met_gold or hasattr(self.task, "output"):
            return
        if type(final) is type(self.gold):
            self._check_zero(self.gold)
        elif type(final) in (list, tuple) and type(self.gold) in (list, tuple):
            self._check_zero(type(final)(self.gold))

    def _check_zero(self, y: Any) -> None:
        if self.by_input:
            return
        self.met_gold = True
        if not _close(loss := self._loss(y), 0):
            raise self._fault(f"the loss of the gold output is {loss:g}, and must be 0.")

    def _check_oracle(self, y: Any) -> None:
        """An action's true cost is the loss that it adds, if the oracle plays on from there."""
        actions = self._actions(y)
        costs = self._costs(y, actions)
        favourite = costs.index(0)
        ends = {
            k: self._play(self._call("apply", self.x, y, actions[k]), self._oracle, "oracle")[-1]
            for k in [favourite, *self._some(list(range(len(actions))), _ACTIONS)]
        }
        exact, base = hasattr(self.task, "oracle_is_optimal"), self._loss(ends[favourite])
        for k, end in ends.items():
            added = self._loss(end) - base
            as_good = _close(added, 0) or (added > 0 and costs[k] > 0)
            if not (_close(added, costs[k]) if exact else as_good):
                raise self._fault(
                    f"the oracle disagrees with the loss at y = {_brief(y)}. It costs "
                    f"{_brief(actions[favourite])} at 0 and {_brief(actions[k])} at {costs[k]:g}, "
                    f"but following it from there ends at losses {base:g} and {base + added:g}. "
                    "If it is only meant to be approximate, set oracle_is_optimal = False."
                )

    def _greedy(self, y: Any, actions: Sequence[Any]) -> Any:
        return min(actions, key=lambda action: self._loss(self._call("apply", self.x, y, action)))

    def _oracle(self, y: Any, actions: Sequence[Any]) -> Any:
        return actions[self._costs(y, actions).index(0)]

    def _costs(self, y: Any, actions: Sequence[Any]) -> list[float]:
        """The oracle's cost of each action, less the least."""
        given = costs = self._call("oracle_costs", self.x, y, self.gold)
        if isinstance(given, Mapping):
            costs = [given.get(action) for action in actions]
        if not (_is_list(costs) and len(costs) == len(actions) and all(map(_is_number, costs))):
            raise self._fault(
                f"oracle_costs must give a finite number for each of the {len(actions)} actions, "
                f"as a list or a dictionary, not {_brief(given)}."
            )
        least = min(map(float, costs))
        return [float(cost) - least for cost in costs]

    def _actions(self, y: Any) -> Sequence[Any]:
        actions = self._call("actions", self.x, y)
        if not _is_list(actions):
            raise self._fault(
                f"actions must give a list, in a fixed order and empty at the end, "
                f"not {_brief(actions)}."
            )
        self.most_actions = max(self.most_actions, len(actions))
        return actions

    def _loss(self, y: Any) -> float:
        if self.by_input:
            return self._check_loss(self._call("input_loss", self.x, self._output(y)), y)
        return self._check_loss(self._call("loss", y, self.gold), y)

    def _output(self, y: Any) -> Any:
        return self._call("output", self.x, y) if hasattr(self.task, "output") else y

    def _watched(self, method: str, **arguments: Any) -> Any:
        """Call a method, and see that it leaves its arguments as they were."""
        before = {name: fingerprint(value) for name, value in arguments.items()}
        answer = self._call(method, *arguments.values())
        for name, value in arguments.items():
            if fingerprint(value) != before[name]:
                raise self._fault(
                    f"{method} mutated its argument {name}, which is now {_brief(value)}. "
                    "States are shared, so build a new value instead."
                )
        self._answers.append((method, arguments, fingerprint(answer)))
        return answer

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            return getattr(self.task, method)(*arguments)
        except Exception as error:
            hint = " It must work on partial outputs too." * method.endswith("loss")
            call = f"{method}({', '.join(map(_brief, arguments))})"
            raise self._fault(f"{call} raised {error!r}.{hint}") from error

    def _some(self, items: list[Any], count: int) -> list[Any]:
        chosen = self.rng.sample(range(len(items)), min(count, len(items)))
        return [items[k] for k in sorted(chosen)]

    def _fault(self, what: str) -> InputError:
        return InputError(printable(f"{type(self.task).__name__}, example {self.index}: {what}"))


def _is_list(value: Any) -> bool:
    return isinstance(value, Sequence | np.ndarray)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real | np.bool_) and math.isfinite(value)


def _close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-6)


def _brief(value: Any) -> str:
    return reprlib.repr(value)
