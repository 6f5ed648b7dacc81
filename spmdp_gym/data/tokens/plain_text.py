"""Splits plain text into words and punctuation marks, in two ways.

`tokenise` is for taggers and parsers. It changes no character, and follows the tokens of their
training data. `tokens_of` and `sentences_of` are for text generation. They follow fixed rules and
straighten quotes, and `text_of` joins their tokens again.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any

from ..limits import MAX_TOKENS, check_length
from ..text import TextStream, in_parts, split_lines

_WORD = re.compile(r"(?:\S|(?<=\d)[\xa0\u202f](?=\d))+")  # A number may hold no-break spaces.
_UNSPACED = re.compile(
    r"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff"
    r"\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]+)"
)
_MARK = re.compile(r"([.!?-])\1*|.")
_CLITIC = re.compile(r"(?:n['\u2019]t|['\u2019][a-z]{1,2})\Z", re.IGNORECASE)
_ELISION = re.compile(r"[a-z]{1,6}['\u2019](?=\w)", re.IGNORECASE)
_INITIALS = re.compile(r"(?:[^\W\d_]\.){2,}")
_MOST_MARKS = 3  # The most punctuation marks that a known token may have on one side.


def stream_plain_text(
    stream: TextStream, split: Callable[[str, str], list[Any]], size: float = math.inf
) -> Iterator[list[tuple[str, list[Any]]]]:
    """Each line that has any tokens, with those, in parts of about `size` characters.

    `split` takes a line, and what messages call it.
    """
    lines = enumerate(stream.lines(), 1)
    sentences = ((line, split(line, f"{stream.source}, line {number}")) for number, line in lines)
    return in_parts((each for each in sentences if each[1]), size, lambda each: len(each[0]))


def tokenise(line: str, known: Container[str] = (), where: str = "The text") -> list[str]:
    """Split at spaces, and separate punctuation from words, except within a `known` token.

    Joining the tokens gives the line without its spaces.
    """
    tokens: list[str] = []
    for found in _WORD.finditer(line):
        word = found[0]
        if len(word) > MAX_TOKENS:
            check_length(len(word), where, "This line has no space in as many characters.")
        if word in known or (word.isascii() and word.isalnum()):
            tokens.append(word)
        else:
            for number, part in enumerate(_UNSPACED.split(word)):
                tokens += _longest_known(part, known) if number % 2 else _parted(part, known)
        if len(tokens) > MAX_TOKENS:
            check_length(len(tokens), where, "Put each sentence on its own line.")
    return tokens


def _longest_known(run: str, known: Container[str]) -> Iterator[str]:
    """Some scripts have no spaces. Take the longest known word, or else a character."""
    start, longest = 0, 16 if run < "\u3000" else 6  # Thai and its neighbours have longer words.
    while start < len(run):
        words = (run[start : start + length] for length in range(longest, 1, -1))
        yield (word := next((word for word in words if word in known), run[start]))
        start += len(word)


def _parted(word: str, known: Container[str]) -> list[str]:
    start, stop = 0, len(word)
    while start < stop and _is_mark(word[start]):
        start += 1
    while start < stop and _is_mark(word[stop - 1]):
        stop -= 1
    if start == stop:
        return _marks(word)
    # A hashtag, a handle and a signed or fractional number keep their first character.
    sign = word[start - 1] if start else ""
    start -= sign in ("#", "@") or (sign in ("-", ".") and word[start].isdigit())
    for end in range(min(stop + _MOST_MARKS, len(word)), stop, -1):
        if _is_known(word[start:end], known) or _INITIALS.fullmatch(word, start, end):
            stop = end
            break
    return [*_marks(word[:start]), *_without_clitics(word[start:stop], known), *_marks(word[stop:])]


def _without_clitics(word: str, known: Container[str]) -> list[str]:
    """Split `don't` into `do n't`, and `l'eau` into `l' eau`, if the training data did."""
    if not _is_known(word, known):
        for found in _CLITIC.search(word, 1), _ELISION.match(word):
            if found and _is_known(found[0].lower().replace("\u2019", "'"), known):
                cut = found.start() or found.end()
                return [word[:cut], word[cut:]]
    return [word]


def _is_known(word: str, known: Container[str]) -> bool:
    return unicodedata.normalize("NFC", word) in known


def _is_mark(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] == "P" or category == "Sc"


def _marks(text: str) -> list[str]:
    return [found[0] for found in _MARK.finditer(text)]


# The rules for text generation.


UNKNOWN = "<unk>"

_MARKS = (
    r"""!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~¡¿«»„—–…।؟،\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f"""  # noqa: RUF001
)
_KANA_AND_HAN = r"\u3040-\u30ff\u3400-\u9fff"  # Kana and Han have no spaces, so each is a token.
_LETTERS = rf"[^\s{_MARKS}{_KANA_AND_HAN}]+"
_TOKEN = re.compile(rf"{UNKNOWN}|{_LETTERS}(?:(?:['.-]|(?<=\d)[,:](?=\d)){_LETTERS})*|\S")
_NOT_A_MARK = re.compile(rf"[^{_MARKS}]")
_WIDE = re.compile(rf"[{_KANA_AND_HAN}\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f]")
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_ENDS = frozenset(".!?।؟\u3002\uff01\uff1f")
_CLOSING = frozenset(",;:)]}»…%،") | _ENDS
_OPENING = frozenset("([{«¡¿$")
_TITLES = frozenset(("Mr", "Mrs", "Ms", "Dr", "St", "Prof", "Jr", "Sr", "U.S"))
# A text with fewer sentence ends than one in this many tokens is a list, with an item a line.
_TOKENS_AN_END = 100


def tokens_of(text: str) -> list[str]:
    """Split text into tokens. Accents are composed, quotes straightened, and `--` is a dash."""
    return _TOKEN.findall(unicodedata.normalize("NFC", text).translate(_PLAIN).replace("--", "—"))


def is_word(token: str) -> bool:
    """Whether a token is more than punctuation."""
    return bool(_NOT_A_MARK.search(token))


def text_of(tokens: Sequence[str]) -> str:
    """Join tokens with the usual spaces. This is the reverse of `tokens_of`."""
    parts: list[str] = []
    glued, quoting = True, False
    for token in tokens:
        quoting ^= token == '"'
        closes = token in _CLOSING or (token == '"' and not quoting)
        wide = bool(parts and _WIDE.match(token) and _WIDE.match(parts[-1][-1]))
        parts.append(token if glued or closes or wide else f" {token}")
        glued = token in _OPENING or (token == '"' and quoting)
    return "".join(parts)


def sentences_of(text: str) -> list[list[str]]:
    """A sentence ends at a full stop or a blank line. In a text with hardly any full stop, such
    as a list of titles, each line is one."""
    lines = [tokens_of(line) for line in split_lines(text)]
    ends = sum(token in _ENDS for line in lines for token in line)
    if ends * _TOKENS_AN_END < sum(map(len, lines)):
        return [line for line in lines if line]
    paragraphs: list[list[str]] = [[]]
    for line in lines:
        if line:
            paragraphs[-1] += line
        else:
            paragraphs.append([])
    return [sentence for paragraph in paragraphs for sentence in _sentences(paragraph)]


def pieces(tokens: Sequence[str], limit: int) -> Iterator[Sequence[str]]:
    """A sentence in parts of at most `limit` tokens, cut after a `;`, `:` or `,` if possible."""
    start = 0
    while len(tokens) - start > limit:
        late = range(start + limit, start + limit // 2, -1)
        cut = next((k for mark in ";:," for k in late if tokens[k - 1] == mark), start + limit)
        yield tokens[start:cut]
        start = cut
    yield tokens[start:]


def _sentences(tokens: list[str]) -> Iterator[list[str]]:
    start, ending, quoting = 0, False, False
    for k, token in enumerate(tokens):
        if ending and not (token in _CLOSING or (token == '"' and quoting)):
            yield tokens[start:k]
            start, ending = k, False
        quoting ^= token == '"'
        if token in _ENDS:
            before = tokens[k - 1] if k else ""
            is_initial = len(before) == 1 and before.isupper() and before != "I"
            ending = not (token == "." and (is_initial or before in _TITLES))
        elif token in ",;:":
            ending = False
    if start < len(tokens):
        yield tokens[start:]
