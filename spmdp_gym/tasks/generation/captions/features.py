"""What a linear agent sees of a picture: a coarse map of its colours, and the commonest ones."""

import functools

import numpy as np

from ....data.pictures import SIDE
from ..alphabet import Template

_CELLS = 4  # The number of cells along each side of the map.
_MAP_LEVELS, _PALETTE_LEVELS = 3, 5  # Of each of red, green and blue.
_COMMONEST = 4


def templates() -> list[Template]:
    """In the order in which `facts` gives their values."""
    cells = [f"colour[{i},{j}]" for i in range(_CELLS) for j in range(_CELLS)]
    levels = dict.fromkeys(cells, _MAP_LEVELS)
    levels |= {f"commonest[{k}]": _PALETTE_LEVELS for k in range(_COMMONEST)}
    return [Template(name, n**3, functools.partial(_hex, n)) for name, n in levels.items()]


def facts(pictures: np.ndarray) -> np.ndarray:
    """[pictures, templates]"""
    count, size = len(pictures), SIDE // _CELLS
    means = pictures.reshape(count, _CELLS, size, _CELLS, size, 3).sum(axis=2, dtype=np.int32)
    cells = _colours(means.sum(axis=3) // size**2, _MAP_LEVELS).reshape(count, _CELLS**2)
    palette = np.zeros((count, _PALETTE_LEVELS**3), np.int32)
    for row, picture in zip(palette, pictures, strict=True):
        row[:] = np.bincount(_colours(picture, _PALETTE_LEVELS).ravel(), minlength=len(row))
    return np.hstack([cells, np.argsort(-palette, kind="stable")[:, :_COMMONEST]]).astype(np.int32)


def _colours(rgb: np.ndarray, levels: int) -> np.ndarray:
    return (rgb.astype(np.int32) * levels >> 8) @ [levels**2, levels, 1]


def _hex(levels: int, colour: int) -> str:
    channels = (colour // levels**power % levels for power in (2, 1, 0))
    return "#" + bytes(channel * 255 // (levels - 1) for channel in channels).hex()
