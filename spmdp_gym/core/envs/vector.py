"""The native vector env: a `Batch` of N behind Gymnasium's vector interface."""

import operator
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv

from ... import features
from ...errors import InputError, check_choice
from ..batch import STEP_COUNTER, Batch, Oracle, Transition, illegal_action, prediction, require
from ..candidates import CandidateBatch, Candidates
from ..settings import check_count, check_options
from ..spaces import CandidateBatchSpace, LegalActionBatch, LegalActions
from .copies import HasSpec, copy_sharing
from .deferred import Deferred, DeferredInfo
from .illegal import Penalties
from .seals import SEALS
from .time_limit import TimeLimitBatch

_RESTARTING = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP


class Step(NamedTuple):
    """What the env was given and gave in one step, before any wrapper changed it."""

    actions: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    loss: np.ndarray
    illegal: np.ndarray


class Player(Protocol):
    """What the env reads of a learner that plays it through wrappers."""

    driven: bool  # Whether it chooses each slot's example. Finished slots then wait for it.
    chosen: bytes | None  # The bytes of this step's actions, if it chose them among `shown`.

    def deal(self, count: int) -> np.ndarray:
        """The examples of the next episodes."""


class StructuredVectorEnv(HasSpec, VectorEnv):
    """Steps `num_envs` episodes of `env` together. Observations are `CandidateBatch`es.

    Each `group` neighbouring slots play one example. A slot that has finished waits, with no
    candidates and no reward, until its whole group moves to the next example.
    """

    action_space: LegalActionBatch
    last_step: Step
    player: Player | None = None  # It is set during a learner's call. Infos are then deferred.
    # A wrapper sets this before a step, for the slots whose actions stand in for illegal ones.
    marked_illegal: np.ndarray | None = None

    def __init__(
        self,
        env: Any,  # A `StructuredEnv`, whose module imports this one.
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        group: int = 1,
        max_episode_steps: int | None = None,
    ) -> None:
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        check_choice("autoreset_mode", mode, [each.value for each in AutoresetMode])
        self.single_env = env
        self.num_envs = check_count("num_envs", num_envs)
        self.group = check_group(group, num_envs, f"num_envs={num_envs}")
        if max_episode_steps is not None:
            check_count("max_episode_steps", max_episode_steps)
        self.max_episode_steps = max_episode_steps
        self.autoreset_mode = AutoresetMode(mode)
        self.metadata = env.metadata | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = env.render_mode
        self.n_features, self.n_examples = env.n_features, env.n_examples
        self.single_action_space = LegalActions(env.max_actions)
        self.single_observation_space = env.observation_space
        self.action_space = LegalActionBatch(env.max_actions, num_envs)
        self.observation_space = CandidateBatchSpace([env.observation_space] * num_envs)
        self.live_batch, self.penalties = self.batch(shows_cut=True), Penalties(num_envs)
        self._slots, self._all = np.arange(num_envs), np.ones(num_envs, np.bool_)
        self._examples = np.zeros(num_envs, np.int64)
        self._generators: dict[int, np.random.Generator] = {}  # Of slots with seeds of their own.
        self._final: Candidates | None = None  # Every episode's last observation, which is empty.
        self.shown: CandidateBatch | None = None  # The latest observation, before any wrapper.
        self._masks: np.ndarray | None = np.ones((num_envs, env.max_actions), np.int8)
        self._deferred: list[weakref.ref[Deferred]] = []  # Of the latest info.

    @property
    def driven(self) -> bool:
        """Whether a slot that has finished waits for a `reset`, whatever the autoreset mode."""
        return self.player is not None and self.player.driven

    @property
    def masks(self) -> np.ndarray:
        """[slots, actions] int8. Which actions are legal. Users get copies."""
        if self._masks is None:
            self._masks = self._masks_of(self.shown)
        return self._masks

    def batch(self, shows_cut: bool = False) -> Batch:
        """`num_envs` idle slots with this env's time limit."""
        batch, limit = self.single_env.batch(self.num_envs), self.max_episode_steps
        return TimeLimitBatch(batch, limit, shows_cut) if limit else batch

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[CandidateBatch, dict[str, Any]]:
        """Start every slot, or those in `options["reset_mask"]`.

        `options["index"]` is one example for all of them, one for each group, or one for each slot.
        `seed` is one number for the whole env, or a list that seeds each slot as a single env is
        seeded.
        """
        options = check_options(options, "index", "reset_mask")
        slots, examples = self._chosen(options.get("reset_mask")), options.get("index")
        if examples is not None:
            group = 1 if self.driven else self.group
            examples = examples_for(examples, len(slots), group, self.single_env.index_limit)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            self._generators = {}
        elif seed is not None:
            self._seed_each(slots, list(seed))
        self.settle()
        self._start(slots, examples)
        return self._observe(), self._info(self._slots_info)

    def step(
        self, actions: Any
    ) -> tuple[CandidateBatch, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play one action in each slot, and restart groups as `autoreset_mode` says.

        The action of a slot that has finished is ignored, and may be -1.
        """
        if self.shown is None:
            raise ResetNeeded("Some slots have no episode under way. Call reset().")
        if SEALS.get():
            self.single_env.check_open("step")
        self.settle()
        mode, given = None if self.driven else self.autoreset_mode, np.array(actions)
        playing, due = self.live_batch.active.copy(), self._finished_groups()
        actions, illegal, any_illegal = self._legalise(given)
        if mode is AutoresetMode.DISABLED and (due.all() or (given[due] >= 0).any()):
            raise ResetNeeded("Some slots have no episode under way. Call reset().")
        reward, terminated, truncated = self._play(actions, illegal, any_illegal)
        loss = self.live_batch.loss.copy()
        outcome = reward.copy(), terminated.copy(), truncated.copy()
        self.last_step = Step(given, *outcome, loss, illegal)
        if counter := STEP_COUNTER.get():
            counter(int(np.count_nonzero(playing)), loss[terminated | truncated])
        finals = None
        if mode is AutoresetMode.SAME_STEP:
            ended = terminated | truncated
            finals = self._finals(ended, illegal) if ended.any() else {}
            due = self._finished_groups()
            playing &= ~due
        if mode in _RESTARTING:
            self._start(due.nonzero()[0])
        observation, info = self._observe(), self._info(self._step_info, playing, finals)
        return observation, reward, terminated, truncated, info

    def settle(self) -> None:
        """Before the slots change: build what is deferred, if a wrapper has kept its info."""
        while self._deferred:
            if kept := self._deferred.pop()():
                kept.get()

    def fork(self, sources: Any) -> CandidateBatch:
        """Make each slot i a copy of what slot `sources[i]` is now, and give the observation.

        A copy goes on as its source would: it has the same example, output, loss and steps taken.
        Wrappers are not told.
        """
        self._check_started()
        targets, sources = copies_for(sources, self.num_envs)
        batch: Any = self.live_batch
        self.settle()
        batch.copy_slots(targets, sources)
        self.penalties.copy_slots(targets, sources)
        self._examples[targets] = self._examples[sources]
        return self._observe()

    def _finished_groups(self) -> np.ndarray:
        """For each slot, whether its whole group has finished."""
        active = self.live_batch.active
        if self.group == 1:
            return ~active
        return ~active.reshape(-1, self.group).any(axis=1).repeat(self.group)

    def _play(self, actions: np.ndarray, illegal: np.ndarray, any_illegal: bool) -> Transition:
        batch, penalties = self.live_batch, self.penalties
        if self.single_env.on_illegal != "worst" or not (any_illegal or penalties.unaided):
            return batch.step(actions)
        before = penalties.owed.copy()
        for slot in np.flatnonzero(illegal).tolist():
            penalties.charge(batch, slot, self.masks[slot], actions[slot])
        reward, terminated, truncated = batch.step(actions)
        return reward + batch.reward(before, penalties.owed, terminated), terminated, truncated

    def action_masks(self) -> np.ndarray:
        """Which actions are legal, a row for each slot."""
        return self.masks.astype(np.bool_)

    def oracle_costs(self) -> np.ndarray:
        """The oracle's cost of each of `obs.actions`, in one array. Each slot's best cost 0."""
        self.single_env.check_open("oracle_costs")
        self._check_started()
        return require(self.live_batch, Oracle, "oracle_costs").oracle_costs()

    @property
    def reward_scale(self) -> np.ndarray:
        """A factor for each slot's next reward, so that one good decision earns about 1.

        With it, one learning rate suits every task. It never depends on the gold output.
        """
        return self.live_batch.reward_scale.copy()

    def for_split(self, name: str) -> "StructuredVectorEnv":
        """A new vector env of another split, with this one's vocabulary and no wrappers."""
        env = self.single_env.for_split(name)
        shape = self.num_envs, self.autoreset_mode, self.group, self.max_episode_steps
        twin = StructuredVectorEnv(env, *shape)
        twin.spec = self._spec_with(self.single_env.split_keywords(name))
        return twin

    def for_inputs(self, inputs: Iterable[Any]) -> "StructuredVectorEnv":
        """A vector env for a planner, with a slot for each input and no gold output, as a single
        env's `for_inputs` gives it. It has no groups and no time limit."""
        return self.single_env.for_inputs(inputs)

    def current(self, slot: int) -> tuple[Any, Any]:
        """A slot's raw input and partial output, as the problem's views take them."""
        self._check_started()
        return self.single_env.examples.inputs[self._examples[slot]], self.live_batch.partial(slot)

    def render(self) -> Any:
        """One frame for each slot."""
        if self.render_mode is None:
            return None
        problem = self.single_env.problem
        view = problem.show if self.render_mode == "ansi" else problem.draw
        return tuple(view(*self.current(slot)) for slot in range(self.num_envs))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy in the same state, which shares the corpus."""
        return copy_sharing(self, memo, self._spec, self._final)

    def _check_started(self) -> None:
        if self.shown is None:
            raise ResetNeeded("There is no episode yet. Call reset().")

    def _chosen(self, reset_mask: Any) -> np.ndarray:
        """The slots to reset. Whole numbers are refused: [0, 1] could be a mask or two slots."""
        if reset_mask is None:
            return self._slots
        mask = np.asarray(reset_mask)
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise InputError(
                f"reset_mask must have a bool for each of the {self.num_envs} slots, "
                f"not {mask.dtype} values of shape {mask.shape}."
            )
        groups = mask.reshape(-1, 1 if self.driven else self.group)
        if (groups != groups[:, :1]).any():
            raise InputError(f"reset_mask must take or leave whole groups of {self.group} slots.")
        return self._slots[mask]

    def _seed_each(self, slots: np.ndarray, seeds: list[Any]) -> None:
        if len(seeds) != self.num_envs:
            raise InputError(f"{self.num_envs} slots need as many seeds, not {len(seeds)}.")
        self._generators |= {
            slot: seeding.np_random(check_count("seed", seeds[slot], 0))[0]
            for slot in slots.tolist()
            if seeds[slot] is not None
        }

    def _draw(self, slots: np.ndarray) -> np.ndarray:
        """A random example for each of these slots, the same within a group."""
        limit = self.single_env.index_limit
        if self.player and limit == self.n_examples:  # Generated examples have no passes to deal.
            return self.player.deal(len(slots))
        slots = slots[:: self.group]
        uniforms = self.np_random.random(len(slots))
        if self._generators:
            for k, slot in enumerate(slots.tolist()):
                uniforms[k] = self._generators.get(slot, self.np_random).random()
        return (uniforms * limit).astype(np.int64).repeat(self.group)

    def _start(self, slots: np.ndarray, examples: np.ndarray | None = None) -> None:
        if not len(slots):
            return
        examples = self._draw(slots) if examples is None else examples
        self.live_batch.begin(slots, examples)
        self._examples[slots] = examples
        self.penalties.clear(slots)
        if np.count_nonzero(self.live_batch.active[slots]) < len(slots):
            empty = examples[~self.live_batch.active[slots]][0]
            raise InputError(f"Example {empty} has no action in its initial state.")

    def _legalise(self, given: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        """The actions to play, which slots' were illegal, and whether any were."""
        if given.shape != (self.num_envs,) or given.dtype.kind not in "iu":
            raise InputError(f"{self.num_envs} whole-number actions are needed, not {given!r}.")
        illegal = np.zeros(self.num_envs, np.bool_)
        if player := self.player:
            chosen, player.chosen = player.chosen, None  # A wrapper may play them again, later.
            if given.tobytes() == chosen and self.marked_illegal is None:
                return given, illegal, False
        actions = given.astype(np.int64)
        count = features.selection.legalise(self.masks, self.live_batch.active, actions, illegal)
        if count < 0:
            limit = self.single_env.max_actions
            raise InputError(
                f"Actions must lie in 0..{limit - 1}, or be -1 in a slot that has finished, "
                f"not {given.tolist()}."
            )
        if self.marked_illegal is not None:
            illegal |= self.marked_illegal & self.live_batch.active
            count, self.marked_illegal = np.count_nonzero(illegal), None
        if count and self.single_env.on_illegal == "raise":
            slot = int(illegal.argmax())
            raise illegal_action(given[slot], slot)
        return actions, illegal, count > 0

    def _endings(self, later: Callable[..., Any]) -> dict[str, Any]:
        """The info of the episodes that have just terminated. `later` calls what is slow."""
        terminated, loss = self.last_step.terminated, self.last_step.loss
        if not np.count_nonzero(terminated):
            return {}
        return {
            "prediction": later(self._predictions),
            "_prediction": terminated.copy(),
            "loss": (loss + self.penalties.owed) * terminated,
            "_loss": terminated.copy(),
        }

    def _predictions(self) -> np.ndarray:
        predictions = np.empty(self.num_envs, object)
        for slot in self.last_step.terminated.nonzero()[0].tolist():
            predictions[slot] = prediction(self.live_batch, slot)
        return predictions

    def _finals(self, ended: np.ndarray, illegal: np.ndarray) -> dict[str, Any]:
        """The last observation and info of each episode that ended, for same-step autoreset."""
        observations, masks = np.full(self.num_envs, None), np.zeros_like(self.masks)
        for slot in np.flatnonzero(ended).tolist():
            if not self.last_step.terminated[slot]:
                observations[slot] = self.live_batch.truncated_candidates()[slot]
                masks[slot, observations[slot].actions] = 1
                continue
            if self._final is None:
                self._final = self.live_batch.candidates()[slot]
            observations[slot], masks[slot, 0] = self._final, 1
        own = {"action_mask": masks, "illegal_action": illegal & ended}
        own["index"] = self._examples * ended
        ending = self._endings(operator.call) | own | {f"_{key}": ended.copy() for key in own}
        finals = {"final_obs": observations, "final_info": ending}
        return finals | {f"_{key}": ended.copy() for key in finals}

    def _observe(self) -> CandidateBatch:
        observation, self.shown = self.live_batch.candidates(), None
        self._masks = None if self.player else self._masks_of(observation)
        self.action_space.legal = observation._actions, observation._factors.offsets
        self.shown = observation
        return observation

    def _masks_of(self, states: Any) -> np.ndarray:
        masks = np.zeros((self.num_envs, self.single_env.max_actions), np.int8)
        highest = features.selection.fill_masks(masks, states._actions, states._factors.offsets)
        if highest >= masks.shape[1]:
            raise self.single_env.too_many_actions(highest)
        return masks

    def _later(self, compute: Callable[..., Any], *arguments: Any) -> Any:
        """`compute(*arguments)`, which is deferred while a learner plays the env."""
        if not self.player:
            return compute(*arguments)
        self._deferred.append(weakref.ref(value := Deferred(compute, *arguments)))
        return value

    def _info(self, build: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
        return DeferredInfo(self._later(build, *arguments)) if self.player else build(*arguments)

    def _slots_info(self) -> dict[str, Any]:
        """The info that all slots have. Gymnasium marks which slots have `key` under `_key`."""
        masks = self._later(lambda: self.masks.copy())
        info = {"action_mask": masks, "index": self._examples.copy()}
        return info | {"_action_mask": self._all.copy(), "_index": self._all.copy()}

    def _step_info(self, playing: np.ndarray, finals: dict[str, Any] | None) -> dict[str, Any]:
        illegal = {"illegal_action": self.last_step.illegal, "_illegal_action": playing}
        ending = self._endings(self._later) if finals is None else finals
        return self._slots_info() | illegal | ending


def vector_entry_point(make_env: Callable[..., Any]) -> Callable[..., VectorEnv]:
    """What `gymnasium.make_vec` calls to get the native vector env of `make_env`."""

    def make_vector(
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        group: int = 1,
        max_episode_steps: int | None = None,
        **keywords: Any,
    ) -> VectorEnv:
        env = make_env(**keywords)
        return StructuredVectorEnv(env, num_envs, autoreset_mode, group, max_episode_steps)

    return make_vector


def check_group(group: Any, n_slots: int, slots_in_words: str) -> int:
    """`group`, if the slots can be shared out into groups of that size."""
    if n_slots % check_count("group", group):
        raise InputError(f"group={group} does not divide {slots_in_words}.")
    return int(group)


def examples_for(index: Any, n_slots: int, group: int, n_examples: int) -> np.ndarray:
    """Each slot's example, from one for all, one for each group, or one for each slot."""
    examples = _numbers("index", index, n_examples)
    if len(examples) not in (1, n_slots // group, n_slots):
        groups = f"{n_slots // group} groups or " * (group > 1)
        raise InputError(
            f"index has {len(examples)} examples. Give one, or one for each of the "
            f"{groups}{n_slots} slots."
        )
    examples = examples.repeat(n_slots // max(len(examples), 1))
    if group > 1 and (examples != examples[::group].repeat(group)).any():
        raise InputError(f"index must be the same within each group of {group} slots, not {index}.")
    return examples


def copies_for(sources: Any, n_slots: int) -> tuple[np.ndarray, np.ndarray]:
    """The slots that a fork changes, and the source of each."""
    sources = _numbers("source", sources, n_slots)
    if len(sources) != n_slots:
        raise InputError(
            f"fork needs a source for each of the {n_slots} slots, not {len(sources)}."
        )
    (targets,) = (sources != np.arange(n_slots)).nonzero()
    return targets, sources[targets]


def _numbers(name: str, given: Any, limit: int) -> np.ndarray:
    """Whole numbers in 0..limit - 1."""
    values = np.ravel(given if isinstance(given, np.ndarray) else np.array(given, object))
    if values.dtype.kind in "iu" and ((values >= 0) & (values < limit)).all():
        return values.astype(np.int64)
    for value in values.tolist():
        if check_count(name, value, low=0) >= limit:
            raise InputError(f"{name} {value} is outside 0..{limit - 1}.")
    return values.astype(np.int64)
