"""Where the results of `spmdp predict` go: a file for each document, or one table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from ....data.documents.folders import suffix_of
from ....data.documents.reading import name_and_format
from ....data.documents.record_tables import csv_lines, json_lines
from ....errors import InputError, notice
from ....task_files import Job
from ..problem import TreeProblem
from .converter import Result
from .outputs import FORMATS, TABLES, blank_record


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


def claim_targets(job: Job, to: str, paths: Sequence[Path]) -> dict[Path, Path | None]:
    """Where each document's result goes. A table in a folder is called `predictions`."""
    target, in_folder = job.target, job.source.is_dir()
    if to in TABLES:
        in_folder = bool(target and (target.is_dir() or (in_folder and _is_new_folder(target))))
        table = target / f"predictions.{to}" if target and in_folder else target
        job.outputs.claim(table, in_folder=in_folder)
        return dict.fromkeys(paths, table)
    is_file = not target or (to == suffix_of(target)[1:] == "json" and not target.is_dir())
    if in_folder and is_file:
        raise InputError(
            f"{job.source}: is a folder. Name a folder for the results with -o, "
            "or make one table with --to jsonl or --to csv."
        )
    targets: dict[Path, Path | None] = dict.fromkeys(paths, target)
    if target and (in_folder or target.is_dir()):
        targets = {path: target / _output_name(path, to) for path in paths}
    job.outputs.claim(*targets.values(), in_folder=in_folder)
    return targets


def write_table(
    problem: TreeProblem, job: Job, to: str, target: Path | None, results: Iterable[Result]
) -> None:
    """One table for all the documents."""
    rows: Iterator[tuple[str, Any]] = (
        (result.path.name, result.output) for result in successes(job, results)
    )
    if (first := next(rows, None)) is None:  # An earlier table stays as it is.
        raise InputError(f"{job.source}: no file could be converted, so no table is written.")
    rows = chain([first], rows)
    lines = csv_lines(rows, blank_record(problem)) if to == "csv" else json_lines(rows)
    job.outputs.deliver(lines, target, job.stdout)


def write_files(
    job: Job, to: str, targets: Mapping[Path, Path | None], results: Iterable[Result]
) -> None:
    """A file for each document."""
    with job.outputs.together():
        for result in successes(job, results):
            text, target = result.output, targets[result.path]
            if not target and to == "xml" and not _is_utf8(job.stdout):
                text = text.encode("ascii", "xmlcharrefreplace").decode()
            job.outputs.deliver(text, target, job.stdout)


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


def _output_name(path: Path, to: str) -> str:
    """An ending that names no format is part of the name, as in `page.1` and `page.2`."""
    name, format = name_and_format(path)
    return f"{name if format else path.name.removesuffix('.gz')}.{to}"


def _is_utf8(stream: TextIO) -> bool:
    return (getattr(stream, "encoding", None) or "utf-8").lower() in ("utf-8", "utf8")
