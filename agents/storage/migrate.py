"""Turns the contents of an earlier format's model file into today's form."""

import re
from typing import Any

_DATE = re.compile(r"(?<![\d/.-])(\d\d?)[-/.](\d\d?)[-/.](?:\d{4}|\d\d)(?!\d)")
_HABITS = {"(": r"\(\W?\d[\d.,]*\)|=\($", "k": r"\d ?[kKmMbB]\b|=[kKmMbB]\b", "?": r"\d-$"}


def migrated(contents: dict[str, Any]) -> dict[str, Any]:
    """The same dictionary, changed in place."""
    problem = contents["problem"]
    if contents["format"] < 3 and contents["family"] == "trees":
        for entry in problem.get("rewriting", {}).get("respellings", ()):
            entry[1] = _respelling(problem["facts"], *entry[1])
    return contents


def _respelling(facts: list[str], kind: str, source: str, locale: str, pattern: str) -> list[Any]:
    """Format 2 does not say what its examples settled, but its features quote their pages.

    It has `MDY` for any dates that did not rule that out, and for some that did.
    """
    quoted = "\n".join(fact for fact in facts if fact.startswith(("after=", "heading=", "text=")))
    if kind == "number":
        habits = "".join(mark for mark, sign in _HABITS.items() if re.search(sign, quoted, re.M))
        return [kind, "" if source == "whole" else source, locale, pattern, habits, 2000, "", True]
    language, order = source.split()
    pairs = [(int(first), int(second)) for first, second in _DATE.findall(quoted)]
    if order == "MDY" and not any(12 < second <= 31 for _, second in pairs):
        order = "DMY" if any(12 < first <= 31 for first, _ in pairs) else "MDY" if pairs else ""
    first_day = "1" * (order == "MY")
    return [kind, "" if first_day else order, language, pattern, first_day, 2000, "", True]
