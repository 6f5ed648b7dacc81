"""Writes a page's numbers and dates as the targets do, such as `$1,299.00` as `1299`.

Training tries every known respelling on the examples. One that is not certain gives no value.
"""

import datetime
import functools
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from ..inputs.leaves import BREAK, Leaf, language_of
from ..inputs.pieces import TOKEN, Span, overlap
from .numbers_and_dates import (
    LANGUAGES,
    LOCALES,
    MARKS,
    ORDERS,
    Number,
    locale_of,
    numbers_of,
    order_of,
    read_date,
)

_PLAIN_NUMBER = re.compile(r"-?(?!0\d)\d[\d.,]{0,30}")
# No digit is ever rounded away, so `0.0` means at least one decimal.
_NUMBER_PATTERNS = ("0.00", "0.0", "0", "0.000", "#,##0.00", "#,##0.0", "#,##0")
AS_TYPED = ""
"""The pattern of a number that is cut out of its text, and keeps its digits."""

_LIKE_A_DATE = re.compile(
    r"\d{1,4}[-/.]\d\d?([-/.]\d{1,4})?(T[\d:]+)?|\d{8}|(\d\d? )?[A-Z][a-z]{2,8} (\d\d?, )?\d{4}"
)
_DATE_PATTERNS = (
    *("yyyy-MM-dd", "yyyy-MM", "MM-dd", "yyyy/MM/dd", "yyyyMMdd", "yyyy-MM-dd'T'HH:mm:ss"),
    *("dd/MM/yyyy", "MM/dd/yyyy", "d/M/yyyy", "M/d/yyyy", "MM/yyyy", "dd.MM.yyyy", "d.M.yyyy"),
    *("dd-MM-yyyy", "d MMMM yyyy", "MMMM d, yyyy", "MMMM yyyy", "d MMM yyyy", "MMM d, yyyy"),
)
LONGEST_DATE = 8
"""In tokens."""


class Excerpt(NamedTuple):
    """A value with the text around it, where a sign or a scale such as `million` may stand.

    `span` is the value's part of `text`, and `own` is that of the leaf that it was cut from.
    """

    text: str
    span: Span
    own: Span
    language: str = ""

    @classmethod
    def at(cls, leaves: Sequence[Leaf], run: range, span: Span | None = None) -> "Excerpt":
        """These leaves, or a span of their text, with what touches them, such as a sign."""
        first, stop = run.start, run.stop
        while first > run.start - 3 and leaves[first].piece > 1:
            first -= 1
        while stop < min(run.stop + 3, len(leaves)) and leaves[stop].piece > 1:
            stop += 1
        low, high = first, stop
        while low > max(first - 2, 0) and not leaves[low].spacing.startswith(BREAK):
            low -= 1
        while high < min(stop + 2, len(leaves)) and not leaves[high].spacing.startswith(BREAK):
            high += 1
        text, spans = "", {}
        for at in range(low, high):
            leaf = leaves[at]
            # Two elements' digits are two numbers, unless the second has the cents in small print.
            apart = text[-1:].isdigit() and leaf.text[0].isdigit() and leaf.parent.name != "sup"
            text += " | " if apart and at in (first, stop) else " " * bool(text and leaf.spacing)
            spans[at] = len(text), len(text := text + leaf.text)
        start, end = spans[run.start][0], spans[run.stop - 1][1]
        span = (start + span[0], start + span[1]) if span else (start, end)
        return cls(text, span, (spans[first][0], spans[stop - 1][1]), language_of(leaves[first]))

    @property
    def value(self) -> str:
        return self.text[slice(*self.span)]

    def number(self) -> tuple[Number, Number] | None:
        """Its one number, with the marks that the whole line gives it, and that its leaf does."""
        found = []
        for start, stop in ((0, len(self.text)), self.own):
            span = self.span[0] - start, self.span[1] - start
            numbers = [n for n in numbers_of(self.text[start:stop]) if overlap(n.span, span)]
            if (
                len(numbers) != 1
                or not span[0] <= numbers[0].span[0] < numbers[0].span[1] <= span[1]
            ):
                return None
            found += numbers
        return found[0], found[1]


class Respelling(NamedTuple):
    """How one field is read from the input, and written in the output."""

    kind: str  # `number` or `date`.
    source: str  # A number's locale, or a date's order. Empty if the examples leave it open.
    locale: str  # A number's in the output, or the language of a date in the input.
    pattern: str  # The output's, in Unicode's notation.
    habits: str = ""  # See `Number.value`. For a date, `1` if a month alone means its first day.
    year: int = 2000  # A usual one, which gives `71` its century.
    language: str = ""  # That of the examples' pages.
    words: bool = False  # Whether the examples have values with no digits, such as `N/A`.

    def apply(self, excerpt: Excerpt) -> str | None:
        """The one number or date in the excerpt, respelled. None unless it is certain."""
        source = self.source
        if not source or (excerpt.language and self.language not in ("", excerpt.language)):
            source = (locale_of if self.kind == "number" else order_of)(excerpt.language)
        if self.kind == "date":
            parts = "y" * ("y" in self.pattern) + "d" * ("d" in self.pattern and not self.habits)
            date = read_date(excerpt.value, self.locale, source, self.year, parts)
            return _written_date(date, self.pattern) if date else None
        if not (numbers := excerpt.number()):
            return None
        if self.pattern == AS_TYPED:
            return self._with_sign(numbers)
        values = {number.value(source, self.habits) for number in numbers}
        if len(values) > 1 or None in values:
            return None
        from babel.numbers import format_decimal

        value = values.pop().normalize() + 0  # type: ignore[union-attr]
        return format_decimal(value, self.pattern, self.locale, decimal_quantization=False)

    def _with_sign(self, numbers: Sequence[Number]) -> str | None:
        ones = {number._replace(digits="1").value("", self.habits) for number in numbers}
        if ones == {-1}:
            return "-" + numbers[0].digits
        return numbers[0].digits if ones == {1} else None

    def is_known(self) -> bool:
        """Whether training could have chosen this one. A model file may hold no other."""
        known = {
            "number": (LOCALES, LOCALES, (AS_TYPED, *_NUMBER_PATTERNS)),
            "date": (ORDERS, LANGUAGES, _DATE_PATTERNS),
        }
        sources, locales, patterns = known[self.kind]
        return (
            (self.source in ("", *sources) and self.locale in locales and self.pattern in patterns)
            and isinstance(self.habits, str)
            and type(self.year) is int
            and 100 <= self.year <= 9900
        )


@functools.lru_cache(maxsize=2**14)
def _written_date(date: datetime.datetime, pattern: str) -> str:
    from babel.dates import format_datetime

    return format_datetime(date, pattern, locale="en")


def fit_respelling(
    pairs: Sequence[tuple[Excerpt, str]], options: Sequence[Respelling]
) -> Respelling | None:
    """The one of `options` that gives the most values. It has a source if only one does as well."""
    kind, years = options[0].kind, sorted(filter(None, (_year_in(value) for _, value in pairs)))
    if kind == "number":
        seen = {mark for excerpt, _ in pairs for n in excerpt.number() or () for mark in n.marks}
        habits = [("", mark, ")") if mark == "(" else ("", mark) for mark in MARKS if mark in seen]
        options = [
            option._replace(habits="".join(some)) for option in options for some in product(*habits)
        ]
    elif years:
        options = [option._replace(year=years[len(years) // 2]) for option in options]
    # Some values are enough to rule out most options.
    for some in (pairs[:4], pairs):
        counts = {
            option: sum(option.apply(excerpt) == value for excerpt, value in some)
            for option in options
        }
        options = [option for option in options if counts[option]] or options
    best = max(counts, key=counts.__getitem__)
    if not counts[best]:
        return None
    sources = {
        w.source
        for w in options
        if w._replace(source=best.source) == best and counts[w] == counts[best]
    }
    for excerpt, _ in pairs if kind == "number" else ():  # `12,50` fits only one of them.
        if numbers := excerpt.number():
            sources &= numbers[0].readings().keys()
    languages = {excerpt.language for excerpt, _ in pairs}
    language = languages.pop() if len(languages) == 1 else ""
    return best._replace(source=sources.pop() if len(sources) == 1 else "", language=language)


def number_respellings(typed: bool, as_typed: bool = False) -> list[Respelling]:
    """Every respelling that a number could have, the likeliest first. JSON's are `typed`."""
    written = product(("en",), ("0.0", "0")) if typed else product(LOCALES, _NUMBER_PATTERNS)
    options = product([("en", AS_TYPED)] if as_typed else written, LOCALES)
    return [Respelling("number", source, *option) for option, source in options]


def date_respellings(language: str) -> list[Respelling]:
    """Every respelling that a date in this language could have."""
    options = product(_DATE_PATTERNS, ("", "1"), ORDERS)
    return [
        Respelling("date", order, language, pattern, first) for pattern, first, order in options
    ]


def numbers_in(text: str, value: str) -> Iterator[Span]:
    """Each part of `text` that may be `value` in another spelling. A lone number has all of it."""
    if text.isalpha() or _significant(value) not in re.sub(r"\D", "", text):
        return
    found = numbers_of(text)
    wanted = {each for number in numbers_of(value) for each in number.values("")}
    for number in found:
        scales = (1, 10 ** (number.power or 0))
        if any(each * scale in wanted for each in number.values("") for scale in scales):
            yield number.span if found[1:] else (0, len(text))


def dates_in(text: str, value: str, language: str) -> Iterator[Span]:
    """The same for a date. It is all of `text`, or some tokens that begin or end with its year."""
    if text.isalpha():
        return
    year = _year_in(value)
    marks = (str(year), str(year)[2:]) if year else (value[-2:].lstrip("0"), value[-2:])
    days = {int(n) for n in re.findall(r"(?<!\d)\d\d?(?!\d)", value)}
    if not any(mark in text for mark in marks):
        return
    if (
        len(days - {1}) > 1
        and len(text) > 8
        and days.isdisjoint(map(int, re.findall(r"\d{1,4}", text)))
    ):
        return
    tokens = list(TOKEN.finditer(text))
    ends = [n for n, t in enumerate(tokens) if {*t[0].split("."), t[0][:4]}.intersection(marks)]
    spans = [(0, len(text))] * bool(ends)
    for length, end in product(range(LONGEST_DATE), ends[:3]):
        for first in (end - length, end):
            if 0 <= first < len(tokens) - length:
                spans.append((tokens[first].start(), tokens[first + length].end()))
    for span in dict.fromkeys(spans):
        if value in _date_spellings(text[slice(*span)], language, year or 2000):
            yield span
            return


@functools.lru_cache(maxsize=2**14)
def _date_spellings(text: str, language: str, year: int) -> set[str | None]:
    excerpt = Excerpt(text, (0, len(text)), (0, len(text)))
    return {option._replace(year=year).apply(excerpt) for option in date_respellings(language)}


def _year_in(value: str) -> int | None:
    year = re.search(r"(?:19|20)\d\d", value) or re.search(r"[1-8]\d{3}", value)
    return int(year[0]) if year else None


def is_number(value: str) -> bool:
    """Whether a target value is a number and nothing else. `007` is a code."""
    return bool(_PLAIN_NUMBER.fullmatch(value))


def is_date(value: str) -> bool:
    """Whether a target value looks like a date in a spelling that can be written."""
    return bool(_LIKE_A_DATE.fullmatch(value))


def may_hold(text: str, value: str) -> bool:
    """A quick guess at whether `value` can be cut from `text`, or respelled from a part of it."""
    digits = _significant(value) if is_number(value) else None
    return value in text or is_date(value) or bool(digits and digits in re.sub(r"[.,\s]", "", text))


def _significant(text: str) -> str:
    return re.sub(r"\D", "", text).strip("0")
