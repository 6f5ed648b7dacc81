"""The Gymnasium env that every task shares. It plays a `Batch` with one slot."""

import copy
import functools
import inspect
import operator
from collections.abc import Iterable, Mapping
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from ...errors import InputError, check_choice
from ..batch import STEP_COUNTER, Batch, Oracle, prediction, require
from ..candidates import Candidates
from ..losses import FunctionLossBatch, LossFunction, loss_name, unknown_loss
from ..problem import Examples, Problem
from ..settings import check_count, check_options
from ..spaces import CandidatesSpace, LegalActions
from .copies import EnvState, HasSpec, StateMaker, copy_sharing
from .illegal import MANY, ON_ILLEGAL, Penalties, tell_of_fallbacks
from .planning import PlanningEnv
from .seals import SEALS, HasGold

_SLOT = np.zeros(1, np.int64)


class StructuredEnv(HasSpec, HasGold, gymnasium.Env[Candidates, np.int64]):
    """An SP-MDP (the paper's section 3.1) over a problem and some of its examples.

    `corpus` is the name of the built-in data, or None.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}  # noqa: RUF012
    action_space: LegalActions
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
        return len(self._examples)

    @property
    def index_limit(self) -> int:
        """Examples have numbers below this. If they are generated, it is above `n_examples`."""
        return self._examples.index_limit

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
            self._encoded.append(self.problem.encode(self._examples))
        return self._encoded[0]

    def batch(self, size: int) -> Batch:
        """`size` idle slots over this env's examples, with its loss and its kind of reward."""
        self.check_open("Playing this env")
        return self.rewarding(self.problem.batch(self.encoded, size), self._examples)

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
        if self._splits is None:
            raise InputError(
                "This TaskEnv was given its examples directly, so it has no splits. "
                "Use register_task, or make another TaskEnv of the same task."
            )
        twin = copy.copy(self)
        twin._take(self._splits.examples(name))
        twin.split, twin.spec = name, self._spec_with(self.split_keywords(name))
        return twin

    def for_inputs(self, inputs: Iterable[Any]) -> PlanningEnv:
        """A vector env for a planner to search in, with a slot for each input, and with `fork`.

        It has this env's vocabulary, and no gold output and no wrappers. So its rewards are 0,
        unless the task has an `input_loss`.
        """
        settings: dict[str, Any] = {"on_illegal": self.on_illegal, "render_mode": self.render_mode}
        settings["reward"] = "per-episode" if self.per_episode else "per-decision"
        return planning_env(self.problem, inputs, self.max_actions, **settings)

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
        self._begin(int(self.np_random.random() * self.index_limit) if index is None else index)
        if not self.live_batch.active[0]:
            raise InputError(f"Example {self._example} has no action in its initial state.")
        return self._observe(), {"action_mask": self._mask.copy(), "index": self._example}

    def step(self, action: Any) -> tuple[Candidates, float, bool, bool, dict[str, Any]]:
        """Play `action`. The last step's info has the `prediction` and its `loss`."""
        if not self._running:
            raise ResetNeeded("There is no episode under way. Call reset().")
        if SEALS.get():
            self.check_open("step")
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
        self.check_open("oracle_costs")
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
        if check_count("index", index, low=0) >= self.index_limit:
            raise InputError(f"index {index} is outside 0..{self.index_limit - 1}.")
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
        self._example, self._input, self.played = example, self._examples.inputs[example], []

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
        self.shown = Candidates(snapshot._factors, legal, snapshot._space, snapshot.clock, episode)
        return self.shown

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy in the same state, which shares the corpus."""
        corpus = self.problem, self._examples, self._splits, self._encoded, self._states
        return copy_sharing(self, memo, *corpus, self._input, self._spec, self.loss_function)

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


def planning_env(
    problem: Problem,
    inputs: Iterable[Any],
    max_actions: int = 1,
    played: Iterable[int] = (),
    **settings: Any,
) -> PlanningEnv:
    """The env that `for_inputs` gives. Its episodes start with the actions `played`.

    It is made from the problem alone, which holds no corpus.
    """
    if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
        raise InputError("for_inputs needs a list of inputs. Put a single one in brackets.")
    if not (inputs := list(inputs)):
        raise InputError("for_inputs needs one or more inputs.")
    examples = problem.without_gold(inputs)
    encoded = problem.encode(examples)  # First, since this is what names a bad input.
    max_actions = max(max_actions, problem.most_actions(inputs))
    env = StructuredEnv(problem, examples, max_actions=max_actions, **settings)
    env._encoded.append(encoded)
    return PlanningEnv(env, tuple(played))


def _illegal(action: int) -> InputError:
    return InputError(f"Action {action} is illegal in this state. See obs.actions.")


@functools.lru_cache(maxsize=32)
def _range_mask(size: int, lowest: int, highest: int) -> np.ndarray:
    mask = np.zeros(size, np.int8)
    mask[lowest : highest + 1] = 1
    return mask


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
