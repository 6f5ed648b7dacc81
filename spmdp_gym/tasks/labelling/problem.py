"""What labelling fits on its training data: the labels and the features' vocabulary."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TextIO

import numpy as np

from ...core.problem import Examples, Predict, Problem, digest
from ...core.settings import bounded, check_count, parse_settings
from ...data.files import deliver
from ...data.text import TextStream
from ...errors import InputError
from ...features.ids import FeatureSpace
from . import metrics, rules
from .batch import Encoded, LabellingBatch
from .content import Content, Dictionaries, Numbers
from .context import Context
from .encoder import Encoder
from .files import read_labelled, respelled, with_predictions
from .lists import check_sequences
from .tables import Layout
from .text import Text

MAX_LABELS = 2000
MAX_ACTIONS = 1_000_000  # In one state. Only a free order can have so many.

_CONTENTS: dict[str, type[Content]] = {kind.kind: kind for kind in (Text, Dictionaries, Numbers)}


@dataclasses.dataclass(frozen=True)
class Settings:
    """The env's keywords that shape the problem."""

    order: Literal["left-to-right", "right-to-left", "free"] = "left-to-right"
    features: Literal["paper", "rich"] = "rich"
    context: int = bounded(2, 0, 100)
    label_column: int | str | None = None


class LabellingProblem(Problem):
    """A feature is a content or structural row, with a label as its offset."""

    family = "labelling"

    def __init__(
        self,
        settings: Settings,
        labels: list[Any],
        content: Content,
        columns: int,
        encoder: Encoder | None = None,
    ) -> None:
        _check_labels(labels)
        self.settings, self.labels, self.content, self.columns = settings, labels, content, columns
        self.encoder = encoder
        self.context = Context(
            settings.order, settings.context, settings.features == "rich", labels
        )
        self.fixed_actions = settings.order != "free"
        self._n_rows = content.n_rows + self.context.n_rows + (encoder.width if encoder else 0)
        meaning = self.state() | ({"encoder": encoder.identity()} if encoder else {})
        self.space = FeatureSpace.of_rows(self._n_rows, len(labels), digest(meaning))

    @classmethod
    def fit(cls, train: Examples, settings: Settings, words_only: bool = False) -> Self:
        """The first element decides what kind of input this is."""
        assert train.golds is not None
        labels = sorted(set(itertools.chain(*train.golds)), key=lambda y: (isinstance(y, str), y))
        _check_labels(labels)
        first = train.inputs[0][0]
        columns, _, numeric, _ = Layout.of(first)
        content: Content
        if isinstance(first, Mapping):
            content = Dictionaries.fit(train.inputs)
        elif not numeric:
            used = 1 if words_only else columns
            content = Text.fit(train.inputs, used, settings.features == "rich")
        else:
            content = Numbers.fit(train.inputs)
        return cls(settings, labels, content, columns)

    def with_encoder(self, name: str, layer: int | None, train: Examples) -> Self:
        """This problem, with a pretrained model's vector added to each token's features."""
        if not isinstance(self.content, Text):
            raise InputError(f"encoder needs text, but these inputs are {self.content.kind}.")
        encoder = Encoder.fit(name, layer, train.inputs)
        return type(self)(self.settings, self.labels, self.content, self.columns, encoder)

    @property
    def traits(self) -> dict[str, Any]:
        order, features = self.settings.order, self.settings.features
        traits = {"order": order, "features": features, "input": self.content.kind}
        return traits | {"encoder": self.encoder is not None}

    @property
    def settled(self) -> dict[str, Any]:
        if not self.encoder:
            return {}
        return {"encoder": self.encoder.name, "encoder_layer": self.encoder.layer}

    def features(self, inputs: Sequence[Any], *, placed: bool = True) -> rules.Features:
        """The inputs' features, as ids, or else as the numbers that `row_name` takes."""
        check_sequences(inputs)
        self.most_actions(inputs)
        counts, rows, values = self.content.encode(inputs)
        context = np.arange(self.content.n_rows, self._n_rows, dtype=np.int32)
        dense = self.encoder.encode(inputs) if self.encoder else np.empty((len(counts), 0), "f")
        if placed:
            context = self.space.place(context)
            # In parts and in place: hashing all at once would take seven times the rows' memory.
            for part in np.array_split(rows, 1 + len(rows) // 2**18):
                part[:] = self.space.place(part)
        starts = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
        return rules.Features(starts, rows, values, self.context.templates, context, dense)

    def most_actions(self, inputs: Sequence[Any]) -> int:
        """The most actions that a state of any of these inputs has."""
        free = self.settings.order == "free"
        longest = max(map(len, inputs), default=1) if free else 1
        if (count := longest * len(self.labels)) > MAX_ACTIONS:
            raise InputError(
                f"With order=free, {longest:,} tokens and {len(self.labels):,} labels make "
                f"{count:,} actions in a state, and the limit is {MAX_ACTIONS:,}. "
                "Split the sequence, or use another order."
            )
        return count

    def row_name(self, row: int) -> str:
        """A content row, a structural row or a column of the encoder's, in words."""
        if row < self.content.n_rows:
            return self.content.name(row)
        row -= self.content.n_rows
        n_context = self.context.n_rows
        return self.context.name(row) if row < n_context else f"encoder[{row - n_context}]"

    def encode(self, examples: Examples) -> Encoded:
        features = self.features(examples.inputs)
        lengths = [len(x) for x in examples.inputs]
        gold = np.full(sum(lengths), -1, np.int16)
        if examples.golds is not None:
            if lengths != [len(labels) for labels in examples.golds]:
                raise InputError("Every sequence needs one label for each of its elements.")
            ids = {label: number for number, label in enumerate(self.labels)}
            gold[:] = [ids.get(label, -1) for labels in examples.golds for label in labels]
        firsts = np.cumsum([0, *lengths], dtype=np.int64)
        widest = int(np.diff(features.starts).max(initial=0))
        return Encoded(examples, features, firsts, gold, max(lengths, default=0), widest)

    def batch(self, encoded: Encoded, size: int) -> LabellingBatch:
        return LabellingBatch(self, encoded, size)

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        scores = {"accuracy": metrics.accuracy(outputs, golds)}
        if metrics.marks_spans(self.labels):
            scores["span_f1"] = metrics.span_f1(outputs, golds)
        return scores

    def statistics(self, examples: Examples) -> dict[str, float]:
        """`features` counts the content features that these examples alone would give."""
        words_only = isinstance(self.content, Text) and self.content.columns < self.columns
        alone = self.fit(examples, self.settings, words_only)
        return {
            "sequences": len(examples),
            "elements": sum(map(len, examples.inputs)),
            "labels": len(alone.labels),
            "features": alone.content.n_rows,
        }

    def show(self, x: Any, partial: Any) -> str:
        from . import view

        return view.show(x, partial)

    def draw(self, x: Any, partial: Any) -> np.ndarray:
        from . import view

        unlabelled = [position for position, label in enumerate(partial) if label is None]
        focus = None
        if unlabelled and self.settings.order != "free":
            focus = unlabelled[0 if self.settings.order == "left-to-right" else -1]
        return view.draw(x, partial, focus)

    def read(self, path: Path, encoding: str | None = None) -> Examples:
        examples = read_labelled(path, self.settings.label_column, self._layout(path), encoding)
        return respelled(examples, self.labels)

    def convert(
        self,
        predict: Predict,
        source: Path,
        target: Path | None,
        stdout: TextIO,
        encoding: str | None = None,
        format: str | None = None,
    ) -> Iterator[InputError]:
        layout, column = self._layout(source), self.settings.label_column
        words = set(self.content.vocabularies["word"] if isinstance(self.content, Text) else ())
        stream = TextStream.open(source, encoding)
        deliver(with_predictions(stream, predict, column, layout, format, words), target, stdout)
        return iter(())

    def _layout(self, path: Path) -> Layout:
        if isinstance(self.content, Dictionaries):
            raise InputError(f"{path}: this model reads feature dictionaries. Use it from Python.")
        used = self.content.columns if isinstance(self.content, Text) else self.columns
        numeric = isinstance(self.content, Numbers)
        return Layout(self.columns, used, numeric, set(map(str, self.labels)))

    def state(self) -> dict[str, Any]:
        return {
            "settings": dataclasses.asdict(self.settings),
            "labels": self.labels,
            "columns": self.columns,
            "kind": self.content.kind,
            "content": self.content.state(),
            "encoder": self.encoder and self.encoder.state(),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        content = _CONTENTS[state["kind"]](**state["content"])
        if isinstance(content, Text):
            content.check()
        settings = parse_settings(Settings, state["settings"])
        encoder = Encoder(**state["encoder"]) if state["encoder"] else None
        labels, columns = state["labels"], check_count("columns", state["columns"], low=0)
        if type(labels) is not list or not {str, int, bool}.issuperset(map(type, labels)):
            raise ValueError("the labels are not text or whole numbers")
        if isinstance(content, Text) and not check_count("columns", content.columns) <= columns:
            raise ValueError("the features read more columns than the input has")
        if isinstance(content, Numbers) and not 0 <= content.n_rows == columns < 2**24:
            raise ValueError("the features are not the input's columns")
        return cls(settings, labels, content, columns, encoder)


def _check_labels(labels: Sequence[Any]) -> None:
    if not 1 <= len(labels) <= MAX_LABELS:
        raise InputError(
            f"The training data has {len(labels):,} distinct labels, and the limit is "
            f"{MAX_LABELS:,}. Are the words and the labels the right way round?"
        )
