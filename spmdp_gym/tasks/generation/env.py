"""What the generation environments share."""

from typing import Any

from ...core.env import StructuredEnv
from ...core.problem import Examples
from .problem import GenerationProblem

_SIZES = {"small": 300, "medium": 2000}  # The most examples of each.


class GenerationEnv(StructuredEnv):
    """Its action space is the problem's symbols."""

    def __init__(
        self, problem: GenerationProblem, examples: Examples, corpus: str | None, /, **options: Any
    ) -> None:
        options.setdefault("max_actions", problem.n_symbols)
        super().__init__(problem, examples, corpus, **options)

    @property
    def traits(self) -> dict[str, Any]:
        """With a `size`, since few examples need many passes."""
        size = next((name for name, most in _SIZES.items() if self.n_examples <= most), "large")
        return super().traits | {"size": size}
