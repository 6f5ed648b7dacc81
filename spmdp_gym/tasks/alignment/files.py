"""Alignment's files: the user's lines of `source ||| target ||| links`, and the Hansards."""

from collections import defaultdict
from pathlib import Path

from ...core.problem import Examples, Problem
from ...data.text import TextStream, read_text, split_lines
from ...data.tokens.bitext import Bitext, Link, Links, Pair, read_bitext, stream_bitext
from ...errors import InputError
from ...task_files import Job
from .problem import checked_pair
from .rules import links_of

_PAIRS_AT_ONCE = 256  # Bounds memory: a batch keeps the features of all its pairs.
_ALIGNED = 447  # The Hansards' unaligned text begins with these pairs, which have gold links.


def read(problem: Problem | None, path: Path, encoding: str | None = None) -> Examples:
    """A file of pairs with their links."""
    bitext = read_bitext(path, encoding)
    if not bitext.fields:
        raise InputError(f"{bitext.source}: has no sentence pairs.")
    return Examples(_pairs(bitext), bitext.links())


def _pairs(bitext: Bitext) -> list[Pair]:
    places = (f"{bitext.source}, line {line + 1}" for line in bitext.fields)
    return list(map(checked_pair, bitext.pairs(), places))


def convert(problem: Problem, job: Job, *, encoding: str | None = None) -> None:
    """Write the source again, with the predicted links of each pair."""
    parts = stream_bitext(TextStream.open(job.source, encoding), _PAIRS_AT_ONCE)
    job.write(part.with_links(list(map(links_of, job.predict(_pairs(part))))) for part in parts)


def hansards_aligned(folder: Path, part: str) -> tuple[list[Pair], list[Links]]:
    """The English and French sentences of `dev` or `test` of the Canadian Hansards, from the 2003
    shared task on word alignment, and their links."""
    pairs = _parallel(folder / f"{part}.e.gz", folder / f"{part}.f.gz")
    sure: dict[int, set[Link]] = defaultdict(set)
    possible: dict[int, set[Link]] = defaultdict(set)
    for sentence, english, french, kind in _rows(folder / f"{part}.wa.nonullalign"):
        for links in (sure, possible) if kind == "S" else (possible,):
            links[int(sentence) - 1].add((int(english) - 1, int(french) - 1))
    return pairs, [Links(frozenset(sure[k]), frozenset(possible[k])) for k in range(len(pairs))]


def hansards_unaligned(folder: Path) -> list[Pair]:
    """25,000 more pairs. The aligned ones are left out, so that scores are those of new text."""
    return _parallel(folder / "combination25000.e", folder / "combination25000.f")[_ALIGNED:]


def _parallel(english: Path, french: Path) -> list[Pair]:
    return list(zip(_rows(english), _rows(french), strict=True))


def _rows(path: Path) -> list[list[str]]:
    return [line.split() for line in split_lines(read_text(path))]
