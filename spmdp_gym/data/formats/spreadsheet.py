"""Keeps the text that we write into CSV cells from being run as a formula."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# Signs alone, such as the label `-`, and signed numbers. Neither can call or refer to anything.
_HARMLESS = re.compile(r"[+\-@]+|[+-][0-9]*[.,]?[0-9]+(?:[eE][+-]?[0-9]+)?")


def as_text(cell: str) -> str:
    """The cell, with a `'` in front if a spreadsheet would take it for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell
