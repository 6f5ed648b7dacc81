"""Google's news sentences with their compressions, and where their predicted parses are kept."""

import csv
import io
import os
from collections.abc import Sequence
from pathlib import Path

from ...cache import cache_folders
from ..text import read_text, split_lines
from ..tokens.conllu import Arc, Sentence, Treebank
from .catalogue import fetch

Compression = tuple[list[str], list[bool]]  # The words, and which of them are kept.

PARTS = ("train", "test")
PREPARED = "prepared/simplify-news-1"  # Its number rises when the parses change.
_KEY = "Keep="


def prepared_folder() -> Path | None:
    """The folder of the cache that has all of `PARTS`, if one does."""
    for folder in (root / PREPARED for root in cache_folders()):
        if all(os.access(folder / f"{part}.conllu", os.R_OK) for part in PARTS):
            return folder
    return None


def compressions() -> dict[str, list[Compression]]:
    """The sentences of each of `PARTS`, without those whose compression reorders the words.

    Test sentences are left out of `train`.
    """
    folder = fetch("compression")
    texts = (split_lines(read_text(folder / "slahan" / name)) for name in ("input.txt", "gold.txt"))
    test = list(zip(*texts, strict=True))
    tested = {_letters(sentence) for sentence, _ in test}
    _, *rows = csv.reader(io.StringIO(read_text(folder / "B_0_eval_data.csv"), newline=""))
    train = [(sentence, short) for sentence, short in rows if _letters(sentence) not in tested]
    found = {}
    for part, pairs in zip(PARTS, (train, test), strict=True):
        marked = ((long.split(), kept_words(long.split(), short.split())) for long, short in pairs)
        found[part] = [(words, kept) for words, kept in marked if kept]
    return found


def kept_words(words: Sequence[str], short: Sequence[str]) -> list[bool] | None:
    """Which words to keep to get `short`, with the fewest gaps. None if no deletions give it."""
    # For each place of the last word matched: the fewest gaps so far, and the places.
    ways: dict[int, tuple[int, tuple[int, ...]]] = {-1: (0, ())}
    for wanted in short:
        first = min(ways, default=len(words))
        ways = {
            at: min(
                (gaps + (at > last + 1), (*places, at))
                for last, (gaps, places) in ways.items()
                if last < at
            )
            for at in range(first + 1, len(words))
            if words[at] == wanted
        }
    if not ways:
        return None
    _, chosen = min((gaps + (at < len(words) - 1), way) for at, (gaps, way) in ways.items())
    return [at in chosen for at in range(len(words))]


def as_conllu(sentence: Compression, tags: Sequence[str], arcs: Sequence[Arc]) -> str:
    """A parsed sentence, with `Keep=Yes` or `Keep=No` in MISC."""
    rows = enumerate(zip(*sentence, tags, arcs, strict=True), 1)
    lines = (
        f"{k}\t{form}\t_\t{tag}\t_\t_\t{head}\t{label}\t_\t{with_keep('_', kept)}\n"
        for k, (form, kept, tag, (head, label)) in rows
    )
    return "".join(lines) + "\n"


def with_keep(misc: str, kept: bool) -> str:
    """A MISC field with its `Keep` set."""
    others = [item for item in misc.split("|") if misc != "_" and not item.startswith(_KEY)]
    return "|".join([*others, _KEY + ("Yes" if kept else "No")])


def read_keeps(treebank: Treebank, sentence: Sentence) -> list[bool]:
    """Each word's `Keep`."""
    keeps = []
    for line, misc in zip(sentence.lines, sentence.column("misc"), strict=True):
        values = [item[len(_KEY) :] for item in misc.strip().split("|") if item.startswith(_KEY)]
        if values not in (["Yes"], ["No"]):
            cause = f"MISC is {misc!r:.40}, but it needs either Keep=Yes or Keep=No."
            raise treebank.error(sentence, line, cause)
        keeps.append(values == ["Yes"])
    return keeps


def _letters(sentence: str) -> str:
    """A key to compare sentences by, since the two files differ in spaces, case and punctuation."""
    return "".join(filter(str.isalnum, sentence.lower()))
