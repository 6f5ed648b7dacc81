"""Captioning fits a vocabulary of words, and describes pictures by colour."""

import colorsys
import functools
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from ....core.problem import Examples
from ....data.pictures import SIDE, as_pixels
from ....data.tokens.plain_text import is_word, tokens_of
from ....errors import InputError
from ....render.scenes import Passage
from ..losses import UNWRITABLE, TokenF1, token_f1
from ..problem import MAX_WORDS, Encoded, Progress, Template, WordProblem, most_frequent

_CELLS = 4  # The number of cells along each side of the map.
_MAP_LEVELS, _PALETTE_LEVELS = 3, 5  # Of each of red, green and blue.
_RANKS = ("commonest", "2nd commonest", "3rd commonest", "4th commonest")  # Of the palette.
_HUES = "red orange yellow green green green cyan blue blue purple magenta pink"  # Each 30 degrees.


class CaptionProblem(WordProblem):
    """An input is a picture: a path, a Pillow image or an array. An output is a string."""

    family = "captions"
    Loss = TokenF1
    instructions = (
        "Name the picture, one word at a time. Denser characters are darker. <stop> ends the name."
    )
    question = "Which word comes next?"

    def __init__(self, words: list[str], max_length: int, mean_length: float) -> None:
        super().__init__(words, max_length, mean_length, _picture_templates())

    @classmethod
    def fit(cls, captions: Sequence[str], max_length: int) -> Self:
        """Keep the words of these captions."""
        words = [caption.split() for caption in captions]
        return cls(most_frequent(words, MAX_WORDS), max_length, sum(map(len, words)) / len(words))

    def encode(self, examples: Examples) -> Encoded:
        pictures = np.array(list(map(as_pixels, examples.inputs)), np.uint8)
        pictures = pictures.reshape(len(examples), SIDE, SIDE, 3)
        return super().encode(examples)._replace(pictures=pictures, facts=_picture_facts(pictures))

    def symbols(self, output: str) -> list[int]:
        """Words outside the vocabulary count against recall, but no action writes them."""
        symbols = [self.numbers.get(word, UNWRITABLE) for word in output.split()]
        return sorted(symbols, key=lambda symbol: symbol == UNWRITABLE)

    def output(self, symbols: Sequence[int]) -> str:
        return " ".join(self.names[symbol] for symbol in symbols)

    def scene(self, x: Any, partial: Progress) -> Passage:
        return Passage([(f"caption: {partial.written()}", "")], as_pixels(x))

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        """The mean over pictures of the F1 between a caption's words and the gold ones."""
        scores = [token_f1(y.split(), gold.split()) for y, gold in zip(outputs, golds, strict=True)]
        return {"f1": 100 * sum(scores) / max(1, len(scores))}


def captioned(pairs: Any, where: str) -> Examples:
    """(picture, caption) pairs as examples. Punctuation is dropped: it would inflate F1."""
    pictures, captions = [], []
    for number, pair in enumerate(pairs if isinstance(pairs, Iterable) else [pairs]):
        match pair:
            case (picture, str(caption)) if words := list(filter(is_word, tokens_of(caption))):
                pictures.append(as_pixels(picture))
                captions.append(" ".join(words))
            case _:
                raise InputError(f"{where}, example {number}: needs a picture, and some words.")
    if not pictures:
        raise InputError(f"{where}: has no pictures.")
    return Examples(pictures, captions)


def _picture_templates() -> list[Template]:
    """What a linear agent sees of a picture: a coarse map of its colours, and the commonest."""
    cells = [
        (f"colour[{i},{j}]", f"the picture's square in row {i + 1}, column {j + 1}", _MAP_LEVELS)
        for i in range(_CELLS)
        for j in range(_CELLS)
    ]
    palette = [
        (f"commonest[{k}]", f"the picture's {rank} colour", _PALETTE_LEVELS)
        for k, rank in enumerate(_RANKS)
    ]
    return [
        Template(code, n**3, functools.partial(_colour_fact, what, n), functools.partial(_hex, n))
        for code, what, n in cells + palette
    ]


def _colour_fact(subject: str, levels: int, colour: int) -> str:
    code = _hex(levels, colour)
    hue, light, saturation = colorsys.rgb_to_hls(*(c / 255 for c in bytes.fromhex(code[1:])))
    name = _HUES.split()[round(12 * hue) % 12] if saturation else "grey"
    shade = "dark " if light < 0.3 else "light " if light > 0.7 else ""
    return (
        f"{subject} is {'black' if not light else 'white' if light == 1 else shade + name} ({code})"
    )


def _picture_facts(pictures: np.ndarray) -> np.ndarray:
    """[pictures, templates] The value of each of `_picture_templates`."""
    count, size = len(pictures), SIDE // _CELLS
    means = pictures.reshape(count, _CELLS, size, _CELLS, size, 3).sum(axis=2, dtype=np.int32)
    cells = _colours(means.sum(axis=3) // size**2, _MAP_LEVELS).reshape(count, _CELLS**2)
    palette = np.zeros((count, _PALETTE_LEVELS**3), np.int32)
    for row, picture in zip(palette, pictures, strict=True):
        row[:] = np.bincount(_colours(picture, _PALETTE_LEVELS).ravel(), minlength=len(row))
    return np.hstack([cells, np.argsort(-palette, kind="stable")[:, : len(_RANKS)]]).astype(
        np.int32
    )


def _colours(rgb: np.ndarray, levels: int) -> np.ndarray:
    return (rgb.astype(np.int32) * levels >> 8) @ [levels**2, levels, 1]


def _hex(levels: int, colour: int) -> str:
    channels = (colour // levels**power % levels for power in (2, 1, 0))
    return "#" + bytes(channel * 255 // (levels - 1) for channel in channels).hex()
