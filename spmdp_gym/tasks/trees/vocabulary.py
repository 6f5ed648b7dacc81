"""Which facts about inputs are features, and their numbers."""

import functools
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from .documents.leaves import Leaf
from .features import Sight
from .input_features import Describer

# Facts about a leaf's own words, or its neighbours'. One that is seen once teaches nothing.
_WORDS = ("first[", "last[", "leaf[", "text=", "has")


@dataclass(frozen=True)
class Vocabulary:
    """The facts that training shows more than once. With `template`, once is enough for markup."""

    sight: Sight
    facts: tuple[str, ...]
    signatures: tuple[str, ...]  # The kinds of input element, for `kin_fact`.

    @classmethod
    def fit(cls, inputs: Iterable[Sequence[Leaf]], sight: Sight) -> "Vocabulary":
        counts, signatures, describe = Counter[str](), set[str](), Describer(sight, tuple)
        for leaves in inputs:
            counts.update(chain.from_iterable(chain.from_iterable(describe(leaves))))
            if sight.rich:
                parents = {leaf.parent for leaf in leaves}
                signatures.update(e.signature for parent in parents for e in parent.lineage())
        # The frequent ones come first, so that their weights share the cache.
        facts = tuple(
            fact
            for fact, count in counts.most_common()
            if count > 1 or (sight.template is not None and not fact.startswith(_WORDS))
        )
        return cls(sight, facts, tuple(sorted(signatures)))

    @functools.cached_property
    def numbers(self) -> dict[str, int]:
        return {fact: number for number, fact in enumerate(self.facts)}

    def encoded(self, leaves: Sequence[Leaf]) -> Iterator[bytes]:
        """For each leaf, the numbers of its known facts, as the bytes of an int32 array."""
        return map(b"".join, self._describe(leaves))

    @functools.cached_property
    def _describe(self) -> Describer[bytes]:
        return Describer(self.sight, functools.partial(_packed, self.numbers))


def _packed(numbers: dict[str, int], facts: Iterable[str]) -> bytes:
    return array("i", [numbers[fact] for fact in facts if fact in numbers]).tobytes()
