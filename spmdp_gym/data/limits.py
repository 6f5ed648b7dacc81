"""The limits that several readers and tasks share. docs/limits.md lists them all."""

from ..errors import InputError

MAX_TOKENS = 100_000
"""The most tokens in one sequence."""

MAX_LINE = 10_000_000
"""The most characters in one line of a file that is read by lines."""

MAX_UNPACKED_BYTES = 500_000_000
"""The most that a gzip file may unpack to, where all of it is held in memory."""


def check_length(tokens: int, where: str, advice: str = "Split it.") -> None:
    """Refuse a sequence with too many tokens."""
    if tokens > MAX_TOKENS:
        raise InputError(
            f"{where}: a sequence has more than the limit of {MAX_TOKENS:,} tokens. {advice}"
        )
