"""Runs one function on many items in several processes, for `--jobs`."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import Any

from ....errors import InputError

MAX_JOBS = 61  # The most that Windows allows.
_AHEAD = 3  # How many items for each process may be under way, or waiting to be used.


def map_in_order(
    function: Callable[[Any], Any], items: Sequence[Any], jobs: int
) -> Generator[Any, None, None]:
    """Like `map`. Only a few results wait at any time, so memory does not grow with the items."""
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
