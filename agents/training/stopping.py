"""Ctrl-C and SIGTERM. While an agent learns they only set a flag, which the run looks at."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType

Handler = Callable[[int, FrameType | None], None] | int

# How many seconds a stopped run may take to reach a point where it can write a checkpoint.
PATIENCE = 0.25


class StopFlag:
    """The first signal sets the flag. A second raises KeyboardInterrupt, unless `saving` is on."""

    def __init__(self) -> None:
        self.is_set = False
        self.saving = False
        self._set_at = 0.0

    @property
    def overdue(self) -> bool:
        """Whether the flag was set more than `PATIENCE` seconds ago."""
        return self.is_set and time.monotonic() > self._set_at + PATIENCE

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Catch signals inside this block. If one came, raise KeyboardInterrupt at its end."""
        with _handled(self._on_signal):
            yield
        if self.is_set:
            raise KeyboardInterrupt

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        # numba calls back into Python to return an array, and cannot pass on an exception.
        in_numba = frame is not None and frame.f_globals.get("__name__") == "numba.core.serialize"
        if not self.is_set:
            self.is_set, self._set_at = True, time.monotonic()
        elif not (self.saving or in_numba):
            raise KeyboardInterrupt


def ignoring_signals() -> contextlib.AbstractContextManager[None]:
    """For saving a model, which Ctrl-C must not cut short."""
    return _handled(lambda number, frame: None)


def exiting_at_once() -> contextlib.AbstractContextManager[None]:
    """Let Ctrl-C end the process even while a library's C code runs, when nothing needs saving."""
    return _handled(signal.SIG_DFL)


def sigterm_as_ctrl_c() -> contextlib.AbstractContextManager[None]:
    """Treat SIGTERM, which job schedulers send before they kill a process, as Ctrl-C."""
    return _replaced([signal.SIGTERM], signal.SIG_DFL, signal.default_int_handler)


def _handled(handler: Handler) -> contextlib.AbstractContextManager[None]:
    return _replaced([signal.SIGINT, signal.SIGTERM], signal.default_int_handler, handler)


@contextlib.contextmanager
def _replaced(numbers: list[signal.Signals], usual: Handler, handler: Handler) -> Iterator[None]:
    """Replace the `usual` handler. A handler that the user's program has set stays as it is."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in numbers if is_main and signal.getsignal(number) is usual]
    for number in taken:
        signal.signal(number, handler)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, usual)
