"""Cuts raw text into tokens and words, in the way that a model's training data was cut.

In Universal Dependencies, a *token* is what the text has. A *multiword token* stands for several
*words*, which need not spell it, as Portuguese `no` stands for `em` and `o`. Only words are tagged
and parsed. A `Splitter` learns these splits from a treebank. A `Tokeniser` cuts a whole text into
sequences, and keeps where each token is in the text.
"""

import functools
import itertools
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from ...features.word_shapes import folded
from ..limits import MAX_TOKENS, check_length
from .conllu import Token, Written
from .plain_text import tokenise

Rule = list[Any]  # [how many letters to take off, what the stem gets for them, *the other words]

_LONGEST_AFFIX = 10
_MARKS = re.compile(r"([^\w\s'\u2019])\1*")
_ADDRESS = re.compile(r"://|@|www\.")


class Splitter(NamedTuple):
    """What a treebank showed. Tokens and words are in lower case, with straight apostrophes."""

    words: Mapping[str, list[str]] = {}  # Of each token. Empty if it stays whole against a rule.
    # For a token that is only sometimes split, the log-odds that each of `_cues` adds.
    odds: Mapping[str, dict[str, float]] = {}
    endings: Mapping[str, Rule] = {}  # For new tokens, such as `Ada's`.
    beginnings: Mapping[str, Rule] = {}  # The same, with all strings spelled backwards.
    marks: str = ""  # Those that part two words even with no space, as `-` does in English.

    @classmethod
    def fit(cls, sentences: Sequence[Written]) -> Self:
        """Each token gets its commonest split."""
        splits: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        typed = Counter[str]()
        for tokens, words, _ in sentences:
            typed.update(tokens)
            for at, own in words.items():
                splits[_key(tokens[at])][tuple(map(_key, own))] += 1
        whole = Counter[str]()
        for token, count in typed.items():
            whole[_key(token)] += count
        whole -= Counter({key: each.total() for key, each in splits.items()})
        table = {key: list(each.most_common(1)[0][0]) for key, each in splits.items()}
        doubtful = {key for key in table if min(whole[key], splits[key].total()) > 1}
        usual = {key: words for key, words in table.items() if splits[key].total() >= whole[key]}
        marks, quoted = _marks_and_quoted(sentences, whole)
        others = sorted({*whole, *quoted} - usual.keys())
        endings = _rules(usual, others)
        backwards = {key[::-1]: _backwards(words) for key, words in usual.items()}
        rules = cls({}, {}, endings, _rules(backwards, [key[::-1] for key in others]))
        table = {key: words for key, words in table.items() if key in usual or key in doubtful}
        table = {key: [] for key in others if key in whole and rules.words_of(key)} | table
        table = _without_apostrophes(usual, whole) | table
        spelled = {token for token in typed if _key(token) in doubtful}
        return rules._replace(words=table, odds=_odds(sentences, spelled), marks=marks)

    @classmethod
    def from_state(cls, state: Sequence[Any]) -> Self:
        """From its fields as JSON gives them back."""
        words, odds, endings, beginnings, marks = state

        def checked(rules: Any) -> dict[str, Rule]:
            return {k: [int(n), str(end), *map(str, more)] for k, (n, end, *more) in rules.items()}

        words = {key: list(map(str, each)) for key, each in words.items()}
        odds = {key: {cue: float(x) for cue, x in each.items()} for key, each in odds.items()}
        return cls(words, odds, checked(endings), checked(beginnings), str(marks))

    def updated(self, later: "Splitter") -> "Splitter":
        """This, with what only a later treebank showed."""
        tables = zip(self._fields, self[:-1], later[:-1], strict=False)
        merged: dict[str, Any] = {name: {**new, **old} for name, old, new in tables}
        return self._replace(**merged)

    def tokens(self, line: str, known: Container[str], where: str = "The text") -> list[Token]:
        """The line's tokens, each with its words. `known` are the words that training had."""
        if not any(self):
            return [Token(text, (text,)) for text in tokenise(line, known, where)]
        found = tokenise(line, _Whole(known, self), where)
        texts = [part for text in found for part in self._parted(text, known)]
        tokens = []
        for at, text in enumerate(texts):
            odds = self.odds.get(_key(text))
            is_whole = odds and sum(odds.get(cue, 0.0) for cue in _cues(texts, at)) < 0
            tokens.append(Token(text, (text,) if is_whole else self.words_of(text) or (text,)))
        return tokens

    def words_of(self, token: str) -> list[str]:
        """The words that a token may stand for, in its own case, or none."""
        key = _key(token)
        words = self.words.get(key)
        if words is None and key[0].isalnum():
            words = _by_rule(key, self.endings)
        if words is None and key[-1].isalnum():
            words = _backwards(_by_rule(key[::-1], self.beginnings) or [])
        return _as_typed(words, key, token) if words else []

    def _parted(self, token: str, known: Container[str]) -> list[str]:
        """Cut a new token at the `marks`, but not in a number, an address or an ending."""
        key = _key(token)
        if token.isalnum() or token in known or key in self.words or _ADDRESS.search(key):
            return [token]
        affixes = (n for n in range(2, _LONGEST_AFFIX) if key[-n:] in self.endings)
        parts, start = list[str](), 0
        for found in _MARKS.finditer(token, 1, len(token) - max(affixes, default=0)):
            around = token[found.start() - 1] + token[found.end() : found.end() + 1]
            if token[found.start() :] in known and around[-1].isalpha():  # As French `-il`.
                parts.append(token[start : found.start()])
                start = found.start()
                break
            if found[1] in self.marks and len(around) == 2 and not around.isdigit():
                parts += [token[start : found.start()], found[0]]
                start = found.end()
        return [part for part in (*parts, token[start:]) if part]


@dataclass
class _Whole:
    """The tokens that must keep their punctuation: the known ones, and multiword ones."""

    known: Container[str]
    splitter: Splitter

    def __contains__(self, token: object) -> bool:
        text, splitter = str(token), self.splitter
        last = splitter._parted(text, self.known)[-1] if text[0].isalnum() else text
        return text in self.known or bool(splitter.words_of(last))


def _key(token: str) -> str:
    return folded(token).replace("\u2019", "'")


def _backwards(words: Sequence[str]) -> list[str]:
    return [word[::-1] for word in reversed(words)]


def _as_typed(words: list[str], key: str, token: str) -> list[str]:
    """`No` gives `Em o`. Words that spell their token are cut from it."""
    if "".join(words) == key and len(key) == len(token):
        letters = iter(token)
        return ["".join(next(letters) for _ in word) for word in words]
    if token.isupper() and len(token) > 1:
        return [word.upper() for word in words]
    return [words[0].capitalize() if token[0].isupper() else words[0], *words[1:]]


def _by_rule(key: str, rules: Mapping[str, Rule]) -> list[str] | None:
    """The rule of the longest ending."""
    for length in range(min(_LONGEST_AFFIX, len(key) - 1), 0, -1):
        if rule := rules.get(key[-length:]):
            return [key[: -rule[0]] + rule[1], *rule[2:]]
    return None


def _rules(splits: dict[str, list[str]], whole: Iterable[str]) -> dict[str, Rule]:
    """The endings whose tokens are mostly split in one way. Each distinct token counts once."""
    votes: dict[str, Counter[Any]] = defaultdict(Counter)
    for key, (first, *rest) in splits.items():
        stem = next((n for n in range(len(first), 0, -1) if key.startswith(first[:n])), 0)
        if stem < len(key) and stem >= max(2, len(rest[-1]) - 1):
            for start in range(max(1, stem - 2, len(key) - _LONGEST_AFFIX), stem + 1):
                votes[key[start:]][len(key) - stem, first[stem:], *rest] += 1
    keys, lengths = [*splits, *whole], set(map(len, votes))
    totals = Counter(
        key[-n:] for n in lengths for key in keys if len(key) > n and key[-n:] in votes
    )
    rules: dict[str, Rule] = {}
    for ending in sorted(votes, key=len):
        rule, count = votes[ending].most_common(1)[0]
        # Letters alone may end any word. With an apostrophe or a hyphen, one example will do.
        is_sure = count >= 3 and count >= 0.75 * totals[ending]
        is_marked = not ending[-rule[0] :].isalpha() and 2 * count > totals[ending]
        is_implied = any(rules.get(ending[n:]) == list(rule) for n in range(1, len(ending)))
        if (is_sure or is_marked) and not is_implied:
            rules[ending] = list(rule)
    return rules


def _without_apostrophes(
    splits: dict[str, list[str]], whole: Container[str]
) -> dict[str, list[str]]:
    """If the treebank's writers drop apostrophes, as in `dont`, they may do so in `havent` too."""
    bare = {
        key.replace("'", ""): [word.replace("'", "") for word in words]
        for key, words in splits.items()
        if "'" in key and "'" not in words
    }
    dropped = {
        tuple(words[1:]) for key, words in bare.items() if key in splits and words[-1] != "s"
    }
    return {
        k: words
        for k, words in bare.items()
        if tuple(words[1:]) in dropped and k not in whole and len(k) > 4
    }


def _marks_and_quoted(sentences: Sequence[Written], whole: Iterable[str]) -> tuple[str, set[str]]:
    """The marks that more often part two words than stand inside one, and the words that a
    closing quote follows, with it. Those look like `parents'`, but are two tokens."""
    parting, quoted = Counter[str](), set()
    for tokens, _, glued in sentences:
        for at in glued:
            mark = tokens[at + 1] if at + 1 < len(tokens) else ""
            if mark in ("'", "\u2019"):
                quoted.add(_key(tokens[at] + mark))
            elif at + 1 in glued and at + 2 < len(tokens) and _MARKS.fullmatch(mark):
                parting[mark[0]] += tokens[at][-1].isalpha() and tokens[at + 2][0].isalpha()
    for token in whole:
        if not (token.isalnum() or _ADDRESS.search(token)):
            parting.subtract(set(re.findall(r"(?<=[^\W\d])([^\w\s])\1*(?=[^\W\d])", token)))
    return "".join(sorted(+parting)), quoted


def _cues(tokens: Sequence[str], at: int) -> Iterator[str]:
    """What tells `its` for "it is" from `its` for "of it": the neighbours, and how they end."""
    yield from ("bias", f"own {tokens[at]}")
    for side, near in ("before", tokens[max(at - 1, 0) : at]), ("after", tokens[at + 1 : at + 2]):
        word = _key("".join(near))
        yield from (f"{side} {word}", f"{side} -{word[-2:]}")


def _odds(sentences: Sequence[Written], doubtful: set[str]) -> dict[str, dict[str, float]]:
    """Naive Bayes for each of these tokens. A rare cue is smoothed towards the token's own odds."""
    counts: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(lambda: [0, 0]))
    for tokens, words, _ in sentences:
        for at in (at for at, token in enumerate(tokens) if token in doubtful) if doubtful else ():
            own = counts[_key(tokens[at])]
            for cue in _cues(tokens, at):
                own[cue][at in words] += 1
    odds = {}
    for key, cues in counts.items():
        share = cues["bias"][1] / sum(cues["bias"])
        prior = math.log(share / (1 - share))
        odds[key] = {
            cue: round(0.7 * (math.log((split + share) / (whole + 1 - share)) - prior), 2)
            for cue, (whole, split) in cues.items()
        } | {"bias": round(prior, 2)}
    return odds


UNITS = ("lines", "paragraphs")

Offsets = list[tuple[int, int]]  # Each token's (start, end).

_LINE_END = re.compile(r"\r\n?|\n")
_BLANK_LINE = re.compile(r"(?>\r\n?|\n)[^\S\r\n]*+(?>\r\n?|\n)")
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_LONG = 200  # A sequence with this many tokens ends at the next end of a sentence.


class Tokeniser(NamedTuple):
    """A sequence is one of the text's `unit`s.

    For a model that learned from texts, a token is a run of letters and digits, or any other single
    character. A model that learned from tokens has their `known` words, and splits as they were.
    With `characters`, only Latin letters make runs, since names end inside other scripts' words.
    """

    unit: str = "lines"
    known: Container[str] | None = None
    splitter: Splitter = Splitter()
    characters: bool = False

    def tokens(self, line: str, where: str) -> list[Token]:
        """A line's tokens, each with its words, for a model that learned from tokens."""
        known = self.known or ()
        if not self.characters:
            return self.splitter.tokens(line, known, where)
        found = (found[0] for found in _token(True).finditer(line))
        texts = [part for text in found for part in ([text] if text in known else text)]
        check_length(len(texts), where, "Put each sentence on its own line.")
        return [Token(text, (text,)) for text in texts]

    def words(self, text: str, offsets: Offsets) -> list[str]:
        """What the model reads of a sequence. A lone character keeps the space before it."""
        if self.characters and self.known is None:
            return [" " * text[a - 1 : a].isspace() + text[a:b] for a, b in offsets]
        if self.known is None:
            return [text[start:end] for start, end in offsets]
        groups = ((text[a:b], len([*same])) for (a, b), same in itertools.groupby(offsets))
        return [
            w for token, n in groups for w in (self.splitter.words_of(token) if n > 1 else [token])
        ]

    def sequences(self, text: str, where: str = "The text") -> Iterator[Offsets]:
        """The tokens of each sequence that has any."""
        breaks = (found.end() for found in self._break.finditer(text))
        for start, end in itertools.pairwise([0, *breaks, len(text)]):
            tokens: Offsets = []
            for token in self._tokens(text, start, end, where):
                if len(tokens) >= _LONG and _ends_sentence(text, tokens, token):
                    yield tokens
                    tokens = []
                tokens.append(token)
                if len(tokens) > MAX_TOKENS:
                    check_length(len(tokens), where, "Break it into lines or paragraphs.")
            if tokens:
                yield tokens

    def parts(self, blocks: Iterable[str], where: str) -> Iterator[str]:
        """Regroup blocks of whole lines, so that no sequence lies in two of them."""
        rest = ""
        for block in blocks:
            rest += block
            cut = max((found.end() for found in self._break.finditer(rest)), default=0)
            if not cut:  # One long paragraph. Its last sequence may go on in the next block.
                cut = max((tokens[0][0] for tokens in self.sequences(rest, where)), default=0)
            yield rest[:cut]
            rest = rest[cut:]
        yield rest

    @property
    def _break(self) -> re.Pattern[str]:
        return _LINE_END if self.unit == "lines" else _BLANK_LINE

    def _tokens(self, text: str, start: int, end: int, where: str) -> Iterator[tuple[int, int]]:
        if self.known is None:
            yield from map(re.Match.span, _token(self.characters).finditer(text, start, end))
            return
        for token, words in self.tokens(text[start:end], where):
            start = text.index(token, start) + len(token)
            if "".join(words) == token:
                ends = itertools.accumulate(map(len, words), initial=start - len(token))
                yield from itertools.pairwise(ends)
            else:  # Each word has the whole token's place.
                yield from [(start - len(token), start)] * len(words)


def is_unspaced(character: str) -> bool:
    """Whether this is of a script that puts no spaces between words."""
    return bool(re.fullmatch(f"[{_UNSPACED}]", character))


@functools.cache
def _token(characters: bool) -> re.Pattern[str]:
    """An accent stays with its letter, and the parts of an emoji stay together."""
    codes = [n for n in range(0x300, 0x10000) if unicodedata.category(chr(n))[0] == "M"]
    runs = ([*run] for _, run in itertools.groupby(enumerate(codes), lambda kn: kn[1] - kn[0]))
    marks = "".join(f"{chr(run[0][1])}-{chr(run[-1][1])}" for run in runs)
    marks += "\xad\u200c\U0001f3fb-\U0001f3ff\U000e0020-\U000e01ef"
    letter, flag = rf"[^\W_{_UNSPACED}]", "[\U0001f1e6-\U0001f1ff]{2}"
    letter = r"[0-9A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f]" if characters else letter
    word = rf"{letter}++(?:[{marks}\u200d]++{letter}*+)*+"
    return re.compile(rf"{word}|{flag}|\S(?:[{marks}]|\u200d\S)*+")


def _ends_sentence(text: str, tokens: Offsets, following: tuple[int, int]) -> bool:
    """A stop counts after a word that is too long to be an initial or a title."""
    word, stop = (text[start:end] for start, end in tokens[-2:])
    spaced = following[0] > tokens[-1][1] and not text[following[0]].islower()
    return stop == "\u3002" or (stop in ".!?" and spaced and len(word) > 4)
