"""An agent's episode, recorded step by step for a page that needs nothing else."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spmdp_gym import InputError
from spmdp_gym.core.resolved import structured
from spmdp_gym.core.settings import check_count, checked
from spmdp_gym.data.files import write_atomically
from spmdp_gym.render import page
from spmdp_gym.render.scenes import Weights, shortened

from ..base.agent import Agent
from ..base.explanation import Terms, in_words, set_apart, terms_of
from .episode import TOLERANCE, Episode
from .mistakes import Judgement

MAX_DETAILED = 200
_CANDIDATES = 8
_FEATURES = 7
_NAME = 200  # The most characters of an action's name.
_FEATURE_NAME = 400


class Step(NamedTuple):
    """One decision. `cost` is the reference's: above 0 where it would have done otherwise."""

    action: int
    name: str
    reward: float
    cost: float


@dataclass(frozen=True, repr=False)
class Replay:
    """A recorded episode. A notebook shows it as its page.

    `mistakes` has a sentence for each step that the page marks, by its index in `steps`.
    """

    steps: tuple[Step, ...]
    output: Any
    loss: float
    html: str
    mistakes: dict[int, str] = field(default_factory=dict)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page."""
        write_atomically(Path(path), self.html.encode())

    def _repr_html_(self) -> str:
        return page.embedded(self.html)

    def __repr__(self) -> str:
        return f"Replay({len(self.steps)} steps, loss {self.loss:.4g})"


def replay(
    agent: Agent,
    env: Any,
    index: int = 0,
    *,
    max_detailed: int = MAX_DETAILED,
    autoplay: bool = False,
) -> Replay:
    """Play example `index` of the env's split with the agent's best action at each step.

    Every step has its action and reward. At most `max_detailed` also have their view, scores and
    features, which keeps the page of a long document small. With `autoplay`, the page starts
    playing when it opens, unless the reader's system asks for reduced motion.
    """
    if not isinstance(agent, Agent):
        raise InputError(f"replay needs an Agent, not {type(agent).__name__}. Use as_agent.")
    episode, spec = Episode.of(env, index, agent), structured(env).spec
    subject = f"{spec.id if spec else 'your task'}, example {index}"
    return record(episode, subject, max_detailed, checked("autoplay", autoplay, bool))


def record(episode: Episode, subject: str, max_detailed: int, autoplay: bool) -> Replay:
    """The replay of a new episode by its agent. `subject` names the example."""
    assert episode.agent is not None
    max_detailed, steps = check_count("max_detailed", max_detailed), []
    while episode.running:
        action = episode.agent_action()
        cost = episode.costs().item(episode.candidates().actions.searchsorted(action))
        name = episode.name(action)
        steps.append(Step(action, name, episode.step(action), cost * (cost > TOLERANCE)))
    output, loss, metrics = episode.batch.output(0), episode.loss, episode.metrics()
    judgement = Judgement(episode, [step.cost for step in steps])
    beam = getattr(episode.agent.settings, "beam", 1)
    note = f" This is its greedy episode; predict uses a beam of {beam}." * (beam > 1)
    contents = {
        "title": shortened(f"{episode.agent.name} on {subject}", _NAME),
        "summary": judgement.summary + note,
        "star": judgement.star,
        "autoplay": autoplay,
        "loss": loss,
        "metrics": {shortened(name, _NAME): value for name, value in metrics.items()},
        "steps": _frames(episode, steps, judgement, max_detailed),
        "final": judgement.final,
        "gold": judgement.gold,
    }
    return Replay(tuple(steps), output, loss, page.replay_page(contents), judgement.mistakes)


def _worth_detail(count: int, mistakes: list[int], limit: int) -> set[int]:
    """Up to half the limit goes to the first mistakes and what follows each, the rest in order."""
    around = dict.fromkeys(t + d for t in mistakes for d in (0, 1) if t + d < count)
    wanted = dict.fromkeys([*list(around)[: limit // 2], *range(count)])
    return set(list(wanted)[:limit])


def _frames(
    episode: Episode, steps: list[Step], judgement: Judgement, limit: int
) -> list[dict[str, Any]]:
    episode.rewind(0)
    frames, detailed = [], _worth_detail(len(steps), list(judgement.mistakes), limit)
    for t, step in enumerate(steps):
        frame: dict[str, Any] = {"name": shortened(step.name, _NAME), "reward": step.reward}
        if t in judgement.mistakes:
            frame["mistake"] = judgement.mistakes[t]
        if t in detailed:
            frame["view"] = page.as_data(judgement.review.scene(episode.batch.partial(0)))
            frame |= _choice(episode, step.action, judgement)
        frames.append(frame)
        episode.step(step.action)
    return frames


def _choice(episode: Episode, action: int, judgement: Judgement) -> dict[str, Any]:
    """The best candidates, a right one among them, and what sets the chosen one apart."""
    actions, scores = episode.candidates().actions.tolist(), episode.scores()
    chosen, right = actions.index(action), judgement.right(action)
    order = np.argsort(episode.costs() if scores is None else -scores, kind="stable").tolist()
    order = [chosen, *(k for k in order if k != chosen)]
    wanted = next((k for k in order if actions[k] in right), chosen)
    candidates = [
        {
            "rank": order.index(k) + 1,
            "name": shortened(episode.name(actions[k]), _NAME),
            "score": None if scores is None else scores.item(k),
            "best": actions[k] in right,
        }
        for k in dict.fromkeys([*order[:_CANDIDATES], wanted])
    ]
    # After a mistake, the comparison with a right action comes first.
    rivals = [k for k in dict.fromkeys([wanted, *order[1:2]]) if k != chosen]
    ranked = {order.index(k) + 1: actions[k] for k in (chosen, *rivals)}
    comparisons = _comparisons(episode, ranked, judgement)
    return {"count": len(actions), "candidates": candidates, "comparisons": comparisons}


def _comparisons(
    episode: Episode, actions: dict[int, int], judgement: Judgement
) -> list[list[dict[str, Any]]]:
    """The reasons for the chosen action beside those for each other one, if the agent is linear.

    `actions` are given by their ranks.
    """
    if (theta := episode.theta) is None:
        return []
    terms = {rank: terms_of(theta, in_words(episode.batch, a)) for rank, a in actions.items()}
    state, comparisons = episode.batch.partial(0), []
    for ranks in [[1, rank] for rank in actions if rank > 1] or [[1]]:
        owns, shared = set_apart([terms[rank] for rank in ranks])
        common, reasons = [term.contribution for term in shared], []
        for rank, own in zip(ranks, owns, strict=True):
            weights = judgement.review.weights(theta, state, actions[rank])
            reasons.append({"rank": rank, **_reason(own, common, weights)})
        comparisons.append(reasons)
    return comparisons


def _reason(own: Terms, shared: list[float], weights: Weights | None) -> dict[str, Any]:
    """An action's largest terms, and the sums of the others. A picture's pixels are one term."""
    terms, pixels = [], []
    for k, term in own:
        if weights and k in weights.ids:
            pixels.append(term.contribution)
        else:
            times = f" (value {term.value:.3g})" * (term.value != 1)
            terms.append((shortened(term.name, _FEATURE_NAME) + times, term.contribution))
    terms[:0] = [(f"{len(pixels)} pixels of ink", sum(pixels))] * bool(pixels)
    groups = {"more": [value for _, value in terms[_FEATURES:]], "that both actions have": shared}
    rest = [(f"{len(part)} {what}", math.fsum(part)) for what, part in groups.items() if part]
    drawn = weights and {"values": weights.values.tolist(), "ink": page.ink_rows(weights.ink)}
    return {"terms": terms[:_FEATURES], "rest": rest, "weights": drawn}
