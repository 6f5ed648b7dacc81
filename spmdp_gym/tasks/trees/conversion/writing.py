"""Where the results of `spmdp predict` go: a file for each document, or one table."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from ....data.files import check_distinct, check_writable, deliver, make_folder
from ....data.formats.document_folders import holds_a_target, suffix_of
from ....data.formats.documents import name_and_format
from ....data.formats.record_tables import csv_lines, json_lines
from ....errors import InputError, notice
from ....task_files import Job
from ..problem import TreeProblem
from .converter import Result
from .outputs import FORMATS, blank_record


def choose_format(problem: TreeProblem, target: Path | None) -> str:
    """Without `--to`: what the targets were or, for records, what the output's name ends in."""
    named = suffix_of(target)[1:] if target and not target.is_dir() else ""
    if named in ("tsv", "xls", "xlsx", "ods"):
        raise InputError(f"{target}: a table can only be written as .csv or .jsonl.")
    if problem.schema:
        return named if named in FORMATS else problem.expected.target_format or "json"
    if named in FORMATS and named != "xml":
        notice(f"{target}: this model writes XML. For {named.upper()}, pass --to {named}.")
    return "xml"


def write_table(
    problem: TreeProblem, job: Job, to: str, paths: Sequence[Path], results: Iterable[Result]
) -> None:
    """One table for all the documents. In a folder, it is called `predictions`."""
    target = job.target
    if target and (target.is_dir() or (job.source.is_dir() and _is_new_folder(target))):
        make_folder(target)
        target /= f"predictions.{to}"
    if target:
        _check_replaceable(target, *paths)
    rows: Iterator[tuple[str, Any]] = (
        (result.path.name, result.output) for result in successes(job, results)
    )
    if (first := next(rows, None)) is None:  # An earlier table stays as it is.
        raise InputError(f"{job.source}: no file could be converted, so no table is written.")
    rows = chain([first], rows)
    lines = csv_lines(rows, blank_record(problem)) if to == "csv" else json_lines(rows)
    deliver(lines, target, job.stdout)


def write_folder(job: Job, to: str, results: Iterable[Result]) -> None:
    """A file for each document of a folder."""
    folder = job.target
    if folder is None or (to == "json" and suffix_of(folder) == ".json" and not folder.is_dir()):
        raise InputError(
            f"{job.source}: is a folder. Name a folder for the results with -o, "
            "or make one table with --to jsonl or --to csv."
        )
    make_folder(folder)
    for result in successes(job, results):
        target = folder / _output_name(result.path, to)
        try:
            _check_replaceable(target, result.path)
            deliver(result.output, target, job.stdout)
        except InputError as error:
            job.report(error)


def write_file(job: Job, to: str, text: str) -> None:
    """The one document's result."""
    target = job.target
    if target:
        target = target / _output_name(job.source, to) if target.is_dir() else target
        _check_replaceable(target, job.source)
    elif to == "xml" and not _is_utf8(job.stdout):
        text = text.encode("ascii", "xmlcharrefreplace").decode()
    deliver(text, target, job.stdout)


def check_report(report: Path, job: Job, paths: Sequence[Path]) -> None:
    """Refuse a name for `--report` that would cost a file, or be taken for a page next time."""
    _check_replaceable(report, job.source, *paths)
    if job.target and report.resolve() == job.target.resolve():
        raise InputError(f"{report}: is also the output. Name another file for the report.")
    if report.resolve().parent == job.source.resolve():
        raise InputError(f"{report}: would lie among the inputs. Name another folder.")
    check_writable(report)


def successes(job: Job, results: Iterable[Result]) -> Iterator[Result]:
    """Show each file's messages. A bad file is left out of a folder, and alone it is an error."""
    for result in results:
        for message in result.notices:
            notice(message)
        if result.error is None:
            yield result
        elif job.source.is_dir():
            job.report(result.error)
        else:
            raise result.error


def _is_new_folder(target: Path) -> bool:
    return not (target.suffix or target.exists())


def _check_replaceable(output: Path, *sources: Path) -> None:
    """An earlier result may be replaced, but neither an input nor an example's gold target."""
    check_distinct(output, *sources)
    if holds_a_target(output):
        raise InputError(f"{output}: writing here would overwrite an example. Name another path.")


def _output_name(path: Path, to: str) -> str:
    return f"{name_and_format(path)[0]}.{to}"


def _is_utf8(stream: TextIO) -> bool:
    return (getattr(stream, "encoding", None) or "utf-8").lower() in ("utf-8", "utf8")
