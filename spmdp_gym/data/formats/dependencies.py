"""Dependency trees: what makes one well formed, and reading them from CoNLL-U."""

import numbers
from collections.abc import Sequence
from typing import Any

from .conllu import Sentence, Treebank

# A word's (head, label). Words are numbered from 1, and the head 0 is the root.
Arc = tuple[int, str]


def tree_fault(heads: Sequence[Any]) -> tuple[int, str] | None:
    """If the heads do not form a tree or a forest: the index of a word at fault, and the reason."""
    for index, head in enumerate(heads):
        if not isinstance(head, int | numbers.Integral) or isinstance(head, bool):
            return index, f"the head is {head!r:.40}, but a word's number, or 0, is needed."
        if not 0 <= int(head) <= len(heads):
            return index, f"the head {head} is out of range: the last word is {len(heads)}."
    visitor = [-1] + [0] * len(heads)  # The first word whose way to the root passed here.
    for start in range(1, len(heads) + 1):
        word, path = start, []
        while not visitor[word]:
            visitor[word] = start
            path.append(word)
            word = heads[word - 1]
        if visitor[word] == start:
            cycle = [*map(str, path[path.index(word) :]), str(word)]
            shown = " -> ".join(cycle if len(cycle) < 10 else [*cycle[:8], "...", cycle[-1]])
            return word - 1, f"the heads form a cycle: {shown}."
    return None


def is_projective(heads: Sequence[int]) -> bool:
    """Whether there is one root, and no two arcs cross, the root's included."""
    spans = sorted((min(w, h), -max(w, h)) for w, h in enumerate(heads, 1))
    open_ends: list[int] = []
    for low, negated in spans:
        while open_ends and open_ends[-1] <= low:
            open_ends.pop()
        if open_ends and -negated > open_ends[-1]:
            return False
        open_ends.append(-negated)
    return list(heads).count(0) <= 1


def projective_ranks(heads: Sequence[int]) -> list[int]:
    """Each word's place, from 1, in an order in which no arcs cross.

    Each subtree is kept together, and a word and its children stay in the sentence's order. So the
    words of a projective tree keep their places.
    """
    families: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        families[word].append(-word)  # The word itself, as opposed to its subtree.
        families[head].append(word)
    ranks, placed, waiting = [0] * len(heads), 0, [0]
    while waiting:
        if (word := waiting.pop()) >= 0:
            waiting += reversed(families[word])
        else:
            placed += 1
            ranks[-word - 1] = placed
    return ranks


def read_arcs(treebank: Treebank, sentence: Sentence) -> list[Arc]:
    """A sentence's HEAD and DEPREL columns, checked."""
    heads: list[Any] = [
        int(head)
        if head.isascii() and head.removeprefix("-").isdigit() and len(head) < 10
        else head
        for head in sentence.column("head")
    ]
    if fault := tree_fault(heads):
        cause = fault[1] + " Is the file not parsed yet?" * (set(heads) == {"_"})
        raise treebank.error(sentence, sentence.lines[fault[0]], cause)
    return list(zip(heads, sentence.column("deprel"), strict=True))
