"""Simplification fits nothing but its weights: features are hashed from the parsed words."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TextIO

import numpy as np

from ...core.problem import Examples, Predict, Problem, digest
from ...data.corpora.compression import read_keeps, with_keep
from ...data.files import deliver
from ...data.formats.conllu import Treebank, read_conllu, stream_conllu
from ...data.formats.dependencies import read_arcs, tree_fault
from ...data.formats.detection import CHUNK
from ...data.limits import check_length
from ...data.text import TextStream
from ...errors import InputError, check_choice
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

    def show(self, x: Any, partial: Any) -> str:
        from . import view

        return view.show(x, partial)

    def draw(self, x: Any, partial: Any) -> np.ndarray:
        from . import view

        return view.draw(x, partial)

    def read(self, path: Path, encoding: str | None = None) -> Examples:
        return read_simplified(path, encoding)

    def convert(
        self,
        predict: Predict,
        source: Path,
        target: Path | None,
        stdout: TextIO,
        encoding: str | None = None,
        format: str | None = None,
    ) -> Iterator[InputError]:
        def simplified(treebank: Treebank) -> str:
            pairs = zip(treebank.sentences, predict(_parses(treebank)), strict=True)
            return treebank.rewritten(
                {"misc": list(map(with_keep, each.column("misc"), kept))} for each, kept in pairs
            )

        check_choice("format", format or "conllu", ["conllu"])
        parts = stream_conllu(TextStream.open(source, encoding), CHUNK)
        deliver(map(simplified, parts), target, stdout)
        return iter(())

    def state(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls()


def read_simplified(path: Path, encoding: str | None = None) -> Examples:
    """A CoNLL-U file whose every word has `Keep=Yes` or `Keep=No` in MISC."""
    treebank = read_conllu(path, encoding)
    if not treebank.sentences:
        raise InputError(f"{treebank.source}: has no words.")
    return Examples(_parses(treebank), [read_keeps(treebank, s) for s in treebank.sentences])


def _parses(treebank: Treebank) -> list[list[Word]]:
    return [
        [
            (form, tag, *arc)
            for form, tag, arc in zip(
                each.column("form"), each.column("upos"), read_arcs(treebank, each), strict=True
            )
        ]
        for each in treebank.sentences
    ]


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
