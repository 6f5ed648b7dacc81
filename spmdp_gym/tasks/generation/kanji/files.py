"""`spmdp sample` for kanji. Drawings have no file format to read."""

from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from ....data.files import write_atomically
from ....errors import InputError
from . import sheets
from .moves import Drawing


def sample_input(prime: str, target: Path | None) -> None:
    """Check the flags of `spmdp sample`. A character needs no input."""
    if prime:
        raise InputError("--prime is for models of text, and this one draws characters.")
    if target and target.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"{target}: a sheet of characters is a .svg or a .png file.")


def write_samples(x: None, outputs: Sequence[Drawing], target: Path | None, stdout: TextIO) -> None:
    """Draw the samples on one sheet: SVG or PNG as `target` says, or else in the terminal."""
    if target is None:
        print(sheets.as_text(outputs), file=stdout)
    else:
        sheet = sheets.as_svg if target.suffix.lower() == ".svg" else sheets.as_png
        write_atomically(target, sheet(outputs))
