"""Running text as sentences of tokens, and back. A token is a word or a punctuation mark."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from ..text import split_lines

UNKNOWN = "<unk>"

_MARKS = (
    r"""!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~¡¿«»„—–…।؟،\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f"""  # noqa: RUF001
)
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"  # Kana and Han have no spaces, so each is a token.
_LETTERS = rf"[^\s{_MARKS}{_UNSPACED}]+"
_TOKEN = re.compile(rf"{UNKNOWN}|{_LETTERS}(?:(?:['.-]|(?<=\d)[,:](?=\d)){_LETTERS})*|\S")
_WORD = re.compile(rf"[^{_MARKS}]")
_WIDE = re.compile(rf"[{_UNSPACED}\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f]")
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
    return bool(_WORD.search(token))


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
