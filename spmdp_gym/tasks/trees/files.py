"""Trees read folders of examples, and convert a document or a folder of them to XML."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from ...core.problem import Examples
from ...data.files import check_distinct, deliver, source_name, write_atomically
from ...data.formats.document_folders import list_documents
from ...data.formats.documents import Format, name_and_format
from ...data.text import check_encoding
from ...data.tree import Tree
from ...errors import InputError, check_choice
from ...task_files import Job
from .documents.examples import read_examples
from .documents.inputs import Leaves, as_leaves
from .problem import TreeProblem

# Documents are converted together, up to these sizes, so memory does not grow with the folder.
_GROUP_FILES = 64
_GROUP_BYTES = 2_000_000


def read(problem: TreeProblem, path: Path, encoding: str | None) -> Examples:
    """A folder of examples, whose targets must have the root that training had."""
    root, _ = problem.conventions.spellings[problem.grammar.root]
    settings = problem.settings
    return read_examples(path, str(path), settings.drop_missing, root, encoding, settings.html)


def convert(
    problem: TreeProblem, job: Job, *, encoding: str | None = None, format: Any = None
) -> None:
    """Convert a document, or a folder of them. A bad file of a folder is reported and left out."""
    if format is not None:
        check_choice("format", format, get_args(Format))
    if encoding is not None:
        check_encoding(encoding)

    def read_input(path: Path) -> Leaves:
        name, reading = source_name(path), problem.conventions.reading
        if leaves := as_leaves(path, name, reading, problem.settings.html, format, encoding):
            return leaves
        raise InputError(f"{name}: holds no text.")

    source, target, stdout = job.source, job.target, job.stdout
    check_distinct(target, source)
    if source.is_dir():
        if target is None:
            raise InputError(f"{source}: is a folder. Name a folder for the results with -o.")
        _convert_folder(job, read_input, target)
        return
    xml = _as_file(job.predict([read_input(source)])[0])
    if target is None:
        is_utf8 = (getattr(stdout, "encoding", None) or "utf-8").lower() in ("utf-8", "utf8")
        stdout.write(xml if is_utf8 else xml.encode("ascii", "xmlcharrefreplace").decode())
        return
    target = target / _output_name(source) if target.is_dir() else target
    _check_replaceable(target, source)
    deliver(xml, target, stdout)


def _convert_folder(job: Job, read_input: Callable[[Path], Leaves], target: Path) -> None:
    paths = list_documents(job.source)
    try:
        target.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{target}: cannot be made a folder ({error.strerror}).") from None
    group: dict[Path, Leaves] = {}
    size = 0
    for path in paths.values():
        try:
            group[path] = read_input(path)
            size += path.stat().st_size
        except InputError as error:
            job.report(error)
        if len(group) == _GROUP_FILES or size > _GROUP_BYTES:
            _convert_group(job, group, target)
            group, size = {}, 0
    if group:
        _convert_group(job, group, target)


def _convert_group(job: Job, group: dict[Path, Leaves], folder: Path) -> None:
    try:
        outputs = job.predict(list(group.values()))
    except InputError as error:  # Try the documents one by one, to find the bad ones.
        for path, document in group.items():
            if len(group) == 1:
                job.report(InputError(f"{path}: {error}"))
            else:
                _convert_group(job, {path: document}, folder)
        return
    for path, output in zip(group, outputs, strict=True):
        try:
            _check_replaceable(folder / _output_name(path), path)
            write_atomically(folder / _output_name(path), _as_file(output).encode())
        except InputError as error:
            job.report(error)


def _check_replaceable(output: Path, source: Path) -> None:
    """An earlier result may be replaced, but neither the input nor an example's gold target."""
    check_distinct(output, source)
    folder = output.resolve().parent
    if output.exists() and folder.name == "target" and folder.with_name("input").is_dir():
        raise InputError(f"{output}: writing here would overwrite an example. Name another path.")


def _output_name(path: Path) -> str:
    return f"{name_and_format(path)[0]}.xml"


def _as_file(output: Tree) -> str:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{output.to_xml()}\n'
