"""Kanji generation fits a codebook of pen moves, and describes the page that they have drawn."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ....core.problem import Examples
from ....errors import InputError
from ....features.jit import in_place, inner
from ....render.phrases import counted, listed
from ....render.scenes import Sketch
from ..problem import BIAS_TEMPLATE, Encoded, GenerationProblem, Progress, Template
from .drawing import sketch
from .moves import BOX, CENTRE, Drawing, Moves

_MOVES = 256  # Of each kind.
_STEP = 4  # Positions are told apart to this many units,
_PLACES = BOX // _STEP  # which makes this many along a side.
_CELLS = 8  # The number of cells along each side of the map of ink.
_HALF = _CELLS // 2
_MOST_STROKES = 24
_N_PATCHES = _CELLS * _CELLS // _HALF
_N_TEMPLATES = 12 + _N_PATCHES


class KanjiProblem(GenerationProblem):
    """There is no input, so pass None. An output is a tuple of strokes of (x, y) points."""

    family = "kanji"
    generates = True
    instructions = (
        "Draw a character, one pen move at a time. draw X,Y extends the stroke by that offset, "
        "lift X,Y moves the pen and starts a stroke, and <stop> ends the character."
    )
    question = "Which move comes next?"

    def __init__(self, moves: Moves, max_length: int, mean_length: float) -> None:
        self.moves, self.first_opening = moves, moves.first_lift
        super().__init__(len(moves.offsets), _page_templates(moves), max_length, mean_length)

    @classmethod
    def fit(cls, drawings: Sequence[Drawing], max_length: int) -> Self:
        """Learn the moves from drawings that are in the box."""
        points = sum(len(stroke) for drawing in drawings for stroke in drawing)
        return cls(Moves.fit(drawings, _MOVES), max_length, points / len(drawings))

    def encode(self, examples: Examples) -> Encoded:
        if any(x is not None for x in examples.inputs):
            raise InputError("A character is drawn from no input. Pass None for each one.")
        return super().encode(examples)

    def symbol_name(self, symbol: int) -> str:
        return self.moves.name(symbol)

    def symbols(self, output: Drawing) -> list[int]:
        return self.moves.symbols(output)

    def output(self, symbols: Sequence[int]) -> Drawing:
        return self.moves.drawing(symbols)

    def context(self, history: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        out = np.zeros((len(lengths), _N_TEMPLATES), np.int32)
        ink = np.empty((_CELLS + 2, _CELLS + 2), np.int32)  # With a blank border.
        _page_facts(history, lengths, self.moves.offsets, self.moves.first_lift, ink, out)
        return out

    def scene(self, x: None, partial: Progress) -> Sketch:
        return sketch(partial)

    def state(self) -> dict[str, Any]:
        return {"draws": self.moves.draws, "lifts": self.moves.lifts, **super().state()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(Moves(state["draws"], state["lifts"]), state["max_length"], state["mean_length"])


def _page_templates(moves: Moves) -> list[Template]:
    """What a state shows of the page: the pen's place, its last moves, and the ink."""
    partial, middle = functools.partial, _PLACES // 2
    return [
        *(
            Template(f"y[-{k}]", len(moves.offsets), partial(_move_fact, moves, k), moves.name)
            for k in (1, 2)
        ),
        *(Template(axis, _PLACES, partial(_pen_fact, axis), partial(_units, 0)) for axis in "xy"),
        *(
            Template(
                f"stroke[{k}].d{axis}",
                _PLACES,
                partial(_start_fact, k, axis),
                partial(_units, middle),
            )
            for k in (0, -1)
            for axis in "xy"
        ),
        Template("strokes", _MOST_STROKES + 1, _strokes_fact),
        Template("cell", _CELLS**2, _cell_fact),
        Template("ink.around", 2**8, _around_fact, "{:08b}".format),
        BIAS_TEMPLATE,
        *(
            Template(f"ink[{k}]", 2**_HALF, partial(_patch_fact, k), "{:04b}".format)
            for k in range(_N_PATCHES)
        ),
    ]


def _units(zero: int, value: int) -> str:
    return str((value - zero) * _STEP)


def _move_fact(moves: Moves, back: int, symbol: int) -> str:
    move = "the last move" if back == 1 else "the move before the last"
    return f"{move} was {moves.name(symbol)}" if symbol else f"{move} is missing"


def _pen_fact(axis: str, place: int) -> str:
    return f"the pen is {place * _STEP} of {BOX} units from the {'left' if axis == 'x' else 'top'}"


def _start_fact(stroke: int, axis: str, place: int) -> str:
    offset = place * _STEP - CENTRE
    sides = ("left of", "right of", "straight above or below")
    low, high, same = sides if axis == "x" else ("above", "below", "level with")
    where = f"{abs(offset)} units {low if offset < 0 else high}" if offset else same
    return f"{'the previous' if stroke else 'this'} stroke began {where} the pen"


def _strokes_fact(count: int) -> str:
    return f"the page has {counted(count, 'stroke', most=_MOST_STROKES)}"


def _cell_fact(cell: int) -> str:
    return f"the pen is in row {cell // _CELLS + 1}, column {cell % _CELLS + 1} of {_CELLS}"


def _around_fact(bits: int) -> str:
    sides = "top left,top,top right,left,right,bottom left,bottom,bottom right"
    return f"the area around the pen has {_ink(bits, sides.split(','))}"


def _patch_fact(patch: int, bits: int) -> str:
    ink = _ink(bits, ["top left", "top right", "bottom left", "bottom right"])
    return f"the page's square in row {patch // _HALF + 1}, column {patch % _HALF + 1} has {ink}"


def _ink(bits: int, places: list[str]) -> str:
    """The highest bit stands for the first place."""
    inked = [place for k, place in enumerate(places, 1) if bits >> (len(places) - k) & 1]
    return f"ink at its {listed(inked)}" if inked else "no ink"


@in_place
def _page_facts(
    history: np.ndarray,
    lengths: np.ndarray,
    offsets: np.ndarray,
    first_lift: int,
    ink: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, which is [slots, templates] zeros, with the values of `_page_templates`.

    `stroke[k].dx` leads from the pen to the start of this stroke or of the one before, and `ink[k]`
    tells which of a square of four cells have ink.
    """
    for slot, length in enumerate(lengths):
        row, strokes = out[slot], 0
        x = y = start_x = start_y = earlier_x = earlier_y = CENTRE
        ink[:] = 0
        for symbol in history[slot, :length]:
            dx, dy = offsets[symbol, 0], offsets[symbol, 1]
            if symbol >= first_lift:
                earlier_x, earlier_y, start_x, start_y = start_x, start_y, x + dx, y + dy
                strokes += 1
            else:
                _mark(ink, x, y, dx, dy)
            x, y, row[1], row[0] = x + dx, y + dy, row[0], symbol
        row[2], row[3] = _place(x), _place(y)
        row[4], row[5] = _place(CENTRE + start_x - x), _place(CENTRE + start_y - y)
        row[6], row[7] = _place(CENTRE + earlier_x - x), _place(CENTRE + earlier_y - y)
        row[8], row[9] = min(strokes, _MOST_STROKES), (_cell(y) - 1) * _CELLS + _cell(x) - 1
        for k in (0, 1, 2, 3, 5, 6, 7, 8):
            row[10] = 2 * row[10] + ink[_cell(y) + k // 3 - 1, _cell(x) + k % 3 - 1]
        for k in range(_N_PATCHES):
            i, j = 1 + 2 * (k // _HALF), 1 + 2 * (k % _HALF)
            row[12 + k] = 8 * ink[i, j] + 4 * ink[i, j + 1] + 2 * ink[i + 1, j] + ink[i + 1, j + 1]


@inner
def _place(position: int) -> int:
    return min(max(position // _STEP, 0), _PLACES - 1)


@inner
def _cell(position: int) -> int:
    """Counted from 1, past the border."""
    return 1 + _place(position) * _CELLS // _PLACES


@inner
def _mark(ink: np.ndarray, x: int, y: int, dx: int, dy: int) -> None:
    steps = 1 + max(abs(dx), abs(dy)) * 2 * _CELLS // BOX
    for k in range(steps + 1):
        ink[_cell(y + dy * k // steps), _cell(x + dx * k // steps)] = 1
