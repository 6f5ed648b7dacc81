"""`TextTask`: a split as prompts and whole answers, with the task's metric as the reward.

The wording is each family's own. Its `text_form` module has:

- `describe(problem, x, partial)`, which gives the `Decision` that `TextObservation` shows.
- `answer_form(env)`, which gives `TextTask` an `AnswerForm`, if whole answers can be written.
- `short_names(name)`, if an action may be answered with less than its whole name.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from envs_registry import FAMILIES

from ..core.envs.single import StructuredEnv
from ..core.problem import Problem
from ..core.resolved import structured
from ..errors import InputError, check_choice
from .chat import final_answers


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
    written = (type(problem.task).__doc__ or "").strip().partition("\n\n")[0]
    is_generated = written.startswith(f"{problem.title}(")  # As a dataclass's is.
    task = " ".join(written.split()) if not is_generated else ""
    task = task or f"{problem.title}. Build the output for the input, one action at a time."
    return Decision(task, problem.show(x, partial), "Choose the next action.")


class TextTask:
    """Presents an env's split to a language model, which writes each output in one answer.

    It takes an env of text labelling, parsing, trees, alignment or simplification. `metric` is the
    one of `evaluate`'s metrics that scores an answer. The default is `span_f1` where labels mark
    spans, and otherwise the task's first.
    """

    metric: str  # The name of the metric that `score` follows.

    def __init__(self, env: Any, metric: str | None = None) -> None:
        self._env = inner = structured(env)
        if not (make_form := form_function(inner.problem, "answer_form")):
            raise InputError(
                f"TextTask has no text form for {inner.spec.id if inner.spec else 'this task'}. "
                "It takes text labelling, parsing, trees, alignment and simplification. "
                "TextObservation plays any task, one action at a time."
            )
        self._form: AnswerForm = make_form(inner)
        self.metric = self._form.metric if metric is None else metric
        check_choice("metric", self.metric, self._form.metrics([self._form.blank(0)], [0]))
        self._written: dict[int, tuple[str, str]] = {}  # An example's prompt and gold answer.

    @functools.cached_property
    def prompts(self) -> list[dict[str, Any]]:
        """A `{"prompt": str, "index": int}` for each example of the split."""
        return [{"prompt": self._form.prompt(k), "index": k} for k in range(self._env.n_examples)]

    def answer(self, index: int) -> str:
        """The gold output, in the form that the prompt asks for."""
        return self._form.answer(self._env.check_index(index))

    def score(self, index: int, text: Any) -> float:
        """How good an answer is, from 0 to 1. Text that cannot be read scores 0.

        `text` is a string, or chat messages, of which the assistant's last one counts.
        """
        index = self._env.check_index(index)
        output = self._read(index, text)
        return 0.0 if output is None else self._form.score(index, output, self.metric)

    def reward(self, completions: Sequence[Any], index: Sequence[int], **rest: Any) -> list[float]:
        """`score` for each completion, as TRL calls a reward function. It ignores `rest`."""
        _check_list("reward", completions)
        if not hasattr(index, "__len__") or len(index) != len(completions):
            raise InputError(f"reward needs an index for each of {len(completions)} completions.")
        return list(map(self.score, index, completions))

    def metrics(self, answers: Sequence[Any]) -> dict[str, float]:
        """What `evaluate` gives, for an answer to each prompt in order, or to the first ones.

        `unreadable` is the percentage of answers that could not be read. Each counts as an empty
        output.
        """
        _check_list("metrics", answers)
        if not 0 < len(answers) <= self._env.n_examples:
            raise InputError(f"{len(answers)} answers do not fit {self._env.n_examples} prompts.")
        read = [self._read(index, text) for index, text in enumerate(answers)]
        outputs = [self._form.blank(k) if y is None else y for k, y in enumerate(read)]
        unreadable = 100 * sum(y is None for y in read) / len(read)
        return self._form.metrics(outputs, range(len(read))) | {"unreadable": unreadable}

    def _read(self, index: int, completion: Any) -> Any:
        if index not in self._written:
            self._written[index] = self._form.prompt(index), self._form.answer(index)
        texts = final_answers(_text_of(completion), *self._written[index])
        outputs = (self._form.read(index, text) for text in texts)
        return next((output for output in outputs if output is not None), None)


def _check_list(user: str, answers: Any) -> None:
    if isinstance(answers, str | Mapping) or not hasattr(answers, "__len__"):
        raise InputError(f"{user} needs a list of answers, not {answers!r:.60}.")


def _text_of(completion: Any) -> str:
    """A string, or the text of the assistant's last message. A tool call has none."""
    if isinstance(completion, str) or completion is None:
        return completion or ""
    messages = [completion] if isinstance(completion, Mapping) else completion
    if not (isinstance(messages, list | tuple) and all(isinstance(m, Mapping) for m in messages)):
        raise InputError(f"An answer is a string or chat messages, not {completion!r:.60}.")
    own = [each for each in messages if each.get("role", "assistant") == "assistant"]
    content = own[-1].get("content") if own else None
    if isinstance(content, list):  # Typed parts, such as {"type": "text", "text": "..."}.
        parts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
        return "".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""
