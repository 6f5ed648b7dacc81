"""Lets the agents count the steps that a user's own `learn` takes, on whichever env or copy."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

import numpy as np

# Called after a step, with the number of decisions and the losses of the episodes that ended.
Listener = Callable[[int, np.ndarray], None]

STEP_LISTENER: ContextVar[Listener | None] = ContextVar("step listener", default=None)


@contextlib.contextmanager
def steps_go_to(listener: Listener | None) -> Iterator[None]:
    """Inside this block, every env of ours reports its steps to `listener`, or to nobody."""
    token = STEP_LISTENER.set(listener)
    try:
        yield
    finally:
        STEP_LISTENER.reset(token)
