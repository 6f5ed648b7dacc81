"""Simplification fits nothing but its weights: features are hashed from the parsed words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.problem import Examples, Problem, digest
from ...data.limits import check_length
from ...data.tokens.conllu import tree_fault
from ...errors import InputError
from ...features.ids import FeatureSpace
from .batch import ACTIONS, REACH, Encoded, SimplificationBatch
from .features import TEMPLATES, Word, analysed, tabulated

_BITS = 22


class SimplificationProblem(Problem):
    """An input is a list of (form, tag, head, label), and an output says which words stay."""

    family = "simplification"
    fixed_actions = True

    def __init__(self) -> None:
        self.space = FeatureSpace.hashed(_BITS, len(ACTIONS), digest({"templates": TEMPLATES}))

    def encode(self, examples: Examples) -> Encoded:
        trees = [analysed(_checked(x, f"Input {k}")) for k, x in enumerate(examples.inputs)]
        firsts = np.cumsum([1, *(len(tree.order) for tree in trees)])
        gold = np.full(firsts[-1], -1, np.int8)
        if examples.golds is not None:
            if list(map(len, examples.golds)) != np.diff(firsts).tolist():
                raise InputError("Every sentence needs a True or a False for each of its words.")
            pairs = zip(trees, examples.golds, strict=True)
            gold[1:] = [bool(kept[word - 1]) for tree, kept in pairs for word in tree.order]
        return Encoded(examples, tabulated(trees, self.space, REACH), firsts, gold)

    def batch(self, encoded: Encoded, size: int) -> SimplificationBatch:
        return SimplificationBatch(self.space, encoded, size)

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        """F1 of the kept words, over the whole corpus."""
        sentences = zip(outputs, golds, strict=True)
        pairs = [(bool(a), bool(b)) for y, gold in sentences for a, b in zip(y, gold, strict=True)]
        return {"f1": 200 * sum(map(all, pairs)) / max(1, sum(map(sum, pairs)))}

    def most_actions(self, inputs: Sequence[Any]) -> int:
        return len(ACTIONS)

    def state(self) -> dict[str, Any]:
        return {}


def _checked(x: Any, where: str) -> Sequence[Word]:
    if not isinstance(x, list | tuple):
        raise InputError(f"{where}: {x!r:.40} is not a list of (form, tag, head, label).")
    check_length(len(x), where)
    for number, word in enumerate(x, 1):
        match word:
            case (str(), str(), _, str()):
                continue
        raise InputError(f"{where}, word {number}: {word!r:.40} is not (form, tag, head, label).")
    if fault := tree_fault([word[2] for word in x]):
        raise InputError(f"{where}, word {fault[0] + 1}: {fault[1]}")
    return x
