"""What labelling fits on its training data: the labels and the features' vocabulary."""

import dataclasses
import functools
import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from ...core.problem import Examples, Extension, Problem, digest
from ...core.settings import bounded, check_count, parse_settings
from ...data.tokens.tokeniser import Splitter, Tokeniser
from ...encoders.encoder import Encoder
from ...errors import InputError, notice
from . import metrics
from .batch import Encoded, LabellingBatch, SpanLossBatch
from .data_form import DataForm, ExpectedInput, spelled_as_trained
from .features.characters import Characters, ends_tell_types, holds_characters
from .features.content import Content, Dictionaries, Numbers, holds_features
from .features.feature_map import Context, FeatureMap
from .features.words import TextContent, WordWindows
from .kernels import span_loss, transitions
from .lists import check_unlabelled
from .pseudo_rehearsal import with_rehearsal
from .spans.schemes import SCHEMES, Scheme, find_scheme, marks_spans, spans, tag_of
from .spans.texts import best_spans, predicted_spans

MAX_LABELS = 2000

_CONTENTS: dict[str, type[Content]] = {
    kind.kind: kind for kind in (WordWindows, Characters, Dictionaries, Numbers)
}


@dataclasses.dataclass(frozen=True)
class Settings:
    """The env's keywords that shape the problem."""

    order: Literal["left-to-right", "right-to-left", "free"] = "left-to-right"
    features: Literal["paper", "rich"] = "rich"
    context: int = bounded(2, 0, 100)
    label_column: int | str | None = None
    loss: Literal["hamming", "span_f1"] = "hamming"
    transitions: Literal["any", "valid"] = "any"


@dataclasses.dataclass(frozen=True)
class SpanFacts:
    """What the training data says about its spans."""

    # One of `schemes.SCHEMES` if transitions are constrained.
    scheme: str | None = None
    # The number of spans for each token, if the loss is `span_f1`.
    density: float = bounded(0.0, 0, 1)


# The settings that a vocabulary's digest covers. With others changed, weights keep their meaning.
_OF_FEATURES = ("order", "features", "context", "label_column")


@dataclasses.dataclass(eq=False, repr=False)
class LabellingProblem(Problem):
    """An input is a sequence of elements, and an output is a list with a label for each."""

    family = "labelling"

    settings: Settings
    labels: list[Any]
    content: Content
    columns: int
    facts: SpanFacts
    form: DataForm
    encoder: Encoder | None = None

    def __post_init__(self) -> None:
        settings, labels, order = self.settings, self.labels, self.settings.order
        _check_labels(labels)
        self.scheme = Scheme(self.facts.scheme, labels) if self.facts.scheme else None
        self.fixed_actions = order != "free"
        context = Context(order, settings.context, settings.features == "rich", labels)
        meaning = self._digest()
        self.feature_map = FeatureMap(labels, order, self.content, context, self.encoder, meaning)
        self.space = self.feature_map.space

    @classmethod
    def fit(
        cls,
        train: Examples,
        settings: Settings,
        words_only: bool = False,
        form: DataForm | None = None,
    ) -> Self:
        """Fit on `train`, whose first elements show if inputs are text, numbers or features."""
        assert train.golds is not None
        labels, facts = _fit_labels(train.golds, settings)
        form = form or DataForm()
        if train.written:
            form = form._replace(splitter=Splitter.fit(train.written))
        first = train.inputs[0][0]
        columns, _, numeric, *_ = ExpectedInput.of(first)
        content: Content
        if holds_features(train.inputs):
            content = Dictionaries.fit(train.inputs)
        elif _reads_characters(train, settings, form):
            form = form if form.unit else form._replace(characters=True)
            content = Characters.fit(train.inputs, len(labels))
        elif not numeric:
            used = 1 if words_only else columns
            content = WordWindows.fit(
                train.inputs, used, settings.features == "rich", bool(form.unit)
            )
        else:
            content = Numbers.fit(train.inputs)
        return cls(settings, labels, content, columns, facts, form)

    def with_encoder(self, name: str, layer: int | None, train: Examples) -> Self:
        """This problem, with a pretrained model's vector added to each token's features."""
        if not isinstance(self.content, TextContent):
            raise InputError(f"encoder needs text, but these inputs are {self.content.kind}.")
        return dataclasses.replace(self, encoder=Encoder.fit(name, layer, train.inputs))

    @property
    def reading(self) -> dict[str, Any]:
        return {"like": (self.settings.label_column, self.form, self.expected._replace(labels=()))}

    def extended(
        self, other: Self, train: Examples, decode: Callable[[Any], list[Any]]
    ) -> Extension:
        golds = spelled_as_trained(train, self.labels).golds or ()
        scheme = self.facts.scheme or find_scheme(self.labels, ())
        if scheme and marks_spans({*self.labels, *itertools.chain(*golds)}):
            golds = list(map(Scheme(scheme, self.labels).translated, golds))
        labels = sorted({*self.labels, *itertools.chain(*golds)}, key=_label_order)
        if marks_spans(self.labels) and not marks_spans(labels):
            odd = next(label for label in labels if not tag_of(label))
            raise InputError(
                f"The model finds spans, but {odd!r:.40} is no span's label, as B-PER is."
            )
        content, rows = self.content.extended(train.inputs, other.content)
        splitter = self.form.splitter
        splitter = splitter and splitter.updated(other.form.splitter or Splitter())
        form = other.form._replace(
            unit=self.form.unit, characters=self.form.characters, splitter=splitter
        )
        settings = dataclasses.replace(self.settings, label_column=other.settings.label_column)
        grown = type(self)(settings, labels, content, self.columns, self.facts, form, self.encoder)
        move = functools.partial(grown.feature_map.moved, self.feature_map, rows)
        new = [label for label in labels if label not in self.labels]
        return Extension(
            grown,
            move,
            new,
            with_rehearsal(Examples(train.inputs, golds), self.labels, self.content, decode),
        )

    @property
    def traits(self) -> dict[str, Any]:
        order, features = self.settings.order, self.settings.features
        kind = "text" if isinstance(self.content, TextContent) else self.content.kind
        traits: dict[str, Any] = {"order": order, "features": features, "input": kind}
        traits["characters"] = isinstance(self.content, Characters)
        traits |= {"loss": self.settings.loss, "transitions": "valid" if self.scheme else "any"}
        return traits | {"encoder": self.encoder is not None, "texts": self.form.unit is not None}

    @property
    def settled(self) -> dict[str, Any]:
        if not self.encoder:
            return {}
        return {"encoder": self.encoder.name, "encoder_layer": self.encoder.layer}

    @functools.cached_property
    def expected(self) -> ExpectedInput:
        """What this problem needs of a file."""
        content, labels = self.content, set(map(str, self.labels))
        if isinstance(content, TextContent):
            words = set(content.vocabularies["word"])
            return ExpectedInput(self.columns, content.columns, False, labels, words)
        numeric = isinstance(content, Numbers)
        return ExpectedInput(self.columns, self.columns, numeric, labels, features=not numeric)

    def predictions(self, inputs: Sequence[Any], decode: Callable[[Any], list[Any]]) -> list[Any]:
        """A model that learned from texts also takes texts, and gives their spans."""
        if tokeniser := self._tokeniser_for(inputs):
            return predicted_spans(inputs, tokeniser, decode, of_spans=True)
        return decode(inputs)

    def rankings(self, inputs: Sequence[Any], search: Callable[[Any], Any], n: int) -> list[Any]:
        if tokeniser := self._tokeniser_for(inputs):
            return [best_spans(text, tokeniser, search, n) for text in inputs]
        return search(inputs)

    def _tokeniser_for(self, inputs: Sequence[Any]) -> Tokeniser | None:
        """The model's tokeniser, if the inputs are texts. Labelled pairs are refused."""
        check_unlabelled(inputs, self.labels, self.columns)
        are_texts = self.form.unit and all(isinstance(x, str) for x in inputs)
        return self.form.tokeniser(()) if are_texts else None

    def most_actions(self, inputs: Sequence[Any]) -> int:
        return self.feature_map.most_actions(inputs)

    def encode(self, examples: Examples) -> Encoded:
        features = self.feature_map.features(examples.inputs)
        lengths = [len(x) for x in examples.inputs]
        gold = np.full(sum(lengths), -1, np.int16)
        if examples.golds is not None:
            if lengths != [len(labels) for labels in examples.golds]:
                raise InputError("Every sequence needs one label for each of its elements.")
            ids = {label: number for number, label in enumerate(self.labels)}
            gold[:] = [ids.get(y, -1) for labels in self.targets(examples.golds) for y in labels]
        firsts = np.cumsum([0, *lengths], dtype=np.int64)
        widest = int(np.diff(features.starts).max(initial=0))
        codes = None
        if self.settings.loss == "span_f1":
            types: dict[str, int] = {}
            wanted = itertools.chain.from_iterable(examples.golds or [["O"] * len(gold)])
            codes = span_loss.codes_of(self.labels, types), span_loss.codes_of(wanted, types)
        return Encoded(examples, features, firsts, gold, max(lengths, default=0), widest, codes)

    def targets(self, golds: Sequence[Any]) -> Sequence[Any]:
        """The labels to learn: the gold ones, respelled where they break the scheme."""
        return list(map(self.scheme.respelled, golds)) if self.scheme else golds

    @functools.cached_property
    def edges(self) -> np.ndarray | None:
        """`Scheme.edges` of the labels, or None if any label may follow any other."""
        return self.scheme.edges(self.labels) if self.scheme else None

    @functools.cached_property
    def _fits(self) -> np.ndarray:
        edges = self.edges
        return transitions.UNCONSTRAINED if edges is None else transitions.make_table(edges)

    def batch(self, encoded: Encoded, size: int) -> LabellingBatch:
        if self.settings.loss == "span_f1":
            return SpanLossBatch(self.feature_map, encoded, size, self._fits, self.facts.density)
        return LabellingBatch(self.feature_map, encoded, size, self._fits)

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        scores = {"accuracy": metrics.accuracy(outputs, golds)}
        if marks_spans(self.labels):
            scores["span_f1"] = metrics.span_f1(outputs, golds)
        return scores

    def statistics(self, examples: Examples) -> dict[str, float]:
        """`features` counts the content features that these examples alone would give."""
        words_only = isinstance(self.content, TextContent) and self.content.columns < self.columns
        alone = self.fit(examples, self.settings, words_only, self.form)
        return {
            "sequences": len(examples),
            "elements": sum(map(len, examples.inputs)),
            "labels": len(alone.labels),
            "features": alone.content.n_rows,
        }

    def state(self) -> dict[str, Any]:
        return {
            "settings": dataclasses.asdict(self.settings),
            "labels": self.labels,
            "columns": self.columns,
            "kind": self.content.kind,
            "content": self.content.state(),
            "encoder": self.encoder and self.encoder.state(),
            "spans": dataclasses.asdict(self.facts),
            "form": self.form._asdict(),
        }

    def _digest(self) -> str:
        state = self.state()
        del state["spans"], state["form"]
        state["settings"] = {name: state["settings"][name] for name in _OF_FEATURES}
        return digest(state | {"encoder": self.encoder and self.encoder.identity()})

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        content = _CONTENTS[state["kind"]](**state["content"])
        if isinstance(content, TextContent):
            content.check()
        settings = parse_settings(Settings, state["settings"])
        encoder = Encoder(**state["encoder"]) if state["encoder"] else None
        labels, columns = state["labels"], check_count("columns", state["columns"], low=0)
        if type(labels) is not list or not {str, int, bool}.issuperset(map(type, labels)):
            raise ValueError("the labels are not text or whole numbers")
        if (
            isinstance(content, TextContent)
            and not check_count("columns", content.columns) <= columns
        ):
            raise ValueError("the features read more columns than the input has")
        if isinstance(content, Numbers) and not 0 <= content.n_rows == columns < 2**24:
            raise ValueError("the features are not the input's columns")
        facts = parse_settings(SpanFacts, state["spans"])
        if facts.scheme is not None and not (facts.scheme in SCHEMES and marks_spans(labels)):
            raise ValueError("the labels do not follow their scheme")
        form = DataForm.from_state(state["form"])
        return cls(settings, labels, content, columns, facts, form, encoder)


def _reads_characters(train: Examples, settings: Settings, form: DataForm) -> bool:
    is_word = settings.features == "rich" and isinstance(train.inputs[0][0], str)
    return is_word and (form.characters or holds_characters(train.inputs))


def choose_order(train: Examples, settings: Settings, form: DataForm) -> Settings:
    """Label characters from the end of a name that tells its type, since that is chosen first."""
    if _reads_characters(train, settings, form) and ends_tell_types(
        train.inputs, train.golds or ()
    ):
        return dataclasses.replace(settings, order="right-to-left")
    return settings


def _fit_labels(golds: Sequence[Any], settings: Settings) -> tuple[list[Any], SpanFacts]:
    """The labels in order, and what they say about spans."""
    labels = sorted(set(itertools.chain(*golds)), key=_label_order)
    _check_labels(labels)
    density = 0.0
    if settings.loss == "span_f1":
        if not marks_spans(labels):
            odd = next((label for label in labels if not tag_of(label)), labels[0])
            raise InputError(
                f"loss='span_f1' needs labels that mark spans, such as B-PER, I-PER and O, but "
                f"the data has {odd!r:.40}. Use loss='hamming'."
            )
        density = sum(len(spans(gold)) for gold in golds) / sum(map(len, golds))
    name = find_scheme(labels, golds) if settings.transitions == "valid" else None
    if name:
        scheme = Scheme(name, labels)
        targets = list(map(scheme.respelled, golds))
        if broken := sum(map(operator.ne, targets, map(list, golds))):
            notice(
                f"{broken:,} of {len(golds):,} training sequences break the {name.upper()} scheme. "
                "They are learned with valid labels for the same spans."
            )
        labels = sorted(scheme.completed(set(itertools.chain(*targets))))
    return labels, SpanFacts(name, density)


def _label_order(label: Any) -> tuple[bool, Any]:
    return isinstance(label, str), label


def _check_labels(labels: Sequence[Any]) -> None:
    if not 1 <= len(labels) <= MAX_LABELS:
        raise InputError(
            f"The training data has {len(labels):,} distinct labels, and the limit is "
            f"{MAX_LABELS:,}. Are the words and the labels the right way round?"
        )
