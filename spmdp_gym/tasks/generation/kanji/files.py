"""`spmdp sample` for kanji. Drawings have no file format to read."""

from collections.abc import Sequence
from pathlib import Path

from ....errors import InputError
from . import sheets
from .moves import Drawing


def sample_input(prime: str, target: Path | None) -> None:
    """Check the flags of `spmdp sample`. A character needs no input."""
    if prime:
        raise InputError("--prime is for models of text, and this one draws characters.")
    if target and target.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"{target}: a sheet of characters is a .svg or a .png file.")


def sheet(x: None, outputs: Sequence[Drawing], target: Path | None) -> str | bytes:
    """The samples on one sheet: SVG or PNG as `target` says, or else text for the terminal."""
    if target is None:
        return sheets.as_text(outputs) + "\n"
    return (sheets.as_svg if target.suffix.lower() == ".svg" else sheets.as_png)(outputs)
