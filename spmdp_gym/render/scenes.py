"""What a family's `view` gives: a *scene* for each state, and a `Review` for a replay.

A *state* is what `Batch.partial` gives. A scene says what to show of it, and holds a user's text as
it is: the painters escape and shorten it. *Looks* are words, such as `focus` or `wrong`, that say
how a part stands out. Each is a class of `replay.css`.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import printable

Key = Sequence[tuple[str, str]]  # (looks, their meaning), for the replay page's legend.


class Word(NamedTuple):
    """A box with a note under its text. A handwritten letter has `ink` in place of a text."""

    text: str
    note: str
    looks: str = ""
    ink: np.ndarray | None = None  # [rows, columns] bool.


class Words(NamedTuple):
    """Words in lines, as in a paragraph. Of many, those around the position `focus` are drawn."""

    words: Sequence[Word]
    focus: int | None


class Caption(NamedTuple):
    """A titled line beside a sentence, such as the parser's stack."""

    title: str
    text: str
    looks: str
    keeps_end: bool = False  # Whether a long text loses its start, and not its end.


class Sentence(NamedTuple):
    """Words on one line, under their dependency arcs. They are numbered from 1."""

    words: Sequence[Word]
    arcs: Sequence[tuple[int, str] | None]  # Each word's (head, label). The root's head is 0.
    focus: int  # A sentence that is too wide scrolls to this word.
    captions: Sequence[Caption]
    rows: Sequence[Sequence[str]]  # As text, each word has a line with these cells.
    key: Key = ()
    wrong: Collection[int] = ()  # The words whose arcs are wrong.

    def heights(self, *, above_children: bool = False) -> dict[int, int]:
        """The height of each word's arc, except the root's: 1 more than the highest arc under it.

        With `above_children`, a word's subtree counts as under its arc. Text needs that, since two
        arcs that met at one height would run together.
        """
        heads = {word: arc[0] for word, arc in enumerate(self.arcs, 1) if arc and arc[0]}
        covered = {word: [word, head] for word, head in heads.items()}
        for word in heads if above_children else ():
            above = heads[word]
            while above in heads:
                covered[above].append(word)
                above = heads[above]
        spans = [(max(each) - min(each), len(each), min(each), k) for k, each in covered.items()]
        skyline, heights = [0] * len(self.arcs), {}
        for length, _, low, word in sorted(spans):
            heights[word] = max(skyline[low : low + length]) + 1
            skyline[low : low + length] = [heights[word]] * length
        return heights

    def raised_arcs(self) -> list[tuple[int, int, str, int]]:
        """Each arc's head, word, label and height. The root's is the highest."""
        heights = self.heights()
        tallest = max(heights.values(), default=0) + 1
        arcs = ((word, arc) for word, arc in enumerate(self.arcs, 1) if arc)
        return [
            (int(head), word, label, heights.get(word, tallest)) for word, (head, label) in arcs
        ]


class Line(NamedTuple):
    """An element or a text of a tree's outline."""

    depth: int
    label: str
    text: str
    looks: str = ""


class Outlines(NamedTuple):
    """An input and an output side by side, or one tree alone. Each column has a title."""

    columns: Sequence[tuple[str, Sequence[Line]]]
    key: Key = ()


class Matrix(NamedTuple):
    """A grid with a word for each row and column. `focus` is the current row."""

    rows: Sequence[str]
    columns: Sequence[str]
    cells: dict[tuple[int, int], str]  # Their looks. Those with `link` are filled.
    focus: int
    key: Key = ()


class Passage(NamedTuple):
    """Lines of text, each with its looks, and perhaps a small picture that they are about."""

    lines: Sequence[tuple[str, str]]  # (text, looks)
    pixels: np.ndarray | None = None  # [side, side, 3] uint8.


class Sketch(NamedTuple):
    """A drawing that its family paints itself, as lines of text and as an RGB picture."""

    text: str
    picture: Callable[[], np.ndarray]


Scene = Words | Sentence | Outlines | Matrix | Passage | Sketch


def looks(**flags: Any) -> str:
    """The names of the flags that are true."""
    return " ".join(name for name, is_set in flags.items() if is_set)


def shortened(text: str, limit: int) -> str:
    """A user's text on one line of at most `limit` characters."""
    text = printable(text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def quoted(text: Any) -> str:
    """A user's word or label, for a sentence of ours."""
    return f"“{shortened(str(text), 60)}”"


class Weights(NamedTuple):
    """An action's weights for the pixels of a handwritten letter, and those features' ids."""

    values: np.ndarray
    ink: np.ndarray
    ids: set[int]


class Review:
    """Compares one episode with its gold output. A family's `view` has a subclass of this name."""

    # Whether `mistakes` finds them all. If not, the oracle's costs mark steps too.
    complete = False
    # Whether a finished output's text is its outline, since its scene gives only a part of it.
    outlines = False

    def __init__(self, problem: Any, x: Any, gold: Any, final: Any) -> None:
        self.problem, self.x, self.gold, self.final = problem, x, gold, final

    def mistakes(self, states: Iterable[Any]) -> dict[int, str]:
        """A sentence for each wrong step, from 0. `states` run from the first to the final one."""
        return {}

    def right(self, step: int, actions: Sequence[int], name: Callable[[int], str]) -> list[int]:
        """Those of a step's actions that may agree with the gold output. The oracle picks one."""
        return list(actions)

    def scene(self, state: Any) -> Scene:
        """A state of the agent's, with what is wrong in it marked."""
        return self.problem.scene(self.x, state)

    def gold_scene(self) -> Scene:
        """The gold output, even if no episode can build it."""
        raise NotImplementedError

    def weights(self, theta: np.ndarray, state: Any, action: int) -> Weights | None:
        """An action's weights as a picture, if the decision is about one."""
        return None
