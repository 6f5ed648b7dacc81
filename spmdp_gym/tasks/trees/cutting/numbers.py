"""Reads a number as a page spells it, or says that it cannot."""

import contextlib
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from .pieces import Span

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
        """`habits` has the marks that the examples ignore, and `)` if brackets mean minus."""
        values, marks = self.values(locale), set(self.marks) - set(habits)
        unsure = "?" in marks or ("(" in marks and not (self.money or ")" in habits))
        if len(values) != 1 or unsure or ("k" in marks and self.power is None):
            return None
        value = values.pop() * (10 ** (self.power or 0) if "k" in marks else 1)
        return -value if marks & {"-", "("} else value


def numbers_of(text: str) -> Iterator[Number]:
    """Each number of a text."""
    for found in _DIGITS.finditer(text):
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
        yield Number(found.span(), found[0], marks, power, money)


def locale_of(language: str) -> str:
    """Which of `LOCALES` a language writes numbers as, or nothing if it is not known."""
    from babel.numbers import get_decimal_symbol

    return {".": "en", ",": "de"}.get(get_decimal_symbol(language), "") if language else ""
