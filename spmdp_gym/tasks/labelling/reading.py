"""Reads labelled data of every form: a file, a folder or Python lists."""

import dataclasses
import itertools
import os
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...core.problem import Examples, collector_paused
from ...data.files import source_name
from ...data.formats import SentenceFile, check_suffix, data_files
from ...data.held_out import HeldOut
from ...data.json_lines import Records
from ...data.spans.annotations import Annotated, Tally, label_name, one_of_each
from ...data.spans.brat import read_brat
from ...data.spans.exports import SPAN_KEYS, annotated_texts
from ...data.spans.offsets import resolved
from ...data.spans.pubtator import Documents
from ...data.text import TextStream, read_text
from ...data.tokens.columns import Table
from ...data.tokens.conllu import Treebank
from ...data.tokens.sentence_rows import Rows
from ...errors import InputError, notice
from . import fields, lists, notices, records, span_texts, tables
from .layout import DataForm, LabelColumn, Layout, check_words_only, format_hints
from .metrics import TextLabels
from .schemes import entity_types, marks_spans

IGNORED = "-100"  # PyTorch's label for a token that is not to be learned or scored.
UNKNOWN = "-"  # spaCy's, among labels of spans.


class Part(NamedTuple):
    """One file's labelled tokens."""

    examples: Examples
    source: str
    how: str  # The form that it was read as, in words.
    places: Sequence[int | str] = ()  # Each token's line from 0, or its place in words.

    def locate(self, label: Any) -> str | None:
        """Where a label first occurs, if it does."""
        labels = list(itertools.chain.from_iterable(self.examples.golds or ()))
        if label not in labels or not self.places:
            return None
        place = self.places[labels.index(label)]
        return place if isinstance(place, str) else f"{self.source}, line {place + 1}"


class Reader:
    """Reads data as `layout` says. Without one, the first data that it reads decides the layout."""

    def __init__(
        self,
        label_column: LabelColumn = None,
        form: DataForm = DataForm(),  # noqa: B008
        layout: Layout | None = None,
        encoding: str | None = None,
        held_out: HeldOut | None = None,
    ) -> None:
        self.label_column, self.form, self.layout = label_column, form, layout
        self.encoding, self.held_out = encoding, held_out
        self._tally = Tally()

    @collector_paused()
    def read(self, data: Any, name: str = "train") -> Examples:
        """A path or Python lists. For the first, says how it was read and what span F1 lacks."""
        known, is_path = self.layout and self.layout.labels, isinstance(data, str | os.PathLike)
        source = source_name(Path(data)) if is_path else name
        parts = self._files(Path(data), name) if is_path else [self._lists(data, name)]
        examples = self._joined(parts, source)
        counts = notices.label_counts(examples)

        def locate(label: Any) -> str:
            return next(filter(None, (part.locate(label) for part in parts)), source)

        assert self.layout
        if not known:
            self.layout = self.layout._replace(labels=set(map(str, counts)))
            if is_path:
                hows = " and ".join(dict.fromkeys(part.how for part in parts))
                notices.describe(examples, source, hows)
            notices.explain_span_f1(counts, locate, not self.layout.numeric)
        elif is_path:
            notices.compare_labels(counts, known, locate)
        self._tally.report()
        self._tally = Tally()
        return examples

    def parse(self, text: str, source: str) -> Examples:
        """One file's text, with no description."""
        found = self._file(TextStream.of(text, source))
        return self._joined(
            [found if isinstance(found, Part) else self._texts(found, source)], source
        )

    def _files(self, path: Path, split: str) -> list[Part]:
        parts: list[Part] = []
        texts: list[Annotated] = []
        if self.held_out and split == "train":
            files = self.held_out.removed_from(path, _listed, _with_partner)
            notices.doubt_names(path, files)
        else:
            files = _listed(path)
        for file in files:
            check_suffix(file)
            if len(_with_partner(file)) > 1:
                found = resolved(
                    [read_brat(file.with_suffix(".ann"), self.encoding, self._tally)], self._tally
                )
                texts += found
                continue
            part = self._file(TextStream.of(read_text(file, self.encoding), source_name(file)))
            if not isinstance(part, Part):
                texts += part
            elif len(part.examples):
                parts.append(part)
                self.layout = self.layout or Layout.fitting(part.examples.inputs)
        if parts and texts:
            raise InputError(
                f"{path}: {parts[0].source} has labelled tokens, but {texts[0].where} is a text "
                "with spans. Keep one kind in a folder."
            )
        return parts or [self._texts(texts, source_name(path))]

    def _file(self, stream: TextStream) -> Part | list[Annotated]:
        """A file's labelled tokens, or else its texts with spans."""
        hints = format_hints(self.label_column, self.form, self.layout, labelled=True)
        match whole := next(SentenceFile(stream, hints).parts()):
            case Table():
                return self._table(whole)
            case Treebank():
                return self._treebank(whole)
            case Rows():
                return self._rows(whole)
            case Records():
                return self._records(whole, "JSON", self.label_column)
        assert isinstance(whole, Documents)  # Plain text has no labels, and was refused.
        return resolved([each.annotated for each in whole], self._tally)

    def _rows(self, rows: Rows) -> Part | list[Annotated]:
        shape = rows.shape
        assert shape and shape.labels is not None
        if not shape.names:
            how = f"a sentence a row, with words in column {shape.words + 1} and labels in column "
            return self._records(rows, f"{how}{shape.labels + 1}", None)
        name: str | None = shape.names[shape.labels]
        if name == "annotation_id":  # Label Studio's, which may have several such columns.
            name = None if self.label_column is None else str(self.label_column)
        elif self.label_column is None and name in SPAN_KEYS:  # A second would be a doubt.
            name = None
        return self._exported(rows, name)

    def _table(self, table: Table) -> Part:
        examples, roles = tables.labelled(table, self.label_column, self.layout)
        if not self.layout and not self.form.roles and tables.lacks_constants(table, roles):
            self.form = self.form._replace(roles=roles)
        how = tables.described(table.shape, roles)
        return Part(examples, table.source, how, table.lines)

    def _treebank(self, treebank: Treebank) -> Part:
        if self.form.roles and not self.layout:
            raise InputError(f"{treebank.source}: is CoNLL-U. Use label_column, not columns.")
        check_words_only(treebank.source, "CoNLL-U", self.layout)
        field = fields.Field.of(treebank, self.label_column, self.layout)
        lines = [line for sentence in treebank.sentences for line in sentence.lines]
        for_training = not (self.layout and self.layout.labels)
        how = f"CoNLL-U, with words in FORM and labels in {field}"
        return Part(fields.labelled(treebank, field, for_training), treebank.source, how, lines)

    def _records(self, found: Records, how: str, key: LabelColumn) -> Part | list[Annotated]:
        if records.has_texts(found, key, self.form.text_key):
            return self._exported(found, None if key is None else str(key))
        examples, places = records.labelled(found, key, self.layout)
        return Part(examples, found.source, how, places)

    def _exported(self, found: Records, span_key: str | None) -> list[Annotated]:
        texts, name = annotated_texts(found, span_key, self.form.text_key, self._tally)
        if not (self.layout or self.form.text_key or name == "text"):
            self.form = self.form._replace(text_key=name)
        return resolved(texts, self._tally, self.form.ends)

    def _lists(self, data: Any, name: str) -> Part:
        pairs = lists.as_pairs(data, name)
        if pairs and (objects := lists.as_objects(pairs, name)):
            places = {number: f"example {number}" for number in range(len(pairs))}
            given = Records(name, objects=dict(enumerate(objects)), places=places)
            found = self._records(given, "dictionaries", self.label_column)
            return found if isinstance(found, Part) else self._texts(found, name)
        return Part(lists.from_pairs(pairs, name), name, "lists")

    def _texts(self, texts: list[Annotated], source: str) -> Part:
        check_words_only(source, "text with spans", self.layout if texts else None)
        texts = one_of_each(texts, self._tally)
        if not self.layout and texts:
            if not any(each.marks for each in texts):
                raise InputError(
                    f"{source}: no text has a span. If the spans or the labels have a key of "
                    "their own, name it with --env label_column=KEY."
                )
            fitting = span_texts.fitting_tokeniser(texts)
            self.form = self.form._replace(unit=fitting.unit, characters=fitting.characters)
        tokeniser = self.form.tokeniser(self.layout.words if self.layout else ())
        examples = span_texts.labelled_texts(texts, tokeniser, self._tally)
        span_texts.doubt(texts, source, self._tally)
        spans = sum(len(each.marks) for each in texts)
        how = f"texts with spans ({len(texts):,} and {spans:,}), cut into {tokeniser.unit}"
        return Part(examples, source, how)

    def _joined(self, parts: list[Part], source: str) -> Examples:
        inputs = [x for part in parts for x in part.examples.inputs]
        golds = [gold for part in parts for gold in part.examples.golds or ()]
        known = self.layout.labels if self.layout else ()
        examples = _named(Examples(inputs, golds), self.form.names, known, source)
        if all(part.examples.written for part in parts) and len(examples) == len(inputs):
            written = [each for part in parts for each in part.examples.written or ()]
            examples = dataclasses.replace(examples, written=written)
        if not len(examples):
            self._tally.report()  # It may say why.
            raise InputError(f"{source}: has no tokens.")
        if not (self.layout and self.layout.labels):
            self.layout = Layout.fitting(examples.inputs)
        return examples


def _listed(path: Path) -> list[Path]:
    return data_files(path, labelled=True) if path.is_dir() else [path]


def _with_partner(file: Path) -> list[Path]:
    """The file, or both files of a brat document."""
    is_brat = file.suffix in (".ann", ".txt") and file.with_suffix(".ann").is_file()
    return [file.with_suffix(".ann"), file.with_suffix(".txt")] if is_brat else [file]


def respelled(examples: Examples, labels: Sequence[Any]) -> Examples:
    """Give each label the type and the accents that it had in training, so that "3" matches 3."""
    known = {label_name(label): label for label in labels}
    counts = notices.label_counts(examples)
    spelled = {label: known.get(label_name(label), label) for label in counts}
    kinds = {label_name(kind): kind for kind in entity_types(labels)}
    for gold in examples.golds or ():
        gold[:] = map(spelled.__getitem__, gold)
        if isinstance(gold, TextLabels):
            gold.spans = frozenset((a, b, kinds.get(kind, kind)) for a, b, kind in gold.spans)
    return examples


def _named(
    examples: Examples, names: Sequence[str], known: Collection[str], source: str
) -> Examples:
    """Give integer labels their names and each label one spelling, and leave out the tokens whose
    label is unknown. `known` are the labels of training, if this is another split."""
    counts = notices.label_counts(examples)
    unknown = [label for label in counts if str(label) == IGNORED]
    others = {*counts, *known} - {UNKNOWN, *unknown}
    if UNKNOWN in counts and UNKNOWN not in known and "O" in others and marks_spans(others):
        unknown.append(UNKNOWN)
    for label in unknown:
        notice(f"{source}: tokens with the label {label}, left out: {counts[label]:,}.")
    composed = {y: unicodedata.normalize("NFC", y) for y in counts if isinstance(y, str)}
    renamed = {label: name for label, name in composed.items() if name != label}
    for number in filter(notices.is_number, counts.keys() - unknown) if names else ():
        if not 0 <= float(number) < len(names):
            raise InputError(
                f"{source}: has the label {number}, but labels names only 0 to {len(names) - 1}."
            )
        renamed[number] = names[int(float(number))]
    if not (unknown or renamed):
        return examples
    inputs, golds = [], []
    for x, gold in zip(examples.inputs, examples.golds or (), strict=True):
        if kept := [k for k, label in enumerate(gold) if label not in unknown]:
            inputs.append(x if len(kept) == len(x) else [x[k] for k in kept])
            golds.append([renamed.get(gold[k], gold[k]) for k in kept])
    return Examples(inputs, golds)


def parse_labelled(text: str, source: str, label_column: LabelColumn = None) -> Examples:
    """A file's sequences and labels, from its text."""
    return Reader(label_column).parse(text, source)
