"""`TextTask`: a split as prompts and whole answers, with the task's metric as the reward."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from ..core.envs.seals import sealed_by
from ..core.plain_tasks.env import TaskProblem
from ..core.resolved import structured
from ..errors import InputError, check_choice
from .chat import final_answers
from .forms import AnswerForm, Decision, describe, form_function
from .plain_form import PlainForm

__all__ = ["AnswerForm", "Decision", "TextTask", "describe", "form_function"]


class TextTask:
    """Presents an env's split to a language model, which writes each output in one answer.

    It takes an env of text labelling, parsing, trees, alignment, simplification or a plain `Task`.
    `metric` is the one of `evaluate`'s metrics that scores an answer. The default is `span_f1`
    where labels mark spans, a plain task's `loss`, and otherwise the task's first.

    An answer has one of these forms:

    - Labelled tokens: a line `Ada B-PER` for each word. `Ada: B-PER`, `Ada/B-PER`, a table and the
      labels alone are read too. A space in a label is written as `_`.
    - Texts with spans: `[{"text": "Ada", "label": "PER"}]`. `"occurrence": 2` picks a later one.
    - Parsing: a line `1 Ada 2 nsubj` for each word, or CoNLL-U.
    - Trees: the XML document, or the record in JSON. The prompt has the page's texts, each after
      its element's name and class, and is never cut short.
    - Alignment: links such as `0-0 1-2`, or `none`. The score is 1 minus `aer`.
    - Simplification: the shortened sentence.
    - A plain `Task`: a line for each action, played up to the first illegal one. The prompt has the
      first paragraph of the class's docstring, and its `show`. A score is 1 at a loss of 0, and 0
      at the loss of the empty output, or of random play if that is higher. With an `input_loss` it
      is 0.5 at the loss of random play, and an unfinished answer is unreadable.

    Reasoning that ends with `</think>` or the like is skipped. If an answer is marked, as by
    `<answer>` tags or a LaTeX box, only the last marked part is read. A word that is left out or
    invented is one mistake, but malformed XML or JSON scores 0. So does an answer of over 10,000
    characters plus four times those of its prompt and gold answer. If the gold output has no span,
    only an answer with none scores 1.
    """

    metric: str  # The name of the metric that `score` follows.

    @sealed_by(())  # It keeps the gold outputs, for the methods that check the seals.
    def __init__(self, env: Any, metric: str | None = None) -> None:
        self._env = inner = structured(env)
        is_plain = isinstance(inner.problem, TaskProblem)
        if not (
            make_form := PlainForm if is_plain else form_function(inner.problem, "answer_form")
        ):
            raise InputError(
                f"TextTask has no text form for {inner.spec.id if inner.spec else 'this task'}. "
                "It takes text labelling, parsing, trees, alignment, simplification and your own "
                "Task. TextObservation plays any task, one action at a time."
            )
        self._form: AnswerForm = make_form(inner)
        self.metric = self._form.metric if metric is None else metric
        check_choice("metric", self.metric, self._form.metrics([self._form.blank(0)], [0]))
        self._written: dict[int, tuple[str, str]] = {}  # An example's prompt and a likely answer.

    @functools.cached_property
    def prompts(self) -> list[dict[str, Any]]:
        """A `{"prompt": str, "index": int}` for each example of the split."""
        return [{"prompt": self._form.prompt(k), "index": k} for k in range(self._env.n_examples)]

    def answer(self, index: int) -> str:
        """The gold output, in the form that the prompt asks for."""
        self._env.check_open("TextTask.answer")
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
        self._env.check_open("A TextTask's score")
        if index not in self._written:
            self._written[index] = self._form.prompt(index), self._form.likely_answer(index)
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
