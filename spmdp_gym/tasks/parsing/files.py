"""What `spmdp predict` gives a parser: CoNLL-U, a tagger's columns, or plain text."""

from collections.abc import Iterator

from ...data.formats.column_shape import WORD_NAMES
from ...data.formats.columns import Table, stream_columns
from ...data.formats.conllu import Treebank, as_treebank, stream_conllu
from ...data.formats.detection import CHUNK, input_format
from ...data.formats.plain_text import stream_plain_text
from ...data.text import TextStream
from ...errors import InputError
from .lexicon import Lexicon, Word
from .treebanks import UNTAGGED

NO_TAGS = (
    "no word has a tag, but the parser was trained with them. "
    "Tag first: spmdp predict TAGGER INPUT | spmdp predict PARSER -"
)

_TAG_NAMES = ("predicted", "upos", "pos", "postag", "tag")
_WORDS_CHUNK = CHUNK // 4  # A word takes far fewer characters here than in CoNLL-U.


class _AnyCase(frozenset[str]):
    """Words in lower case, which a word in any case may be among."""

    def __contains__(self, word: object) -> bool:
        return super().__contains__(str(word).lower())


def stream_treebanks(
    stream: TextStream, format: str | None, lexicon: Lexicon
) -> Iterator[Treebank]:
    """The file as CoNLL-U, a part at a time."""
    source, needs_tags = stream.source, UNTAGGED not in lexicon.tags
    match input_format(stream, format, set(lexicon.tags), widest=2):
        case "conllu":
            yield from stream_conllu(stream, CHUNK)
        case "columns":
            for table in stream_columns(stream, _WORDS_CHUNK):
                yield as_treebank(source, _words(table, needs_tags))
        case "text" if needs_tags:
            raise InputError(f"{source}: is plain text, so {NO_TAGS}")
        case "text":
            for part in stream_plain_text(stream, _AnyCase(lexicon.words), _WORDS_CHUNK):
                yield as_treebank(source, ([(form, UNTAGGED) for form in x] for x in part))
        case _:
            raise InputError(f"{source}: is JSON Lines. A parser reads CoNLL-U, columns or text.")


def _words(table: Table, needs_tags: bool) -> list[list[Word]]:
    """The word is first and its tag last, unless a header says otherwise."""
    shape = table.shape
    word, tag = shape.find(WORD_NAMES) or 0, shape.find(_TAG_NAMES)
    tag = shape.width - 1 if tag is None else tag
    if table.lines and word == tag and needs_tags:
        raise table.error(table.lines[0], NO_TAGS)
    if table.lines and shape.width > 3 and not shape.header:
        cause = f"{shape.width} columns, but a parser reads a word and its tag, or CoNLL-U's 10."
        raise table.error(table.lines[0], cause)
    tags = [UNTAGGED] * len(table.lines) if word == tag else table.column(tag)
    return table.by_sentence(list(zip(table.column(word), tags, strict=True)))
