"""How the package tells users about their mistakes, and about guesses made for them."""

import importlib
import logging
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """A user's mistake. The message is one line: what, where, and what to do."""


def notice(message: str) -> None:
    """Tell the user something that is not an error. Unless logging is set up, on stderr."""
    logging.getLogger("spmdp_gym").warning(message)


def check_choice(what: str, value: object, valid: Iterable[object]) -> None:
    """Refuse a `value` that is not among `valid`, and name those that are."""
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
