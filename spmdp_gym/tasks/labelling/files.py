"""Labelled sequences from a user's files, and predictions back into them."""

import itertools
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Any

from ...core.problem import Examples
from ...data.files import source_name
from ...data.formats.columns import stream_columns
from ...data.formats.conllu import Treebank, stream_conllu
from ...data.formats.detection import CHUNK, check_not_plain_text, input_format, labelled_format
from ...data.formats.json_lines import stream_json_lines
from ...data.formats.plain_text import stream_plain_text
from ...data.text import TextStream, read_text
from ...errors import InputError, check_choice, notice
from ...task_files import Breakdown, Job, Predict
from . import records, tables
from .content import Dictionaries, Numbers
from .metrics import by_type
from .problem import LabellingProblem
from .schemes import marks_spans
from .tables import LabelColumn, Layout
from .text import Text

_CONLLU_FIELDS = ("upos", "xpos", "feats", "deprel")


def read(problem: LabellingProblem, path: Path, encoding: str | None) -> Examples:
    """A labelled file, with the columns that the model's training data had."""
    examples = read_labelled(path, problem.settings.label_column, _layout(problem, path), encoding)
    return respelled(examples, problem.labels)


def breakdown(problem: LabellingProblem, outputs: Any, golds: Any) -> Breakdown:
    """Each type's precision, recall and F1, and the commonest confusions."""
    return by_type(outputs, golds, marks_spans(problem.labels))


def convert(
    problem: LabellingProblem, job: Job, *, encoding: str | None = None, format: str | None = None
) -> None:
    """Write the source again with the predicted labels, in the format that it has."""
    layout, column, content = (
        _layout(problem, job.source),
        problem.settings.label_column,
        problem.content,
    )
    words = set(content.vocabularies["word"] if isinstance(content, Text) else ())
    stream = TextStream.open(job.source, encoding)
    job.write(with_predictions(stream, job.predict, column, layout, format, words))


def _layout(problem: LabellingProblem, path: Path) -> Layout:
    content, columns = problem.content, problem.columns
    if isinstance(content, Dictionaries):
        raise InputError(f"{path}: this model reads feature dictionaries. Use it from Python.")
    used = content.columns if isinstance(content, Text) else columns
    return Layout(columns, used, isinstance(content, Numbers), set(map(str, problem.labels)))


def read_labelled(
    path: Path,
    label_column: LabelColumn = None,
    layout: Layout | None = None,
    encoding: str | None = None,
) -> Examples:
    """A file's sequences and labels. Without a `layout`, the file decides its own."""
    return parse_labelled(read_text(path, encoding), source_name(path), label_column, layout)


def parse_labelled(
    text: str, source: str, label_column: LabelColumn = None, layout: Layout | None = None
) -> Examples:
    """`read_labelled`, from a file's text."""
    stream = TextStream.of(text, source)
    match labelled_format(stream):
        case "conllu":
            _check_words_only(source, "CoNLL-U", layout)
            examples = _from_conllu(next(stream_conllu(stream)), _field(label_column, layout))
        case "jsonl":
            examples = records.labelled(next(stream_json_lines(stream)), label_column, layout)
        case _:
            check_not_plain_text(stream)
            examples = tables.labelled(next(stream_columns(stream)), label_column, layout)
    if not len(examples):
        raise InputError(f"{source}: has no tokens.")
    if layout and layout.labels:
        _notice_new_labels(examples, source, layout)
    return examples


def respelled(examples: Examples, labels: Iterable[Any]) -> Examples:
    """Give each label the type that it had in training, so that "3" in a file matches 3."""
    known = {str(label): label for label in labels}
    golds = [[known.get(str(label), label) for label in gold] for gold in examples.golds or ()]
    return Examples(examples.inputs, golds)


def with_predictions(
    stream: TextStream,
    predict: Predict,
    label_column: LabelColumn,
    layout: Layout,
    format: str | None = None,
    words: Container[str] = (),
) -> Iterator[str]:
    """The file's text with its labels, a part at a time. Plain text is split into these `words`."""
    match input_format(stream, format, layout.labels, layout.columns + 1, layout.reads_words_only):
        case "conllu":
            _check_words_only(stream.source, "CoNLL-U", layout)
            field = _field(label_column, layout)
            for treebank in stream_conllu(stream, CHUNK):
                if not treebank.first:
                    _notice_other_labels(treebank, field, layout)
                outputs = predict([sentence.column("form") for sentence in treebank.sentences])
                yield treebank.rewritten({field: list(map(str, labels))} for labels in outputs)
        case "jsonl":
            for part in stream_json_lines(stream, CHUNK):
                yield part.with_key("predicted", predict(records.unlabelled(part, layout)))
        case "text":
            _check_words_only(stream.source, "plain text", layout)
            for sentences in stream_plain_text(stream, words, CHUNK):
                pairs = zip(sentences, predict(sentences), strict=True)
                yield "".join("".join(map("{}\t{}\n".format, *pair)) + "\n" for pair in pairs)
        case _:
            for table in stream_columns(stream, CHUNK):
                yield table.with_column(predict(tables.unlabelled(table, label_column, layout)))


def _field(label_column: LabelColumn, layout: Layout | None) -> str:
    if label_column is None or (layout and str(label_column).lower() not in _CONLLU_FIELDS):
        return "upos"  # A model's label_column may be from a file of another form.
    check_choice("label_column for CoNLL-U", str(label_column).lower(), _CONLLU_FIELDS)
    return str(label_column).lower()


def _from_conllu(treebank: Treebank, field: str) -> Examples:
    labels = [sentence.column(field) for sentence in treebank.sentences]
    if labels and all(set(each) == {"_"} for each in labels):
        raise InputError(f"{treebank.source}: the {field.upper()} column is _ throughout.")
    return Examples([sentence.column("form") for sentence in treebank.sentences], labels)


def _notice_other_labels(treebank: Treebank, field: str, layout: Layout) -> None:
    """Warn if labels of another kind, such as named entities, are about to replace a field."""
    old = [tag for sentence in treebank.sentences for tag in sentence.column(field) if tag != "_"]
    if marks_spans(layout.labels) or 2 * sum(tag not in layout.labels for tag in old) > len(old):
        notice(
            f"{treebank.source}: the model's labels replace {field.upper()} in the output, "
            "though they seem to be of another kind."
        )


def _check_words_only(source: str, format: str, layout: Layout | None) -> None:
    if layout and not layout.reads_words_only:
        raise InputError(f"{source}: is {format}, but the model reads {layout.wanted}.")


def _notice_new_labels(examples: Examples, source: str, layout: Layout) -> None:
    """Warn if over 2% of the labels are new. The column or the span scheme may be wrong."""
    counts = Counter(map(str, itertools.chain.from_iterable(examples.golds or ())))
    new = [label for label, _ in counts.most_common() if label not in layout.labels]
    share = sum(counts[label] for label in new) / counts.total()
    if share > 0.02:
        spans = marks_spans(counts) and marks_spans(layout.labels)
        notice(
            f"{source}: training never saw {share:.0%} of these labels, such as {new[0]!r:.40}, "
            f"so accuracy counts them as errors.{' span_f1 compares spans in any scheme.' * spans}"
        )
