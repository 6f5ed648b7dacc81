"""What the commands do with a tagger: score it on a user's files, and write predictions."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ....core.problem import Examples
from ....data.files import STDIN, WriteError, source_name
from ....data.formats import SentenceFile, check_suffix, data_files
from ....data.outputs import is_own_result
from ....data.spans.standoff import brat_lines
from ....data.text import TextStream
from ....errors import InputError, check_choice, silenced
from ....render.entities import EntityPage
from ....task_files import Breakdown, Job
from ..data_form import spelled_as_trained
from ..metrics import by_type
from ..problem import LabellingProblem
from ..spans.schemes import entity_types, marks_spans
from .reading import Reader
from .writing import Writer

_OUTPUTS = ("html", "jsonl", "conllu", "columns")


def read(problem: LabellingProblem, path: Path, encoding: str | None) -> Examples:
    """A labelled file or folder, read as the model's training data was."""
    reader = Reader(problem.settings.label_column, problem.form, problem.expected, encoding)
    return spelled_as_trained(reader.read(path), problem.labels)


def breakdown(problem: LabellingProblem, outputs: Any, golds: Any) -> Breakdown:
    """Each type's precision, recall and F1, and the commonest confusions."""
    return by_type(outputs, golds, marks_spans(problem.labels))


def convert(
    problem: LabellingProblem,
    job: Job,
    *,
    encoding: str | None = None,
    format: str | None = None,
    to: str | None = None,
) -> None:
    """Write the source again with its predictions, or as `to` says."""
    suffix = job.target.suffix.lower() if job.target and not job.target.is_dir() else ""
    if to is None and suffix in (".html", ".htm"):
        to = "html"
    if to is not None:
        check_choice("--to for a tagger,", to, _OUTPUTS)
    writer = Writer(
        job.predict, problem.settings.label_column, problem.expected, problem.form, format
    )
    is_folder = job.source != STDIN and job.source.is_dir()
    paths = data_files(job.source, labelled=False) if is_folder else [job.source]
    if is_folder and job.target and job.source.resolve() in job.target.resolve().parents:
        real = job.target.resolve()  # What an earlier run left there is no input.
        inside = {path for path in paths if path.resolve().is_relative_to(real)}
        paths = [path for path in paths if not (path in inside and is_own_result(path))] or paths
    job.outputs.reads(*paths)

    def opened(path: Path) -> SentenceFile:
        check_suffix(path)
        return writer.file(TextStream.open(path, encoding))

    def each_file(texts_of: Any) -> Iterator[str]:
        for path in paths:
            name = str(path.relative_to(job.source)) if is_folder else None
            try:
                yield from texts_of(opened(path), name)
            except InputError as error:
                if not is_folder or job.target or isinstance(error, WriteError):
                    raise
                job.report(error)

    if to == "html":
        kinds = entity_types(problem.labels) if writer.of_spans else map(str, problem.labels)
        page = EntityPage(source_name(job.source), kinds)
        job.write(page.around(each_file(functools.partial(writer.as_html, page))))
    elif to is None and suffix == ".ann" and not is_folder:
        if (file := opened(job.source)).format != "text":
            raise InputError(f"{job.target}: brat's annotations need a document in plain text.")
        job.outputs.claim(job.target)
        job.write([_brat(writer, file.stream)[1]])
    elif to is None and is_folder and job.target and suffix != ".jsonl":
        if suffix in (".csv", ".tsv", ".json", ".txt", ".ann", ".conll", ".conllu"):
            raise InputError(
                f"{job.target}: a folder's predictions go to a folder, NAME.jsonl or NAME.html."
            )
        places = {path: job.target / path.relative_to(job.source) for path in paths}
        _write_folder(writer, job, places, opened)
    elif to in ("conllu", "columns"):
        job.write(each_file(functools.partial(writer.as_words, to)))
    else:
        as_json = to == "jsonl" or (is_folder and job.target is not None)
        job.write(each_file(writer.as_json if as_json else writer.in_kind))


def _write_folder(
    writer: Writer, job: Job, places: dict[Path, Path], opened: Callable[[Path], SentenceFile]
) -> None:
    """Write each file to its place. A document becomes brat's pair of files."""
    targets: dict[Path, list[Path]] = {}
    for path, place in places.items():
        try:
            with silenced():
                is_document = writer.form.unit and opened(path).format == "text"
        except InputError as error:
            job.report(error)
            continue
        name = re.sub(r"(?i)(\.txt)?(\.(gz|bz2|xz|zst))?$", "", place.name, count=1)
        pair = [place.with_name(f"{name}.txt"), place.with_name(f"{name}.ann")]
        targets[path] = pair if is_document else [place]
    job.outputs.claim(*itertools.chain(*targets.values()), in_folder=True)
    with job.outputs.together():
        for path, own in targets.items():
            try:
                file = opened(path)
                contents = _brat(writer, file.stream) if len(own) > 1 else [writer.in_kind(file)]
                for target, content in zip(own, contents, strict=True):
                    job.outputs.write(target, content)
            except WriteError:
                raise
            except InputError as error:
                job.report(error)


def _brat(writer: Writer, stream: TextStream) -> tuple[str, str]:
    """A document's text, and its `.ann` file."""
    parts = list(writer.document(stream))
    text = "".join(part for part, _ in parts)
    return text, brat_lines(text, [span for _, spans in parts for span in spans])
