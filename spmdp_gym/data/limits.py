"""The limits that several readers and tasks share. docs/limits.md lists them all."""

from ..errors import InputError
from .tree import Tree

MAX_TOKENS = 100_000
"""The most tokens in one sequence."""

MAX_LINE = 10_000_000
"""The most characters in one line of a file that is read by lines."""

MAX_UNPACKED_BYTES = 500_000_000
"""The most that a compressed file may unpack to, where all of it is held in memory."""


# How large a document of HTML, XML or text may be.
MAX_BYTES = 50_000_000
MAX_TAGS = 2_000_000
MAX_LEAVES = 200_000
MAX_DEPTH = 200
MAX_RUN_BYTES = 10_000_000  # The same as libxml2 allows.
MAX_NAME = 1000  # With its namespace, which every element would repeat.
# libxml2 lets entities make a document five times as long. Tags in them escape MAX_TAGS.
MAX_BYTES_WITH_ENTITY_TAGS = 1_500_000

TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} elements."
TOO_LONG = "a run of text or a name is longer than the limit (10 MB for text)."
LONG_NAME = f"a name, with its namespace, is longer than the limit of {MAX_NAME:,} characters."


def check_length(tokens: int, where: str, advice: str = "Split it.") -> None:
    """Refuse a sequence with too many tokens."""
    if tokens > MAX_TOKENS:
        raise InputError(
            f"{where}: a sequence has more than the limit of {MAX_TOKENS:,} tokens. {advice}"
        )


def check_size(size: int, source: str) -> None:
    """Refuse a document of this many bytes, if that is too many."""
    if size > MAX_BYTES:
        raise InputError(f"{source}: larger than the limit of {MAX_BYTES:,} bytes. Split it.")


def check_tags(tags: int, source: str) -> None:
    """Refuse a document with this many tags or lines, if that is too many."""
    if tags > MAX_TAGS:
        raise InputError(f"{source}: more than the limit of {MAX_TAGS:,} tags or lines. Split it.")


def check_limits(tree: Tree, source: str) -> None:
    """Refuse a tree that is too deep or has too many leaves."""
    leaves, level = 0, [tree]
    for _ in range(MAX_DEPTH):
        children = [child for element in level for child in element.children]
        leaves += sum(isinstance(child, str) and bool(child.strip()) for child in children)
        level = [child for child in children if isinstance(child, Tree)]
        if not level:
            break
    if level:
        raise InputError(f"{source}: {TOO_DEEP}")
    check_leaves(leaves, source)


def check_leaves(leaves: int, source: str) -> None:
    """Refuse a document with this many leaves, if that is too many."""
    if leaves > MAX_LEAVES:
        raise InputError(f"{source}: {leaves:,} leaves, and the limit is {MAX_LEAVES:,}. Split it.")
