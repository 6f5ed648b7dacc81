"""Reads a date as a page spells it, or says that it cannot.

dateparser knows the months' names, but it swaps day and month where the first order gives no date.
So dates in digits are put in order here, and what it gives is checked against the text's numbers.
"""

import contextlib
import datetime
import functools
import re
from typing import Any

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
