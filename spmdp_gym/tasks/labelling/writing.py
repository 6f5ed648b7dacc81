"""Predicts for a file of any form, and writes it back with the predictions."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...data import formats
from ...data.files import temporary_text
from ...data.formats import CHUNK, FORMATS, check_not_a_sheet, input_format, labelled_format
from ...data.json_lines import Records, stream_json
from ...data.spans.exports import text_of
from ...data.spans.pubtator import Document, stream_pubtator
from ...data.text import TextStream, split_lines
from ...data.tokens.cells import label_text
from ...data.tokens.column_shape import Shape
from ...data.tokens.columns import stream_columns
from ...data.tokens.conllu import Treebank, as_treebank, stream_conllu
from ...data.tokens.plain_text import stream_plain_text
from ...data.tokens.sentence_rows import RowShape, find_rows, stream_rows
from ...data.tokens.tagged_text import find_tagged, stream_tagged
from ...errors import InputError, check_choice, notice
from ...render.entities import EntityPage
from ...task_files import Predict
from . import fields, records, tables
from .layout import DataForm, LabelColumn, Layout, check_words_only
from .metrics import in_characters
from .schemes import Span, marks_spans
from .span_texts import predicted_spans, token_spans
from .view import caption

_DOCUMENTS_AT_ONCE = 256


class Writer:
    """Predicts for a file of any form, a part at a time. `format` overrides the detected one."""

    def __init__(
        self,
        predict: Predict,
        label_column: LabelColumn,
        layout: Layout,
        form: DataForm = DataForm(),  # noqa: B008
        format: str | None = None,
    ) -> None:
        self.predict, self.label_column = predict, label_column
        self.layout, self.form, self.format = layout, form, format
        self.tokeniser = form.tokeniser(layout.words)
        self.of_spans = marks_spans(layout.labels)
        self._numbers = itertools.count(1)  # Each new sentence's sent_id.
        self._seen: list[tuple[str, list[Span]]] | None = None  # Kept for `_texts_and_spans`.

    def format_of(self, stream: TextStream) -> str:
        """One of `detection.FORMATS`."""
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
            return self.format
        if (found := self._detected(stream)) == "text":
            check_not_a_sheet(stream)
        return found

    def _detected(self, stream: TextStream) -> str:
        layout, roles = self.layout, self.form.roles
        formats.check_opening(stream)
        found = labelled_format(stream)
        if found == "conllu" and len(roles) == 10 and not stream.suffix.startswith(".conllu"):
            return "columns"
        if found != "columns":
            return found
        is_sheet = stream.suffix in (".csv", ".tsv", ".conll")
        if shape := self._rows(stream):
            # Prose has commas too. Without a sheet's extension, a header has no spaces.
            headed = shape.skipped and " " not in split_lines(stream.head.lstrip())[0]
            if is_sheet or headed or self._has_labels(Shape.of(stream)):
                return "rows"
        if find_tagged(stream, layout.labels):
            return "tagged"
        if self.form.unit and not (is_sheet or self._has_labels(Shape.of(stream))):
            return "text"
        spare = max(0, len(roles) - layout.columns - 1)
        words_only = layout.reads_words_only
        return input_format(stream, None, layout.labels, layout.columns + 1, words_only, spare)

    def _rows(self, stream: TextStream) -> RowShape | None:
        of_texts = bool(self.form.unit) or self.format == "rows"
        return find_rows(stream, self.label_column, self.form.roles, of_texts)

    def in_kind(self, stream: TextStream, name: str | None = None) -> Iterator[str]:
        """The file's text with its predictions. `name` is its path in a folder."""
        layout, source = self.layout, stream.source
        match self.format_of(stream):
            case "conllu":
                check_words_only(source, "CoNLL-U", layout)
                yield from self._treebanks(stream_conllu(stream, CHUNK))
            case "jsonl":
                yield from map(self._with_key, stream_json(stream, CHUNK))
            case "pubtator":
                check_words_only(source, "PubTator", layout)
                documents = stream_pubtator(stream)
                while some := list(itertools.islice(documents, _DOCUMENTS_AT_ONCE)):
                    spans = self._spans([each.annotated.text for each in some])
                    yield "".join(map(Document.with_spans, some, spans))
            case "rows":
                if not (shape := self._rows(stream)):
                    raise InputError(f"{source}: has no column of sentences headed text or tokens.")
                yield from map(self._with_key, stream_rows(stream, shape, CHUNK))
            case "text" if self.form.unit:
                yield from self._json_document(stream, name)
            case "text":
                yield from self._words(stream, "conllu" if self.form.splitter else "columns")
            case format:
                yield from self._tables(stream, format == "tagged")

    def as_words(self, to: str, stream: TextStream, name: str | None) -> Iterator[str]:
        """Plain text as `conllu` or as `columns`."""
        if self.form.unit or self.format_of(stream) != "text":
            raise InputError(
                f"{stream.source}: --to conllu and --to columns need plain text, and a tagger that "
                "learned from tokens. Leave --to out."
            )
        return self._words(stream, to)

    def _words(self, stream: TextStream, to: str) -> Iterator[str]:
        """Unlike columns, CoNLL-U keeps each line as it was typed, for a parser."""
        check_words_only(stream.source, "plain text", self.layout)
        parts = stream_plain_text(stream, self.tokeniser.tokens, CHUNK // 4)
        if to == "conllu":
            yield from self._treebanks(as_treebank(stream.source, p, self._numbers) for p in parts)
            return
        for part in parts:
            sentences = [[word for token in tokens for word in token.words] for _, tokens in part]
            yield "".join(map(_as_columns, sentences, self._labels(sentences)))

    def _treebanks(self, parts: Iterable[Treebank]) -> Iterator[str]:
        field = None
        for treebank in parts:
            if not (field and field.key):  # Once the labels go to MISC, they stay there.
                field = fields.Field.of(treebank, self.label_column, self.layout)
                if field.key and str(field).lower() != str(self.label_column).lower():
                    notice(
                        f"{treebank.source}: the labels are not UPOS tags, so they go to {field}."
                    )
            outputs = self._labels([each.column("form") for each in treebank.sentences])
            yield treebank.rewritten(map(field.changes, treebank.sentences, outputs))

    def as_json(self, stream: TextStream, name: str | None) -> Iterator[str]:
        """JSON Lines with `text` and `predicted`: one line for a document, or for each sentence."""
        if self.format_of(stream) == "text":
            yield from self._json_document(stream, name)
            return
        named = {} if name is None else {"file": name}
        for part in self._texts_and_spans(stream):
            lines = (named | {"text": text, "predicted": spans} for text, spans in part)
            yield "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)

    def marked(self, stream: TextStream, page: EntityPage, name: str | None) -> Iterator[str]:
        """The file's part of a page."""
        heading = "" if name is None else page.heading(name)
        if self.format_of(stream) == "text":
            parts: Any = ([(text, spans)] for text, spans in self._document_parts(stream))
        else:
            parts = self._texts_and_spans(stream)
        for part in parts:
            yield heading + "".join(page.paragraph(*each) for each in part if each[0].strip())
            heading = ""

    def document(self, stream: TextStream) -> Iterator[tuple[str, list[Span]]]:
        """The parts of a plain text, with spans whose offsets count from the start of the file."""
        before = 0
        for text, spans in self._document_parts(stream):
            yield text, [(before + start, before + end, kind) for start, end, kind in spans]
            before += len(text)

    def _document_parts(self, stream: TextStream) -> Iterator[tuple[str, list[Span]]]:
        check_words_only(stream.source, "plain text", self.layout)
        for text in self.tokeniser.parts(stream, stream.source):
            yield text, self._spans([text])[0]

    def _json_document(self, stream: TextStream, name: str | None) -> Iterator[str]:
        """The spans wait in a temporary file while the text is written, to keep memory flat."""
        opening = "{" + ("" if name is None else f'"file": {_json(name)}, ') + '"text": "'
        with temporary_text(CHUNK) as waiting:
            for text, spans in self.document(stream):
                yield opening + _json(text)[1:-1]
                opening = ""
                if spans:
                    waiting.write(", " * bool(waiting.tell()) + json.dumps(spans)[1:-1])
            yield '", "predicted": ['
            waiting.seek(0)
            yield from iter(lambda: waiting.read(CHUNK), "")
        yield "]}\n"

    def _texts_and_spans(self, stream: TextStream) -> Iterator[list[tuple[str, list[Span]]]]:
        """What `in_kind` predicts, without its text. Tokens are joined by spaces."""
        seen: list[tuple[str, list[Span]]] = []
        self._seen = seen
        for _ in self.in_kind(stream):
            yield seen
            seen.clear()

    def _tables(self, stream: TextStream, is_tagged: bool) -> Iterator[str]:
        shape = find_tagged(stream) if is_tagged else Shape.of(stream)
        if shape is None:
            raise InputError(f"{stream.source}: its words are not written as word/TAG.")
        shape = tables.with_roles(shape, self.form.roles, self.layout, stream.source, False)
        parts = stream_tagged(stream, shape, CHUNK) if is_tagged else None
        for table in parts or stream_columns(stream, CHUNK, shape):
            inputs = tables.unlabelled(table, self.label_column, self.layout)
            yield table.with_column(self._labels(inputs))

    def _with_key(self, part: Records) -> str:
        """An object gets labels for its tokens, or spans for its text."""
        texts = {
            number: text
            for number, record in part.objects.items()
            if (text := text_of(record, self.form.text_key)) is not None
            and (self.form.unit or records.tokens_of(record) is None)
        }
        check_words_only(part.source, "raw text", self.layout if texts else None)
        others = [number for number in part.objects if number not in texts]
        found: dict[int, Any] = dict(zip(texts, self._spans([*texts.values()]), strict=True))
        inputs = [records.elements(part, number, self.layout) for number in others]
        found.update(zip(others, self._labels(inputs), strict=True))
        return part.with_key("predicted", map(found.get, part.objects))

    def _spans(self, texts: list[str]) -> list[list[Span]]:
        found = predicted_spans(texts, self.tokeniser, self.predict, self.of_spans) if texts else []
        if self._seen is not None:
            self._seen += zip(texts, found, strict=True)
        return found

    def _labels(self, inputs: list[Any]) -> list[Any]:
        outputs = self.predict(inputs)
        if self._seen is not None:
            self._seen += map(self._joined, inputs, outputs)
        return outputs

    def _joined(self, x: Sequence[Any], labels: Sequence[Any]) -> tuple[str, list[Span]]:
        words, offsets, start = [t if isinstance(t, str) else caption(t) for t in x], [], 0
        for word in words:
            offsets.append((start, start + len(word)))
            start += len(word) + 1
        return " ".join(words), (in_characters if self.of_spans else token_spans)(labels, offsets)

    def _has_labels(self, shape: Shape) -> bool:
        """Whether most lines end in one of the model's labels."""
        lasts = [row[-1].split()[-1:] for row in shape.sample]
        return 2 * sum(bool(last) and last[0] in self.layout.labels for last in lasts) > len(lasts)


def _as_columns(tokens: Sequence[str], labels: Sequence[Any]) -> str:
    return "".join(map("{}\t{}\n".format, tokens, map(label_text, labels))) + "\n"


def _json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
