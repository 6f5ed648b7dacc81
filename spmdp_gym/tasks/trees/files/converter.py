"""Converts files in groups, and with `--jobs`, in several processes.

A `Converter` writes and prints nothing, so that any process may run it.
"""

import contextlib
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....data.documents.reading import Format
from ....data.files import source_name
from ....errors import InputError
from ....task_files import Predict
from ..confidence import Draft
from ..inputs.reading import Leaves
from ..problem import TreeProblem
from . import report
from .writing import Result, rendered

# Documents are converted together, up to these sizes, so memory does not grow with the folder.
_GROUP_FILES = 32
_GROUP_BYTES = 3_000_000

MAX_JOBS = 61  # The most that Windows allows.
_AHEAD = 3  # How many items for each process may be under way, or waiting to be used.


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
        if not (leaves := self.problem.read(path, format=self.format, encoding=self.encoding)):
            raise InputError(f"{source_name(path)}: holds no text.")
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


def map_in_order(
    function: Callable[[Any], Any], items: Sequence[Any], jobs: int
) -> Generator[Any, None, None]:
    """Like `map`. Only a few results wait at any time, so memory does not grow with the items.

    joblib cannot fork and yield results too, and its new processes take seconds to load the model.
    """
    jobs = min(jobs, len(items))
    if jobs <= 1:
        yield from map(function, items)
        return
    # A forked process has the model and the imports at once. Forking is only safe on Linux, and
    # only without PyTorch's threads.
    method = "fork" if sys.platform == "linux" and "torch" not in sys.modules else "spawn"
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context(method), _start, (function,))
    pending: deque[Future[Any]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(_call, item))
            if len(pending) >= _AHEAD * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor:
        raise InputError(
            "One of the processes was killed, perhaps for lack of memory. Try fewer --jobs."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


class _Worker:
    """The state of a worker process.

    Ctrl-C reaches every process. It stops a worker's item and those that follow, but never the
    worker itself, which would print a traceback or leave a result half sent.
    """

    function: Callable[[Any], Any]
    busy = interrupted = False

    def interrupt(self, *_: object) -> None:
        self.interrupted = True
        if self.busy:
            self.busy = False
            raise KeyboardInterrupt


_worker = _Worker()


def _start(function: Callable[[Any], Any]) -> None:
    _worker.function = function
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _worker.interrupt)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """If the command is killed, its workers would otherwise wait for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(item: Any) -> Any:
    try:
        _worker.busy = True
        if _worker.interrupted:
            raise KeyboardInterrupt
        return _worker.function(item)
    finally:
        _worker.busy = False
