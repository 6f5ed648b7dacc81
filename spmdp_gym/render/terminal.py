"""Text for the terminal."""

import shutil
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from ..errors import printable


def side_by_side(columns: Sequence[Sequence[str]], width: int = 100, gap: int = 1) -> str:
    """Lay out columns of lines side by side. Those that do not fit in `width` go underneath."""
    bands: list[list[list[str]]] = []
    used = width = min(width, shutil.get_terminal_size((width, 24)).columns)
    for column in columns:
        lines = [printable(line) for line in column]
        size = max(map(cell_len, lines)) + gap
        if used + size > width:
            bands.append([])
            used = 0
        bands[-1].append([set_cell_size(line, size) for line in lines])
        used += size
    return "\n\n".join(
        "\n".join("".join(row).rstrip() for row in zip(*band, strict=True)) for band in bands
    )


def half_blocks(bitmap: Sequence[Sequence[float]]) -> list[str]:
    """Draw a black-and-white picture as text, two rows to a line. Its height must be even."""
    return [
        "".join(" ▄▀█"[2 * (up > 0) + (down > 0)] for up, down in zip(top, bottom, strict=True))
        for top, bottom in zip(bitmap[::2], bitmap[1::2], strict=True)
    ]
