"""Finds the part of an input leaf that each value of a field came from.

`Canon` is a part of many leaves of a camera's page. As in `align_by_place`, the examples vote on
the place that the field comes from.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ..inputs.leaves import Leaf
from ..inputs.outline import places
from ..inputs.pieces import TOKEN, Span, overlap, possible_joins
from .numbers_and_dates import LANGUAGES
from .respelling import (
    Excerpt,
    Respelling,
    date_respellings,
    dates_in,
    fit_respelling,
    is_date,
    is_number,
    number_respellings,
    numbers_in,
)

_MOST_FINDS = 200  # Of one value in one page. It keeps the search linear.

Search = Callable[[str, str], Iterable[Span]]
"""Given a text and a value, the parts of the text that may be that value."""


class Find(NamedTuple):
    """One possible origin of a value."""

    leaf: int
    span: Span


class Page:
    """An input, with the spans of its leaves that the target is known to use."""

    def __init__(self, leaves: Sequence[Leaf]) -> None:
        self.leaves = leaves
        self.used: defaultdict[int, list[Span]] = defaultdict(list)
        self.joins: dict[str, Page] = {}

    def joined(self, kind: str) -> "Page":
        """The leaves that joining would give, for a `number` or a `date`."""
        if kind not in self.joins:
            self.joins[kind] = Page(possible_joins(self.leaves, kind))
        return self.joins[kind]

    @functools.cached_property
    def places(self) -> list[list[str]]:
        return list(places(self.leaves))

    @functools.cached_property
    def sizes(self) -> Counter[str]:
        """How many leaves each place has."""
        return Counter(place for own in self.places for place in own)

    def finds(self, search: Search, value: str) -> Iterator[Find]:
        """Where `search` finds the value in the leaves."""
        for index, leaf in enumerate(self.leaves):
            for span in search(leaf.text, value):
                yield Find(index, span)

    def excerpt(self, find: Find) -> Excerpt:
        return Excerpt.at(self.leaves, range(find.leaf, find.leaf + 1), find.span)


Values = Sequence[tuple[Page, str]]
"""A field's values, each with its page."""


def origins(values: Values, typed: bool) -> tuple[list[Find | None], Respelling | None]:
    """Where each value came from, and how it is respelled. A `typed` one is a number of JSON's."""
    numbers = mostly(is_number, values)
    best: list[Find | None] = [None] * len(values)
    best_score, options = 0.0, list[Respelling]()
    for search, own_options in _searches(values, typed):
        finds = [list(islice(page.finds(search, value), _MOST_FINDS)) for page, value in values]
        chosen, score = _choose(values, finds)
        if score > best_score:
            best, best_score, options = chosen, score, own_options
        if all(best) and (not numbers or best_score > 0.9):
            break
    found = [(page, find, value) for (page, value), find in zip(values, best, strict=True) if find]
    if found and numbers and not options:  # Digits that are cut out must not lose their sign.
        is_cut = any(page.leaves[find.leaf].text != value for page, find, value in found)
        pairs = [(page.excerpt(find), value) for page, find, value in found if is_number(value)]
        how = fit_respelling(pairs, number_respellings(typed, as_typed=True)) if is_cut else None
        fits = how and all(how.apply(excerpt) == value for excerpt, value in pairs)
        return best, how._replace(words=True) if how and fits else None
    pairs = [(page.excerpt(find), value) for page, find, value in found if options]
    how = fit_respelling(pairs, options) if pairs else None
    words = not all(any(map(str.isdigit, value)) for _, value in values)
    return best, how and how._replace(words=words)


def _searches(values: Values, typed: bool) -> Iterator[tuple[Search, list[Respelling]]]:
    """The ways to look for a value, the plainest first, with the respellings that each allows."""
    numbers = mostly(is_number, values)
    if not (numbers and typed):
        yield _verbatim_in, []
    if numbers:
        yield numbers_in, number_respellings(typed)
    for language in LANGUAGES if mostly(is_date, values) else ():
        search = functools.partial(dates_in, language=language)
        dates = islice((each for each in values if is_date(each[1])), 2)
        if any(any(page.finds(search, value)) for page, value in dates):
            yield search, date_respellings(language)


def _verbatim_in(text: str, value: str) -> Iterator[Span]:
    """Where `value` is some whole tokens of `text`."""
    at = -1
    while (at := text.find(value, at + 1)) >= 0:
        if _edges(text).issuperset(span := (at, at + len(value))):
            yield span


def mostly(test: Callable[[str], bool], values: Values) -> bool:
    """A field of numbers or dates may have an `N/A` here and there."""
    return 2 * sum(test(value) for _, value in values) > len(values)


def _choose(values: Values, finds: list[list[Find]]) -> tuple[list[Find | None], float]:
    """Each value's best find, and from 0 to 1 how well one place explains them all."""
    demand, votes = Counter(page for page, _ in values), defaultdict[str, float](float)
    for (page, _), own in zip(values, finds, strict=True):
        scores: dict[str, float] = {}
        for leaf, (start, stop) in own:
            text = page.leaves[leaf].text  # A label in front is as good as nothing.
            filled = (stop - start * (not text[:start].rstrip().endswith(":"))) / len(text)
            filled -= any(overlap((start, stop), other) for other in page.used.get(leaf, ()))
            for place in page.places[leaf]:
                exclusive = min(demand[page] / page.sizes[place], 1)
                scores[place] = max(scores.get(place, 0), 0.8 + 0.1 * (filled + exclusive))
        for place, score in scores.items():
            votes[place] += score / len(values)
    chosen: list[Find | None] = []
    taken: defaultdict[tuple[Page, int], list[Span]] = defaultdict(list)

    def merit(page: Page, find: Find) -> tuple[float, int]:
        others = (*page.used.get(find.leaf, ()), *taken[page, find.leaf])
        clashes = sum(overlap(find.span, other) for other in others)
        return max(votes[place] for place in page.places[find.leaf]), -clashes

    for (page, _), own in zip(values, finds, strict=True):
        chosen.append(find := max(own, key=functools.partial(merit, page), default=None))
        if find:
            taken[page, find.leaf].append(find.span)
    return chosen, max(votes.values(), default=0.0)


@functools.lru_cache(maxsize=1024)
def _edges(text: str) -> frozenset[int]:
    return frozenset(edge for token in TOKEN.finditer(text) for edge in token.span())
