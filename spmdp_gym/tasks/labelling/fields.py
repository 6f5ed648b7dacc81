"""Which field of CoNLL-U holds the labels: a column such as `upos`, or a key such as `misc:Tag`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...core.problem import Examples
from ...data.formats.conllu import Sentence, Treebank
from ...errors import InputError, notice
from .schemes import marks_spans, tag_of
from .tables import LabelColumn, Layout

_NEVER_LABELS = ("id", "form", "lemma", "head", "deps", "misc")


class Field(NamedTuple):
    """A column, and perhaps the key of one of its `Key=Value` items."""

    column: str
    key: str = ""

    @classmethod
    def of(cls, treebank: Treebank, wanted: LabelColumn, layout: Layout | None) -> "Field":
        """The field that `label_column` names. The default is UPOS, or else the last column."""
        valid = [name for name in treebank.names if name not in _NEVER_LABELS]
        column, colon, key = str(wanted).rpartition(":")
        if str(wanted).lower() in valid:
            return cls(str(wanted).lower())
        if colon and key and column.lower() in {"misc", "feats"} & set(treebank.names):
            return cls(column.lower(), key)
        # A model's label_column may be from a file of another form.
        if valid and (wanted is None or layout):
            return cls("upos" if "upos" in valid else valid[-1])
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


def labelled(treebank: Treebank, field: Field) -> Examples:
    """The words and their labels. Among labels of spans, a word that has none gets O."""
    golds = [field.values(sentence) for sentence in treebank.sentences]
    given = {label for gold in golds for label in gold} - {"_"}
    if golds and not given:
        raise InputError(f"{treebank.source}: the {field} column is _ throughout.")
    if marks_spans(given - {"*"}):
        golds = [[label if tag_of(label) else "O" for label in gold] for gold in golds]
    return Examples([sentence.column("form") for sentence in treebank.sentences], golds)


def notice_other_labels(treebank: Treebank, field: Field, layout: Layout) -> None:
    """Warn if labels of another kind, such as named entities, are about to replace a field."""
    old = [tag for sentence in treebank.sentences for tag in field.values(sentence) if tag != "_"]
    is_odd = field.column == "upos" and marks_spans(layout.labels)
    if is_odd or 2 * sum(tag not in layout.labels for tag in old) > len(old):
        notice(
            f"{treebank.source}: the model's labels replace {field} in the output, "
            "though they seem to be of another kind."
        )
