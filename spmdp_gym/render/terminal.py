"""Text for the terminal."""

import shutil
import unicodedata
from collections.abc import Sequence

from rich.cells import cell_len

_BIDIRECTIONAL_OVERRIDES = set(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))


def printable(text: str) -> str:
    """A user's text on one line, with the characters that a terminal would obey spelled out."""
    if text.isprintable():
        return text
    return "".join(
        ascii(c)[1:-1]
        if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c in _BIDIRECTIONAL_OVERRIDES
        else c
        for c in text
    )


def side_by_side(columns: Sequence[Sequence[str]], width: int = 100, gap: int = 1) -> str:
    """Columns of lines next to each other, continued below where they pass `width`."""
    bands: list[list[list[str]]] = []
    used = width = min(width, shutil.get_terminal_size((width, 24)).columns)
    for column in columns:
        lines = [printable(line) for line in column]
        size = max(map(cell_len, lines)) + gap
        if used + size > width:
            bands.append([])
            used = 0
        bands[-1].append([line + " " * (size - cell_len(line)) for line in lines])
        used += size
    return "\n\n".join(
        "\n".join("".join(row).rstrip() for row in zip(*band, strict=True)) for band in bands
    )


def half_blocks(bitmap: Sequence[Sequence[float]]) -> list[str]:
    """A black-and-white picture with an even number of rows, two rows to a line."""
    return [
        "".join(" ▄▀█"[2 * (up > 0) + (down > 0)] for up, down in zip(top, bottom, strict=True))
        for top, bottom in zip(bitmap[::2], bitmap[1::2], strict=True)
    ]
