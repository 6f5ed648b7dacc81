"""Parsing as a plain `Task`: slow, easy to read, and the compiled rules' twin in the tests."""

import re
from collections.abc import Sequence

from ...data.formats.dependencies import Arc
from . import templates
from .batch import Configuration
from .lexicon import ATTRIBUTES, NONE, Lexicon, Word
from .rules import LAST_BIT

Action = tuple[str, str]  # (move, label). A shift's label is empty.


class PlainParsing:
    """The arc-hybrid system (Kuhlmann, Gómez-Rodríguez and Satta), with a single root."""

    def __init__(self, labels: list[str], root_labels: list[str], lexicon: Lexicon) -> None:
        self.labels, self.root_labels, self.lexicon = labels, root_labels, lexicon
        self.all_actions = [
            ("shift", ""),
            *((move, label) for move in ("left", "right") for label in labels),
            *(("root", label) for label in root_labels),
        ]

    def initial(self, x: Sequence[Word]) -> Configuration:
        return Configuration(stack=(), front=1, arcs=(None,) * len(x))

    def actions(self, x: Sequence[Word], y: Configuration) -> list[Action]:
        waiting = y.front <= len(x)
        legal = {
            "shift": waiting,
            "left": waiting and len(y.stack) > 0,
            "right": len(y.stack) > 1,
            "root": not waiting and len(y.stack) == 1,
        }
        return [(move, label) for move, label in self.all_actions if legal[move]]

    def apply(self, x: Sequence[Word], y: Configuration, action: Action) -> Configuration:
        move, label = action
        if move == "shift":
            return Configuration((*y.stack, y.front), y.front + 1, y.arcs)
        *_, under, top = 0, *y.stack
        arc = (y.front if move == "left" else under, label)
        return Configuration(y.stack[:-1], y.front, (*y.arcs[: top - 1], arc, *y.arcs[top:]))

    def output(self, x: Sequence[Word], y: Configuration) -> list[Arc | None]:
        return list(y.arcs)

    def loss(self, y: Configuration, gold: Sequence[Arc]) -> float:
        """How many gold arcs can no longer be made."""
        return sum(not self._is_reachable(y, word, arc) for word, arc in enumerate(gold, 1))

    def oracle_costs(self, x: Sequence[Word], y: Configuration, gold: Sequence[Arc]) -> list[float]:
        return [self.loss(self.apply(x, y, action), gold) for action in self.actions(x, y)]

    def features(self, x: Sequence[Word], y: Configuration, action: Action) -> dict[str, float]:
        move, label = action
        chosen = [(template, move) for template in templates.MOVE]
        if move != "shift":
            side = templates.LEFT_LABEL if move == "left" else templates.RIGHT_LABEL
            chosen += [(template, f"{move} {label}") for template in side]
        words = [(NONE,) * len(ATTRIBUTES), *self.lexicon.attributes(x)]
        found = {}
        for template, name in chosen:
            atoms = " ".join(f"{atom}={self._value(words, y, atom)}" for atom in template)
            found[f"{atoms} -> {name}"] = 1.0
        return found

    def _is_reachable(self, y: Configuration, word: int, arc: Arc) -> bool:
        head, label = arc
        if y.arcs[word - 1] is not None:
            return y.arcs[word - 1] == (head, label)
        if label not in (self.labels if head else self.root_labels):
            return False
        if word >= y.front:
            return head == 0 or y.arcs[head - 1] is None
        return head >= y.front or head == (0, *y.stack)[y.stack.index(word)]

    def _value(self, words: list[tuple[str, ...]], y: Configuration, atom: str) -> object:
        node, attribute = atom.split(".")
        word = _word_at(y, node)
        if attribute in ATTRIBUTES:
            return words[word][ATTRIBUTES.index(attribute)]
        if attribute == "label":
            return arc[1] if word and (arc := y.arcs[word - 1]) else NONE
        if attribute == "gap":
            other = _word_at(y, "b0" if node == "s0" else "s0")
            gap = other - word if word and other else 0
            return min(gap, 5) + (gap > 7) + (gap > 12)
        children = _children(y, word, "l" if "l" in attribute else "r")
        if attribute in ("nl", "nr"):
            return len(children)
        numbers = {min(self.labels.index(label), LAST_BIT) for _, label in children}
        names = [self.labels[k] if k < LAST_BIT else "<other>" for k in sorted(numbers)]
        return f"{{{','.join(names)}}}"


def _children(y: Configuration, head: int, side: str) -> list[tuple[int, str]]:
    """The (word, label) of each child on one side, the outermost first."""
    found = [(word, arc[1]) for word, arc in enumerate(y.arcs, 1) if arc and arc[0] == head > 0]
    if side == "l":
        return [child for child in found if child[0] < head]
    return [child for child in reversed(found) if child[0] > head]


def _word_at(y: Configuration, node: str) -> int:
    """The word that a name such as `s0l2` stands for, or 0."""
    place, depth, relative, second = re.findall(r"([sb])(\d)([lr+-]?)(2?)", node)[0]
    line = y.stack[::-1] if place == "s" else range(y.front, len(y.arcs) + 1)
    word = line[int(depth)] if int(depth) < len(line) else 0
    if word and relative in ("l", "r"):
        children = _children(y, word, relative)[bool(second) :]
        return children[0][0] if children else 0
    if word and relative:
        word += 1 if relative == "+" else -1
    return word if word <= len(y.arcs) else 0
