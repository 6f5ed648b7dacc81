"""Predicts for a file of any form, and writes it back with the predictions."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ....data.files import temporary_text
from ....data.formats import CHUNK, Part, SentenceFile
from ....data.json_lines import Records
from ....data.spans.exports import text_of
from ....data.spans.standoff import Document, Documents
from ....data.text import TextStream
from ....data.tokens.column_shape import label_text
from ....data.tokens.columns import TokenTable
from ....data.tokens.conllu import Treebank, as_treebank
from ....data.tokens.plain_text import stream_plain_text
from ....errors import InputError, notice
from ....render.entities import EntityPage
from ....task_files import Predict
from ..data_form import DataForm, ExpectedInput, LabelColumn, check_words_only, format_hints
from ..spans.schemes import Span, in_characters, marks_spans
from ..spans.texts import predicted_spans, token_spans
from ..view import caption
from . import columns, conllu, json_objects


class _Predicted(NamedTuple):
    """A part of a file. An input is tokens, which get labels, or a text, which gets spans."""

    inputs: list[Any]
    outputs: list[Any]
    text: str  # The part as it was typed, with the outputs added.


class Writer:
    """Predicts for a file of any format, a part at a time. `format` overrides the detected one."""

    def __init__(
        self,
        predict: Predict,
        label_column: LabelColumn,
        expected: ExpectedInput,
        form: DataForm = DataForm(),  # noqa: B008
        format: str | None = None,
    ) -> None:
        self.predict, self.label_column = predict, label_column
        self.expected, self.form, self.format = expected, form, format
        self.tokeniser = form.tokeniser(expected.words)
        self.of_spans = marks_spans(expected.labels)
        self._numbers = itertools.count(1)  # Each new sentence's sent_id.

    def file(self, stream: TextStream) -> SentenceFile:
        """The file, to be read as this model's training data was."""
        hints = format_hints(self.label_column, self.form, self.expected, labelled=False)
        return SentenceFile(stream, hints, self.format)

    def in_kind(self, file: SentenceFile, name: str | None = None) -> Iterator[str]:
        """The file's text with its predictions. `name` is its path in a folder."""
        if file.format != "text":
            yield from (
                part.text for part in self._predicted(file.parts(CHUNK), file.stream.source)
            )
        elif self.form.unit:
            yield from self._json_document(file.stream, name)
        else:
            yield from self.as_words("conllu" if self.form.splitter else "columns", file, name)

    def as_words(self, to: str, file: SentenceFile, name: str | None) -> Iterator[str]:
        """Plain text as `columns`, or as `conllu`, which keeps each typed line for a parser."""
        source = file.stream.source
        if self.form.unit or file.format != "text":
            raise InputError(
                f"{source}: --to conllu and --to columns need plain text, and a tagger that "
                "learned from tokens. Leave --to out."
            )
        check_words_only(source, "plain text", self.expected)
        parts = stream_plain_text(file.stream, self.tokeniser.tokens, CHUNK // 4)
        if to == "conllu":
            treebanks = (as_treebank(source, part, self._numbers) for part in parts)
            yield from (part.text for part in self._predicted(treebanks, source))
            return
        for part in parts:
            sentences = [[word for token in tokens for word in token.words] for _, tokens in part]
            yield "".join(map(_as_columns, sentences, self.predict(sentences)))

    def as_json(self, file: SentenceFile, name: str | None) -> Iterator[str]:
        """JSON Lines with `text` and `predicted`: one line for a document, or for each sentence."""
        if file.format == "text":
            yield from self._json_document(file.stream, name)
            return
        named = {} if name is None else {"file": name}
        for part in self._texts_and_spans(file):
            lines = (named | {"text": text, "predicted": spans} for text, spans in part)
            yield "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)

    def as_html(self, page: EntityPage, file: SentenceFile, name: str | None) -> Iterator[str]:
        """The file's part of a page."""
        heading = "" if name is None else page.heading(name)
        if file.format == "text":
            parts: Any = ([(text, spans)] for text, spans in self._document_parts(file.stream))
        else:
            parts = self._texts_and_spans(file)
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
        check_words_only(stream.source, "plain text", self.expected)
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

    def _texts_and_spans(self, file: SentenceFile) -> Iterator[list[tuple[str, list[Span]]]]:
        for part in self._predicted(file.parts(CHUNK), file.stream.source):
            yield list(map(self._text_and_spans, part.inputs, part.outputs))

    def _text_and_spans(self, x: Any, output: Any) -> tuple[str, list[Span]]:
        """Tokens are joined by spaces."""
        if isinstance(x, str):
            return x, output
        words, offsets, start = [t if isinstance(t, str) else caption(t) for t in x], [], 0
        for word in words:
            offsets.append((start, start + len(word)))
            start += len(word) + 1
        return " ".join(words), (in_characters if self.of_spans else token_spans)(output, offsets)

    def _predicted(self, parts: Iterable[Part], source: str) -> Iterator[_Predicted]:
        field = None
        for part in parts:
            match part:
                case TokenTable():
                    inputs = columns.unlabelled(part, self.label_column, self.expected)
                    outputs = self.predict(inputs)
                    text = part.with_column(outputs)
                case Treebank():
                    check_words_only(source, "CoNLL-U", self.expected)
                    if not (field and field.key):  # Once the labels go to MISC, they stay there.
                        field = self._field(part)
                    inputs = [sentence.column("form") for sentence in part.sentences]
                    outputs = self.predict(inputs)
                    text = part.rewritten(map(field.changes, part.sentences, outputs))
                case Records():
                    inputs = [self._input(part, number) for number in part.objects]
                    spans = iter(self._spans([x for x in inputs if isinstance(x, str)]))
                    labels = iter(self.predict([x for x in inputs if not isinstance(x, str)]))
                    outputs = [next(spans if isinstance(x, str) else labels) for x in inputs]
                    text = part.with_key("predicted", outputs)
                case Documents():
                    check_words_only(source, "PubTator", self.expected)
                    inputs = [document.annotated.text for document in part]
                    outputs = self._spans(inputs)
                    text = "".join(map(Document.with_spans, part, outputs))
            yield _Predicted(inputs, outputs, text)

    def _field(self, treebank: Treebank) -> conllu.Field:
        field = conllu.Field.of(treebank, self.label_column, self.expected)
        if field.key and str(field).lower() != str(self.label_column).lower():
            notice(f"{treebank.source}: the labels are not UPOS tags, so they go to {field}.")
        return field

    def _input(self, part: Records, number: int) -> Any:
        """An object's text or its tokens. If it has both, whichever the model learned from."""
        record = part.objects[number]
        text = text_of(record, self.form.text_key)
        if text is None or not (self.form.unit or json_objects.tokens_of(record) is None):
            return json_objects.elements(part, number, self.expected)
        check_words_only(part.source, "raw text", self.expected)
        return text

    def _spans(self, texts: list[str]) -> list[list[Span]]:
        return predicted_spans(texts, self.tokeniser, self.predict, self.of_spans) if texts else []


def _as_columns(tokens: Sequence[str], labels: Sequence[Any]) -> str:
    return "".join(map("{}\t{}\n".format, tokens, map(label_text, labels))) + "\n"


def _json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
