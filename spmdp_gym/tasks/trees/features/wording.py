"""The features of trees in words, for `explain`, `replay` and `play`.

Model files hold the facts' codes, such as `first[1].word=Price`, so the words are made from those.
"The leaf" is the input's current text, and "the output node" is the one that a feature scores.
"""

import functools
import re
from collections.abc import Callable

from ....render.phrases import BIAS, about, counted, shape
from ....render.scenes import quoted
from ..grammar import TEXT
from .triplets import ABSENT, SKIP


def feature_in_words(kind: str, fact: str) -> str:
    """The same feature as `feature_name` gives."""
    return f"{fact_in_words(fact)} -> {_kind(kind)}"


@functools.lru_cache(maxsize=2**14)
def fact_in_words(fact: str) -> str:
    """The first of `_RULES` that matches says it."""
    for pattern, say in _RULES.items():
        if found := re.fullmatch(pattern, fact, re.DOTALL):
            return say(*found.groups())
    return fact


def _kind(kind: str) -> str:
    """A `triplet_kind`."""
    if kind == SKIP:
        return SKIP
    depth, _, label = kind.partition(":")
    age = "a new" if label.startswith("new ") else "an existing"
    return f"{age} {_element(label.removeprefix('new '))} at depth {depth}"


def _element(label: str) -> str:
    return {ABSENT: "missing", TEXT: "text"}.get(label, f"<{label}>")


def _text(text: str) -> str:
    return "missing" if text in (ABSENT, "") else quoted(text)


def _nth(number: str, first: str, others: str) -> str:
    """`first` for 1, and else such as `2nd` in `others`."""
    n = int(number)
    ending = "th" if 10 < n % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(n % 10, "th")
    return first if n == 1 else others.format(f"{n}{ending}")


def _leaf(side: str | None) -> str:
    if not side:
        return "the leaf"
    return f"the {_nth(side[1:], '', '{} ')}{'previous' if int(side) < 0 else 'next'} leaf"


def _ancestor(whose: str, height: str) -> str:
    near = {"1": "parent", "2": "grandparent"}.get(height)
    return f"the {whose}'s {near or f'ancestor {height} levels up'}"


def _sibling(distance: str) -> str:
    side = "left" if int(distance) < 0 else "right"
    nth = _nth(distance[1:], "", "{} ")
    return f"the output node's {nth}{side} sibling" if int(distance) else "the output node"


def _word(side: str | None, end: str, number: str | None, form: str, value: str) -> str:
    place = _nth(number or "1", end, "{}" if end == "first" else "{} to last")
    word, part = f"{_leaf(side)}'s {place} word", {"types": "character types"}.get(form, "shape")
    if form == "word":
        return f"{word} is {_text(value)}"
    if value == ABSENT:
        return f"{word} is missing, so it has no {part}"
    return f"{word} has the {part} {shape(value)}"


def _input_ancestor(height: str, value: str) -> str:
    mark = {".": "class", "#": "id"}.get(value[:1])
    said = f"has the {mark} {quoted(value[1:])}" if mark else f"is {_element(value)}"
    return f"{_ancestor('leaf', height)} {said}"


def _path(path: str) -> str:
    """`td[3]<tr<table` as `<table>/<tr>/<td[3]>`. `[3]` is a place among siblings."""
    return "/".join(f"<{name}>" for name in reversed(path.split("<")))


def _place(path: str, word: str | None, detail: str | None) -> str:
    more = {
        None: "",
        "run": f", as its text number {detail}",
        "after": f", after the text {quoted(detail)}" if detail else ", first in the document",
        "under": f", under the column heading {quoted(detail)}",
    }[word]
    return f"the leaf is in {_path(path)}{more}"


def _spacing(value: str) -> str:
    named = {"space": "a space", "none": "no space"}.get(value)
    breaks, indent = value.count("\\n"), value.count(" ") + value.count("\\t")
    gap = "a blank line" if breaks > 1 else "a line break"
    indented = f" and is indented by {indent}" * bool(indent)
    return f"the leaf follows {named}" if named else f"the leaf follows {gap}{indented}"


def _fixed(value: str) -> str:
    """`template` knows the texts that nearly all of a site's pages have."""
    return {"True": "is on most pages", "False": "is this page's own"}.get(value, "is missing")


def _nearest_fixed(side: str, text: str, between: str | None) -> str:
    gap = f", with {counted(between, 'text', most=4)} between" if between else ""
    return f"the nearest text {side} the leaf that most pages have is {_text(text)}{gap}"


def _piece_shape(value: str) -> str:
    """A pattern, perhaps with the punctuation that the piece ends in."""
    types, end = re.findall(r"([uldo]*)(.*)", value, re.DOTALL)[0]
    return f"shaped like {shape(types)}{f' with a final {quoted(end)}' * bool(end)}"


def _piece(subject: str, value: str) -> str:
    return f"{subject} is {_piece_shape(value) if value else 'missing'}"


def _use(use: str) -> str:
    return f"the text is read for the {_nth(str(int(use) + 1), 'first', '{}')} time"


def _named(begins: str, copy: str) -> str:
    verb = {"True": "begins", "False": "does not begin"}[begins]
    return f"the leaf is a field's value that {verb} a list item (copy {copy} of this feature)"


_SIDE = r"(?:leaf\[([-+]\d+)\]\.)?"
# The pattern of each kind of fact, and a function of its groups. `input_facts` makes most of them.
_RULES: dict[str, Callable[..., str]] = {
    "bias=1": lambda: BIAS,
    _SIDE + r"(first|last)(?:\[(\d+)\])?\.(word|types|pattern)=(.*)": _word,
    _SIDE + r"length=(\d+)": lambda side, bits: f"{_leaf(side)} has {about(bits, 'word')}",
    _SIDE + "starts=(.*)": lambda side, c: f"{_leaf(side)} starts with {quoted(c)}",
    _SIDE + "ends=(.*)": lambda side, c: f"{_leaf(side)} ends in {quoted(c)}",
    _SIDE + "parent=(.*)": lambda side, name: f"{_leaf(side)}'s parent is {_element(name)}",
    _SIDE + "shares=(.*)": lambda side, name: (
        f"the nearest element around both the leaf and {_leaf(side)} is {_element(name)}"
    ),
    r"leaf\[([-+]\d+)\]=N/A": lambda side: f"{_leaf(side)} is missing",
    r"input\[(\d+)\]=(.*)": _input_ancestor,
    r"input\[(\d+)\]\.opening=(.*)": lambda height, text: (
        f"{_ancestor('leaf', height)} begins with {'the leaf' if text == ABSENT else quoted(text)}"
    ),
    "inside=(.)(.*)": lambda mark, name: (
        f"an element around the leaf has the {'id' if mark == '#' else 'class'} {quoted(name)}"
    ),
    "spacing=(.*)": _spacing,
    "text=(.*)": lambda text: f"the leaf is {quoted(text)}",
    "after=(.*)": lambda text: f"the previous leaf is {_text(text)}",
    "heading=(.*)": lambda text: f"the last text in another kind of element is {_text(text)}",
    r"heading\+place=(.*)\|(.*)": lambda text, path: (
        f"the leaf is in {_path(path)}, and the last text elsewhere is {_text(text)}"
    ),
    "(?:place|at)=(.*?)(?: (run|after|under) (.*))?": _place,
    "template=(True|False)": lambda fixed: f"the leaf's text {_fixed(fixed)}",
    "template=(True|False) at (.*)": lambda fixed, path: (
        f"the leaf is in {_path(path)}, and its text {_fixed(fixed)}"
    ),
    r"templates=\((\w+), (\w+), (\w+)\)": lambda left, own, right: (
        f"the leaf's text {_fixed(own)}, the previous {_fixed(left)}, and the next {_fixed(right)}"
    ),
    r"template (before|after)=(.*?)(?:, (\d) between)?": _nearest_fixed,
    # With `cut`, a leaf may be a piece of a text. A clause runs from it to the next punctuation.
    r"use=(\d+)": _use,
    r"piece=(\d), use (\d+)": lambda n, use: (
        f"the leaf is piece {n}{' or later' * (n == '6')} of its text, and {_use(use)}"
    ),
    r"pieces after=(\d), use (\d+)": lambda n, use: (
        f"the leaf has {counted(n, 'piece', most=6)} of its text after it, and {_use(use)}"
    ),
    r"tenth=(\d)": lambda n: f"the leaf is {10 * int(n)}% to {10 * int(n) + 9}% into its text",
    r"since clause=(\d)": lambda n: f"{counted(n, 'piece', most=3)} came since punctuation",
    r"shapes=(\S*) (.*)": lambda before, own: (
        f"{_piece('the leaf', own)}, and {_piece('the previous piece', before)}"
    ),
    r"has\.own=(.*)": lambda word: f"the leaf's first word in lower case is {_text(word)}",
    r"has\.prefix=(.*)": lambda start: f"the leaf's first word starts with {quoted(start)}",
    r"has\.suffix=(.*)": lambda end: f"the leaf's first word ends in {quoted(end)}",
    r"has\.before=(.*)": lambda word: f"the word before the leaf is {_text(word)}",
    r"has\.after clause=(.*)": lambda word: f"the word after the leaf's clause is {_text(word)}",
    "has=(.*)": lambda word: f"the leaf's clause has the word {quoted(word)}",
    r"clause\.length=(\d+)": lambda bits: f"the leaf's clause has {about(bits, 'word')}",
    r"clause\.ends=(.*)": functools.partial(_piece, "the last piece of the leaf's clause"),
    r"clause\.next=(.*)": functools.partial(_piece, "the piece after the leaf's clause"),
    r"clause\.shape=(.*)": functools.partial(_piece, "a piece of the leaf's clause"),
    # From `naming`.
    "named=(.*)": lambda field: f"the page names the leaf as the value of {quoted(field)}",
    "named on=(.*)": lambda field: f"the leaf continues the value of {quoted(field)}",
    "named, goes on=(True|False)": lambda on: (
        f"the leaf {'continues' if on == 'True' else 'begins'} a value that the page names"
    ),
    r"named, begins item=(True|False) #(\d+)": _named,
    # About the output, from `triplets`.
    r"parent\[(\d+)\]=(.*)": lambda height, name: (
        f"{_ancestor('output node', height)} is {_element(name)}"
    ),
    r"sibling\[([-+]\d+)\]=(.*)": lambda at, name: f"{_sibling(at)} is {_element(name)}",
    r"sibling\[([-+]\d+)\]\.latest": lambda at: f"{_sibling(at)} has the text placed last",
    r"sibling\[([-+]\d+)\]\.shares=(.*)": lambda at, name: (
        f"the leaf and the newest text of {_sibling(at)} come from one {_element(name)}"
    ),
}
