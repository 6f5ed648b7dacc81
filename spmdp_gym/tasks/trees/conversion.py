"""`spmdp predict` for trees: a document, or a folder of them, to XML."""

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from ...core.problem import Predict
from ...data.document_folders import list_documents
from ...data.documents import read_document
from ...data.files import check_distinct, source_name, write_atomically
from ...data.tree import Tree
from ...errors import InputError
from .examples import check_has_text
from .leaves import InputReading

# Documents are converted together, up to these sizes, so memory does not grow with the folder.
_GROUP_FILES = 64
_GROUP_BYTES = 2_000_000


def convert(
    predict: Predict, reading: InputReading, source: Path, target: Path | None, stdout: TextIO
) -> Iterator[InputError]:
    """Yields an error for each bad file of a folder, and converts the others."""
    check_distinct(target, source)
    if source.is_dir():
        if target is None:
            raise InputError(f"{source}: is a folder. Name a folder for the results with -o.")
        yield from _convert_folder(predict, reading, source, target)
        return
    xml = _as_file(predict([_read(source, reading)])[0])
    if target is None:
        is_utf8 = (getattr(stdout, "encoding", None) or "utf-8").lower() in ("utf-8", "utf8")
        stdout.write(xml if is_utf8 else xml.encode("ascii", "xmlcharrefreplace").decode())
        return
    target = target / f"{source.stem}.xml" if target.is_dir() else target
    check_distinct(target, source)
    write_atomically(target, xml.encode())


def _convert_folder(
    predict: Predict, reading: InputReading, source: Path, target: Path
) -> Iterator[InputError]:
    paths = list_documents(source)
    try:
        target.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{target}: cannot be made a folder ({error.strerror}).") from None
    group: dict[Path, Tree] = {}
    size = 0
    for path in paths.values():
        try:
            group[path] = _read(path, reading)
            size += path.stat().st_size
        except InputError as error:
            yield error
        if len(group) == _GROUP_FILES or size > _GROUP_BYTES:
            yield from _convert_group(predict, group, target)
            group, size = {}, 0
    if group:
        yield from _convert_group(predict, group, target)


def _convert_group(predict: Predict, group: dict[Path, Tree], folder: Path) -> Iterator[InputError]:
    try:
        outputs = predict(list(group.values()))
    except InputError as error:
        for path, document in group.items():
            if len(group) == 1:
                yield InputError(f"{path}: {error}")
            else:
                yield from _convert_group(predict, {path: document}, folder)
        return
    for path, output in zip(group, outputs, strict=True):
        try:
            check_distinct(folder / f"{path.stem}.xml", path)
            write_atomically(folder / f"{path.stem}.xml", _as_file(output).encode())
        except InputError as error:
            yield error


def _read(path: Path, reading: InputReading) -> Tree:
    document = read_document(path)
    check_has_text(document, source_name(path), reading)
    return document


def _as_file(output: Tree) -> str:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{output.to_xml()}\n'
