"""Pen moves as symbols.

A drawing is a tuple of strokes, and a stroke a tuple of (x, y) points, in a box of `BOX` units
with y downwards. The pen starts at the centre. A *draw* extends the stroke, and a *lift* starts
the next one. Each kind has a codebook of offsets, fitted by k-means, so that common moves such as
level lines are kept finely and rare ones coarsely. All of it is in whole numbers, so that every
machine fits the same codebook.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....errors import InputError
from ....features.jit import in_place, inner

Drawing = tuple[tuple[tuple[int, int], ...], ...]

BOX = 128
CENTRE = BOX // 2
_FILLED = 112  # The longer side of a drawing in the box.
_ROUNDS = 12


def boxed(strokes: Any, where: str) -> Drawing:
    """Strokes at any scale, centred in the box and made to fill it."""
    try:
        arrays = [np.asarray(stroke, np.float64) for stroke in strokes]
        points = np.concatenate(arrays)
    except (TypeError, ValueError):
        arrays, points = [], np.empty(0)
    if points.shape[1:] != (2,) or not all(map(len, arrays)) or not (abs(points) < 1e100).all():
        raise InputError(f"{where} is not a list of strokes, each a list of (x, y) points.")
    low, high = points.min(axis=0), points.max(axis=0)
    points = (points - (low + high) / 2) * (_FILLED / max(*(high - low), 1e-100)) + CENTRE
    placed = iter(np.rint(points).astype(int).tolist())
    return tuple(tuple((x, y) for _, (x, y) in zip(s, placed, strict=False)) for s in arrays)


class Moves:
    """Symbol 0 ends the character. The draws come next, and then the lifts."""

    def __init__(self, draws: np.ndarray, lifts: np.ndarray) -> None:
        for codes in (draws, lifts):
            is_table = isinstance(codes, np.ndarray) and codes.dtype == np.int32 and codes.ndim == 2
            if not (is_table and codes.shape[1] == 2 and 0 < len(codes) <= BOX**2):
                raise InputError("The pen moves are not a table of offsets.")
            if not -BOX <= codes.min() <= codes.max() <= BOX:
                raise InputError("A pen move is longer than the box.")
        self.draws, self.lifts, self.first_lift = draws, lifts, 1 + len(draws)
        self.offsets = np.ascontiguousarray(np.vstack([np.zeros((1, 2), np.int32), draws, lifts]))

    @classmethod
    def fit(cls, drawings: Sequence[Drawing], count: int) -> "Moves":
        """Up to `count` moves of each kind."""
        tables = [_table(drawing) for drawing in drawings]
        offsets = np.vstack([np.diff(each[:, :2], axis=0, prepend=CENTRE) for each in tables])
        lifted = np.concatenate([each[:, 2] for each in tables]) > 0
        if lifted.all():
            raise InputError("No stroke has two points, so there is nothing to draw.")
        return cls(_codebook(offsets[~lifted], count), _codebook(offsets[lifted], count))

    def symbols(self, drawing: Drawing) -> list[int]:
        """The moves that follow a drawing most closely."""
        table = _table(drawing)
        symbols = np.empty(len(table), np.int64)
        _quantise(table, self.offsets, self.first_lift, symbols)
        return symbols.tolist()

    def drawing(self, symbols: Sequence[int]) -> Drawing:
        """What these moves draw. The first is a lift."""
        strokes: list[list[tuple[int, int]]] = []
        points = CENTRE + self.offsets[list(symbols)].cumsum(axis=0)
        for symbol, (x, y) in zip(symbols, points.tolist(), strict=True):
            if symbol >= self.first_lift:
                strokes.append([])
            strokes[-1].append((x, y))
        return tuple(map(tuple, strokes))

    def name(self, symbol: int) -> str:
        """A move, in words."""
        kind, (dx, dy) = "lift" if symbol >= self.first_lift else "draw", self.offsets[symbol]
        return f"{kind} {dx:+},{dy:+}" if symbol else "<stop>"


def _table(drawing: Drawing) -> np.ndarray:
    """[points, 3] x, y, and whether a stroke begins there."""
    rows = [(x, y, k == 0) for stroke in drawing for k, (x, y) in enumerate(stroke)]
    return np.array(rows, np.int32).reshape(-1, 3)


def _codebook(offsets: np.ndarray, count: int) -> np.ndarray:
    """Lloyd's algorithm over the distinct offsets, from centres that are spread over them."""
    keys, weights = np.unique((offsets + BOX) @ [4 * BOX, 1], return_counts=True)
    points = (np.column_stack(np.divmod(keys, 4 * BOX)) - BOX).astype(np.int32)
    # NumPy keeps this generator's stream the same in every release.
    shares = np.sqrt(weights) / np.sqrt(weights).sum()
    codes = points[np.random.RandomState(0).choice(len(keys), min(count, len(keys)), False, shares)]
    for _ in range(_ROUNDS):
        # The squared distances, less each point's own square, which is the same for every code.
        cells = ((codes**2).sum(axis=1) - 2.0 * points @ codes.T).argmin(axis=1)
        mass = np.bincount(cells, weights, len(codes))
        sums = np.column_stack([np.bincount(cells, weights * v, len(codes)) for v in points.T])
        codes[mass > 0] = np.rint(sums[mass > 0] / mass[mass > 0, None])
    return np.unique(codes, axis=0)


@inner
def _nearest(codes: np.ndarray, dx: int, dy: int) -> int:
    best, least = 0, 2**62
    for k in range(len(codes)):
        distance = (codes[k, 0] - dx) ** 2 + (codes[k, 1] - dy) ** 2
        if distance < least:
            best, least = k, distance
    return best


@in_place
def _quantise(table: np.ndarray, offsets: np.ndarray, first_lift: int, symbols: np.ndarray) -> None:
    """Each move aims from where the pen really is, so that errors never add up. A stroke that
    starts a little off is moved whole, rather than bent back: the next lift makes up for it."""
    x = y = CENTRE
    off_x = off_y = 0
    for k in range(len(table)):
        dx, dy = table[k, 0] - x, table[k, 1] - y
        if table[k, 2]:
            symbols[k] = first_lift + _nearest(offsets[first_lift:], dx, dy)
            off_x, off_y = offsets[symbols[k], 0] - dx, offsets[symbols[k], 1] - dy
        else:
            symbols[k] = 1 + _nearest(offsets[1:first_lift], dx + off_x, dy + off_y)
        x, y = x + offsets[symbols[k], 0], y + offsets[symbols[k], 1]
