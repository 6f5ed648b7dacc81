"""The Gymnasium env that every task shares. It plays a `Batch` with one slot."""

import copy
import dataclasses
import functools
import inspect
import operator
import os
import re
from typing import Any, NamedTuple, Self, TypeVar

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded

from ...errors import InputError, check_choice
from ..batch import STEP_COUNTER, Batch, Oracle, require
from ..candidates import Candidates
from ..losses import FunctionLossBatch, LossFunction, loss_name, unknown_loss
from ..problem import Examples, Problem, Splits, digest
from ..settings import check_count
from ..spaces import CandidatesSpace, LegalActions
from ..user_values import fingerprint
from .illegal import MANY, ON_ILLEGAL, Penalties, tell_of_fallbacks

Env = TypeVar("Env")

_SLOT = np.zeros(1, np.int64)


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


class StructuredEnv(HasSpec, gymnasium.Env[Candidates, np.int64]):
    """An SP-MDP (the paper's section 3.1) over a problem and some of its examples.

    `corpus` is the name of the built-in data, or None.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}  # noqa: RUF012
    action_space: LegalActions
    examples: Examples  # This split's inputs and gold outputs.
    # Both are None for a `TaskEnv` that was given its examples directly.
    split: str | None = None
    splits: Splits | None = None
    loss_function: LossFunction | None = None  # The user's, in place of the family's loss.

    def __init__(
        self,
        problem: Problem,
        examples: Examples,
        corpus: str | None = None,
        /,
        *,
        max_actions: int,
        reward: str = "per-decision",
        loss: str | LossFunction | None = None,
        on_illegal: str = "worst",
        render_mode: str | None = None,
        **unknown: Any,
    ) -> None:
        for name in unknown:
            check_choice("environment setting", name, _keywords(type(self)))
        check_choice("reward", reward, ("per-decision", "per-episode"))
        check_choice("on_illegal", on_illegal, ON_ILLEGAL)
        check_choice("render_mode", render_mode, (None, *self.metadata["render_modes"]))
        self.named_loss(loss)
        self.problem = problem
        self.corpus = corpus
        self.per_episode = reward == "per-episode"
        self.on_illegal = on_illegal
        self.render_mode = render_mode
        self.max_actions = check_count("max_actions", max_actions)
        self._take(examples)

    def named_loss(self, loss: Any, *names: str) -> str | None:
        """Take the keyword `loss`: give it back if it is one of the family's `names`.

        A function is kept for this env's batches, and then the family uses its default.
        """
        if callable(loss):
            self.loss_function = loss
            return None
        if loss is not None and not (isinstance(loss, str) and loss in names):
            raise unknown_loss(loss, names)
        return loss

    def _take(self, examples: Examples) -> None:
        """Become an env of these examples, with no episode under way."""
        if not len(examples):
            raise InputError("There are no examples to play.")
        for cached in ("live_batch", "_np_random", "_np_random_seed"):
            vars(self).pop(cached, None)
        self.examples = examples
        self._encoded: list[Any] = []  # Empty until first use. Copies of the env share the list.
        self.action_space = LegalActions(self.max_actions)
        self.observation_space = CandidatesSpace(self.max_actions, self.problem.space)
        self._example = -1
        self._input: Any = None
        self.played: list[int] = []  # This episode's actions.
        self.shown: Candidates | None = None  # The latest observation, before any wrapper.
        self._action = np.zeros(1, np.int64)
        self._mask = np.ones(self.max_actions, np.int8)  # Shared: users get copies.
        self._running = False
        self._states = StateMaker(self.problem, examples)
        self.penalties = Penalties(1)
        self._penalised: set[int] = set()  # Places in `played`.
        # A wrapper sets the first before a step whose action stands in for an illegal one.
        self.marked_illegal = self.was_illegal = False
        self._stand_ins = 0

    @property
    def n_features(self) -> int:
        """The length of a weight vector."""
        return self.problem.space.n_features

    @property
    def n_examples(self) -> int:
        """How many examples this split has."""
        return len(self.examples)

    @property
    def traits(self) -> dict[str, Any]:
        """The facts about this env that choose an agent's preset."""
        reward = "per-episode" if self.per_episode else "per-decision"
        traits = {"family": self.problem.family, "reward": reward} | self.problem.traits
        if self.loss_function is not None:
            traits["loss_function"] = loss_name(self.loss_function)
        return traits

    @property
    def encoded(self) -> Any:
        """The examples as the problem's batches read them, computed on first use."""
        if not self._encoded:
            self._encoded.append(self.problem.encode(self.examples))
        return self._encoded[0]

    def batch(self, size: int) -> Batch:
        """`size` idle slots over this env's examples, with its loss and its kind of reward."""
        return self.rewarding(self.problem.batch(self.encoded, size), self.examples)

    def rewarding(self, batch: Batch, examples: Examples) -> Batch:
        """A problem's idle batch over `examples`, given this env's loss and kind of reward."""
        if self.loss_function is not None:
            batch = FunctionLossBatch(batch, self.loss_function, examples.golds_for_oracle())
        batch.per_episode = self.per_episode
        return batch

    @functools.cached_property
    def live_batch(self) -> Batch:
        """The batch of one that `step` plays."""
        return self.batch(1)

    def for_split(self, name: str) -> Self:
        """A new env of another split, with this one's vocabulary and keywords, and no wrappers.

        Weights that were learned on this env mean the same there. So, to tune settings, learn on
        an env with `split="fit"`, and score on its `for_split("dev")`.
        """
        if self.splits is None:
            raise InputError(
                "This TaskEnv was given its examples directly, so it has no splits. "
                "Use register_task, or make another TaskEnv of the same task."
            )
        twin = copy.copy(self)
        twin._take(self.splits.examples(name))
        twin.split, twin.spec = name, self._spec_with(self.split_keywords(name))
        return twin

    def split_keywords(self, name: str) -> dict[str, Any]:
        """The keywords with which `gym.make` gives the env that `for_split(name)` does."""
        return {"split": name}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Candidates, dict[str, Any]]:
        """Start on a random example, or on `options["index"]`."""
        index = check_options(options, "index").get("index") if options else None
        index = None if index is None else self.check_index(index)
        super().reset(seed=seed)
        self._begin(int(self.np_random.random() * self.n_examples) if index is None else index)
        if not self.live_batch.active[0]:
            raise InputError(f"Example {self._example} has no action in its initial state.")
        return self._observe(), {"action_mask": self._mask.copy(), "index": self._example}

    def step(self, action: Any) -> tuple[Candidates, float, bool, bool, dict[str, Any]]:
        """Play `action`. The last step's info has the `prediction` and its `loss`."""
        if not self._running:
            raise ResetNeeded("There is no episode under way. Call reset().")
        action = self._check_id(action)
        illegal = self.was_illegal = self.marked_illegal or not self._mask.item(action)
        batch, penalties = self.live_batch, self.penalties
        before = batch.loss.item(0) + penalties.owed.item(0)
        if illegal:
            action = self._stand_in(action)
        self._action[0] = action
        batch.advance(self._action)
        self.played.append(action)
        loss = batch.loss.item(0) + penalties.owed.item(0)
        observation = self._observe()
        info: dict[str, Any] = {"action_mask": self._mask.copy(), "index": self._example}
        info["illegal_action"] = illegal
        ended = not self._running
        if ended:
            info["prediction"], info["loss"] = prediction(batch, 0), loss
        if counter := STEP_COUNTER.get():
            counter(1, batch.loss[: int(ended)].copy())
        return observation, batch.reward(before, loss, ended), ended, False, info

    def _stand_in(self, action: int) -> int:
        """The action to play for an illegal one."""
        self.marked_illegal = False
        if self.on_illegal == "raise":
            raise _illegal(action)
        action = action if self._mask.item(action) else int(self._mask.argmax())
        if self.on_illegal == "worst":
            self.penalties.charge(self.live_batch, 0, self._mask, action)
            self._penalised.add(len(self.played))
        self._stand_ins += 1
        if self._stand_ins == MANY:
            tell_of_fallbacks()
        return action

    def render(self) -> Any:
        """The input and the partial output, as text or as a picture."""
        if self.render_mode is None:
            return None
        view = self.problem.show if self.render_mode == "ansi" else self.problem.draw
        return view(*self.current())

    def current(self) -> tuple[Any, Any]:
        """The raw input and the partial output, as the problem's views take them."""
        self._check_started()
        return self._input, self.live_batch.partial(0)

    def action_masks(self) -> np.ndarray:
        """Which actions are legal. A final state allows action 0, so that samplers have one."""
        return self._mask.astype(np.bool_)

    def action_name(self, action: int) -> str:
        """The name of a legal action, such as its label."""
        return self.live_batch.action_name(0, self._check_legal(action))

    def named_features(self, action: int) -> dict[str, float]:
        """A legal action's features in the current state, by name."""
        return self.live_batch.named_features(0, self._check_legal(action))

    def oracle_costs(self) -> np.ndarray:
        """The oracle's cost of each of `obs.actions`, in that order. The best ones cost 0."""
        self._check_started()
        return require(self.live_batch, Oracle, "oracle_costs").oracle_costs()

    def clone_state(self) -> EnvState:
        """The current state, as a small value that can be pickled."""
        self._check_started()
        actions = (~a if k in self._penalised else a for k, a in enumerate(self.played))
        return self._states.make(self.split, self._example, tuple(actions))

    def restore_state(self, state: EnvState) -> Candidates:
        """Go back to a state from `clone_state`, and give its observation.

        The state must come from this env, or from one with the same data, split and features.
        """
        self._states.check(self.split, state)
        self._begin(self.check_index(state.example))
        for action in state.actions:
            if action < 0:
                self._observe()
                action = self._stand_in(~action)
            self.live_batch.step([action])
            self.played.append(action)
        return self._observe()

    def check_index(self, index: Any) -> int:
        """Check that `index` is the number of one of this split's examples, and give it."""
        if check_count("index", index, low=0) >= self.n_examples:
            raise InputError(f"index {index} is outside 0..{self.n_examples - 1}.")
        return int(index)

    def too_many_actions(self, highest: int) -> InputError:
        """The error for a state whose highest action id does not fit the action space."""
        return InputError(
            f"This state needs {highest + 1} action ids, but max_actions is {self.max_actions}. "
            f"Make the environment with max_actions={highest + 1} or more."
        )

    def _begin(self, example: int) -> None:
        self._running = self.marked_illegal = False
        self.penalties.clear(_SLOT)
        self._penalised = set()
        self._action[0] = example
        self.live_batch.begin(_SLOT, self._action)
        self._example, self._input, self.played = example, self.examples.inputs[example], []

    def _observe(self) -> Candidates:
        snapshot = self.live_batch.candidates()
        legal = snapshot._actions
        count = len(legal)
        highest = legal.item(-1) if count else 0
        if highest >= self.max_actions:
            self._running = False
            raise self.too_many_actions(highest)
        lowest = legal.item(0) if count else 0
        if highest - lowest < count or not count:
            self._mask = _range_mask(self.max_actions, lowest, highest)
        else:
            self._mask = np.zeros(self.max_actions, np.int8)
            self._mask[legal.astype(np.intp)] = 1
        self._running = count > 0
        self.action_space.legal = legal
        episode = (self.problem, self._input, self.played, len(self.played))
        self.shown = shown = Candidates(snapshot._factors, legal, snapshot._space, episode)
        return shown

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy in the same state, which shares the corpus."""
        corpus = self.problem, self.examples, self.splits, self._encoded, self._states, self._input
        return copy_sharing(self, memo, *corpus, self._spec, self.loss_function)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copied action space forgets which actions are legal, but a copied env does not."""
        vars(self).update(state)
        if self.shown is not None:
            self.action_space.legal = self.shown._actions

    def _check_started(self) -> None:
        if self._example < 0:
            raise ResetNeeded("There is no episode yet. Call reset().")

    def _check_id(self, action: Any) -> int:
        try:
            number = operator.index(action)
        except TypeError:
            raise InputError(f"An action is a whole number, not {action!r}.") from None
        if not 0 <= number < self.max_actions:
            raise InputError(f"Action {number} is outside 0..{self.max_actions - 1}.")
        return number

    def _check_legal(self, action: Any) -> int:
        self._check_started()
        number = self._check_id(action)
        if not (self._running and self._mask[number]):
            raise _illegal(number)
        return number


def check_options(options: Any, *names: str) -> dict[str, Any]:
    """The options of a `reset`, which may have only these names."""
    for name in options or ():
        check_choice("reset option", name, names)
    return options or {}


def copy_sharing(env: Env, memo: dict[int, Any], *shared: Any) -> Env:
    """A deep copy of a single or vector env, but for `shared`. Its batch is forked."""
    memo |= {id(each): each for each in shared}
    if batch := vars(env).get("live_batch"):
        memo[id(batch)] = batch.fork(np.arange(batch.size))
    twin = memo[id(env)] = object.__new__(type(env))
    state = copy.deepcopy(vars(env), memo)
    getattr(twin, "__setstate__", vars(twin).update)(state)
    return twin


def _illegal(action: int) -> InputError:
    return InputError(f"Action {action} is illegal in this state. See obs.actions.")


@functools.lru_cache(maxsize=32)
def _range_mask(size: int, lowest: int, highest: int) -> np.ndarray:
    mask = np.zeros(size, np.int8)
    mask[lowest : highest + 1] = 1
    return mask


def prediction(batch: Batch, slot: int) -> Any:
    """A slot's output for `info`. Lists and arrays become tuples, which vector envs can hold."""
    output = batch.output(slot)
    if isinstance(output, np.ndarray):
        output = output.tolist()
    return tuple(output) if isinstance(output, list) else output


def _keywords(env_class: type) -> list[str]:
    """The keyword-only arguments of an env class and of its bases."""
    names = [
        parameter.name
        for base in env_class.__mro__
        if issubclass(base, StructuredEnv)
        for parameter in inspect.signature(base).parameters.values()
        if parameter.kind is parameter.KEYWORD_ONLY
    ]
    return list(dict.fromkeys(names))
