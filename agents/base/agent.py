"""What every agent offers: `learn`, `act`, `predict` and `save`."""

import contextlib
import copy
import dataclasses
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

import spmdp_gym
from envs_registry import ENVS
from spmdp_gym import CandidateBatch, Candidates, InputError
from spmdp_gym.core.batch import Batch, steps_counted_by
from spmdp_gym.core.envs.seals import SEALS, TEST, sealed_by
from spmdp_gym.core.problem import Examples, Problem, digest
from spmdp_gym.core.resolved import ResolvedEnv
from spmdp_gym.core.settings import check_count, parse_settings
from spmdp_gym.errors import check_choice, notice

from ..presets import preset
from ..search.decoding import play_examples, prediction_batch
from ..storage import model_file
from ..training.checkpoints import Checkpoint
from ..training.notices import check_against_chance
from ..training.plan import Plan, Record, Totals
from ..training.progress import logging_to

# The keywords of an env that name the user's files.
PATH_KEYWORDS = ("train", "dev", "test")
# Keywords that choose the examples, or how they are served. A model does not remember these.
_NOT_OF_THE_TASK = {*PATH_KEYWORDS, "corpus", "split", "vocabulary", "render_mode"}
_NOT_OF_THE_TASK |= {"num_envs", "vectorization_mode", "autoreset_mode"}

_TEACHERS = {"oracle": "the oracle", "gold": "the gold outputs"}
# Whoever turns `normalise` off wants the textbook's updates, so no preset may set these.
_BEYOND_THE_TEXTBOOK = ("adaptive", "baseline", "clip", "n_steps", "tolerance")
_GROUP_SETTINGS = ("group", "samples")  # Names for how many episodes share an example.


@dataclasses.dataclass(frozen=True)
class NoSettings:
    """The settings of an agent that has none."""


class Agent(ABC):
    """A policy that can learn, act, predict and be saved.

    Its keyword arguments are its settings. Those left out come from the preset for the env that it
    learns on.
    """

    name: str  # As `--agent` and `make_agent` take it.
    Settings: ClassVar[type] = NoSettings
    # What teaches it: "reward", the "oracle", or the "gold" outputs. None where that is not known.
    learns_from: Any = None
    needs_gold: ClassVar[bool] = False  # Whether it reads gold outputs to choose its actions.
    resumable: ClassVar[bool] = False  # Whether a checkpoint can hold all of its training state.
    all_or_nothing: ClassVar[bool] = False  # Whether it has no weights until a solver is done.
    starts_afresh: ClassVar[bool] = False  # Whether each `learn` discards the earlier weights.
    applies_wrappers: ClassVar[bool] = False  # Whether it converts `Candidates` for its policy.

    def __init_subclass__(cls) -> None:
        if "name" not in dir(cls) and not cls.__module__.startswith("spmdp_agents."):
            cls.name = cls.__name__

    def __init__(self, **settings: Any) -> None:
        self.settings: Any = self.parsed(settings)  # `learn` adds the preset's.
        self.problem: Problem | None = None
        self.history: list[Record] = []  # Each pass's `passes`, `steps`, `seconds` and `loss`.
        self.train_steps = 0  # How many transitions it has played to learn, roll-outs included.
        self.train_seconds = 0.0  # Time spent learning, without reading, compiling or callbacks.
        self.origin: dict[str, Any] = {}  # The env's `id`, `keywords`, `split` and so on.
        self._given = settings
        self._unfinished: str | None = None  # A digest of a stopped run's first weights.

    def parsed(self, given: Mapping[str, Any]) -> Any:
        """The checked settings, with defaults for those that are not given."""
        return parse_settings(self.Settings, given)

    @property
    def user_class(self) -> type | None:
        """The class that a user wrote, or None for one of the package's agents."""
        return None if type(self).__module__.startswith("spmdp_agents.") else type(self)

    def learn(
        self,
        env: Any,
        passes: int | None = None,
        *,
        steps: int | None = None,
        seed: int = 0,
        callback: Callable[[Self], Any] | None = None,
        progress: bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        callback_steps: int | None = None,
        tensorboard: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> Self:
        """Train for some `passes` over the env's examples, or for about `steps` decisions.

        `callback(agent)` runs after each pass, or every `callback_steps` decisions, and stops the
        run by returning False. `tensorboard` names a folder for TensorBoard's logs. They have
        the training loss, and any dictionary of scores that the callback returns.

        A second call goes on from the weights that the first one left, and `settings` replace the
        agent's. The run's state is kept in the file `checkpoint`, and `resume` goes on from there.
        After an error the agent is as it was before the call. After Ctrl-C it has what it learned
        so far.
        """
        resolved = ResolvedEnv(env)
        self.check_env(resolved)
        if passes is not None and steps is not None:
            raise InputError("Give passes or steps, not both.")
        if resume and checkpoint is None:
            raise InputError("resume needs the checkpoint=PATH that the stopped run had.")
        given = self._given | settings
        chosen = self._chosen(resolved, given)
        if steps is None:
            passes = getattr(chosen, "passes", 1) if passes is None else passes

        def report(totals: Totals) -> None:
            self.history, self.train_steps, self.train_seconds = totals
            self.origin = origin_of(resolved)

        def limit(name: str, value: int | None) -> int | None:
            return None if value is None else check_count(name, value)

        plan = Plan(
            name=self.name,
            seed=check_count("seed", seed, low=0),
            progress=progress,
            before=Totals([], 0, 0.0) if self.starts_afresh else self._totals(),
            report=report,
            passes=limit("passes", passes),
            steps=limit("steps", steps),
            callback_steps=limit("callback_steps", callback_steps),
        )
        if plan.passes and hasattr(chosen, "passes"):
            chosen = self.parsed(vars(chosen) | {"passes": plan.passes})
        # A user's learner may not read the test split's gold, unless it was given that to learn.
        outside = SEALS.get()
        hides_test = self.user_class and getattr(resolved.base, "split", None) != "test"
        with self._undone_on_failure(), logging_to(tensorboard, plan.before) as log:

            def call_back() -> Any:
                with steps_counted_by(None), sealed_by(outside):
                    verdict = callback(self) if callback else None
                log(self._totals(), verdict)
                return verdict

            if callback or tensorboard is not None:
                plan.callback = call_back
            if checkpoint is not None:
                plan.checkpoint = self._checkpoint(Path(checkpoint), resume, resolved, chosen, plan)
            self.settings, self._given = chosen, given
            self.problem, self.origin = resolved.base.problem, origin_of(resolved)
            if self.learns_from in _TEACHERS and resolved.base.traits["reward"] == "per-episode":
                notice(
                    f"{self.name} learns from {_TEACHERS[self.learns_from]}, so per-episode "
                    "rewards make no difference to it. vine and rloo learn from those alone."
                )
            with sealed_by((*outside, TEST) if hides_test else outside):
                self.fit(resolved, plan)
            log(self._totals(), None)
        self._unfinished = None
        if self.learns_from == "reward":
            check_against_chance(self, resolved)
        return self

    def check_env(self, env: ResolvedEnv) -> None:
        """Refuse an env that this agent cannot learn on."""
        if self.problem is not None and self.problem.space != env.base.problem.space:
            raise InputError(
                "This agent has learned with another vocabulary (other features or labels) than "
                "this env has. Make a new agent."
            )

    def _chosen(self, env: ResolvedEnv, given: Mapping[str, Any]) -> Any:
        """The settings to learn with: the given ones, else the vector env's `group`, else the
        preset's."""
        grouped = [name for name in _GROUP_SETTINGS if hasattr(self.settings, name)]
        given = {name: env.group for name in grouped if env.group > 1} | dict(given)
        usual = preset(self.name, env.base)
        if not getattr(self.parsed(usual | given), "normalise", True):
            usual = {k: v for k, v in usual.items() if k not in _BEYOND_THE_TEXTBOOK}
        return self.parsed(usual | given)

    @contextlib.contextmanager
    def _undone_on_failure(self) -> Iterator[None]:
        """An error puts every attribute back. Ctrl-C keeps what was learned, if anything was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException as error:
            if isinstance(error, Exception) or self.history is before["history"]:
                self.__dict__ = before
            raise

    def _totals(self) -> Totals:
        return Totals(self.history, self.train_steps, self.train_seconds)

    def _checkpoint(
        self, path: Path, resume: bool, env: ResolvedEnv, settings: Any, plan: Plan
    ) -> Checkpoint:
        if not self.resumable:
            raise InputError(f"{self.name} keeps no checkpoints, so its runs cannot be resumed.")
        if not env.is_native:
            raise InputError(
                "A checkpoint cannot hold the state of a wrapper, or of an env that is not ours, "
                "so this run cannot be resumed. Save the model from a callback instead."
            )
        # The agent that was stopped may itself resume, as in a notebook.
        start = self._unfinished if resume else None
        start = start or digest(self.weights() if plan.before.steps else {})
        arguments = {"the agent": self.name, "the seed": plan.seed, "steps": plan.steps}
        arguments |= dataclasses.asdict(settings) | {"the starting model": start}
        file = Checkpoint(path, env.ours, arguments, resume)
        self._unfinished = start
        return file

    @abstractmethod
    def fit(self, env: ResolvedEnv, plan: Plan) -> None:
        """Learn, once `problem` and `settings` are in place.

        It must replace the earlier weights, not change them in place, so that `learn` can put them
        back after an error.
        """

    @abstractmethod
    def act(self, observation: Candidates) -> Any:
        """The action to play. For a vector env's observation, one for each slot."""

    @abstractmethod
    def choose(self, batch: Batch) -> np.ndarray:
        """The action to play in each slot, and -1 in idle ones."""

    def predict(
        self, inputs: Iterable[Any], *, min_confidence: float | None = None, **decoding: Any
    ) -> list[Any]:
        """The output for each raw input. Keywords such as `beam=8` override the beam's settings.

        A converter leaves out each value whose confidence is under `min_confidence`, with a notice.
        """
        problem, agent = self.predicting_problem(), self.decoding(**decoding)

        def outputs(given: Any) -> list[Any]:
            return problem.predictions(given, lambda each: agent.decode(problem, Examples(each)))

        return problem.checked(listed(inputs).inputs, outputs, min_confidence)

    def explain(self, observation: Candidates, *, top: int = 5) -> Any:
        """Why a linear agent chose its action: every action's score, and the `top` features that
        add most to the scores of the best action and of the runner-up."""
        raise InputError(f"{self.name} does not score actions by their features' weights.")

    def decoding(self, **settings: Any) -> Self:
        """A copy of this agent with other beam settings. The two share their weights."""
        if not settings:
            return self
        current = vars(self.settings)
        for name in settings:
            valid = [each for each in current if each.startswith("beam")]
            check_choice(f"prediction setting for {self.name},", name, valid)
        twin = copy.copy(self)
        twin.settings = self.parsed(current | settings)
        return twin

    def decode(self, problem: Problem, examples: Examples) -> list[Any]:
        """Play an episode on each example, and give the outputs."""
        return self.play(prediction_batch(problem, examples)) if len(examples) else []

    def play(self, batch: Batch) -> list[Any]:
        """The output for each of the batch's examples, with this agent's best action each step."""
        return play_examples(batch, lambda: batch.step(self.choose(batch)))

    def predicting_problem(self) -> Problem:
        """The problem that encodes new inputs, if this agent can predict from them."""
        if self.needs_gold:
            raise InputError(f"{self.name} reads the gold output, so it cannot predict.")
        if self.origin.get("wrapped"):
            raise InputError(
                "This model learned through a wrapper that changes observations, actions or masks, "
                "which predict would bypass. Use act or evaluate on the wrapped environment."
            )
        return self.learned_problem()

    def learned_problem(self) -> Problem:
        """`problem`, or an error if the agent has not learned yet."""
        if self.problem is None:
            raise InputError("This agent has not learned yet. Call learn(env) or load(path).")
        return self.problem

    def check_observation(self, observation: Any) -> None:
        """Refuse what is not `Candidates` with this model's feature ids."""
        if not isinstance(observation, Candidates | CandidateBatch):
            raise InputError(f"act needs Candidates, not {type(observation).__name__}.")
        if observation.space != self.learned_problem().space:
            raise InputError(
                "This observation has another vocabulary than the model. Use predict or evaluate, "
                "or get the env from the training env's for_split."
            )

    def check_savable(self) -> None:  # noqa: B027
        """Raise an error if `save` could never work, so that a command can say so before it
        trains."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file with all that `load` needs. The same model gives the same bytes."""
        self.check_savable()
        problem = self.learned_problem()
        contents = {
            "package": spmdp_gym.__version__,
            "agent": self.name,
            "class": self.user_class and class_path(self.user_class),
            "settings": vars(self.settings),
            "origin": self.origin,
            "history": [{k: v for k, v in each.items() if k != "seconds"} for each in self.history],
            "train_steps": self.train_steps,
            "family": problem.family,
            "problem": problem.state(),
            "space": problem.space[:3],
            "weights": self.weights(),
        }
        model_file.write(Path(path), contents)

    def weights(self) -> dict[str, Any]:
        """What was learned, as JSON values and arrays."""
        return {}

    def restore(self, weights: Mapping[str, Any]) -> None:  # noqa: B027
        """The inverse of `weights`, once `problem` is in place. Bad ones raise ValueError."""

    def __repr__(self) -> str:
        settings = vars(self.settings).items()
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in settings)})"


def listed(inputs: Iterable[Any]) -> Examples:
    """Raw inputs as examples. A lone string would otherwise be read as one input a character."""
    if isinstance(inputs, str | bytes | os.PathLike):
        raise InputError("A list of inputs is needed. Put a single one in brackets.")
    return Examples(list(inputs))


def class_path(kind: type) -> str:
    """A user's class as `--agent` takes it."""
    return f"{kind.__module__}:{kind.__name__}"


def origin_of(env: ResolvedEnv) -> dict[str, Any]:
    """Enough to make a built-in env again. It holds none of the user's data, nor its paths."""
    base, spec = env.base, env.env.unwrapped.spec
    keywords = {}
    if spec and spec.id in ENVS and base.corpus is not None:
        keywords = {
            name: base.problem.settled.get(name, value)
            for name, value in spec.kwargs.items()
            if isinstance(value, str | int | float) and name not in _NOT_OF_THE_TASK
        }
    origin = {"id": spec and spec.id, "keywords": keywords, "own_data": base.corpus is None}
    origin |= {"wrapped": env.changes_states, "split": getattr(base, "split", None)}
    return origin | {k: v for k, v in base.traits.items() if k == "loss_function"}
