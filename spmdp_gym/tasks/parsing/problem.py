"""What parsing fits on its training data: the arcs' labels and the lexicon."""

import collections
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ...core.problem import Examples, Extension, Problem, Scores, digest
from ...core.settings import check_bounds, check_count, checked
from ...data.tokens.conllu import is_projective, projective_ranks
from ...data.tokens.tokeniser import Splitter
from ...encoders.encoder import Encoder
from ...errors import InputError
from ...features.ids import FeatureSpace, padded
from . import rules, templates, treebanks
from .batch import Encoded, ParsingBatch
from .features import MOVE_ROLES, N_MOVES, n_vector_weights, template_arrays, vector_rows
from .lexicon import Lexicon, RequiredColumns, Word, checked_reads, has_morphology

MAX_LABELS = 1000

# A vocabulary's digest leaves out the parts of the state that have these values.
_PLAINEST: dict[str, Any] = {
    "projective": True,
    "reads": ["form", "upos"],
    "needs": {},
    "encoder": None,
    "hashed_for": None,
}


class ParsingProblem(Problem):
    """`labels` are for arcs between words and `root_labels` for the root, commonest first."""

    family = "parsing"
    fixed_actions = True

    def __init__(
        self,
        labels: list[str],
        root_labels: list[str],
        lexicon: Lexicon,
        bits: int,
        projective: bool,
        required: RequiredColumns,
        encoder: Encoder | None,
        splitter: Splitter | None = None,
        hashed_for: int | None = None,
    ) -> None:
        """Features are hashed as for `hashed_for` labels, if more were added after training."""
        check_bounds("bits", check_count("bits", bits), 14, 24)
        n_labels = len(labels) + len(root_labels)
        if not (labels and root_labels and n_labels <= MAX_LABELS):
            raise InputError(
                f"The training data has {n_labels} distinct labels, and the limit is "
                f"{MAX_LABELS}. Is the eighth column the relation?"
            )
        self.labels, self.root_labels, self.lexicon, self.bits = labels, root_labels, lexicon, bits
        self.projective = checked("projective", projective, bool)
        self.required, self.encoder, self.splitter = required, encoder, splitter
        self.hashed_for = hashed_for
        check_bounds("hashed_for", check_count("hashed_for", hashed_for or 1), 1, n_labels)
        self.n_actions = 1 + len(labels) + n_labels + (not projective)
        self.templates = chosen = templates.chosen(has_morphology(lexicon.reads))
        named = {"templates": chosen.all} | ({"encoder": encoder.identity()} if encoder else {})
        meaning = {k: v for k, v in self.state().items() if _PLAINEST.get(k, ...) != v}
        del meaning["splitter"]
        first = FeatureSpace.hashed(bits, max(hashed_for or n_labels, 4), digest(meaning | named))
        width, stride = encoder.width if encoder else 0, padded(max(n_labels, 4))
        reserved = n_vector_weights(width, first.stride)  # The last weights, not hashed to.
        if 2 * reserved > 2**bits:
            raise InputError(
                f"bits={bits} is too few for {n_labels} labels and an encoder of width {width}."
            )
        more = stride - first.stride + n_vector_weights(width, stride) - reserved
        self.space = first._replace(n_features=2**bits + more, stride=stride)
        limit = first.row_limit - reserved
        self.arrays = template_arrays(chosen, 2**bits - reserved, limit)
        self.vector_rows = vector_rows(limit + stride - 1, width, stride)

    @classmethod
    def fit(
        cls,
        train: Examples,
        bits: int | None,
        projective: bool,
        reads: Sequence[str],
        encoder: Encoder | None,
    ) -> Self:
        """Unless `bits` is given, there are 64 to 128 weights for each training word."""
        arcs = list(itertools.chain.from_iterable(train.golds or ()))

        def labels(of_root: bool) -> list[str]:
            counts = collections.Counter(label for head, label in arcs if (head == 0) == of_root)
            return [label for label, _ in counts.most_common()] or ["dep"]

        inner, roots = labels(of_root=False), labels(of_root=True)
        if bits is None:
            dense = encoder and n_vector_weights(encoder.width, padded(len(inner) + len(roots)))
            bits = min(max(len(arcs).bit_length() + 6, 18, (2 * (dense or 0)).bit_length()), 24)
        lexicon = Lexicon.fit(train.inputs, reads)
        required = RequiredColumns.fit(train.inputs, reads)
        # A parser that needs tags gets its words from the tagger.
        reads_text = train.written and treebanks.UNTAGGED in lexicon.tags
        splitter = Splitter.fit(train.written or ()) if reads_text else None
        return cls(inner, roots, lexicon, bits, projective, required, encoder, splitter)

    def extended(self, other: Self, train: Examples, decode: Any) -> Extension:
        """New labels take the next numbers, and every feature keeps its hashed row."""
        labels = list(dict.fromkeys(self.labels + other.labels))
        root_labels = list(dict.fromkeys(self.root_labels + other.root_labels))
        splitter = self.splitter and self.splitter.updated(other.splitter or Splitter())
        fitted = self.bits, self.projective, self.required, self.encoder, splitter
        hashed_for = self.hashed_for or len(self.labels) + len(self.root_labels)
        lexicon = self.lexicon.extended(train.inputs)
        grown = type(self)(labels, root_labels, lexicon, *fitted, hashed_for)
        new = labels[len(self.labels) :] + root_labels[len(self.root_labels) :]
        return Extension(grown, functools.partial(grown._moved, self), new, train)

    def _moved(self, old: "ParsingProblem", theta: np.ndarray) -> np.ndarray:
        weights, hashed = np.zeros(self.space.n_features, np.float32), old.arrays.limit
        weights[: hashed + old.space.stride - 1] = theta[: hashed + old.space.stride - 1]
        for role, (before, after) in enumerate(zip(old.vector_rows, self.vector_rows, strict=True)):
            offsets = np.arange(N_MOVES if role in MOVE_ROLES else len(old.labels))
            weights[after[:, None] + offsets] = theta[before[:, None] + offsets]
        return weights

    @property
    def traits(self) -> dict[str, Any]:
        reads = {"morphology": has_morphology(self.lexicon.reads)}
        return reads | {"projective": self.projective, "encoder": self.encoder is not None}

    @property
    def settled(self) -> dict[str, Any]:
        found = {"projective": self.projective, "reads": ",".join(self.lexicon.reads)}
        if self.encoder:
            found |= {"encoder": self.encoder.name, "encoder_layer": self.encoder.layer}
        return found

    def encode(self, examples: Examples) -> Encoded:
        inputs = [treebanks.checked_words(x, f"Input {k}") for k, x in enumerate(examples.inputs)]
        if lack := self.first_lack(inputs):
            raise InputError(f"Input {lack[0]}: {lack[1]}")
        lengths = [len(sentence) for sentence in inputs]
        gold = np.full((sum(lengths) + 1, 3), -1, np.int32)
        heads = []
        if examples.golds is not None:
            pairs = enumerate(zip(examples.golds, lengths, strict=True))
            trees = [treebanks.checked_arcs(arcs, n, f"Example {k}") for k, (arcs, n) in pairs]
            ids = {(False, label): k for k, label in enumerate(self.labels)}
            ids |= {(True, label): k for k, label in enumerate(self.root_labels, len(ids))}
            arcs = [(head, ids.get((head == 0, label), -1)) for t in trees for head, label in t]
            gold[1:, :2] = np.reshape(arcs, (-1, 2))
            gold[gold[:, 1] < 0] = -1
            heads = [[head for head, _ in tree] for tree in trees]
            if not self.projective:
                gold[1:, rules.RANK] = [rank for each in heads for rank in projective_ranks(each)]
        return Encoded(
            Examples(inputs, examples.golds),
            self.lexicon.encode(inputs),
            self.encoder.encode(inputs) if self.encoder else np.empty((sum(lengths), 0), "f4"),
            np.cumsum([0, *lengths], dtype=np.int64),
            gold,
            max(lengths, default=0),
            self.projective and all(map(is_projective, heads)),
        )

    def batch(self, encoded: Encoded, size: int) -> ParsingBatch:
        return ParsingBatch(self, encoded, size)

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        """Over all words, punctuation included. Only `las_conll18` ignores a label's subtype."""
        trees = zip(outputs, golds, strict=True)
        pairs = [pair for y, gold in trees for pair in zip(y, gold, strict=True)]
        attached = [(arc[1], wanted[1]) for arc, wanted in pairs if arc and arc[0] == wanted[0]]
        counts = {
            "las": sum(ours == theirs for ours, theirs in attached),
            "uas": len(attached),
            "las_conll18": sum(a.partition(":")[0] == b.partition(":")[0] for a, b in attached),
        }
        scores = Scores({name: 100 * count / max(1, len(pairs)) for name, count in counts.items()})
        unread = ["upos"] if self.lexicon.tags == [treebanks.UNTAGGED] else []
        scores.gold_columns = [name.upper() for name in self.lexicon.reads if name not in unread]
        return scores

    def most_actions(self, inputs: Sequence[Any]) -> int:
        return self.n_actions

    def first_lack(self, sentences: Sequence[Sequence[Word]]) -> tuple[int, str] | None:
        """The first sentence that lacks a column that training had, and what to do about it."""
        if treebanks.UNTAGGED not in self.lexicon.tags:
            for number, words in enumerate(sentences):
                if words and all(word[1] == treebanks.UNTAGGED for word in words):
                    return number, treebanks.NO_TAGS
        return self.required.first_lack(sentences)

    def state(self) -> dict[str, Any]:
        return {
            "labels": self.labels,
            "root_labels": self.root_labels,
            "words": self.lexicon.words,
            "tags": self.lexicon.tags,
            "bits": self.bits,
            "projective": self.projective,
            "reads": list(self.lexicon.reads),
            "needs": self.required.tags,
            "encoder": self.encoder and self.encoder.state(),
            "splitter": self.splitter,
            "hashed_for": self.hashed_for,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        labels, root_labels, words, tags = (
            list(map(str, state[key])) for key in ("labels", "root_labels", "words", "tags")
        )
        lexicon = Lexicon(words, tags, checked_reads(state["reads"]))
        names = RequiredColumns.names(lexicon.reads)
        required = RequiredColumns({name: list(map(str, state["needs"][name])) for name in names})
        encoder = Encoder(**state["encoder"]) if state["encoder"] else None
        splitter = Splitter.from_state(state["splitter"]) if state["splitter"] else None
        fitted = lexicon, state["bits"], state["projective"], required, encoder, splitter
        return cls(labels, root_labels, *fitted, state["hashed_for"])
