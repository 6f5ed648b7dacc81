"""Numbers and dates in the targets' spelling. Babel and dateparser do the reading and writing."""

import datetime
import functools
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import product
from typing import Any, NamedTuple

from .pieces import TOKEN, Span

_NUMBER = re.compile(
    r"(?:(?<!\w)(?P<minus>[-\N{MINUS SIGN}])[^\w\s]?)?"
    r"(?P<digits>\d{1,3}(?:[ '\N{RIGHT SINGLE QUOTATION MARK}]\d{3}(?!\d))+(?:[.,]\d+)?"
    r"|\d+(?:[.,]\d+)*|(?<!\w)\.\d+)"
)
_PLAIN_NUMBER = re.compile(r"-?(?!0\d)\d[\d.,]{0,30}")
_LOCALES = ("en", "de")  # 1,234.5 and 1.234,5
_WHOLE = "whole"  # The source if no example had a separator. Then `1.234` and `1,234` are whole.
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_SCALED = re.compile(r"(?:[kKM]|bn| (?:thousand|[mb]illion))\b")  # `1.2k` is not 1.2.
# No digit is ever rounded away, so `0.0` means at least one decimal.
_NUMBER_PATTERNS = ("0.00", "0.0", "0", "0.000", "#,##0.00", "#,##0.0", "#,##0")

_LIKE_A_DATE = re.compile(
    r"\d{1,4}[-/.]\d\d?([-/.]\d{1,4})?(T[\d:]+)?|\d{8}|(\d\d? )?[A-Z][a-z]{2,8} (\d\d?, )?\d{4}"
)
_DATE_PATTERNS = (
    *("yyyy-MM-dd", "yyyy-MM", "MM-dd", "yyyy/MM/dd", "yyyyMMdd", "yyyy-MM-dd'T'HH:mm:ss"),
    *("dd/MM/yyyy", "MM/dd/yyyy", "d/M/yyyy", "M/d/yyyy", "MM/yyyy", "dd.MM.yyyy", "d.M.yyyy"),
    *("dd-MM-yyyy", "d MMMM yyyy", "MMMM d, yyyy", "MMMM yyyy", "d MMM yyyy", "MMM d, yyyy"),
)
_ORDERS = ("MDY", "DMY", "YMD", "MY")  # With the last, a month alone stands for its first day.
LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "pl", "ru", "tr", "ja", "zh")
"""Those in which the inputs' dates are read."""
LONGEST_DATE = 8
"""In tokens."""
_LONGEST_TEXT = 60


class Respelling(NamedTuple):
    """How one field is read from the input, and written in the output."""

    kind: str  # `number` or `date`.
    source: str  # A number's locale, or a date's language and order, as in `en DMY`.
    locale: str  # The output's.
    pattern: str  # The output's, in Unicode's notation.

    def apply(self, text: str) -> str | None:
        """The one number or date in `text`, respelled. None if it has none, or several."""
        if self.kind == "number":
            from babel.numbers import format_decimal

            number = _read_number(text, self.source, *_LOCALES)
            if number is None:
                return None
            return format_decimal(number, self.pattern, self.locale, decimal_quantization=False)
        from babel.dates import format_datetime

        date = _read_date(text, self.source, "y" in self.pattern, "d" in self.pattern)
        return format_datetime(date, self.pattern, locale=self.locale) if date else None

    def is_known(self) -> bool:
        """Whether training could have chosen this one. A model file may hold no other."""
        if self.kind == "number":
            return self in _number_respellings(typed=False)
        return any(self in _date_respellings(language) for language in LANGUAGES)


def numbers_in(text: str, value: str, typed: bool) -> Iterator[tuple[Span, Respelling]]:
    """Each way to respell a part of `text` as `value`. A `typed` value is a number of JSON's."""
    found, digits = list(_NUMBER.finditer(text)), _significant(value)
    for match in found:
        if _significant(match[0]) == digits:
            for respelling in _number_respellings(typed):
                fits = _read_number(match[0], respelling.source) is not None
                fits &= respelling.source != _WHOLE or not re.search("[.,]", match[0])
                if fits and respelling.apply(match[0]) == value:
                    alone = respelling.apply(text) == value
                    yield (0, len(text)) if alone else match.span(), respelling


def dates_in(text: str, value: str, language: str) -> Iterator[tuple[Span, Respelling]]:
    """The same for a date. It is all of `text`, or some tokens that begin or end with its year."""
    year = re.search(r"(?:19|20)\d\d|\d{4}", value)
    marks = (year[0], year[0][2:]) if year else (value[-2:].lstrip("0"), value[-2:])
    tokens = list(TOKEN.finditer(text))
    ends = [n for n, token in enumerate(tokens) if set(token[0].split(".")).intersection(marks)]
    spans = [(0, len(text))] * bool(ends)
    for length, end in product(range(LONGEST_DATE), ends[:3]):
        for first in (end - length, end):
            if 0 <= first < len(tokens) - length:
                spans.append((tokens[first].start(), tokens[first + length].end()))
    for start, stop in dict.fromkeys(spans):
        fitting = [r for r in _date_respellings(language) if r.apply(text[start:stop]) == value]
        yield from (((start, stop), respelling) for respelling in fitting)
        if fitting:
            return


def is_number(value: str) -> bool:
    """Whether a target value is a number and nothing else. `007` is a code."""
    return bool(_PLAIN_NUMBER.fullmatch(value))


def is_date(value: str) -> bool:
    """Whether a target value looks like a date in a spelling that can be written."""
    return bool(_LIKE_A_DATE.fullmatch(value))


def may_hold(text: str, value: str) -> bool:
    """A quick guess at whether `value` can be cut from `text`, or respelled from a part of it."""
    digits = re.sub(r"[.,]0*$|[.,]", "", value) if is_number(value) else None
    return value in text or is_date(value) or bool(digits and digits in re.sub("[.,]", "", text))


def _significant(text: str) -> str:
    return re.sub(r"\D", "", text).strip("0")


def _number_respellings(typed: bool) -> list[Respelling]:
    """The likeliest first."""
    written = product(("en",), ("0.0", "0")) if typed else product(_LOCALES, _NUMBER_PATTERNS)
    ways = product(written, (_WHOLE, *_LOCALES))
    return [Respelling("number", source, *way) for way, source in ways]


def _date_respellings(language: str) -> list[Respelling]:
    ways = product(_DATE_PATTERNS, _ORDERS)
    return [Respelling("date", f"{language} {order}", "en", pattern) for pattern, order in ways]


def _read_number(text: str, *locales: str) -> Decimal | None:
    """The first locale that fits is taken. So that settles `1.234`, while `1,5` fits only one."""
    from babel.numbers import NumberFormatError, parse_decimal

    found = list(_NUMBER.finditer(text))
    if len(found) != 1 or len(found[0][0]) > 25 or _SCALED.match(text, found[0].end()):
        return None
    digits = re.sub(r"[^\d.,]", "", found[0]["digits"])
    for each in locales:
        if each == _WHOLE:
            each = "de" if "." in digits and _GROUPED.fullmatch(digits) else "en"
        try:
            return parse_decimal(digits, each, strict=True) * (-1 if found[0]["minus"] else 1)
        except NumberFormatError:
            continue
    return None


@functools.lru_cache(maxsize=4096)
def _read_date(text: str, source: str, year: bool, day: bool) -> datetime.datetime | None:
    """`year` and `day` say whether the output has them. The text must then have them too."""
    if len(text) > _LONGEST_TEXT or not any(map(str.isdigit, text)):
        return None
    return (
        _date_parser(source, year, day and not source.endswith(" MY")).get_date_data(text).date_obj
    )


@functools.cache
def _date_parser(source: str, year: bool, day: bool) -> Any:
    from dateparser import DateDataParser

    language, order = source.split()
    settings = {
        "DATE_ORDER": "MDY" if order == "MY" else order,
        "PARSERS": ["absolute-time"],  # `2 days ago` depends on when the page was saved.
        "REQUIRE_PARTS": ["month", *["year"] * year, *["day"] * day],
        "PREFER_DAY_OF_MONTH": "first",
        "RELATIVE_BASE": datetime.datetime(2000, 1, 1),  # So that today's date changes nothing.
        "RETURN_AS_TIMEZONE_AWARE": False,
    }
    return DateDataParser(languages=[language], settings=settings)
