"""Converts files in groups. It writes and prints nothing, so that any process may run it."""

import contextlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ....data.documents.reading import Format
from ....data.files import source_name
from ....errors import InputError
from ....task_files import Predict
from ..checking import Draft
from ..documents.inputs import Leaves, as_leaves
from ..problem import TreeProblem
from . import report
from .outputs import rendered

# Documents are converted together, up to these sizes, so memory does not grow with the folder.
_GROUP_FILES = 32
_GROUP_BYTES = 3_000_000


@dataclass
class Result:
    """What became of one file. Unless there is an `error`, `output` is what `rendered` gave."""

    path: Path
    notices: list[str] = field(default_factory=list)
    error: InputError | None = None
    output: Any = None
    entry: report.Entry | None = None  # For `--report`.


def in_groups(paths: Iterable[Path]) -> list[list[Path]]:
    """The groups depend on the files alone, so the results are the same for any `--jobs`."""
    groups: list[list[Path]] = []
    size = 0
    for path in paths:
        if not groups or len(groups[-1]) == _GROUP_FILES or size > _GROUP_BYTES:
            groups.append([])
            size = 0
        groups[-1].append(path)
        with contextlib.suppress(OSError):  # Reading the file will report this.
            size += path.stat().st_size
    return groups


@dataclass(frozen=True)
class Converter:
    """A model, and the flags of `spmdp predict` that apply to each file."""

    problem: TreeProblem
    predict: Predict
    to: str
    format: Format | None
    encoding: str | None
    strict: bool
    min_confidence: float
    reports: bool

    def __call__(self, paths: Sequence[Path]) -> list[Result]:
        results = [Result(path) for path in paths]
        group = []
        for result in results:
            with _recorded(result):
                group.append((result, self._read(result.path)))
        if group:
            self._convert(group)
        for result in results:
            if self.reports and not result.entry:
                result.entry = report.failure(source_name(result.path), str(result.error))
        return results

    def _read(self, path: Path) -> Leaves:
        problem, name = self.problem, source_name(path)
        reading, html = problem.conventions.reading, problem.settings.html
        leaves = as_leaves(path, name, reading, html, self.format, self.encoding)
        if not leaves:
            raise InputError(f"{name}: holds no text.")
        if self.format is None:
            problem.expected.check_input(leaves, name)
        return leaves

    def _convert(self, group: Sequence[tuple[Result, Leaves]]) -> None:
        first, outputs = group[0][0], None
        with _recorded(first):
            try:
                outputs = self.predict([leaves for _, leaves in group])
            except InputError as error:
                if len(group) == 1:
                    raise InputError(f"{source_name(first.path)}: {error}") from None
        if outputs is not None:
            for (result, _), output in zip(group, outputs, strict=True):
                with _recorded(result):
                    self._finish(result, output)
        elif len(group) > 1:  # Try the documents one by one, to find the bad ones.
            for member in group:
                self._convert([member])

    def _finish(self, result: Result, draft: Draft) -> None:
        problem, name = self.problem, source_name(result.path)
        conversion = problem.conversion(draft, self.min_confidence)
        result.entry = report.entry(problem, name, conversion) if self.reports else None
        messages = [f"{name}: {line}" for line in conversion.messages(problem.schema)]
        fails = conversion.is_another_kind or (self.strict and conversion.is_short)
        result.notices += messages[: len(messages) - fails]
        if fails:
            raise InputError(messages[-1])
        result.output = rendered(problem, conversion.output, self.to)


@contextlib.contextmanager
def _recorded(result: Result) -> Iterator[None]:
    """Keep notices and an `InputError` in `result`, to be shown in the order of the files."""

    def keep(entry: logging.LogRecord) -> bool:
        result.notices.append(entry.getMessage())
        return False

    logger = logging.getLogger("spmdp_gym")
    logger.addFilter(keep)
    try:
        yield
    except InputError as error:
        result.error = InputError(*error.args)  # Without its traceback, which holds the document.
    finally:
        logger.removeFilter(keep)
