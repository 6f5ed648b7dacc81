"""Reads labelled data from a file, a folder or Python lists, and tells the user how it was read."""

import dataclasses
import itertools
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ....core.problem import Examples, collector_paused
from ....data.files import source_name
from ....data.formats import SentenceFile, check_suffix, data_files
from ....data.held_out import HeldOut
from ....data.json_lines import Records
from ....data.spans.annotations import Annotated, Tally, one_annotation_each, with_python_offsets
from ....data.spans.exports import SPAN_KEYS, annotated_texts
from ....data.spans.standoff import Documents, read_brat
from ....data.text import TextStream, read_text
from ....data.tokens.columns import TokenTable
from ....data.tokens.conllu import Treebank
from ....data.tokens.sentence_rows import Rows
from ....errors import InputError, notice
from .. import lists
from ..data_form import DataForm, ExpectedInput, LabelColumn, check_words_only, format_hints
from ..spans.schemes import marks_spans, tag_of
from ..spans.texts import choose_tokeniser, labelled_texts, report_doubts
from . import columns, conllu, json_objects

IGNORED = "-100"  # PyTorch's label for a token that is not to be learned or scored.
UNKNOWN = "-"  # spaCy's, among labels of spans.

_MOST_SHOWN = 12
_LIKE_A_SPAN_TAG = re.compile(r"[BI][-_:. ]\w|.*\w[-_][BI]$", re.IGNORECASE)
_HELD_OUT_NAME = re.compile(r"(?<![a-z])(test[ab]?|dev(el)?|valid(ation)?)(?![a-z])", re.IGNORECASE)

Locate = Callable[[Any], str]  # Names the file and the first place that has a label.


class LabelledFile(NamedTuple):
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
    """Reads data as `expected` says. For a new model, the first data decides that."""

    def __init__(
        self,
        label_column: LabelColumn = None,
        form: DataForm = DataForm(),  # noqa: B008
        expected: ExpectedInput | None = None,
        encoding: str | None = None,
        held_out: HeldOut | None = None,
    ) -> None:
        self.label_column, self.form, self.expected = label_column, form, expected
        self.encoding, self.held_out = encoding, held_out
        self._tally = Tally()

    @collector_paused()
    def read(self, data: Any, name: str = "train") -> Examples:
        """Read a path or Python lists. Notices sum up training data, and name odd labels."""
        known, is_path = self.expected and self.expected.labels, isinstance(data, str | os.PathLike)
        source = source_name(Path(data)) if is_path else name
        parts = self._files(Path(data), name) if is_path else [self._lists(data, name)]
        examples = self._joined(parts, source)
        counts = _label_counts(examples)

        def locate(label: Any) -> str:
            return next(filter(None, (part.locate(label) for part in parts)), source)

        assert self.expected
        if not known:
            self.expected = self.expected._replace(labels=set(map(str, counts)))
            if is_path:
                hows = " and ".join(dict.fromkeys(part.how for part in parts))
                _describe(examples, source, hows)
            _explain_span_f1(counts, locate, not self.expected.numeric)
        elif is_path:
            _compare_labels(counts, known, locate)
        self._tally.report()
        self._tally = Tally()
        return examples

    def parse(self, text: str, source: str) -> Examples:
        """One file's text, with no description."""
        found = self._file(TextStream.of(text, source))
        return self._joined(
            [found if isinstance(found, LabelledFile) else self._texts(found, source)], source
        )

    def _files(self, path: Path, split: str) -> list[LabelledFile]:
        parts: list[LabelledFile] = []
        texts: list[Annotated] = []
        if self.held_out and split == "train":
            files = self.held_out.removed_from(path, _listed, _with_partner)
            _report_held_out_names(path, files)
        else:
            files = _listed(path)
        for file in files:
            check_suffix(file)
            if len(_with_partner(file)) > 1:
                found = with_python_offsets(
                    [read_brat(file.with_suffix(".ann"), self.encoding, self._tally)], self._tally
                )
                texts += found
                continue
            part = self._file(TextStream.of(read_text(file, self.encoding), source_name(file)))
            if not isinstance(part, LabelledFile):
                texts += part
            elif len(part.examples):
                parts.append(part)
                self.expected = self.expected or ExpectedInput.fit(part.examples.inputs)
        if parts and texts:
            raise InputError(
                f"{path}: {parts[0].source} has labelled tokens, but {texts[0].where} is a text "
                "with spans. Keep one kind in a folder."
            )
        return parts or [self._texts(texts, source_name(path))]

    def _file(self, stream: TextStream) -> LabelledFile | list[Annotated]:
        """A file's labelled tokens, or else its texts with spans."""
        hints = format_hints(self.label_column, self.form, self.expected, labelled=True)
        match whole := next(SentenceFile(stream, hints).parts()):
            case TokenTable():
                return self._table(whole)
            case Treebank():
                return self._treebank(whole)
            case Rows():
                return self._rows(whole)
            case Records():
                return self._records(whole, "JSON", self.label_column)
        assert isinstance(whole, Documents)  # Plain text has no labels, and was refused.
        return with_python_offsets([each.annotated for each in whole], self._tally)

    def _rows(self, rows: Rows) -> LabelledFile | list[Annotated]:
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

    def _table(self, table: TokenTable) -> LabelledFile:
        examples, roles = columns.labelled(table, self.label_column, self.expected)
        if not self.expected and not self.form.roles and columns.left_out_a_constant(table, roles):
            self.form = self.form._replace(roles=roles)
        how = columns.described(table.shape, roles)
        return LabelledFile(examples, table.source, how, table.lines)

    def _treebank(self, treebank: Treebank) -> LabelledFile:
        if self.form.roles and not self.expected:
            raise InputError(f"{treebank.source}: is CoNLL-U. Use label_column, not columns.")
        check_words_only(treebank.source, "CoNLL-U", self.expected)
        field = conllu.Field.of(treebank, self.label_column, self.expected)
        lines = [line for sentence in treebank.sentences for line in sentence.lines]
        for_training = not (self.expected and self.expected.labels)
        how = f"CoNLL-U, with words in FORM and labels in {field}"
        return LabelledFile(
            conllu.labelled(treebank, field, for_training), treebank.source, how, lines
        )

    def _records(
        self, found: Records, how: str, key: LabelColumn
    ) -> LabelledFile | list[Annotated]:
        if json_objects.has_texts(found, key, self.form.text_key):
            return self._exported(found, None if key is None else str(key))
        examples, places = json_objects.labelled(found, key, self.expected)
        return LabelledFile(examples, found.source, how, places)

    def _exported(self, found: Records, span_key: str | None) -> list[Annotated]:
        """The texts of an annotation tool's export."""
        texts, name = annotated_texts(found, span_key, self.form.text_key, self._tally)
        if not (self.expected or self.form.text_key or name == "text"):
            self.form = self.form._replace(text_key=name)
        return with_python_offsets(texts, self._tally, self.form.ends)

    def _lists(self, data: Any, name: str) -> LabelledFile:
        pairs = lists.as_pairs(data, name)
        if pairs and (objects := lists.as_objects(pairs, name)):
            places = {number: f"example {number}" for number in range(len(pairs))}
            given = Records(name, objects=dict(enumerate(objects)), places=places)
            found = self._records(given, "dictionaries", self.label_column)
            return found if isinstance(found, LabelledFile) else self._texts(found, name)
        return LabelledFile(lists.from_pairs(pairs, name), name, "lists")

    def _texts(self, texts: list[Annotated], source: str) -> LabelledFile:
        check_words_only(source, "text with spans", self.expected if texts else None)
        texts = one_annotation_each(texts, self._tally)
        if not self.expected and texts:
            if not any(each.marks for each in texts):
                raise InputError(
                    f"{source}: no text has a span. If the spans or the labels have a key of "
                    "their own, name it with --env label_column=KEY."
                )
            fitting = choose_tokeniser(texts)
            self.form = self.form._replace(unit=fitting.unit, characters=fitting.characters)
        tokeniser = self.form.tokeniser(self.expected.words if self.expected else ())
        examples = labelled_texts(texts, tokeniser, self._tally)
        report_doubts(texts, source, self._tally)
        spans = sum(len(each.marks) for each in texts)
        how = f"texts with spans ({len(texts):,} and {spans:,}), cut into {tokeniser.unit}"
        return LabelledFile(examples, source, how)

    def _joined(self, parts: list[LabelledFile], source: str) -> Examples:
        """All files' examples as one set. If it is the training data, it decides `expected`."""
        inputs = [x for part in parts for x in part.examples.inputs]
        golds = [gold for part in parts for gold in part.examples.golds or ()]
        known = self.expected.labels if self.expected else ()
        examples = _named(Examples(inputs, golds), self.form.names, known, source)
        if all(part.examples.written for part in parts) and len(examples) == len(inputs):
            written = [each for part in parts for each in part.examples.written or ()]
            examples = dataclasses.replace(examples, written=written)
        if not len(examples):
            self._tally.report()  # It may say why.
            raise InputError(f"{source}: has no tokens.")
        if not (self.expected and self.expected.labels):
            self.expected = ExpectedInput.fit(examples.inputs)
        return examples


def _listed(path: Path) -> list[Path]:
    return data_files(path, labelled=True) if path.is_dir() else [path]


def _with_partner(file: Path) -> list[Path]:
    """The file, or both files of a brat document."""
    is_brat = file.suffix in (".ann", ".txt") and file.with_suffix(".ann").is_file()
    return [file.with_suffix(".ann"), file.with_suffix(".txt")] if is_brat else [file]


def _named(
    examples: Examples, names: Sequence[str], known: Collection[str], source: str
) -> Examples:
    """Give integer labels their names and each label one spelling, and leave out the tokens whose
    label is unknown. `known` are the labels of training, if this is another split."""
    counts = _label_counts(examples)
    unknown = [label for label in counts if str(label) == IGNORED]
    others = {*counts, *known} - {UNKNOWN, *unknown}
    if UNKNOWN in counts and UNKNOWN not in known and "O" in others and marks_spans(others):
        unknown.append(UNKNOWN)
    for label in unknown:
        notice(f"{source}: tokens with the label {label}, left out: {counts[label]:,}.")
    composed = {y: unicodedata.normalize("NFC", y) for y in counts if isinstance(y, str)}
    renamed = {label: name for label, name in composed.items() if name != label}
    for number in filter(_is_whole_number, counts.keys() - unknown) if names else ():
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


def _label_counts(examples: Examples) -> Counter[Any]:
    """How many tokens have each label."""
    return Counter(itertools.chain.from_iterable(examples.golds or ()))


def _describe(examples: Examples, source: str, how: str) -> None:
    """Say how a training file was read, so that a misreading shows before any time is spent."""
    counts = _label_counts(examples)
    sizes = f"{_count(len(examples), 'sentence')} and {_count(counts.total(), 'token')}"
    notice(f"{source}: {sizes}, read as {how:.400}.")
    labels = (f"{label!s:.40} ({count:,})" for label, count in counts.most_common())
    notice(f"  {_count(len(counts), 'label')}: {_shortened(labels, ', ')}")
    first = zip(examples.inputs[0], (examples.golds or [()])[0], strict=True)
    tokens = (f"{_shown(token)}/{label!s:.40}" for token, label in first)
    notice(f"  First sentence: {_shortened(tokens, '  ')}")


def _report_held_out_names(folder: Path, files: Sequence[Path]) -> None:
    """Name a file such as `test.conll`: a later `evaluate` cannot know that it was learned from."""
    named = [file for file in files if _HELD_OUT_NAME.search(str(file.relative_to(folder)))]
    if 0 < len(named) < len(files):
        notice(
            f"{named[0]}: is learned from, like the rest of its folder. To keep it for scoring, "
            "name it with --test or --dev, or move it."
        )


def _explain_span_f1(counts: Counter[Any], locate: Locate, of_words: bool) -> None:
    """If these labels may be meant as spans but give no span F1, name the cause."""
    odd = [label for label, _ in reversed(counts.most_common()) if not tag_of(label)]
    if not odd:
        return
    if all(map(_is_whole_number, counts)):
        if of_words:
            notice(
                f"{locate(None)}: the labels are numbers, so there is no span F1. If they stand "
                "for spans, name them in order with labels, as in --env labels=O,B-PER,I-PER."
            )
    elif counts.most_common(1)[0][0] == "O" or any(_LIKE_A_SPAN_TAG.match(str(y)) for y in counts):
        notice(
            f"{locate(odd[0])}: the label {odd[0]!r:.40} is not O or a span's tag such as B-PER, "
            "so there is no span F1."
        )


def _compare_labels(counts: Counter[Any], known: Collection[str], locate: Locate) -> None:
    """Warn if over 2% of the labels are new, or if one breaks the model's spans."""
    new = [label for label, _ in counts.most_common() if str(label) not in known]
    share = sum(counts[label] for label in new) / counts.total()
    if share > 0.02:
        spans = marks_spans(counts) and marks_spans(known)
        notice(
            f"{locate(None)}: training never saw {share:.0%} of these labels, such as "
            f"{str(new[0])!r:.40}, so accuracy counts them as errors."
            f"{' span_f1 compares spans in any scheme.' * spans}"
        )
    if marks_spans(known) and (odd := [label for label in new if not tag_of(label)]):
        notice(
            f"{locate(odd[0])}: the label {odd[0]!r:.40} is not O or a span's tag such as B-PER, "
            "so span_f1 counts it as a missed span."
        )


def _is_whole_number(label: Any) -> bool:
    """Whether a label is a whole number, perhaps spelled as text, or as pandas' `1.0`."""
    return bool(re.fullmatch(r"-?[0-9]{1,9}(\.0)?", str(label)))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _shown(token: Any) -> str:
    cells = [token] if isinstance(token, str) else list(token)
    return "/".join(f"{cell!s:.40}" for cell in cells[:4]) + "/..." * (len(cells) > 4)


def _shortened(items: Iterable[str], gap: str) -> str:
    shown = list(itertools.islice(items, _MOST_SHOWN + 1))
    return gap.join(shown[:_MOST_SHOWN] + ["..."] * (len(shown) > _MOST_SHOWN))
