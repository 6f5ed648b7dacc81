"""Turns the contents of an earlier release's model file into today's form.

No other module knows what an old file lacks, or what it called something.
"""

import re
from typing import Any

_DATE = re.compile(r"(?<![\d/.-])(\d\d?)[-/.](\d\d?)[-/.](?:\d{4}|\d\d)(?!\d)")
_HABITS = {"(": r"\(\W?\d[\d.,]*\)|=\($", "k": r"\d ?[kKmMbB]\b|=[kKmMbB]\b", "?": r"\d-$"}

_NEW_IDS = {"SeqLabel-v0": "SeqLabel-v1", "TreeTransform-v0": "TreeTransform-v1"}

# What each family's state left out, where it behaved as the first release did.
_FIRST_PROBLEMS: dict[str, dict[str, Any]] = {
    "labelling": {"spans": {}, "form": {}},
    "parsing": {
        "projective": True,
        "reads": ["form", "upos"],
        "needs": {},
        **dict.fromkeys(("encoder", "splitter", "hashed_for")),
    },
    "trees": {"template": (), "names": None, "schema": None},
}
_FIRST_CONVERTER: dict[str, dict[str, Any]] = {
    "settings": {
        "loss": "f_structure",
        "align": "text",
        "html": "libxml2",
        **dict.fromkeys(("positions", "template", "cut", "names"), False),
    },
    "conventions": {"declarations": ("", (), ())},
    "grammar": {"reach": None},
    "rewriting": {"cuts": {}, "respellings": (), "constants": (), "joins": {}, "breaks": ()},
    "expected": {
        **dict.fromkeys(("fields", "texts", "elements"), ()),
        **dict.fromkeys(("input_format", "target_format", "one_line")),
    },
}


def migrated(contents: dict[str, Any]) -> dict[str, Any]:
    """The same dictionary, changed in place."""
    origin = contents["origin"]
    origin["id"] = _NEW_IDS.get(origin["id"], origin["id"])
    origin.setdefault("split", None)
    contents.setdefault("class", None)
    contents["problem"] = _FIRST_PROBLEMS.get(contents["family"], {}) | contents["problem"]
    if contents["family"] == "trees":
        _converter(contents)
    return contents


def _converter(contents: dict[str, Any]) -> None:
    problem = contents["problem"]
    for part, defaults in _FIRST_CONVERTER.items():
        problem[part] = defaults | problem.get(part, {})
    # These only steered training. The grammar and the conventions hold what came of them.
    for name in ("moves", "doctype"):
        problem["settings"].pop(name, None)
        contents["origin"]["keywords"].pop(name, None)
    if contents["format"] < 3:
        for entry in problem["rewriting"]["respellings"]:
            entry[1] = _respelling(problem["facts"], *entry[1])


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
