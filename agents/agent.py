"""What every agent offers: `learn`, `act`, `predict` and `save`."""

import copy
import dataclasses
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

import spmdp_gym
from envs_registry import ENVS
from spmdp_gym import Candidates, InputError
from spmdp_gym.core.batch import Batch
from spmdp_gym.core.env import StructuredEnv
from spmdp_gym.core.gym_batch import is_native, structured
from spmdp_gym.core.problem import Examples, Problem
from spmdp_gym.core.settings import check_count, parse_settings
from spmdp_gym.errors import check_choice

from . import model_file
from .presets import preset
from .run import Plan, Record

# How many examples are decoded in lockstep.
LOCKSTEP = 64


@dataclasses.dataclass(frozen=True)
class NoSettings:
    """The settings of an agent that has none."""


class Agent(ABC):
    """Keyword arguments are fields of the class's `Settings`.

    Those left out come from the preset for the env that the agent learns on.
    """

    name: ClassVar[str]
    Settings: ClassVar[type] = NoSettings
    needs_gold: ClassVar[bool] = False  # Whether it reads gold outputs to choose its actions.

    def __init__(self, **settings: Any) -> None:
        self.settings: Any = parse_settings(self.Settings, settings)
        self.problem: Problem | None = None
        self.history: list[Record] = []  # One record a pass.
        self.train_steps = 0
        self.train_seconds = 0.0  # Without reading, compiling and callbacks.
        self.origin: dict[str, Any] = {}  # The env's `id` and `keywords`, and if `wrapped`.
        self._given = settings

    def learn(
        self,
        env: Any,
        passes: int | None = None,
        *,
        steps: int | None = None,
        seed: int = 0,
        callback: Callable[[Self], bool | None] | None = None,
        progress: bool = False,
    ) -> Self:
        """Train for some `passes` over the env's examples, or for about `steps` decisions.

        `callback(agent)` runs after each pass, and stops the run by returning False. A second
        call goes on from the weights that the first one left.
        """
        inner = structured(env)
        if self.problem is not None and self.problem.space != inner.problem.space:
            raise InputError("This agent has learned with another vocabulary. Make a new agent.")
        if passes is not None and steps is not None:
            raise InputError("Give passes or steps, not both.")
        chosen = preset(self.name, inner.traits) | self._given
        self.settings = parse_settings(self.Settings, chosen)
        if steps is None:
            passes = getattr(self.settings, "passes", 1) if passes is None else passes
        plan = Plan(
            passes=None if passes is None else check_count("passes", passes),
            steps=None if steps is None else check_count("steps", steps),
            seed=check_count("seed", seed, low=0),
            callback=None if callback is None else lambda: callback(self),
            progress=progress,
        )
        if plan.passes and hasattr(self.settings, "passes"):
            self.settings = dataclasses.replace(self.settings, passes=plan.passes)
        self.problem, self.origin = inner.problem, _origin(env, inner)
        self.fit(env, plan)
        return self

    @abstractmethod
    def fit(self, env: Any, plan: Plan) -> None:
        """Learn, once `problem` and `settings` are in place."""

    @abstractmethod
    def act(self, observation: Candidates) -> Any:
        """The action to play. For a vector env's observation, one for each slot."""

    @abstractmethod
    def choose(self, batch: Batch) -> np.ndarray:
        """The action to play in each slot, and -1 in idle ones."""

    def predict(self, inputs: Iterable[Any], **decoding: Any) -> list[Any]:
        """The output for each raw input. An agent with a beam takes its settings."""
        return self.decoding(**decoding).decode(self.predicting_problem(), listed(inputs))

    def explain(self, observation: Candidates, top: int = 5) -> Any:
        """The best actions' scores, and the `top` features behind the first and the runner-up."""
        from .teaching.explanation import explain

        return explain(self, observation, top)

    def decoding(self, **settings: Any) -> Self:
        """This model with other settings for prediction. It shares the weights."""
        if not settings:
            return self
        current = dataclasses.asdict(self.settings)
        for name in settings:
            valid = [each for each in current if each.startswith("beam")]
            check_choice(f"prediction setting for {self.name},", name, valid)
        twin = copy.copy(self)
        twin.settings = parse_settings(self.Settings, current | settings)
        return twin

    def decode(self, problem: Problem, examples: Examples) -> list[Any]:
        """Play an episode on each example, and give the outputs."""
        outputs: list[Any] = [None] * len(examples)
        if not outputs:
            return outputs
        batch = problem.batch(problem.encode(examples), min(LOCKSTEP, len(examples)))
        held, dealt = np.full(batch.size, -1), 0
        while True:
            idle = np.flatnonzero(~batch.active)
            for slot in idle[held[idle] >= 0].tolist():
                outputs[held[slot]], held[slot] = batch.output(slot), -1
            if len(idle) and dealt < len(examples):
                idle = idle[: len(examples) - dealt]
                held[idle] = np.arange(dealt, dealt + len(idle))
                batch.start(idle, held[idle])
                dealt += len(idle)
            elif batch.active.any():
                self.move(batch)
            else:
                return outputs

    def move(self, batch: Batch) -> None:
        """Take the active episodes at least one step on."""
        batch.step(self.choose(batch))

    def predicting_problem(self) -> Problem:
        """The problem that encodes new inputs, if this agent can predict from them."""
        if self.needs_gold:
            raise InputError(f"{self.name} reads the gold output, so it cannot predict.")
        if self.origin.get("wrapped"):
            raise InputError(
                "This model learned through a wrapper, which predict would bypass. "
                "Use act on the wrapped environment."
            )
        return self.learned_problem()

    def learned_problem(self) -> Problem:
        """`problem`, once there is one."""
        if self.problem is None:
            raise InputError("This agent has not learned yet. Call learn(env) or load(path).")
        return self.problem

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file with all that `load` needs. The same model gives the same bytes."""
        problem = self.learned_problem()
        contents = {
            "package": spmdp_gym.__version__,
            "agent": self.name,
            "settings": dataclasses.asdict(self.settings),
            "origin": self.origin,
            "history": [{k: v for k, v in each.items() if k != "seconds"} for each in self.history],
            "train_steps": self.train_steps,
            "family": problem.family,
            "problem": problem.state(),
            "space": list(problem.space),
            "weights": self.weights(),
        }
        model_file.write(Path(path), contents)

    def weights(self) -> dict[str, Any]:
        """What was learned, as JSON values and arrays."""
        return {}

    def restore(self, weights: Mapping[str, Any]) -> None:  # noqa: B027
        """The inverse of `weights`, once `problem` is in place. Nonsense raises ValueError."""

    def __repr__(self) -> str:
        settings = dataclasses.asdict(self.settings).items()
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in settings)})"


def listed(inputs: Iterable[Any]) -> Examples:
    """Raw inputs as examples. A lone string would otherwise be read as one input a character."""
    if isinstance(inputs, str | bytes | os.PathLike):
        raise InputError("A list of inputs is needed. Put a single one in brackets.")
    return Examples(list(inputs))


def _origin(env: Any, inner: StructuredEnv) -> dict[str, Any]:
    """Enough to make a built-in env again. It holds none of the user's paths or data."""
    spec = env.unwrapped.spec
    env_id, keywords = (spec.id, spec.kwargs) if spec else (None, {})
    if env_id not in ENVS or inner.corpus is None:
        keywords = {}
    transient = ("corpus", "split", "render_mode", "num_envs", "vectorization_mode")
    kept = {k: v for k, v in keywords.items() if isinstance(v, str | int | float)}
    kept = {k: v for k, v in kept.items() if k not in (*transient, "autoreset_mode")}
    return {"id": env_id, "keywords": kept, "wrapped": not is_native(env)}
