"""The Canadian Hansards of the 2003 shared task on word alignment."""

from collections import defaultdict
from pathlib import Path

from ..text import read_text, split_lines
from ..tokens.bitext import Link, Links, Pair

_ALIGNED = 447  # The unaligned text begins with these pairs, which have gold links.


def aligned(folder: Path, part: str) -> tuple[list[Pair], list[Links]]:
    """The English and French sentences of `dev` or `test`, and their links."""
    pairs = _pairs(folder / f"{part}.e.gz", folder / f"{part}.f.gz")
    sure: dict[int, set[Link]] = defaultdict(set)
    possible: dict[int, set[Link]] = defaultdict(set)
    for sentence, english, french, kind in _rows(folder / f"{part}.wa.nonullalign"):
        for links in (sure, possible) if kind == "S" else (possible,):
            links[int(sentence) - 1].add((int(english) - 1, int(french) - 1))
    return pairs, [Links(frozenset(sure[k]), frozenset(possible[k])) for k in range(len(pairs))]


def unaligned(folder: Path) -> list[Pair]:
    """25,000 more pairs. The aligned ones are left out, so that scores are those of new text."""
    return _pairs(folder / "combination25000.e", folder / "combination25000.f")[_ALIGNED:]


def _pairs(english: Path, french: Path) -> list[Pair]:
    return list(zip(_rows(english), _rows(french), strict=True))


def _rows(path: Path) -> list[list[str]]:
    return [line.split() for line in split_lines(read_text(path))]
