"""Errors for a user's mistakes, and notices for what the package guessed or worked around."""

import contextlib
import importlib
import logging
import unicodedata
from collections.abc import Iterable, Iterator
from types import ModuleType

_BIDIRECTIONAL_OVERRIDES = set(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))


class InputError(ValueError):
    """A user's mistake. The message is one line: what, where, and what to do."""

    def __str__(self) -> str:
        return printable(super().__str__())


def notice(message: str) -> None:
    """Log one line that is not an error. Unless logging is set up, it goes to stderr."""
    logging.getLogger("spmdp_gym").warning(printable(message))


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Drop the notices of work that will be done again."""
    logger = logging.getLogger("spmdp_gym")
    logger.addFilter(refuse := lambda record: False)
    try:
        yield
    finally:
        logger.removeFilter(refuse)


def printable(text: str) -> str:
    """The text on one line, safe to print: control characters become escapes like `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(
        ascii(c)[1:-1]
        if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c in _BIDIRECTIONAL_OVERRIDES
        else c
        for c in text
    )


def check_choice(what: str, value: object, valid: Iterable[object]) -> None:
    """Raise an error that lists the `valid` choices, unless `value` is one of them."""
    choices = list(valid)
    if value not in choices:
        listed = ", ".join(map(str, choices)) or "(there are none)"
        raise InputError(f"Unknown {what} {value!r}. Choose from: {listed}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error.name} is not installed. In the spmdp-gym folder, run: pip install '.[{extra}]'"
        ) from None
