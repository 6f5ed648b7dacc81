"""The text form of a plain `Task`: an answer lists the actions that build the output."""

import functools
import heapq
import itertools
import random
import re
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..core.envs.single import StructuredEnv
from ..core.losses import given_gold, has_input_loss, measured
from ..core.user_values import written_out
from ..errors import InputError
from . import chat
from .forms import AnswerForm, task_in_words

_RANDOM_EPISODES = 16  # They set the scale of an example's scores.
_MOST_STATES = 200_000  # How many are tried, to find the actions that build a gold output.
_MOST_STEPS = 100_000
_BETWEEN = re.compile(r"[\s,;|`'\"*\[\]()→]|-+>|[.!]\W*$")  # What may part two actions on a line.


class _Built(NamedTuple):
    """An episode so far."""

    y: Any
    names: tuple[str, ...] = ()  # Of the actions played.


class _Scale(NamedTuple):
    """What an example's losses are like, from random play."""

    empty: float  # The loss of the empty output.
    mean: float
    spread: float
    worst: _Built


class PlainForm(AnswerForm):
    """Its metric is the task's `loss`, which every task has, and in which lower is always better.

    With a gold output, the score is 1 at a loss of 0. It is 0 at the loss of the empty output, or
    of random play if that is higher. An `input_loss` has no known best: random play scores 0.5,
    and lower losses come ever closer to 1.
    """

    metric = "loss"

    def __init__(self, env: StructuredEnv) -> None:
        super().__init__(env)
        self._task = self.problem.task
        self._by_input = has_input_loss(self._task)
        self._scales: dict[int, _Scale] = {}

    def prompt(self, index: int) -> str:
        task, x = self._task, self.inputs[index]
        start = task.initial(x)
        if self.problem.action_ids is not None:
            actions = f"The actions are: {_listed(self.problem.action_ids)}"
        else:
            actions = f"The first action is one of: {_listed(self._legal(x, start))}"
        shown = self.problem.show(x, start) if hasattr(task, "show") else f"Input: {written_out(x)}"
        how = "Answer with all the actions that build the output, in order, one on each line."
        return f"{task_in_words(self.problem)}\n{actions}\n{how}\n\n{shown}"

    def answer(self, index: int) -> str:
        """The oracle's actions. Where there is none, or it misses the gold, a search's."""
        found = self._play(index, functools.partial(self._advice, index)) if self._taught else None
        if not self._by_input and (found is None or self._loss(index, found.y) > 1e-9):
            found = self._search(index) or found
        if found is None:
            cause = "has no gold output" if self._by_input else "has no gold that a search finds"
            raise InputError(
                f"Example {index} of {self.problem.title} {cause}, so it has no answer to show. "
                "Give the task an oracle_costs. Scores and rewards work without."
            )
        return "\n".join(found.names)

    def likely_answer(self, index: int) -> str:
        return "\n".join(self._scale(index).worst.names)

    def read(self, index: int, text: str) -> Any:
        """The last list of actions that ends an episode, or else the longest that begins one.

        A line that names no legal action, such as one of prose, ends a list.
        """
        x = self.inputs[index]
        start = built = best = _Built(self._task.initial(x))
        finished = None
        for line in chat.lines_of(text):
            built, is_whole = self._follow(x, built, line)
            best = max(best, built, key=lambda each: len(each.names))
            if is_over := not self._legal(x, built.y):
                finished = built
            if is_over or not is_whole:
                built = start
        if finished is not None:
            return finished
        # An unfinished output counts only if the loss charges for what it lacks.
        has_credit = best.names and not self._by_input and self._scale(index).empty > 0
        return best if has_credit else None

    def blank(self, index: int) -> Any:
        """Where the empty output would have a low loss, the worst of some random ones stands in."""
        scale = self._scale(index)
        is_charged = not self._by_input and scale.empty > 0
        return _Built(self._task.initial(self.inputs[index])) if is_charged else scale.worst

    def metrics(self, outputs: Sequence[Any], indices: Sequence[int]) -> dict[str, float]:
        pairs = [(index, built.y) for index, built in zip(indices, outputs, strict=True)]
        metrics = super().metrics([self._output(*pair) for pair in pairs], indices)
        metrics.setdefault("loss", statistics.fmean(self._loss(*pair) for pair in pairs))
        return metrics

    def score(self, index: int, output: Any, metric: str) -> float:
        if metric != "loss":
            return min(max(super().score(index, output, metric), 0.0), 1.0)
        loss, scale = self._loss(index, output.y), self._scale(index)
        if self._by_input:
            gain = (scale.mean - loss) / (2 * scale.spread or 1)
            return 0.5 + 0.5 * gain / (1 + abs(gain))
        return min(max(1 - loss / (max(scale.empty, scale.mean) or loss or 1), 0.0), 1.0)

    @property
    def _taught(self) -> bool:
        return hasattr(self._task, "oracle_costs")

    def _legal(self, x: Any, y: Any) -> dict[str, Any]:
        """The legal actions by name. A repeated name gets a number."""
        return _named(self._task.actions(x, y))

    def _after(self, x: Any, built: _Built, name: str, action: Any) -> _Built:
        return _Built(self._task.apply(x, built.y, action), (*built.names, name))

    def _output(self, index: int, y: Any) -> Any:
        return self._task.output(self.inputs[index], y) if hasattr(self._task, "output") else y

    def _loss(self, index: int, y: Any) -> float:
        if self._by_input:
            method, arguments = "input_loss", (self.inputs[index], self._output(index, y))
        else:
            method, arguments = "loss", (y, self.golds[index])
        name = f"{self.problem.title}.{method}"
        return measured(name, getattr(self._task, method), index, *arguments)

    def _follow(self, x: Any, built: _Built, line: str) -> tuple[_Built, bool]:
        """Play the actions that a line names. Also gives whether it holds nothing else."""
        legal, furthest = self._legal(x, built.y), built
        for ending in chat.endings(line):
            if (name := chat.Names(legal).first(chat.without_marks(ending))) is not None:
                return self._after(x, built, name, legal[name]), True
            reached, is_whole = self._scan(x, built, ending)
            if is_whole and reached is not built:
                return reached, True
            # One name at the start of a line may be a word of prose, or the line's number.
            if len(reached.names) > max(len(furthest.names), len(built.names) + 1):
                furthest = reached
        return furthest, False

    def _scan(self, x: Any, built: _Built, text: str) -> tuple[_Built, bool]:
        """The same for several actions in a row, as in `3, 1, 2`. The longest name wins."""
        at, legal = 0, self._legal(x, built.y)
        while at < len(text):
            if name := max(_names_at(text, at, legal), key=len, default=None):
                built, at = self._after(x, built, name, legal[name]), at + len(name)
                legal = self._legal(x, built.y)
            elif between := _BETWEEN.match(text, at):
                at = between.end()
            else:
                return built, False
        return built, True

    def _play(self, index: int, choose: Callable[[Any, dict[str, Any]], str]) -> _Built:
        """A whole episode. `choose(y, legal)` gives the name of each action."""
        x, names = self.inputs[index], list[str]()
        y = self._task.initial(x)
        while legal := self._legal(x, y):
            if len(names) == _MOST_STEPS:
                raise InputError(f"An episode on example {index} has not ended. Try check_task.")
            names.append(choose(y, legal))
            y = self._task.apply(x, y, legal[names[-1]])
        return _Built(y, tuple(names))

    def _advice(self, index: int, y: Any, legal: dict[str, Any]) -> str:
        costs = self._task.oracle_costs(self.inputs[index], y, given_gold(self.golds[index]))
        if isinstance(costs, Mapping):
            costs = [costs[action] for action in legal.values()]
        return min(zip(costs, legal, strict=True), key=lambda pair: pair[0])[1]

    def _search(self, index: int) -> _Built | None:
        """An episode that ends at a loss of 0. States of low loss go first, and then deep ones."""
        x, count = self.inputs[index], itertools.count(1)
        waiting = [(0.0, 0, 0, _Built(self._task.initial(x)))]
        while waiting and len(waiting) < _MOST_STATES > next(count):
            loss, _, _, built = heapq.heappop(waiting)
            if not (legal := self._legal(x, built.y)) and loss <= 1e-9:
                return built
            for child in itertools.starmap(functools.partial(self._after, x, built), legal.items()):
                rank = self._loss(index, child.y), -len(child.names), next(count)
                heapq.heappush(waiting, (*rank, child))
        return None

    def _scale(self, index: int) -> _Scale:
        if index not in self._scales:
            rng = random.Random(0)
            played = [
                self._play(index, lambda y, legal: rng.choice(list(legal)))
                for _ in range(_RANDOM_EPISODES)
            ]
            losses = [self._loss(index, each.y) for each in played]
            empty = self._loss(index, self._task.initial(self.inputs[index]))
            usual = statistics.fmean(losses), statistics.pstdev(losses)
            self._scales[index] = _Scale(empty, *usual, played[losses.index(max(losses))])
        return self._scales[index]


def _named(actions: Any) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for action in actions:
        name = plain = chat.one_line(action)
        for count in itertools.count(2):
            if name not in named:
                break
            name = f"{plain} #{count}"
        named[name] = action
    return named


def _listed(actions: Any) -> str:
    names = list(_named(actions))
    return (" | " if any(" " in name for name in names) else " ").join(names)


def _names_at(text: str, at: int, names: Any) -> Iterator[str]:
    """The names that stand at this place, but not those that only begin a word or a number.

    Actions that are all single letters may be written as one word.
    """
    are_letters = all(len(name) == 1 and name.isalpha() for name in names)
    for name in names:
        if text.startswith(name, at):
            following = text[at + len(name) : at + len(name) + 1]
            if are_letters or not (name[-1].isalnum() and following.isalnum()):
                yield name
