"""One example, played a step at a time by a person or an agent, and its outputs as plain text."""

import pprint
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from envs_registry import FAMILIES
from spmdp_gym import Candidates, InputError
from spmdp_gym.core.batch import Forkable, Oracle, require
from spmdp_gym.core.envs.single import StructuredEnv
from spmdp_gym.core.problem import Examples, Problem
from spmdp_gym.core.resolved import is_native, structured
from spmdp_gym.data.tree import Tree

from ..base.agent import Agent
from ..base.linear import LinearAgent
from ..base.scoring_agent import ScoringAgent
from ..evaluation import problem_for
from ..search.scorer import EpisodeScorer

TOLERANCE = 1e-6  # Costs and losses below this are 0.


class Episode:
    """Where there is an `agent`, the example is encoded as it reads it, like `evaluate` does.

    Where there is an `env`, the loss and the kind of reward are its own.
    """

    def __init__(
        self,
        problem: Problem,
        example: Examples,
        agent: Agent | None = None,
        env: StructuredEnv | None = None,
    ) -> None:
        assert example.golds is not None
        self.problem, self.agent = problem, agent
        self.x, self.gold = example.inputs[0], example.golds[0]
        batch = problem.batch(problem.encode(example), 1)
        self.batch = (env.rewarding(batch, example) if env else batch).replay(0, [])
        self.played: list[int] = []
        self.rewards: list[float] = []
        self._scorer: EpisodeScorer | None = None
        if not self.running:
            raise InputError("This example has no action in its initial state.")

    @classmethod
    def of(cls, env: Any, index: int, agent: Agent | None = None) -> "Episode":
        """Example `index` of an env's split."""
        inner = structured(env)
        if not (is_native(env) or (agent and agent.applies_wrappers)):
            raise InputError("This would bypass the environment's wrappers. Pass env.unwrapped.")
        problem = inner.problem if agent is None else problem_for(agent, inner.problem)
        example = inner.examples.take([inner.check_index(index)])
        return cls(problem, example, agent, inner)

    @property
    def running(self) -> bool:
        """Whether there is an action to take."""
        return bool(self.batch.active[0])

    @property
    def loss(self) -> float:
        """The loss of the partial output."""
        return self.batch.loss.item(0)

    @property
    def theta(self) -> np.ndarray | None:
        """The agent's weights, if it has one for each feature."""
        return self.agent.learned_theta() if isinstance(self.agent, LinearAgent) else None

    @property
    def reference(self) -> str:
        """What `costs` come from: an `optimal` oracle, an `approximate` one, or `greedy` search."""
        if not isinstance(self.batch, Oracle):
            return "greedy"
        return "optimal" if cast(Oracle, self.batch).oracle_is_optimal else "approximate"

    def candidates(self) -> Candidates:
        """The current observation."""
        return self.batch.candidates()[0]

    def name(self, action: int) -> str:
        """A legal action, in words."""
        return self.batch.action_name(0, action)

    def costs(self) -> np.ndarray:
        """The oracle's cost of each legal action, or else how much more loss it leaves at once."""
        if isinstance(self.batch, Oracle):
            return cast(Oracle, self.batch).oracle_costs()
        actions = self.candidates().actions
        tried = require(self.batch, Forkable, "Looking ahead").fork([0] * len(actions))
        tried.step(actions)
        return tried.loss - tried.loss.min()

    def best_action(self) -> int:
        """The first action of least cost."""
        return self.candidates().actions.item(self.costs().argmin())

    def scores(self) -> np.ndarray | None:
        """The agent's score for each legal action, if it gives scores."""
        if not isinstance(self.agent, ScoringAgent):
            return None
        if self.theta is not None:  # Which needs no second batch to follow the episode.
            return self.candidates().scores(self.theta)
        self._scorer = self._scorer or EpisodeScorer(self.problem, self.x, self.agent.scorer)
        return self._scorer.scores(self.played)

    def agent_action(self) -> int:
        """What the agent plays here."""
        assert self.agent is not None
        if getattr(self.agent, "plans", False):
            state = self.candidates()
            state.episode = self.problem, self.x, self.played, len(self.played)
            return int(self.agent.act(state))
        if getattr(self.agent, "plays_best_score", False) and (scores := self.scores()) is not None:
            return self.candidates().actions.item(scores.argmax())
        return int(self.agent.choose(self.batch)[0])

    def step(self, action: int) -> float:
        """Play a legal action, and give its reward."""
        self.rewards.append(self.batch.step([action])[0].item(0))
        self.played.append(action)
        return self.rewards[-1]

    def rewind(self, count: int) -> None:
        """Go back to the state after the first `count` actions."""
        del self.played[count:], self.rewards[count:]
        self.batch.replay(0, self.played)

    def show(self) -> str:
        """The state as text that is safe to print."""
        return self.problem.show(self.x, self.batch.partial(0))

    def draw(self) -> np.ndarray | None:
        """The state as a picture, if the task has one."""
        if self.problem.family not in FAMILIES:
            return None
        return self.problem.draw(self.x, self.batch.partial(0))

    def metrics(self) -> dict[str, float]:
        """The task's scores of the finished output."""
        return self.problem.metrics([self.batch.output(0)], [self.gold])


def one_line(output: Any) -> str:
    """Any task's partial output, with a dot for what is still open."""
    if output is None:
        return "·"
    if isinstance(output, Tree):
        return f"{output.label}({' '.join(map(one_line, _children(output)))})"
    if isinstance(output, np.ndarray):
        output = output.tolist()
    if isinstance(output, set | frozenset):
        output = sorted(output, key=str)
    if not isinstance(output, list | tuple):
        return str(output) or "∅"
    parts = (
        ":".join(map(one_line, part)) if isinstance(part, list | tuple) else one_line(part)
        for part in output
    )
    return " ".join(parts) or "∅"


def outline(output: Any, indent: str = "") -> Iterator[str]:
    """A tree with a line for each element, a record as Python prints it, or else one line.

    This is for an output that has no state for the task's own view to show.
    """
    parts = output if isinstance(output, list) else [output]
    if any(isinstance(part, dict) for part in parts):
        yield from pprint.pformat(output, sort_dicts=False).splitlines()
        return
    if not isinstance(output, Tree):
        yield indent + one_line(output)
        return
    head = indent + output.label + "".join(f" {k}={v!r}" for k, v in output.attributes)
    children = _children(output)
    if len(children) == 1 and isinstance(children[0], str):
        yield f"{head}: {children[0]}"
        return
    yield head
    for child in children:
        yield from outline(child, indent + "  ")


def _children(tree: Tree) -> list[Tree | str]:
    """Without the document's spacing."""
    parts = (" ".join(each.split()) if isinstance(each, str) else each for each in tree.children)
    return [part for part in parts if part != ""]
