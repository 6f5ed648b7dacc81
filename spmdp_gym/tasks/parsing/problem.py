"""What parsing fits on its training data: the arcs' labels and the lexicon."""

import collections
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ...core.problem import Examples, Problem, digest
from ...core.settings import check_bounds, check_count
from ...data.formats.dependencies import is_projective
from ...errors import InputError
from ...features.ids import FeatureSpace
from . import features, treebanks
from .batch import Encoded, Parser, ParsingBatch
from .lexicon import Lexicon, Word

MAX_LABELS = 1000


class ParsingProblem(Problem):
    """`labels` are for arcs between words and `root_labels` for the root, commonest first."""

    family = "parsing"
    fixed_actions = True

    def __init__(
        self, labels: list[str], root_labels: list[str], lexicon: Lexicon, bits: int
    ) -> None:
        check_bounds("bits", check_count("bits", bits), 14, 24)
        n_labels = len(labels) + len(root_labels)
        if not (labels and root_labels and n_labels <= MAX_LABELS):
            raise InputError(
                f"The training data has {n_labels} distinct labels, and the limit is "
                f"{MAX_LABELS}. Is the eighth column the relation?"
            )
        self.labels, self.root_labels, self.lexicon, self.bits = labels, root_labels, lexicon, bits
        self.n_actions = 1 + len(labels) + n_labels
        fingerprint = digest(self.state() | {"templates": features.TEMPLATES})
        self.space = FeatureSpace.hashed(bits, max(n_labels, 4), fingerprint)
        self._parser = Parser(labels, root_labels, lexicon, self.space, features.tables(self.space))

    @classmethod
    def fit(cls, train: Examples, bits: int | None = None) -> Self:
        """Unless `bits` is given, there are 64 to 128 weights for each training word."""
        arcs = list(itertools.chain.from_iterable(train.golds or ()))

        def labels(of_root: bool) -> list[str]:
            counts = collections.Counter(label for head, label in arcs if (head == 0) == of_root)
            return [label for label, _ in counts.most_common()] or ["dep"]

        if bits is None:
            bits = min(max(len(arcs).bit_length() + 6, 18), 24)
        return cls(labels(of_root=False), labels(of_root=True), Lexicon.fit(train.inputs), bits)

    def encode(self, examples: Examples) -> Encoded:
        inputs = [treebanks.checked_words(x, f"Input {k}") for k, x in enumerate(examples.inputs)]
        for number, sentence in enumerate(inputs):
            if self.lacks_tags(sentence):
                raise InputError(f"Input {number}: {treebanks.NO_TAGS}")
        lengths = [len(sentence) for sentence in inputs]
        gold = np.full((sum(lengths) + 1, 2), -1, np.int32)
        trees = []
        if examples.golds is not None:
            pairs = enumerate(zip(examples.golds, lengths, strict=True))
            trees = [treebanks.checked_arcs(arcs, n, f"Example {k}") for k, (arcs, n) in pairs]
            ids = {(False, label): k for k, label in enumerate(self.labels)}
            ids |= {(True, label): k for k, label in enumerate(self.root_labels, len(ids))}
            arcs = [(head, ids.get((head == 0, label), -1)) for t in trees for head, label in t]
            gold[1:] = np.reshape(arcs, (-1, 2))
            gold[gold[:, 1] < 0] = -1
        return Encoded(
            Examples(inputs, examples.golds),
            self.lexicon.encode(inputs),
            np.cumsum([0, *lengths], dtype=np.int64),
            gold,
            max(lengths, default=0),
            all(is_projective([head for head, _ in tree]) for tree in trees),
        )

    def batch(self, encoded: Encoded, size: int) -> ParsingBatch:
        return ParsingBatch(self._parser, encoded, size)

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        """Over all words, punctuation included. A label's subtype has to be right too."""
        trees = zip(outputs, golds, strict=True)
        pairs = [pair for y, gold in trees for pair in zip(y, gold, strict=True)]
        attached = [(arc[1], wanted[1]) for arc, wanted in pairs if arc and arc[0] == wanted[0]]
        labelled, total = sum(ours == theirs for ours, theirs in attached), max(1, len(pairs))
        return {"las": 100 * labelled / total, "uas": 100 * len(attached) / total}

    def most_actions(self, inputs: Sequence[Any]) -> int:
        return self.n_actions

    def lacks_tags(self, sentence: Sequence[Word]) -> bool:
        """Whether no word has a tag, although training had tags."""
        untagged = bool(sentence) and all(tag == treebanks.UNTAGGED for _, tag in sentence)
        return untagged and treebanks.UNTAGGED not in self.lexicon.tags

    def state(self) -> dict[str, Any]:
        return {
            "labels": self.labels,
            "root_labels": self.root_labels,
            "words": self.lexicon.words,
            "tags": self.lexicon.tags,
            "bits": self.bits,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        labels, root_labels, words, tags = (
            list(map(str, state[key])) for key in ("labels", "root_labels", "words", "tags")
        )
        return cls(labels, root_labels, Lexicon(words, tags), state["bits"])
