"""Writes the results of `spmdp predict`: an XML or JSON file for each document, or one table."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from lxml import etree

from ....data.documents.reading import name_and_format
from ....data.documents.records import Record, csv_lines, json_lines, to_json
from ....data.files import unpacked_name, unpacked_suffix
from ....data.tree import C1_CONTROL, Tree
from ....errors import InputError, notice
from ....task_files import Job
from ..grammar import TEXT
from ..inputs.leaves import holds_text
from ..problem import TreeProblem
from .report import Entry

TABLES = ("jsonl", "csv")
"""The formats that hold many documents in one file."""
FORMATS = ("xml", "json", *TABLES)

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


@dataclass
class Result:
    """What became of one file. Unless there is an `error`, `output` is what `rendered` gave."""

    path: Path
    notices: list[str] = field(default_factory=list)
    error: InputError | None = None
    output: Any = None
    entry: Entry | None = None  # For `--report`.


def choose_format(problem: TreeProblem, target: Path | None) -> str:
    """Without `--to`: what the targets were or, for records, what the output's name ends in."""
    named = unpacked_suffix(target)[1:] if target and not target.is_dir() else ""
    if named in ("tsv", "xls", "xlsx", "ods"):
        raise InputError(f"{target}: a table can only be written as .csv or .jsonl.")
    if problem.schema:
        return named if named in FORMATS else problem.profile.target_format or "json"
    if named in FORMATS and named != "xml":
        notice(f"{target}: this model writes XML. For {named.upper()}, pass --to {named}.")
    return "xml"


def claim_targets(job: Job, to: str, paths: Sequence[Path]) -> dict[Path, Path | None]:
    """Where each document's result goes. A table in a folder is called `predictions`."""
    target, in_folder = job.target, job.source.is_dir()
    if to in TABLES:
        is_new_folder = in_folder and target and not (target.suffix or target.exists())
        in_folder = bool(is_new_folder or (target and target.is_dir()))
        table = target / f"predictions.{to}" if target and in_folder else target
        job.outputs.claim(table, in_folder=in_folder)
        return dict.fromkeys(paths, table)
    is_file = not target or (to == unpacked_suffix(target)[1:] == "json" and not target.is_dir())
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
    rows: Iterator[tuple[str, Any]] = ((result.path.name, result.output) for result in results)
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
        for result in results:
            text, target = result.output, targets[result.path]
            if not target and to == "xml" and not _is_utf8(job.stdout):
                text = text.encode("ascii", "xmlcharrefreplace").decode()
            job.outputs.deliver(text, target, job.stdout)


def _output_name(path: Path, to: str) -> str:
    """An ending that names no format is part of the name, as in `page.1` and `page.2`."""
    name, format = name_and_format(path)
    return f"{name if format else unpacked_name(path)}.{to}"


def _is_utf8(stream: TextIO) -> bool:
    return (getattr(stream, "encoding", None) or "utf-8").lower() in ("utf-8", "utf8")


def rendered(problem: TreeProblem, output: Any, to: str) -> str | Record:
    """The text of a file, or for a table, the record that will be a row."""
    if to == "xml":
        xml = C1_CONTROL.sub(lambda found: f"&#{ord(found[0])};", _as_xml(problem, output))
        return f"{_DECLARATION}{xml}\n"
    record = output if problem.schema else _as_record(output, _repeated(problem))
    return record if to in TABLES else to_json(record, indent=2) + "\n"


def blank_record(problem: TreeProblem) -> Record:
    """A record with the model's top-level keys. They are a table's columns, even if empty."""
    if problem.schema:
        keys = problem.schema.root.children
        return [] if list(keys) == [None] else {key: None for key in keys if key is not None}
    grammar = problem.grammar
    labels = sorted({path[1] for path in grammar.paths})
    order = sorted(labels, key=lambda b: sum((a, b) in grammar.follows for a in labels if a != b))
    return {_key_of(problem, label): None for label in order}


def _as_xml(problem: TreeProblem, output: Any) -> str:
    if problem.schema is None:
        return str(output.to_xml())
    root = etree.fromstring(problem.schema.to_tree(output).to_xml())
    etree.indent(root)
    return str(etree.tostring(root, encoding="unicode"))


def _key_of(problem: TreeProblem, label: str) -> str:
    """The key that `_as_record` gives to a label of the grammar."""
    if label == TEXT:
        return TEXT
    name, _ = problem.markup.spellings[label]
    return "@" * label.startswith("@") + Tree(name).name


def _repeated(problem: TreeProblem) -> set[str]:
    """The elements that a target had several of under one parent. They are always lists."""
    pairs = ((_key_of(problem, a), _key_of(problem, b)) for a, b in problem.grammar.follows)
    names = problem.vocabulary.feature_set.names
    single = {
        _key_of(problem, f.path[-1]) for f in (names.fields if names else ()) if f.holds == "one"
    }
    return {left for left, right in pairs if left == right} - {TEXT, *single}


def _as_record(element: Tree, repeated: Collection[str]) -> dict[str, Any]:
    """Attributes are `@name`. Running text is one string, `#text`, without its inline markup."""
    values: defaultdict[str, list[Any]] = defaultdict(list)
    for name, value in element.attributes:
        values["@" + Tree(name).name].append(value)
    if holds_text(element):
        values[TEXT].append(" ".join("".join(element.texts()).split()))
    else:
        for child in element.children:
            if isinstance(child, Tree):
                record = _as_record(child, repeated)
                values[child.name].append(
                    record[TEXT] if list(record) == [TEXT] else record or None
                )
    return {key: each if key in repeated or each[1:] else each[0] for key, each in values.items()}
