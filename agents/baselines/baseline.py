"""What the baselines share: they read an env's examples, and predict whole outputs."""

import contextlib
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from spmdp_gym import Candidates, InputError
from spmdp_gym.core.batch import Batch
from spmdp_gym.core.problem import Examples, Problem, rebuilt
from spmdp_gym.core.resolved import ResolvedEnv

from ..base.agent import Agent
from ..training.plan import Plan, Totals, clock
from ..training.progress import progress_bar, stderr_console


class Baseline(Agent):
    """Every call of `learn` starts afresh. To `act`, it predicts and plays towards that output.

    A step, as `learn` counts them, is one element of an example, seen once.
    """

    family: ClassVar[str]
    envs: ClassVar[str]  # How the ids of that family begin.
    learns_from = "gold"
    all_or_nothing = starts_afresh = True

    def check_env(self, env: ResolvedEnv) -> None:
        self.check_family(env.ours.problem)
        if not env.is_native:
            raise InputError(
                f"{self.name} reads the examples without playing them, which would bypass the "
                "wrapper. Learn on env.unwrapped."
            )
        super().check_env(env)

    def check_family(self, problem: Problem) -> None:
        """Refuse a problem of another family."""
        if problem.family != self.family:
            raise InputError(
                f"{self.name} is a baseline for {self.family} ({self.envs}-*), but this env is "
                f"for {problem.family}. sarsa learns on every env."
            )

    def learned_problem(self) -> Any:
        problem = super().learned_problem()
        self.check_family(problem)
        return problem

    def decode(self, problem: Problem, examples: Examples) -> list[Any]:
        self.learned_problem()
        return self.outputs(examples.inputs) if len(examples) else []

    @abstractmethod
    def outputs(self, inputs: Any) -> list[Any]:
        """The output for each of one or more raw inputs."""

    @abstractmethod
    def next_action(self, batch: Any) -> int:
        """The action towards the prediction, in an active batch of one example."""

    def act(self, observation: Candidates) -> int:
        problem = self.learned_problem()
        batch = rebuilt(observation) if isinstance(observation, Candidates) else None
        if batch is None:
            raise self._needs_input()
        if observation.space != problem.space:
            raise InputError(
                "This observation has another vocabulary than the model. Use predict or evaluate."
            )
        if not batch.active[0]:
            raise InputError("The episode is over, so there is no action to choose.")
        return self.next_action(batch)

    def choose(self, batch: Batch) -> np.ndarray:
        if batch.size != 1 or batch.n_examples != 1:
            raise self._needs_input()
        return np.array([self.next_action(batch) if batch.active[0] else -1])

    def _needs_input(self) -> InputError:
        return InputError(
            f"{self.name} reads the whole input, so it acts only on an observation straight from "
            "a single env. Use predict or evaluate."
        )

    @contextlib.contextmanager
    def solving(self, plan: Plan, elements: int) -> Iterator["Solving"]:
        """Time a library's solver. It has one record and one callback, when it is done."""
        passes = plan.passes or -(-(plan.steps or 1) // elements)
        began = clock()
        with progress_bar(self.name, plan.progress) as show:
            if plan.progress:  # The command may end without a chance to show it again.
                stderr_console().show_cursor()
            solving = Solving(passes, plan.seed, lambda done: show(done, ""))
            yield solving
            solving.show(1)
        used = max(1, solving.used)
        steps, seconds = used * elements, clock() - began
        record = {"passes": used, "steps": steps, "loss": solving.loss, "seconds": seconds}
        plan.report(Totals([record], steps, seconds))
        if plan.callback:
            plan.callback()


class Solving:
    """A solver's limit on passes and its seed, and what it reports back."""

    def __init__(self, passes: int, seed: int, show: Callable[[float], None]) -> None:
        self.passes, self.show = passes, show
        self.seed = seed % 2**32  # The most that scikit-learn takes.
        self.used = 0  # How many passes it took.
        self.loss = 0.0  # Wrongly labelled elements per training example.
