"""An agent's episode, recorded step by step for a page that needs nothing else."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spmdp_gym import InputError
from spmdp_gym.core.gym_batch import structured
from spmdp_gym.core.settings import check_count
from spmdp_gym.data.files import write_atomically
from spmdp_gym.render import page
from spmdp_gym.render.image import shortened

from ..base.agent import Agent
from ..base.explanation import reason
from .episode import TOLERANCE, Episode
from .outputs import outline

MAX_DETAILED = 200
_CANDIDATES = 8
_FEATURES = 7
_GOLD_LINES = 2000
_NAME = 200  # The most characters of a name.


class Step(NamedTuple):
    """One decision. `cost` is the reference's: above 0 where it would have done otherwise."""

    action: int
    name: str
    reward: float
    cost: float


@dataclass(frozen=True, repr=False)
class Replay:
    """A recorded episode. A notebook shows it as its page."""

    steps: tuple[Step, ...]
    output: Any
    loss: float
    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page."""
        write_atomically(Path(path), self.html.encode())

    def _repr_html_(self) -> str:
        return page.embedded(self.html)

    def __repr__(self) -> str:
        return f"Replay({len(self.steps)} steps, loss {self.loss:.4g})"


def replay(agent: Agent, env: Any, index: int = 0, *, max_detailed: int = MAX_DETAILED) -> Replay:
    """Play example `index` of the env's split with the agent's best action at each step.

    Every step has its action and reward. At most `max_detailed` also have their view, scores and
    features, which keeps the page of a long document small.
    """
    if not isinstance(agent, Agent):
        raise InputError(f"replay needs an Agent, not {type(agent).__name__}. Use as_agent.")
    episode, spec = Episode.of(env, index, agent), structured(env).spec
    return record(episode, f"{spec.id if spec else 'your task'}, example {index}", max_detailed)


def record(episode: Episode, subject: str, max_detailed: int) -> Replay:
    """The replay of a new episode by its agent. `subject` names the example."""
    assert episode.agent is not None
    max_detailed, steps = check_count("max_detailed", max_detailed), []
    while episode.running:
        action = episode.agent_action()
        cost = episode.costs().item(episode.candidates().actions.searchsorted(action))
        name = episode.name(action)
        steps.append(Step(action, name, episode.step(action), cost * (cost > TOLERANCE)))
    output, loss = episode.batch.output(0), episode.loss
    beam = getattr(episode.agent.settings, "beam", 1)
    contents = {
        "title": shortened(f"{episode.agent.name} on {subject}", _NAME),
        "note": f" This is its greedy episode; predict uses a beam of {beam}." * (beam > 1),
        "reference": episode.reference,
        "loss": loss,
        "metrics": {shortened(name, _NAME): value for name, value in episode.metrics().items()},
        "final": _view(episode),
        "steps": _frames(episode, steps, _worth_detail(steps, max_detailed)),
        "gold": _gold(episode),
    }
    return Replay(tuple(steps), output, loss, page.replay_page(contents))


def _worth_detail(steps: list[Step], limit: int) -> set[int]:
    """Up to half the limit goes to the first mistakes and what follows each, the rest in order."""
    mistakes = [t for t, step in enumerate(steps) if step.cost]
    around = dict.fromkeys(t + d for t in mistakes for d in (0, 1) if t + d < len(steps))
    wanted = dict.fromkeys([*list(around)[: limit // 2], *range(len(steps))])
    return set(list(wanted)[:limit])


def _frames(episode: Episode, steps: list[Step], detailed: set[int]) -> list[dict[str, Any]]:
    episode.rewind(0)
    frames = []
    for t, step in enumerate(steps):
        frame = {"name": shortened(step.name, _NAME), "reward": step.reward, "cost": step.cost}
        if t in detailed:
            frame |= {"view": _view(episode)} | _choice(episode, step.action)
        frames.append(frame)
        episode.step(step.action)
    return frames


def _view(episode: Episode) -> dict[str, Any]:
    picture = episode.draw()
    return {"text": episode.show(), "picture": None if picture is None else page.data_url(picture)}


def _choice(episode: Episode, action: int) -> dict[str, Any]:
    """The best candidates, the reference's among them, and the reasons for two or three."""
    observation, costs, theta = episode.candidates(), episode.costs(), episode.theta
    actions = observation.actions.tolist()
    scores = episode.scores()
    chosen = actions.index(action)
    order = np.argsort(costs if scores is None else -scores, kind="stable").tolist()
    order = [chosen, *(k for k in order if k != chosen)]
    wanted = next(k for k in order if costs[k] <= TOLERANCE)
    candidates = [
        {
            "rank": order.index(k) + 1,
            "name": shortened(episode.name(actions[k]), _NAME),
            "score": None if scores is None else scores.item(k),
            "best": bool(costs[k] <= TOLERANCE),
        }
        for k in dict.fromkeys([*order[:_CANDIDATES], wanted])
    ]
    reasons = []
    if theta is not None:
        for k in dict.fromkeys([*order[:2], wanted]):
            why = reason(theta, observation, episode.batch, actions[k], _FEATURES)
            terms = [(shortened(term.name, _NAME), term.contribution) for term in why.features]
            rest = {"count": why.n_rest, "sum": why.rest}
            reasons.append({"rank": order.index(k) + 1, "terms": terms, "rest": rest})
    return {"count": len(actions), "candidates": candidates, "reasons": reasons}


def _gold(episode: Episode) -> dict[str, Any]:
    """The task's own view takes a state, so it can show the gold output if that is reached."""
    episode.rewind(0)
    while episode.running:
        episode.step(episode.best_action())
    if episode.loss < TOLERANCE:
        return _view(episode)
    lines = [shortened(line, 10 * _NAME) for line in outline(episode.gold)]
    if len(lines) > _GOLD_LINES:
        lines[_GOLD_LINES:] = [f"and {len(lines) - _GOLD_LINES:,} more lines"]
    return {"text": "\n".join(lines), "picture": None}
