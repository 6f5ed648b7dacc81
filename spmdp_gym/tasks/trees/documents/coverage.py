"""What the user is told before training: how much of the targets can be produced."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ....data.tree import Tree
from ..inputs.leaves import Leaf
from ..targets.alignment import Sources, longest_move


@dataclass(frozen=True)
class Coverage:
    """How much of the targets' text the inputs hold, and what it takes to put it in place."""

    leaves: int
    missing: tuple[tuple[str, str], ...]
    """The (example, text) of each target leaf that its input lacks."""
    unused: int
    """Input leaves that no target holds."""
    longest_move: int

    @classmethod
    def measure(
        cls,
        names: Sequence[str],
        inputs: Sequence[Sequence[Leaf]],
        outputs: Sequence[Tree],
        aligned: Sequence[Sources],
    ) -> Coverage:
        leaves = unused = move = 0
        missing: list[tuple[str, str]] = []
        for name, supplied, output, sources in zip(names, inputs, outputs, aligned, strict=True):
            wanted = list(output.texts())
            lacking = [(name, t) for t, at in zip(wanted, sources, strict=True) if at is None]
            leaves += len(wanted)
            missing += lacking
            unused += len(supplied) - len(wanted) + len(lacking)
            move = max(move, longest_move(sources))
        return cls(leaves, tuple(missing), unused, move)

    def report(self, cut: bool, examples: int = 5) -> list[str]:
        """A few lines for the user."""
        found = self.leaves - len(self.missing)
        share = 1000 * found // max(self.leaves, 1) / 10
        lines = [
            f"The inputs hold {share:g}% of the targets' text: {found:,} of {self.leaves:,} leaves."
        ]
        if self.missing:
            cause = (
                "No way was found to cut them out"
                if cut
                else "Without cut=true, text is only moved"
            )
            lines.append(f"{cause}, so these cannot be produced:")
            distinct = list({text: name for name, text in reversed(self.missing)}.items())[::-1]
            for text, name in distinct[:: max(len(distinct) // examples, 1)][:examples]:
                lines.append(f"  {name}: {text if len(text) <= 60 else text[:57] + '...'!r}")
        return lines
