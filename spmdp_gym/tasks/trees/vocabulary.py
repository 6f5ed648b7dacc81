"""Which facts about inputs are features, and their numbers."""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from .documents.leaves import Leaf
from .features import Cue, Sight, input_cues

_MIN_COUNT = 2


@dataclass(frozen=True)
class Vocabulary:
    """The facts that training shows more than once. One leaf's own words teach nothing."""

    sight: Sight
    facts: tuple[str, ...]
    signatures: tuple[str, ...]  # The kinds of input element, for `kin_fact`.

    @classmethod
    def fit(cls, inputs: Iterable[Sequence[Leaf]], sight: Sight) -> "Vocabulary":
        cues, signatures = Counter[tuple](), set[str]()
        for leaves in inputs:
            cues.update(chain.from_iterable(input_cues(leaves, sight)))
            if sight.rich:
                parents = {leaf.parent for leaf in leaves}
                signatures.update(e.signature for parent in parents for e in parent.lineage())
        counts = Counter[str]()
        for cue, count in cues.items():
            for fact in Cue(*cue).facts():
                counts[fact] += count
        # The frequent ones come first, so that their weights share the cache.
        facts = tuple(fact for fact, count in counts.most_common() if count >= _MIN_COUNT)
        return cls(sight, facts, tuple(sorted(signatures)))

    @functools.cached_property
    def numbers(self) -> dict[str, int]:
        return {fact: number for number, fact in enumerate(self.facts)}


class CueNumbers(dict[tuple, tuple[int, ...]]):
    """The numbers of each cue's known facts, worked out when first asked for."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.numbers = vocabulary.numbers

    def __missing__(self, cue: tuple) -> tuple[int, ...]:
        known = self.numbers
        self[cue] = found = tuple([known[fact] for fact in Cue(*cue).facts() if fact in known])
        return found
