"""The legal actions in words: how `TextObservation` lists them, and reads an answer."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ..core.batch import Batch
from ..core.problem import Problem
from ..errors import printable
from ..language import chat
from ..language.forms import form_function

_MOST_LINES = 20  # With more actions, those that begin alike share a line.
_LONGEST_LINE = 2000  # Of an answer. A longer one is searched at its end only.
_ANSWER = re.compile(r"\W*(the |my )?(final |correct )?(answer|action|label)(\W*:| is\b)", re.I)
_LAST_PART = re.compile(r"(.*[ /])(.+)")


class Menu:
    """Gives each legal action a one-line name. A repeated name gets a number, as in `O #2`."""

    def __init__(self, problem: Problem, batch: Batch, slot: int, legal: Iterable[int]) -> None:
        self.ids: dict[str, int] = {}  # Lowest first.
        self._problem = problem
        for action in legal:
            name = plain = printable(batch.action_name(slot, action)).strip() or "(blank)"
            count = 1
            while name in self.ids:
                count += 1
                name = f"{plain} #{count}"
            self.ids[name] = action

    def listed(self) -> str:
        """A line for each action. Of many, a line such as `{left | right} {nsubj | obj}`."""
        if len(self.ids) <= _MOST_LINES or any(" | " in f" {name} " for name in self.ids):
            return "\n".join(["Legal actions (answer with one of these lines):", *self.ids])
        ends: defaultdict[str, list[str]] = defaultdict(list)
        for name in self.ids:
            parts = _LAST_PART.fullmatch(name)
            ends[parts[1] if parts else ""].append(parts[2] if parts else name)
        starts: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for start, own in ends.items():
            starts[start[-1:], *own].append(start[:-1])
        lines = [_any_of(own) + gap + _any_of(last) for (gap, *last), own in starts.items()]
        heading = "Legal actions (answer with one line, and one choice from each pair of braces):"
        return "\n".join([heading, *lines])

    def read(self, answer: str) -> int | None:
        """The id of the action that an answer names, or None."""
        for ids in (self.ids, self._short_ids()):
            if (name := chat.Names(ids).first(_readings(answer))) is not None:
                return ids[name]
        return None

    def _short_ids(self) -> dict[str, int]:
        """The family's short names, where they stand for one action only."""
        shorten = form_function(self._problem, "short_names")
        pairs = [(x, id_) for name, id_ in self.ids.items() if shorten for x in shorten(name)]
        counts = Counter(short for short, _ in pairs)
        return {short: id_ for short, id_ in pairs if counts[short] == 1}


def _any_of(choices: list[str]) -> str:
    return f"{{{' | '.join(choices)}}}" if len(choices) > 1 else choices[0]


def _readings(answer: str) -> Iterator[str]:
    """What an answer may mean, the likeliest first: a line of it, or a value in JSON."""
    last = answer.strip().rpartition("\n")[2].strip()
    yield from (last, last.strip(" \t`'\"*"))
    text = answer.rpartition(chat.END_OF_THOUGHT)[2]
    lines = chat.lines_of(text[-20 * _LONGEST_LINE :])
    # `Answer: PER`, or a bare name on the first line, may be followed by the reasons for it.
    marked = [k for k, line in enumerate(lines) if _ANSWER.match(line)]
    chosen = (
        lines[marked[-1] :][: 1 + lines[marked[-1]].rstrip("*").endswith(":")] if marked else []
    )
    for line in [*chosen, *lines[-1:]]:
        for end in chat.endings(line[-_LONGEST_LINE:]):
            yield from chat.undressed(end)
    if lines and not marked:
        yield from chat.undressed(lines[0])
    record = chat.json_in("\n".join(lines), dict) or {}
    yield from (str(record[key]) for key in ("action", "answer", "label") if key in record)
