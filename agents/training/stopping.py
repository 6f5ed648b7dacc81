"""Ctrl-C at a moment of our choosing."""

import _thread
import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

Handler = Callable[[int, FrameType | None], None]

PATIENCE = 0.25  # Seconds.


class Interrupts:
    """If `patient`, holds Ctrl-C back for a moment, so that a loop that watches `pending` can stop
    where it suits. After that, or at a second Ctrl-C, KeyboardInterrupt is raised as usual."""

    def __init__(self, patient: bool = False) -> None:
        self.pending = False
        self._patient = patient
        self._holding = False
        self._timer: threading.Timer | None = None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """The span in which this applies. It raises at its end if a Ctrl-C is still pending."""
        with _handled(self._on_signal):
            try:
                yield
            finally:
                self._holding = True
                if self._timer:
                    self._timer.cancel()
                    self._timer.join()
        if self.pending:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        """Work that no Ctrl-C may cut short. One that is pending is raised after it."""
        self._holding = True
        yield
        if self.pending:
            raise KeyboardInterrupt
        self._holding = False

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        first, self.pending = not self.pending, True
        if self._holding:
            return
        # numba calls back into Python to return an array, and cannot pass on an exception.
        in_numba = frame is not None and frame.f_globals.get("__name__") == "numba.core.serialize"
        # It comes again in any case, since other callbacks from C swallow exceptions.
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(PATIENCE, _thread.interrupt_main, [number])
        self._timer.start()
        if not (in_numba or (first and self._patient)):
            raise KeyboardInterrupt


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Finish this before obeying Ctrl-C."""
    interrupts = Interrupts()
    with interrupts.watching(), interrupts.holding():
        yield


@contextlib.contextmanager
def terminating_gently() -> Iterator[None]:
    """Treat SIGTERM, which schedulers send before they kill, as Ctrl-C."""
    with _replaced([signal.SIGTERM], signal.SIG_DFL, signal.default_int_handler):
        yield


@contextlib.contextmanager
def exiting_at_once() -> Iterator[None]:
    """Let Ctrl-C end the process even while a library's C code runs, when nothing needs saving."""
    with _handled(signal.SIG_DFL):
        yield


def _handled(handler: Handler | int) -> contextlib.AbstractContextManager[None]:
    return _replaced([signal.SIGINT, signal.SIGTERM], signal.default_int_handler, handler)


@contextlib.contextmanager
def _replaced(
    numbers: list[signal.Signals], usual: Handler | int, handler: Handler | int
) -> Iterator[None]:
    """A handler that the user's program has set stays as it is."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in numbers if is_main and signal.getsignal(number) is usual]
    for number in taken:
        signal.signal(number, handler)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, usual)
