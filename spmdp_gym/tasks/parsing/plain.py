"""Parsing as a plain `Task`: slow, easy to read, and the compiled rules' twin in the tests."""

import re
from collections.abc import Sequence

from ...data.tokens.conllu import Arc, projective_ranks
from . import templates
from .batch import Configuration
from .lexicon import NONE, Lexicon, Word, has_morphology
from .rules import LAST_BIT

Action = tuple[str, str]  # (move, label). The label of a shift or a swap is empty.
Attributes = list[dict[str, str]]  # Each word's, after those that stand for no word.


class PlainParsing:
    """The arc-hybrid system (Kuhlmann, Gómez-Rodríguez and Satta), with a single root."""

    def __init__(self, labels: list[str], root_labels: list[str], lexicon: Lexicon) -> None:
        self.labels, self.root_labels, self.lexicon = labels, root_labels, lexicon
        self.templates = templates.chosen(has_morphology(lexicon.reads))
        self.all_actions = [
            ("shift", ""),
            *((move, label) for move in ("left", "right") for label in labels),
            *(("root", label) for label in root_labels),
        ]

    def initial(self, x: Sequence[Word]) -> Configuration:
        return Configuration(stack=(), buffer=tuple(range(1, len(x) + 1)), arcs=(None,) * len(x))

    def actions(self, x: Sequence[Word], y: Configuration) -> list[Action]:
        legal = {
            "shift": y.buffer,
            "left": y.buffer and y.stack,
            "right": len(y.stack) > 1,
            "root": not y.buffer and len(y.stack) == 1,
            "swap": y.buffer and y.stack and y.stack[-1] < y.buffer[0],
        }
        return [(move, label) for move, label in self.all_actions if legal[move]]

    def apply(self, x: Sequence[Word], y: Configuration, action: Action) -> Configuration:
        move, label = action
        if move == "shift":
            return Configuration((*y.stack, y.front), y.buffer[1:], y.arcs)
        *_, under, top = 0, *y.stack
        if move == "swap":
            return Configuration(y.stack[:-1], (y.front, top, *y.buffer[1:]), y.arcs)
        arc = (y.front if move == "left" else under, label)
        return Configuration(y.stack[:-1], y.buffer, (*y.arcs[: top - 1], arc, *y.arcs[top:]))

    def output(self, x: Sequence[Word], y: Configuration) -> list[Arc | None]:
        return list(y.arcs)

    def loss(self, y: Configuration, gold: Sequence[Arc]) -> float:
        """How many gold arcs can no longer be made."""
        return sum(not self._is_reachable(y, word, arc) for word, arc in enumerate(gold, 1))

    def oracle_costs(self, x: Sequence[Word], y: Configuration, gold: Sequence[Arc]) -> list[float]:
        return [self.loss(self.apply(x, y, action), gold) for action in self.actions(x, y)]

    def features(self, x: Sequence[Word], y: Configuration, action: Action) -> dict[str, float]:
        move, label = action
        chosen = [(template, move) for template in self.templates.move]
        if move not in ("shift", "swap"):
            side = self.templates.left if move == "left" else self.templates.right
            chosen += [(template, f"{move} {label}") for template in side]
        rows = self.lexicon.attributes([x])
        words = [dict(zip(self.lexicon.names, row, strict=True)) for row in rows]
        found = {}
        for template, name in chosen:
            atoms = " ".join(f"{atom}={self._value(words, y, atom)}" for atom in template)
            found[f"{atoms} -> {name}"] = 1.0
        return found

    def _is_reachable(self, y: Configuration, word: int, arc: Arc) -> bool:
        if not self._is_open(y, word, arc):
            return y.arcs[word - 1] == tuple(arc)
        return word in y.buffer or arc[0] in (*y.buffer, (0, *y.stack)[y.stack.index(word)])

    def _is_open(self, y: Configuration, word: int, arc: Arc) -> bool:
        """Whether both words are still in play, and some action has the arc's label."""
        head, label = arc
        is_known = label in (self.labels if head else self.root_labels)
        return is_known and y.arcs[word - 1] is None and (head == 0 or y.arcs[head - 1] is None)

    def _value(self, words: Attributes, y: Configuration, atom: str) -> object:
        node, second, attribute = templates.parts(atom)
        word = _word_at(words, y, node)
        if second:
            other = _word_at(words, y, second)
            return _compared(words, word, other, attribute) if word and other else 0
        if attribute in words[0]:
            return words[word][attribute]
        if attribute == "label":
            return arc[1] if word and (arc := y.arcs[word - 1]) else NONE
        children = _children(y, word, "l" if "l" in attribute else "r")
        if attribute in ("nl", "nr"):
            return len(children)
        numbers = {min(self.labels.index(label), LAST_BIT) for _, label in children}
        names = [self.labels[k] if k < LAST_BIT else "<other>" for k in sorted(numbers)]
        return f"{{{','.join(names)}}}"


class PlainSwapping(PlainParsing):
    """With swaps, it builds any tree (de Lhoneux, Stymne and Nivre 2017)."""

    def __init__(self, labels: list[str], root_labels: list[str], lexicon: Lexicon) -> None:
        super().__init__(labels, root_labels, lexicon)
        self.all_actions.append(("swap", ""))

    def loss(self, y: Configuration, gold: Sequence[Arc]) -> float:
        """A swap may bring two words together again, so an arc is lost only once one is popped."""
        arcs = enumerate(gold, 1)
        return sum(y.arcs[w - 1] != tuple(arc) and not self._is_open(y, w, arc) for w, arc in arcs)

    def oracle_costs(self, x: Sequence[Word], y: Configuration, gold: Sequence[Arc]) -> list[float]:
        """Swap just if the projective order says so. Any other action costs the arcs that it would
        rule out if the words were in that order already."""
        rank = [0, *projective_ranks([head for head, _ in gold])]
        lowest = min((rank[word] for word in y.buffer), default=len(x) + 1)
        # The words that are in the buffer, or are to be swapped back into it.
        ahead = [word for word in (*y.stack, *y.buffer) if rank[word] >= lowest]
        arcs = [(word, arc[0]) for word, arc in enumerate(gold, 1) if self._is_open(y, word, arc)]
        *_, under, top = 0, 0, *y.stack
        must_swap = ("swap", "") in self.actions(x, y) and rank[top] > rank[y.front]

        def cost(action: Action) -> int:
            if action[0] == "swap":
                return not must_swap
            if action[0] == "shift" and (must_swap or rank[y.front] > lowest):
                return must_swap
            if action[0] == "shift":
                lost = [(word, y.front) for word in y.stack]
                lost += [(y.front, head) for head in (0, *y.stack)[:-1]]
                return len(set(lost) & set(arcs))
            others = range(len(x) + 1) if top in ahead else ahead
            lost = [(word, top) for word in others] + [(top, head) for head in (under, *others)]
            is_gold = self.apply(x, y, action).arcs[top - 1] == tuple(gold[top - 1])
            return len(set(lost) & set(arcs)) - is_gold

        return [int(cost(action)) for action in self.actions(x, y)]


def _compared(words: Attributes, word: int, other: int, attribute: str) -> int:
    """The `gap` between two words, or how far they `agree`."""
    if attribute == "gap":
        gap = abs(other - word)
        return (min(gap, 5) + (gap > 7) + (gap > 12)) * (1 if word < other else -1)
    pairs = [(words[word][name], words[other][name]) for name in ("case", "number", "gender")]
    return int(
        "".join("1" if NONE in pair else "2" if len(set(pair)) == 1 else "3" for pair in pairs)
    )


def _children(y: Configuration, head: int, side: str) -> list[tuple[int, str]]:
    """The (word, label) of each child on one side, the outermost first."""
    found = [(word, arc[1]) for word, arc in enumerate(y.arcs, 1) if arc and arc[0] == head > 0]
    if side == "l":
        return [child for child in found if child[0] < head]
    return [child for child in reversed(found) if child[0] > head]


def _word_at(words: Attributes, y: Configuration, node: str) -> int:
    """The word that a name such as `s0l2` stands for, or 0."""
    place, depth, relative, second = re.findall(r"([sb])(\d)([lrau+-]?)(2?)", node)[0]
    line = y.stack[::-1] if place == "s" else y.buffer
    word = line[int(depth)] if int(depth) < len(line) else 0
    if word and relative in ("l", "r"):
        children = _children(y, word, relative)[bool(second) :]
        return children[0][0] if children else 0
    if word and relative in ("a", "u"):
        seen = (y.buffer if relative == "a" else y.stack[::-1])[: templates.SIGHT]
        concord = words[word]["concord"]
        return next((w for w in seen if w != word and words[w]["concord"] == concord != NONE), 0)
    if word and relative:
        word += 1 if relative == "+" else -1
    return word if word <= len(y.arcs) else 0
