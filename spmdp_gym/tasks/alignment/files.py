"""Alignment reads and writes lines of `source ||| target ||| links`."""

from pathlib import Path

from ...core.problem import Examples, Problem
from ...data.text import TextStream
from ...data.tokens.bitext import Bitext, Pair, read_bitext, stream_bitext
from ...errors import InputError
from ...task_files import Job
from .problem import checked_pair
from .rules import links_of

_PAIRS_AT_ONCE = 256  # Bounds memory: a batch keeps the features of all its pairs.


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
