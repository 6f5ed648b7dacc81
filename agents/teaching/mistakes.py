"""Judges a finished episode: by the gold output where it can, and else by the reference."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

import numpy as np

from envs_registry import FAMILIES
from spmdp_gym.core.losses import InputAsGold
from spmdp_gym.core.user_values import fingerprint, same
from spmdp_gym.render.page import as_data
from spmdp_gym.render.scenes import Review, shortened

from .episode import TOLERANCE, Episode, outline

_GOLD_LINES = 2000
# For each kind of reference: what it prefers, and what is said of a step that has a cost.
_WORDS = {
    "optimal": ("the oracle's choice", "This step adds {:.4g} to the final loss."),
    "approximate": ("the oracle's choice", "The oracle, which can err, gives it a cost of {:.4g}."),
    "greedy": ("the best immediate reward", "Another action would have earned {:.4g} more here."),
}


class Judgement:
    """`costs` are the reference's for the steps played. This moves the episode to other states."""

    def __init__(self, episode: Episode, costs: Sequence[float]) -> None:
        self._episode, self._actions = episode, list(episode.played)
        output, loss = episode.batch.output(0), episode.loss
        self.review = review = _review(episode)
        self._has_gold = not isinstance(episode.gold, InputAsGold)
        # Without a gold output, the episode's loss is compared with the reference's.
        flawless = self._has_gold and (abs(loss) < TOLERANCE or same(output, episode.gold))
        found = review.mistakes(self._states())
        self.final = as_data(review.scene(review.final))
        if review.outlines:
            self.final["text"] = _outlined(output)
        if isinstance(review, _TaskReview) and flawless:
            found = {}  # The task's own loss accepts an output that is not the gold one.
        self.gold, reached = self._gold()
        exact = episode.reference == "optimal"
        # A reference that can err marks nothing if it does no better than the agent.
        trusted = exact or not (review.complete or flawless or reached > loss - TOLERANCE)
        self.star, costly = _WORDS[episode.reference]
        self.star = "agrees with the gold output" if review.complete else self.star
        self.mistakes: dict[int, str] = {}
        for step, cost in enumerate(costs):
            if cost and trusted:
                self.mistakes[step] = f"{found.get(step, '')} {costly.format(cost)}".lstrip()
            elif step in found:
                self.mistakes[step] = found[step] + " No action could do better now." * exact
        self.summary = self._summary(flawless, exact or review.complete, reached)

    def right(self, action: int) -> set[int]:
        """The actions to star in the episode's current state, where the agent played `action`."""
        episode, step = self._episode, len(self._episode.played)
        costs = dict(zip(episode.candidates().actions.tolist(), episode.costs(), strict=True))
        fitting, wrong = self.review.right(step, list(costs), episode.name), step in self.mistakes
        least = min(map(costs.__getitem__, fitting), default=0) + TOLERANCE
        best = {each for each in fitting if costs[each] <= least}
        if wrong and action in best:  # The reference cannot tell the others from this mistake.
            return set()
        return best | {action} if self.review.complete and not wrong else best

    def _states(self) -> Iterator[Any]:
        episode = self._episode
        episode.rewind(0)
        yield episode.batch.partial(0)
        for action in self._actions:
            episode.step(action)
            yield episode.batch.partial(0)

    def _gold(self) -> tuple[dict[str, Any], float]:
        """The gold output, or else the reference's, and the loss that the reference ends with."""
        episode, names = self._episode, {"title": "The gold output", "button": "Gold"}
        episode.rewind(0)
        while episode.running:
            episode.step(episode.best_action())
        if not self._has_gold:
            who = "the greedy policy" if episode.reference == "greedy" else "the oracle"
            title = f"The output of {who}, with loss {episode.loss:.4g}"
            return {"title": title, "button": "Reference", "text": episode.show()}, episode.loss
        if not isinstance(self.review, _TaskReview):
            outlined = {"text": _outlined(episode.gold)} if self.review.outlines else {}
            return names | as_data(self.review.gold_scene()) | outlined, episode.loss
        # A task's own `show` takes a state, so it can show the gold output only if that is reached.
        text = episode.show() if abs(episode.loss) < TOLERANCE else _outlined(episode.gold)
        return names | {"text": text}, episode.loss

    def _summary(self, flawless: bool, sure: bool, reached: float) -> str:
        lead = f"There is no gold output, and the reference's loss is {reached:.4g}. "
        lead *= not self._has_gold
        if self.mistakes:
            where = f"at step {min(self.mistakes) + 1} (mistakes: {len(self.mistakes)})."
            if sure and self._has_gold:
                return f"It first left the gold output {where}"
            return f"{lead}It first passed up {self.star} {where}"
        if flawless:
            return "It built the gold output."
        if sure and self._has_gold:
            return "No step was a mistake: no action gives the rest of the gold output."
        return f"{lead}The reference does no better, so no step is marked."


def _review(episode: Episode) -> Review:
    family = FAMILIES.get(episode.problem.family)
    kind = family.module("view").Review if family else _TaskReview
    return kind(episode.problem, episode.x, episode.gold, episode.batch.partial(0))


class _TaskReview(Review):
    """Blames each part of the output that the gold one lacks on the last step that put it there.

    That is done only if the task is scored by exact matches, and has no optimal oracle to ask.
    """

    def __init__(self, problem: Any, x: Any, gold: Any, final: Any) -> None:
        super().__init__(problem, x, gold, final)
        task, self._wanted = problem.task, _parts(gold)
        exact = hasattr(task, "oracle_costs") and getattr(task, "oracle_is_optimal", False)
        self._compares = bool(self._wanted) and not (exact or hasattr(task, "metrics"))
        self.complete = self._compares and bool(self._built(final))

    def mistakes(self, states: Iterable[Any]) -> dict[int, str]:
        if not self.complete:
            return {}
        makers, step = dict[tuple[str, str], int](), 0
        for step, (before, after) in enumerate(itertools.pairwise(map(self._built, states))):
            makers |= dict.fromkeys(after.keys() - before.keys(), step)
        final, found = self._built(self.final), dict[int, str]()
        wanted = {place: item for (place, _), item in self._wanted.items()}
        for part, item in final.items():
            if part not in self._wanted and part in makers:
                instead = f"{_short(wanted[part[0]])} in place of" if part[0] in wanted else "no"
                found.setdefault(makers[part], f"The gold output has {instead} {_short(item)}.")
        if not found and (lacking := [v for k, v in self._wanted.items() if k not in final]):
            found[step] = f"It ends without the gold output's {_short(lacking[0])}."
        return found

    def _built(self, state: Any) -> dict[tuple[str, str], Any]:
        task = self.problem.task
        return _parts(task.output(self.x, state) if hasattr(task, "output") else state)


def _parts(output: Any) -> dict[tuple[str, str], Any]:
    """The items of a sequence, a dictionary or a set, by their place and their value."""
    output = output.tolist() if isinstance(output, np.ndarray) else output
    items: Iterable[tuple[Any, Any]] = ()
    if isinstance(output, Mapping):
        items = output.items()
    elif isinstance(output, Set):
        items = ((item, item) for item in sorted(output, key=fingerprint))
    elif isinstance(output, Sequence):
        items = enumerate(output)
    return {(fingerprint(place), fingerprint(item)): item for place, item in items}


def _short(item: Any) -> str:
    return shortened(repr(item), 60)


def _outlined(output: Any) -> str:
    lines = [shortened(line, 2000) for line in outline(output)]
    if len(lines) > _GOLD_LINES:
        lines[_GOLD_LINES:] = [f"and {len(lines) - _GOLD_LINES:,} more lines"]
    return "\n".join(lines)
