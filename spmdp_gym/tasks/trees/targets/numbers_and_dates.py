"""Reads a number or a date as a page spells it, or says that it cannot.

dateparser knows the months' names, but it swaps day and month where the first order gives no date.
So dates in digits are put in order here, and what it gives is checked against the text's numbers.
"""

import contextlib
import datetime
import functools
import re
from decimal import Decimal
from typing import Any, NamedTuple

from ..inputs.pieces import Span

LOCALES = ("en", "de")
"""They stand for `1,234.5` and `1.234,5`."""

_DIGITS = re.compile(
    r"\d{1,3}(?:[ '\N{RIGHT SINGLE QUOTATION MARK}]\d{3}(?!\d))+(?:[.,]\d+)?"
    r"|\d+(?:[.,]\d+)*|(?<!\w)\.\d+"
)
_MONEY = r"(?:[A-Z]{0,2}[$\u00a2-\u00a5\u20a0-\u20c0]|\b(?:USD|EUR|GBP|CHF|JPY))"
_DASH = r"[-\u2010-\u2015\u2212\uff0d]"
_MINUS = re.compile(rf"(?:(?<![\w)%]){_DASH}(?:{_MONEY} ?)?|\u2212 (?:{_MONEY} ?)?)$")
_LOOSE_DASH = re.compile(rf"^(?!\u2212){_DASH} (?:{_MONEY} ?)?\0|\0 ?(?:{_MONEY} ?)?{_DASH}$")
_BRACKETS = re.compile(rf"\((?:{_MONEY} ?)?\0(?:[kKmM]|bn)? ?(?:{_MONEY}|%)?\)")
_IS_MONEY = re.compile(rf"{_MONEY} ?{_DASH}?\0|\0[a-zA-Z.]{{0,4}} ?{_MONEY}")
_SCALES = {"thousand": 3, "tsd": 3, "tys": 3, "тыс": 3, "lakh": 5, "crore": 7, "trillion": 12}
_SCALES |= dict.fromkeys(("million", "millions", "millionen", "millones", "mio", "mln", "млн"), 6)
_SCALES |= dict.fromkeys(("billion", "milliard", "milliarden", "bn", "mrd", "mld", "млрд"), 9)
_LETTERS = {"k": 3, "K": 3, "M": 6, "m": 6, "B": 9, "b": 9, "万": 4, "萬": 4, "億": 8, "亿": 8}
_SCALE = re.compile(rf" ?(?:((?i:{'|'.join(_SCALES)}))\b|([kKmMbB])\b|([万萬億亿]))")

MARKS = "-(k?"
"""What may stand beside digits: a minus, brackets, a scale, and a dash that may be a minus."""

LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "pl", "ru", "tr", "ja", "zh")
"""Those in which the inputs' dates are read."""
ORDERS = ("MDY", "DMY", "YMD")

_LONGEST_TEXT = 60
_YEARS_AWAY = 31  # A year of two digits is read if it can be this near to the examples' year.
_IN_DIGITS = re.compile(
    r"(?<![\d:])(?:(\d{4}|\d\d?)(?: ?[-/.] ?| )(\d\d?)(?: ?[-/.] ?| )(\d{4}|\d\d?)(?![\d:])"
    r"|(\d{4})(\d\d)(\d\d)(?!\d)|^(\d\d?)[-/.](\d\d?)\.?$)"
)
_MAY_BE_A_DATE = re.compile(r"[^\W\d].*\d|\d.*[^\W\d]|\d[-/.]\d{4}|\d{4}[-/.]\d")


class Number(NamedTuple):
    """Digits, and what stands beside them. See `MARKS`."""

    span: Span
    digits: str
    marks: str
    power: int | None  # Of the scale. None if the letter may as well be a unit, as in `5 K`.
    money: bool

    def readings(self) -> dict[str, Decimal]:
        """What the digits mean in each locale that they fit."""
        from babel.numbers import NumberFormatError, parse_decimal

        digits, found = re.sub(r"[^\d.,]", "", self.digits), {}
        for locale in LOCALES if len(digits) <= 25 else ():
            with contextlib.suppress(NumberFormatError):
                found[locale] = parse_decimal(digits, locale, strict=True)
        if digits != self.digits:  # Spaces group it, so a separator is the decimal one.
            return {key: value for key, value in found.items() if value == min(found.values())}
        return found

    def values(self, locale: str) -> set[Decimal]:
        """What the digits may mean. `locale` only settles what they leave open, as in `1.234`."""
        found = self.readings()
        return {found[locale]} if locale in found else set(found.values())

    def value(self, locale: str, habits: str) -> Decimal | None:
        """The number with its sign and scale, or None if that is not certain.

        `habits` has the marks that the examples ignore, and `)` if their brackets mean minus.
        """
        values, marks = self.values(locale), set(self.marks) - set(habits)
        unsure = "?" in marks or ("(" in marks and not (self.money or ")" in habits))
        if len(values) != 1 or unsure or ("k" in marks and self.power is None):
            return None
        value = values.pop() * (10 ** (self.power or 0) if "k" in marks else 1)
        return -value if marks & {"-", "("} else value


@functools.lru_cache(maxsize=1024)
def numbers_of(text: str) -> tuple[Number, ...]:
    """Each number of a text."""

    def number(found: re.Match[str]) -> Number:
        start, end = found.span()
        before, after = text[max(start - 12, 0) : start], text[end : end + 16]
        around, scale, power = f"{before}\0{after}", _SCALE.match(after), None
        money = bool(_IS_MONEY.search(around))
        if scale and scale[1]:
            power = _SCALES.get(scale[1].lower())
        elif scale and (money or scale[3] or scale[0] in "kKM"):
            power = _LETTERS[scale[0].strip()]
        elif scale and scale[0] in (" m", " b"):  # Metres, or a word.
            scale = None
        signs = _MINUS.search(before), _BRACKETS.search(around), scale, _LOOSE_DASH.search(around)
        marks = "".join(mark for mark, sign in zip(MARKS, signs, strict=True) if sign)
        return Number(found.span(), found[0], marks, power, money)

    return tuple(map(number, _DIGITS.finditer(text)))


def locale_of(language: str) -> str:
    """Which of `LOCALES` a language writes numbers as, or nothing if it is not known."""
    from babel.numbers import get_decimal_symbol

    return {".": "en", ",": "de"}.get(get_decimal_symbol(language), "") if language else ""


def read_date(
    text: str, language: str, order: str, near: int, parts: str
) -> datetime.datetime | None:
    """The date that is all of `text`. With no `order`, the digits must allow only one.

    `parts` has `y` and `d` if the text must give the year and the day. `near` is a usual year.
    """
    if len(text) > _LONGEST_TEXT:
        return None
    if found := _IN_DIGITS.search(text):
        numbers = [number for number in found.groups() if number]
        dates = _in_order(numbers, order, near) if numbers[2:] or "y" not in parts else set()
        if len(dates) != 1:
            return None
        day = dates.pop()
        if found[0] == text:
            return day
        text = f"{text[: found.start()]}{day.date()}{text[found.end() :]}"
        timed = _parsed(text, language, "YMD", "y")
        return timed if timed and timed.date() == day.date() else None
    if not _MAY_BE_A_DATE.search(text):
        return None
    numbers = re.findall(r"(?<![\d:+])\d+(?![\d:])", text)
    days = [int(number) for number in numbers if len(number) < 3]
    year_first = bool(numbers) and len(numbers[0]) == 4
    date = _parsed(text, language, "YMD" if year_first else "DMY", "y" * ("y" in parts))
    if not (date and numbers) or ("d" in parts and date.day not in days):
        return None
    if "y" not in parts or str(date.year) in numbers:
        return date
    year = _year(numbers[-1], near) if numbers[1:] or "d" not in parts else None
    return date.replace(year=year) if year and year % 100 == date.year % 100 else None


def _in_order(numbers: list[str], order: str, near: int) -> set[datetime.datetime]:
    """The dates that two or three numbers can be."""
    if len(numbers[0]) == 4:
        orders = ["YMD"]
    else:
        orders = [each for each in ORDERS if order in ("", each)]
        orders = [each for each in orders if each != "YMD" or list(map(len, numbers)) == [2] * 3]
    dates = set()
    for each in orders:
        named = dict(zip(each if numbers[2:] else each.replace("Y", ""), numbers, strict=True))
        with contextlib.suppress(ValueError):
            if year := _year(named.get("Y", "2000"), near):
                dates.add(datetime.datetime(year, int(named["M"]), int(named["D"])))
    return dates


def _year(digits: str, near: int) -> int | None:
    if len(digits) != 2:
        return int(digits) if len(digits) == 4 else None
    year = near + (int(digits) - near + 50) % 100 - 50
    return year if abs(year - near) <= _YEARS_AWAY else None


@functools.lru_cache(maxsize=2**16)
def _parsed(text: str, language: str, order: str, parts: str) -> datetime.datetime | None:
    date: datetime.datetime | None = _parser(language, order, parts).get_date_data(text).date_obj
    return date


@functools.cache
def _parser(language: str, order: str, parts: str) -> Any:
    from dateparser import DateDataParser

    settings = {
        "DATE_ORDER": order,
        "PARSERS": ["absolute-time"],  # `2 days ago` depends on when the page was saved.
        "REQUIRE_PARTS": ["month", *["year"] * ("y" in parts)],
        "PREFER_DAY_OF_MONTH": "first",
        "RELATIVE_BASE": datetime.datetime(2000, 1, 1),  # So that today's date changes nothing.
        "RETURN_AS_TIMEZONE_AWARE": False,
    }
    return DateDataParser(languages=[language], settings=settings)


def order_of(language: str) -> str:
    """The order in which a language writes dates. English with no country has several."""
    from babel.dates import get_date_format

    if language in ("", "en"):
        return ""
    letters = re.findall("[yMd]", get_date_format("short", language).pattern)
    return "".join(dict.fromkeys(letters)).upper()
