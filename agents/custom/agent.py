"""`CustomAgent`: makes an `Agent` of any class that has `learn`, and `act`, `scores` or `plan`."""

import dataclasses
import json
import os
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from spmdp_gym import CandidateBatch, Candidates, InputError
from spmdp_gym.core.batch import Batch, steps_counted_by
from spmdp_gym.core.problem import Examples, Problem
from spmdp_gym.core.resolved import ResolvedEnv
from spmdp_gym.core.settings import parse_settings
from spmdp_gym.errors import notice

from ..base.agent import Agent, class_path
from ..base.scoring_agent import BeamSettings, ScoringAgent
from ..search.decoding import play_examples
from ..search.scorer import FunctionScorer
from ..training.plan import Plan
from ..training.run import Run
from .learner import Learner, has, keywords_of


class _Spent(BaseException):
    """Ends a user's `learn`. It is no `Exception`, so that their own handlers let it pass."""


@dataclasses.dataclass(frozen=True)
class _Budget:
    passes: int | None = None  # None lets the class learn for as long as it likes.


@dataclasses.dataclass(frozen=True)
class _ScoringBudget(_Budget, BeamSettings):
    pass


@dataclasses.dataclass
class Tally:
    """How many actions a policy chose while it was scored, and how many of them were illegal."""

    stops: bool = False  # Whether an output is only what came before its first illegal action.
    actions: int = 0
    illegal: int = 0


class CustomAgent(Agent):
    """Keeps the vocabulary that a user's object learned with, and encodes later inputs with it.

    Its settings are the class's keywords, `passes`, and those of the beam if it has `scores`.
    """

    Settings: ClassVar[type] = _Budget
    _learner: Learner
    tally: Tally | None = None  # `evaluate` sets this on a copy of the agent.

    def __init__(self, kind: type, /, **settings: Any) -> None:
        self.kind, self.name = kind, class_path(kind)
        super().__init__(**settings)
        self._build()

    @property
    def learner(self) -> Any:
        """The user's own object."""
        return self._learner.instance

    @property
    def plans(self) -> bool:
        """Whether it searches, for which `act` needs an observation that has its `episode`."""
        return self._learner.plans

    @property
    def user_class(self) -> type:
        return self.kind

    def parsed(self, given: Mapping[str, Any]) -> Any:
        defaults = keywords_of(self.kind)[0].items()
        plain = {k: v for k, v in defaults if isinstance(v, str | int | float | None)} | dict(given)
        names = {field.name for field in dataclasses.fields(self.Settings)}
        ours: Any = parse_settings(self.Settings, {k: v for k, v in plain.items() if k in names})
        return SimpleNamespace(**vars(ours) | plain)

    def _keywords(self) -> dict[str, Any]:
        """The settings that are for the class. One with `**kwargs` gets `passes`, if given."""
        named, takes_any = keywords_of(self.kind)
        ours = {field.name for field in dataclasses.fields(self.Settings)} - named.keys()
        if takes_any and self._given.get("passes") is not None:
            ours.discard("passes")
        return {key: value for key, value in vars(self.settings).items() if key not in ours}

    def _build(self) -> None:
        self._built_with = self._keywords()
        self._learner = Learner.made(self.kind, self._built_with)

    def fit(self, env: ResolvedEnv, plan: Plan) -> None:
        keywords, old = self._keywords(), self._learner
        if any(not _same(self._built_with.get(key), value) for key, value in keywords.items()):
            weights = old.weights() if plan.before.steps else None
            self._build()
            if weights is not None:
                self._learner.restore(weights)
        if "passes" in keywords:  # The class counts its own passes.
            plan = dataclasses.replace(plan, passes=None)
        run = Run(env, plan)
        counter = _StepCounter(run)
        with run.running(lambda: None), steps_counted_by(counter):
            try:
                self.learner.learn(env.env, seed=plan.seed)
                counter.flush()
            except _Spent:
                pass
        if not run.steps and (plan.steps or plan.passes):
            notice(f"{self.name} stepped no env in this process, so its run could not be limited.")

    def act(self, observation: Any) -> Any:
        return self.checked_action(observation)[0]

    def checked_action(self, observation: Any) -> tuple[Any, Any]:
        """What `act` gives, and whether that stands in for an illegal action of the class's."""
        if not isinstance(observation, Candidates | CandidateBatch):  # A wrapper has converted it.
            if not (self.origin.get("wrapped") and self._learner.acts):
                raise InputError(f"act needs Candidates, not {type(observation).__name__}.")
            return self.learner.act(observation), False
        self.check_observation(observation)
        if isinstance(observation, CandidateBatch):
            actions, illegal = self._learner.actions(observation)
            return np.maximum(actions, 0), illegal
        if not observation:
            raise InputError("The episode is over, so there is no action to choose.")
        return self._learner.action(observation)

    def choose(self, batch: Batch) -> np.ndarray:
        return self._learner.actions(batch.candidates())[0]

    def decode(self, problem: Problem, examples: Examples) -> list[Any]:
        if self._learner.batched or not ((self._learner.acts or self.plans) and len(examples)):
            return super().decode(problem, examples)
        # One episode after another, as a single env shows them, since `act` may have a memory.
        batch, played = problem.batch(problem.encode(examples), 1), list[int]()
        x = None

        def begin(example: np.ndarray) -> None:
            nonlocal x, played
            x, played = examples.inputs[example[0]], []

        def choose(state: CandidateBatch) -> tuple[list[int], list[bool]]:
            episode = (problem, x, played, len(played))
            seen = Candidates(state.factors, state.actions, state.space, state.clock, episode)
            action, illegal = self._learner.action(seen)
            played.append(action)
            return [action], [illegal]

        return self._play(batch, choose, begin)

    def play(self, batch: Batch) -> list[Any]:
        return self._play(batch, self._learner.actions)

    def _play(self, batch: Batch, choose: Callable[..., Any], on_wave: Any = None) -> list[Any]:
        """`choose(states)` gives the actions, and which of them stand in for illegal ones."""
        tally, unaided = self.tally or Tally(), dict[int, Any]()

        def move() -> None:
            actions, illegal = choose(batch.candidates())
            tally.actions += int(np.count_nonzero(batch.active))
            for slot in np.flatnonzero(illegal).tolist():
                tally.illegal += 1
                if tally.stops and slot not in unaided:
                    unaided[slot] = batch.output(slot)
            batch.step(actions)

        def output(slot: int) -> Any:
            return unaided.pop(slot) if slot in unaided else batch.output(slot)

        return play_examples(batch, move, on_wave, output)

    def check_savable(self) -> None:
        self._learner.check_weights()
        for key, value in vars(self.settings).items():
            try:
                is_kept = json.loads(json.dumps(value)) == value
            except (TypeError, ValueError):
                is_kept = False
            if not is_kept:
                raise InputError(
                    f"{self.name} cannot be saved with {key}={value!r:.40}. A model file holds "
                    "numbers, text, true, false and None, and lists and dictionaries of those."
                )

    def weights(self) -> dict[str, Any]:
        return self._learner.weights()

    def restore(self, weights: Mapping[str, Any]) -> None:
        if not all(isinstance(each, np.ndarray) for each in weights.values()):
            raise ValueError("its weights are not arrays")
        self._learner.restore(weights)

    def __repr__(self) -> str:
        return super().__repr__().replace(type(self).__name__, self._learner.name, 1)


class ScoringCustomAgent(ScoringAgent, CustomAgent):
    """The same for a class with `scores`, which brings beams, n-best lists and sampling."""

    Settings: ClassVar[type] = _ScoringBudget

    @property
    def plays_best_score(self) -> bool:  # type: ignore[override]
        return not (self._learner.acts or self.plans)

    def scorer(self, batch: Batch) -> FunctionScorer:
        return FunctionScorer(self._learner.scores)


def custom_agent(kind: type, settings: Mapping[str, Any]) -> Agent:
    """A new agent around a user's class."""
    return (ScoringCustomAgent if has(kind, "scores") else CustomAgent)(kind, **settings)


def _same(before: Any, after: Any) -> bool:
    return before is after or (isinstance(after, str | int | float) and before == after)


class _StepCounter:
    """Tells a `Run` of the steps that a user's `learn` takes, and ends it when the run is over.

    A step is counted when the next one is taken, so that the class has learned from it before
    the callback runs or the run ends.
    """

    def __init__(self, run: Run) -> None:
        self._run, self._process = run, os.getpid()
        self._last: tuple[int, np.ndarray] | None = None

    def __call__(self, steps: int, losses: np.ndarray) -> None:
        if os.getpid() == self._process:  # A forked worker of a vector env inherits the counter.
            self.flush()
            if not self._run.going:
                raise _Spent
            self._last = steps, losses

    def flush(self) -> None:
        """Count the latest step."""
        last, self._last = self._last, None
        if last:
            self._run.count(*last)
