"""What a tagger remembers of its training data, so that it reads later files in the same way."""

import itertools
from collections.abc import Collection, Container, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.problem import Examples
from ...data.formats import Hints
from ...data.spans.annotations import ENDS, label_name
from ...data.tokens.column_shape import parse_roles
from ...data.tokens.tokeniser import UNITS, Splitter, Tokeniser
from ...errors import InputError
from .features.content import holds_features
from .spans.schemes import TextLabels, entity_types

# A column's number from 1, its name in a header, CoNLL-U or JSON, or None for the usual one.
LabelColumn = int | str | None


class DataForm(NamedTuple):
    """How the training data was read. It is stored in the model file."""

    roles: Sequence[str] = ()  # Each column's, if they were given or a constant one was left out.
    names: Sequence[str] = ()  # Of integer labels, from the keyword `labels`.
    unit: str | None = None  # `lines` or `paragraphs`, if the data was texts with spans.
    characters: bool = False  # Whether a token is a character, as in Japanese.
    text_key: str | None = None  # The name of the text that had the spans, or `text_column`.
    ends: str | None = None  # From the keyword `ends`.
    splitter: Splitter | None = None  # If the data was CoNLL-U.

    def tokeniser(self, known: Container[str]) -> Tokeniser:
        """What cuts new text as the training data was. `known` are that data's words."""
        if self.unit:
            return Tokeniser(self.unit, characters=self.characters)
        return Tokeniser(
            known=known, splitter=self.splitter or Splitter(), characters=self.characters
        )

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "DataForm":
        """The inverse of `_asdict`, which checks the values."""
        form = cls(**state)
        texts = (*form.names, form.text_key or "")
        is_known = form.unit in (None, *UNITS) and form.ends in (None, *ENDS)
        if not (is_known and all(type(each) is str for each in texts)):
            raise ValueError("the tokeniser or the labels' names are unknown")
        roles = parse_roles(form.roles) if form.roles else ()
        splitter = Splitter.from_state(form.splitter) if form.splitter else None
        return form._replace(roles=roles, names=tuple(form.names), splitter=splitter)


class ExpectedInput(NamedTuple):
    """What a model needs of each token in a file."""

    columns: int  # How many input columns training had.
    used: int  # How many of those the features read.
    numeric: bool  # Whether they hold numbers, and not text.
    labels: Collection[str] = ()  # Empty while the training data is being read.
    words: Container[str] = ()  # Those of training, which guide the splitting of plain text.
    features: bool = False  # Whether an element is its features, as for CRFsuite.

    @classmethod
    def fit(cls, inputs: Sequence[Any]) -> "ExpectedInput":
        """What a model of this training data expects."""
        if holds_features(inputs):
            return cls(1, 1, False, features=True)
        words = {
            token for x in inputs if isinstance(x[0], str) for token in x if type(token) is str
        }
        return cls.of(inputs[0][0])._replace(words=words)

    @classmethod
    def of(cls, element: Any) -> "ExpectedInput":
        """What a model expects if its elements are like this one."""
        cells = np.ravel(np.array(element, object))
        return cls(len(cells), len(cells), not (len(cells) and isinstance(cells[0], str)))

    @property
    def reads_words_only(self) -> bool:
        return self.used == 1 and not (self.numeric or self.features)

    @property
    def wanted(self) -> str:
        """The inputs, in words."""
        if self.features:
            return "each token's features, from JSON or from Python"
        return f"{self.used} input column{'s' * (self.used > 1)}{' of numbers' * self.numeric}"


def check_words_only(source: str, format: str, expected: ExpectedInput | None) -> None:
    """Refuse a format that has only words, if the model needs more."""
    if expected and not expected.reads_words_only:
        raise InputError(f"{source}: is {format}, but the model reads {expected.wanted}.")


def format_hints(
    label_column: LabelColumn, form: DataForm, expected: ExpectedInput | None, labelled: bool
) -> Hints:
    """What helps to tell the format of a tagger's file. `expected` is None for the first."""
    hints = Hints(labelled, label_column, form.roles, of_texts=bool(form.unit))
    if not expected:
        return hints
    return hints._replace(
        columns=expected.columns, labels=expected.labels, reads_text=expected.reads_words_only
    )


def spelled_as_trained(examples: Examples, labels: Sequence[Any]) -> Examples:
    """Give each label the type and the accents that it had in training, so that "3" matches 3."""
    known = {label_name(label): label for label in labels}
    present = set(itertools.chain.from_iterable(examples.golds or ()))
    spelled = {label: known.get(label_name(label), label) for label in present}
    kinds = {label_name(kind): kind for kind in entity_types(labels)}
    for gold in examples.golds or ():
        gold[:] = map(spelled.__getitem__, gold)
        if isinstance(gold, TextLabels):
            gold.spans = frozenset((a, b, kinds.get(kind, kind)) for a, b, kind in gold.spans)
    return examples
