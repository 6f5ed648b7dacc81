"""Which field of CoNLL-U holds the labels: a column such as `upos`, or a key such as `misc:Tag`."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from ....core.problem import Examples
from ....data.tokens.conllu import Sentence, Treebank
from ....errors import InputError
from ..data_form import ExpectedInput, LabelColumn
from ..spans.schemes import marks_spans, tag_of

_NEVER_LABELS = ("id", "form", "lemma", "head", "deps", "misc")
_UPOS = {"ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN"}
_UPOS |= {"PUNCT", "SCONJ", "SYM", "VERB", "X"}


class Field(NamedTuple):
    """A column, and perhaps the key of one of its `Key=Value` items."""

    column: str
    key: str = ""

    @classmethod
    def of(cls, treebank: Treebank, wanted: LabelColumn, expected: ExpectedInput | None) -> "Field":
        """The field that `label_column` names. The default is UPOS, or else the last column.

        A model's labels of another kind than that column has go to MISC, so that both are kept.
        """
        valid = [name for name in treebank.names if name not in _NEVER_LABELS]
        column, colon, key = str(wanted).rpartition(":")
        if str(wanted).lower() in valid:
            return cls(str(wanted).lower())
        if colon and key and column.lower() in {"misc", "feats"} & set(treebank.names):
            return cls(column.lower(), key)
        # A model's label_column may be from a file of another form.
        if valid and (wanted is None or expected):
            usual = cls("upos" if "upos" in valid else valid[-1])
            if expected and expected.labels and not _may_hold(treebank, usual, expected.labels):
                return cls("misc", "NER" if marks_spans(expected.labels) else "Label")
            return usual
        raise InputError(
            f"{treebank.source}: has no label_column {wanted!r}. "
            f"Choose from: {', '.join([*valid, 'misc:KEY'])}."
        )

    def __str__(self) -> str:
        return self.column.upper() + f":{self.key}" * bool(self.key)

    def values(self, sentence: Sentence) -> list[str]:
        """Each word's value, or `_`."""
        cells = sentence.column(self.column)
        if not self.key:
            return cells
        items = (dict(item.partition("=")[::2] for item in cell.split("|")) for cell in cells)
        return [each.get(self.key) or "_" for each in items]

    def changes(self, sentence: Sentence, labels: Sequence[Any]) -> dict[str, list[str]]:
        """What `Treebank.rewritten` needs to write these labels. Other keys are kept."""
        if not self.key:
            return {self.column: list(map(str, labels))}
        cells = []
        for cell, label in zip(sentence.column(self.column), labels, strict=True):
            items = {item.partition("=")[0]: item for item in cell.split("|") if item != "_"}
            items[self.key] = f"{self.key}={str(label).replace('|', '/')}" * (label != "_")
            cells.append("|".join(filter(None, items.values())))
        return {self.column: cells}


def labelled(treebank: Treebank, field: Field, for_training: bool) -> Examples:
    """The words and their labels. Among labels of spans, a word that has none gets O."""
    golds = [field.values(sentence) for sentence in treebank.sentences]
    given = {label for gold in golds for label in gold} - {"_"}
    if golds and not given:
        raise InputError(f"{treebank.source}: the {field} column is _ throughout.")
    if marks_spans(given - {"*"}):
        golds = [[label if tag_of(label) else "O" for label in gold] for gold in golds]
    inputs = [sentence.column("form") for sentence in treebank.sentences]
    written = [sentence.written() for sentence in treebank.sentences] if for_training else None
    return Examples(inputs, golds, written=written)


def _may_hold(treebank: Treebank, field: Field, labels: Collection[str]) -> bool:
    """Whether a field has labels of this kind. An empty UPOS takes any but those of spans."""
    old = [tag for sentence in treebank.sentences for tag in field.values(sentence) if tag != "_"]
    if marks_spans(labels):
        return marks_spans(old) or (set(old) <= {"O"} and (bool(old) or field.column != "upos"))
    kind = {*labels, *_UPOS} if 2 * len(_UPOS & {*labels}) > len(labels) else labels
    return 2 * sum(tag in kind for tag in old) >= len(old)
