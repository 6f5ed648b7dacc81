"""What is shown of a prime and its continuation."""

from typing import Any

from ....data.tokens.plain_text import text_of, tokens_of
from ....render import scenes
from ..batch import Progress
from .primes import prime_of


def scene(x: Any, state: Progress) -> scenes.Passage:
    """The prime, with its unread part in brackets, and what has been written after it."""
    tokens = tokens_of(prime := prime_of(x))
    read, unread = text_of(tokens[: state.steps]), text_of(tokens[state.steps :])
    shown = f"{read} [{unread}]".lstrip() if unread else read
    lines = [(f"prime: {shown}", "given")] if prime else []
    return scenes.Passage([*lines, (f"text:  {state.written()}", "")])


class Review(scenes.Review):
    """The oracle marks the steps, since one slip shifts every symbol after it."""

    def gold_scene(self) -> scenes.Scene:
        steps = len(self.problem.symbols(prime_of(self.x))) + len(self.problem.symbols(self.gold))
        return self.scene(Progress(self.gold, steps, ended=True))
