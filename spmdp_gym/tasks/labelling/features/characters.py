"""Content features of text whose tokens are characters, as in Japanese, Chinese and Thai.

One character says little, so features also read its *run*: the stretch of characters of one kind,
such as katakana, that it stands in. A run is often a word.

A template is written as in `word:last,+1 kind:`. Each part names a view, and the steps from the
token to the place where that view is read:

| Step | Goes to |
|---|---|
| `-1`, `+2` | A neighbour |
| `first`, `last` | An end of the run |
| `in3` | The character 3 further on in the same run, if there is one |
| `pair-2`, `pair1` | The second pair of Han characters before this place, or the first after it |

A *bag* is a template with several spellings, between bars, that share their features. So a
character has the same weight wherever it stands in the run.
"""

import functools
import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from ....features.ids import MAX_FEATURES, padded
from ....features.word_shapes import character_kind
from ..kernels.feature_index import Index, find_rows, make_index
from ..spans.schemes import marks_spans, spans
from .content import Entries
from .words import TextContent, columns_of

Array = np.ndarray

VIEWS = ("word", "kind", "run", "role", "length")
_GAP = 8  # Between sequences. No template reads across it.
_STEP = r"(?:first|last|[-+][1-7]|in[0-9]|pair-?[1-9][0-9]?)"
_PART = re.compile(rf"(?:{'|'.join(VIEWS)}):(?:{_STEP}(?:,{_STEP}){{0,4}})?")


def _near(view: str, *distances: int) -> str:
    return " ".join(f"{view}:{distance:+}" if distance else f"{view}:" for distance in distances)


def templates() -> list[str]:
    """Characters and kinds near the token, then the runs near it, then the bags."""
    found = [
        _near(view, *range(start, start + n))
        for view in ("word", "kind")
        for n in ((1, 2) if view == "word" else (1, 2, 3))
        for start in range(-2, 4 - n)
    ]
    pairs = (0, -1), (0, 1), (-1, 0), (1, 0), (2, 1), (-2, -1)
    found += [f"{_near('word', a)} {_near('kind', b)}" for a, b in pairs]
    found += [
        "role: run:",
        "role: word:last",
        "role: word:last,-1 word:last",
        "role: word:first",
        "role: kind: length:",
        "role: run:last,+1",
        "role: run:first,-1",
        "kind: word:last,+1,last",
        "kind: word:first,-1",
        "kind: word:last,+1 word:last,+1,last,+1,last",
        "kind: word:last,+1 run:last,+1,last,+1",
        "kind: word:first,-1 word:first,-1,first,-1",
    ]
    bags = [
        [_near("word", -k) for k in range(1, 6)],
        [_near("word", k) for k in range(1, 6)],
        [f"word:first,in{k}" for k in range(8)],
        [f"word:first,in{k} word:first,in{k + 1}" for k in range(7)],
        [f"word:pair{k} word:pair{k},+1" for k in range(-12, 13) if k],
        [f"word:pair{k},+1" for k in range(-12, 13) if k],
    ]
    return found + ["|".join(bag) for bag in bags]


def holds_characters(inputs: Sequence[Any]) -> bool:
    """Whether much of the text is in a script without capitals, cut into single letters."""
    tokens = list(itertools.chain.from_iterable(inputs[:: 1 + len(inputs) // 500]))
    letters = [
        token
        for token in tokens
        if isinstance(token, str) and token and unicodedata.category(token[0]) == "Lo"
    ]
    words = sum(any(map(str.isalpha, token[1:])) for token in letters)
    return 4 * len(letters) > len(tokens) and 20 * words < len(letters)


def ends_tell_types(inputs: Sequence[Any], golds: Sequence[Any]) -> bool:
    """Whether a name's last character tells its type better than its first does.

    In Japanese it does: it says "city" or "company".
    """
    if not marks_spans(itertools.chain(*golds)):
        return False
    ends: list[defaultdict[str, Counter[str]]] = [defaultdict(Counter), defaultdict(Counter)]
    for x, gold in zip(inputs, golds, strict=True):
        for start, stop, kind in spans(gold):
            ends[0][x[start]][kind] += 1
            ends[1][x[stop - 1]][kind] += 1
    # How many names' types an earlier name with the same character would have told.
    first, last = (sum(max(kinds.values()) - 1 for kinds in end.values()) for end in ends)
    return last > first


class _Places:
    """Sequences end to end, with room between them, and each view's value at every place."""

    def __init__(self, inputs: Sequence[Any]) -> None:
        lengths = np.array([len(x) for x in inputs], np.int64)
        self.tokens = np.arange(lengths.sum()) + _GAP * np.repeat(
            np.arange(len(inputs)) + 1, lengths
        )
        self.size = len(self.tokens) + _GAP * (len(inputs) + 1)
        words = [unicodedata.normalize("NFKC", word) for word in columns_of(inputs, 1)[0]]
        kinds = [character_kind(word.lstrip()[:1] or " ") for word in words]
        is_first = np.diff(self.tokens, prepend=0) > 1
        pairs = zip(words, kinds, ["", *kinds], strict=False)
        is_first |= np.array([kind != last or word[:1] == " " for word, kind, last in pairs], bool)
        bounds = np.append(np.flatnonzero(is_first), len(words))
        sizes, runs = np.diff(bounds), np.cumsum(is_first) - 1
        self.first, self.last = np.arange(self.size), np.arange(self.size)
        self.first[self.tokens] = self.tokens[bounds[:-1]][runs]
        self.last[self.tokens] = self.tokens[bounds[1:] - 1][runs]
        roles = is_first + 2 * (self.last[self.tokens] == self.tokens)
        each = np.arange(len(words))
        # For each view, some values, and which of them each token has.
        self.views = {
            "word": (words, each),
            "kind": (kinds, each),
            "run": (
                ["".join(words[a:b])[-20:] for a, b in itertools.pairwise(bounds.tolist())],
                runs,
            ),
            "role": (["inside", "first", "last", "alone"], roles),
            "length": (["1", "2", "3", "4", "5", "more"], np.minimum(sizes, 6)[runs] - 1),
        }
        han = self.tokens[np.array([kind == "CJK" for kind in kinds], bool)]
        self._pairs = np.concatenate([[0], han[self.last[han] > han], [0]])
        self._sequence = np.full(self.size, -1)
        self._sequence[self.tokens] = np.repeat(np.arange(len(inputs)), lengths)
        self._reached = {"": self.tokens}

    def numbered(self, view: str, known: dict[str, int]) -> Array:
        """The view's number at each place: 0 between sequences, and one past the last if new."""
        (values, chosen), found = self.views[view], np.zeros(self.size, np.int32)
        numbers = map(known.get, values, itertools.repeat(len(known) + 1))
        found[self.tokens] = np.fromiter(numbers, np.int32, len(values))[chosen]
        return found

    def reached(self, steps: str) -> Array:
        """Where these steps lead from each token. Place 0 is in no sequence."""
        if steps not in self._reached:
            earlier, _, step = steps.rpartition(",")
            self._reached[steps] = self._step(self.reached(earlier), step).astype(np.int32)
        return self._reached[steps]

    def _step(self, at: Array, step: str) -> Array:
        if step in ("first", "last"):
            return (self.first if step == "first" else self.last)[at]
        count = int(step.removeprefix("in").removeprefix("pair"))
        if step.startswith("in"):
            return np.where(at + count <= self.last[at], at + count, 0)
        if not step.startswith("pair"):
            return np.clip(at + count, 0, self.size - 1)
        following = self._pairs[1:-1].searchsorted(at) + 1
        found = self._pairs.take(following + count - (count > 0), mode="clip")
        # The type of a name is chosen at an end of its run, so only those read the whole sentence.
        is_end = (self.last[at] == at) | (self.first[at] == at)
        return np.where(is_end & (self._sequence[found] == self._sequence[at]), found, 0)


class Characters(TextContent):
    """Characters, with the runs and the bags around them."""

    kind = "characters"

    @classmethod
    def fit(cls, inputs: Sequence[Any], n_labels: int) -> Self:
        """The values that each template takes on these inputs, as many as have exact ids."""
        most_rows = MAX_FEATURES // 8 * 7 // padded(n_labels)  # The rest is for other features.
        return cls.blank(1, templates()).refitted(inputs, most_rows)

    def refitted(self, inputs: Sequence[Any], most_rows: int | None = None) -> Self:
        """Leaving the rarest features out loses far less than hashing them all would."""
        places = _Places(inputs)
        vocabularies = {view: list(dict.fromkeys(places.views[view][0])) for view in VIEWS}
        blank = self.blank(1, self.templates, vocabularies)
        found = [np.unique(keys[keys >= 0], return_counts=True) for keys in blank._keys(places)]
        counts = np.concatenate([counts for _, counts in found])
        kept = np.zeros(len(counts), np.bool_)
        kept[np.argsort(-counts, kind="stable")[:most_rows]] = True
        parts = np.split(kept, np.cumsum([len(keys) for keys, _ in found])[:-1])
        return blank.with_keys([keys[own] for (keys, _), own in zip(found, parts, strict=True)])

    def parts(self, template: str) -> list[tuple[str, str]]:
        first, *others = template.split("|")
        if not all(_PART.fullmatch(part) for part in template.replace("|", " ").split()):
            raise ValueError(f"the template {template!r:.40} is unknown")
        parts = (part.partition(":") for part in first.split())
        if {re.sub(r":\S*", "", each) for each in others} - {re.sub(r":\S*", "", first)}:
            raise ValueError(f"the bag {template!r:.40} mixes views")
        return [(view, f"{steps or 0}{'...' * bool(others)}") for view, _, steps in parts]

    def encode(self, inputs: Sequence[Any]) -> Entries:
        found = []
        for index, start, keys in zip(
            self._indices, self.starts, self._keys(_Places(inputs)), strict=False
        ):
            rows, wanted = np.full(keys.size, -1, np.int32), np.flatnonzero(keys >= 0)
            counts, known = find_rows(index, keys.reshape(-1, 1), wanted)
            rows[wanted[counts > 0]] = known + start
            found.append(rows.reshape(keys.shape))
        table = np.concatenate(found).T
        return Entries((table >= 0).sum(axis=1), table[table >= 0], np.empty(0, np.float32))

    def _keys(self, places: _Places) -> Iterator[Array]:
        """For each template, [spellings, tokens]. A bag has -1 where it reads past the text."""
        numbers = {view: places.numbered(view, self._numbers[view]) for view in VIEWS}
        for template in self.templates:
            spellings = template.split("|")
            keys = np.zeros((len(spellings), len(places.tokens)), np.int64)
            for row, spelling in zip(keys, spellings, strict=True):
                is_past = np.zeros(len(row), np.bool_)
                for view, _, steps in (part.partition(":") for part in spelling.split()):
                    values = numbers[view].take(places.reached(steps))
                    row[:] = row * self._radix(view) + values
                    is_past |= values == 0
                row[is_past & (len(spellings) > 1)] = -1
            yield keys

    @functools.cached_property
    def _indices(self) -> list[Index]:
        """A hash table for each template. Its one view is the key, and a second part adds 0."""
        parts = [[(0, 0, 0), (0, 0, 0)]]
        return [make_index(parts, [0, len(k)], k) for k in np.split(self.keys, self.starts[1:-1])]
