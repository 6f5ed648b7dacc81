"""What is shown of an alignment, and which of an episode's links were wrong or missed."""

import itertools
from collections.abc import Iterable

from ...data.tokens.bitext import Pair
from ...render import scenes
from ...render.scenes import Matrix, looks, quoted
from .rules import Alignment


def scene(x: Pair, state: Alignment) -> Matrix:
    """The source runs down and the target across."""
    return Matrix(x[0], x[1], dict.fromkeys(state.links, "link"), state.word)


class Review(scenes.Review):
    """A link is wrong if it is not even possible, and moving on is if a sure link is missing."""

    complete = True

    def mistakes(self, states: Iterable[Alignment]) -> dict[int, str]:
        (source, target), found = (list(map(quoted, side)) for side in self.x), {}
        for step, (before, after) in enumerate(itertools.pairwise(states)):
            word, wrong = source[before.word], self._wrong(after) - self._wrong(before)
            if partners := " and ".join(target[j] for _, j in sorted(wrong)):
                verb = "does not link" if after.word == before.word else "links"
                found[step] = f"The gold output {verb} {word} with {partners}."
        return found

    def scene(self, state: Alignment) -> Matrix:
        links, wrong = set(state.links), self._wrong(state)
        cells = {link: looks(link=link in links, wrong=link in wrong) for link in links | wrong}
        key = [("link", "link"), ("link wrong", "wrong link"), ("wrong", "missed link")]
        return scene(self.x, state)._replace(cells=cells, key=key)

    def gold_scene(self) -> Matrix:
        cells = dict.fromkeys(self.gold.possible, "stack") | dict.fromkeys(self.gold.sure, "link")
        key = [("link", "sure link"), ("stack", "possible link")]
        return Matrix(self.x[0], self.x[1], cells, -1, key)

    def _wrong(self, state: Alignment) -> set[tuple[int, int]]:
        missed = {(i, j) for i, j in self.gold.sure.difference(state.links) if i < state.word}
        return missed | (set(state.links) - self.gold.possible)
