"""What a task needs, to be put in words.

The wording is each family's own. Its `text_form` module has:

- `describe(problem, x, partial)`, which gives the `Decision` that `TextObservation` shows.
- `answer_form(env)`, which gives `TextTask` an `AnswerForm`, if whole answers can be written.
- `short_names(name)`, if an action may be answered with less than its whole name.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from envs_registry import FAMILIES

from ..core.envs.single import StructuredEnv
from ..core.problem import Problem


class Decision(NamedTuple):
    """A state in words. None of it depends on the gold output."""

    task: str  # What to do, and what the actions mean.
    state: str  # The input, and the output so far.
    question: str  # What is being decided now. It is not shown once the episode is over.


class AnswerForm(ABC):
    """How a prompt asks for a whole output, and how that is written and read."""

    metric: str  # The default one for scores.

    def __init__(self, env: StructuredEnv) -> None:
        self.problem: Any = env.problem
        self.inputs, self.golds = env.examples.inputs, env.examples.golds_for_oracle()

    @abstractmethod
    def prompt(self, index: int) -> str:
        """The task, the labels, the form of the answer, and this example's input."""

    @abstractmethod
    def answer(self, index: int) -> str:
        """The gold output, in the form that the prompt asks for."""

    def likely_answer(self, index: int) -> str:
        """An answer that tells how long a good one is, and what marks it has."""
        return self.answer(index)

    @abstractmethod
    def read(self, index: int, text: str) -> Any:
        """The output that the text stands for, or None if it has none."""

    @abstractmethod
    def blank(self, index: int) -> Any:
        """The output that has nothing in it."""

    def metrics(self, outputs: Sequence[Any], indices: Sequence[int]) -> dict[str, float]:
        """The metrics that `evaluate` gives, for outputs of these examples."""
        return dict(self.problem.metrics(outputs, [self.golds[index] for index in indices]))

    def score(self, index: int, output: Any, metric: str) -> float:
        """One output's metric, from 0 for the worst to 1 for the best."""
        return self.metrics([output], [index])[metric] / 100


def form_function(problem: Problem, name: str) -> Any:
    """A function of the problem's `text_form` module, or None if it has no such function."""
    family = FAMILIES.get(problem.family)
    return family and getattr(family.module("text_form"), name, None)


def describe(problem: Any, x: Any, partial: Any) -> Decision:
    """A state in words. A user's own `Task` is described by its docstring and its `show`."""
    if function := form_function(problem, "describe"):
        decision: Decision = function(problem, x, partial)
        return decision
    return Decision(task_in_words(problem), problem.show(x, partial), "Choose the next action.")


def task_in_words(problem: Any) -> str:
    """What a plain task asks for: the first paragraph of its docstring, if it has one."""
    written = (type(problem.task).__doc__ or "").strip().partition("\n\n")[0]
    is_generated = written.startswith(f"{problem.title}(")  # As a dataclass's is.
    task = " ".join(written.split()) if not is_generated else ""
    return task or f"{problem.title}. Build the output for the input, one action at a time."
