"""How the commands reach a family's `files` module, which reads and writes the user's files.

Such a module may have these functions:

- `read(problem, path, encoding)` gives a file's examples, for `spmdp evaluate --test`.
- `convert(problem, job, *, ...)` does `spmdp predict`. Its keyword-only parameters are the flags
  that it takes. To give one family a new flag, add a parameter there and an option to the command.
- `breakdown(problem, outputs, golds)` gives the `Breakdown` that `spmdp evaluate` shows, or None.
- `shortfall(problem, outputs, golds)` says what a new model gets wrong on its own examples, or "".
- `sample_input(prime, target)` and `sheet(x, outputs, target)` do `spmdp sample`.
"""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from envs_registry import FAMILIES

from .core.problem import Examples, Problem
from .data.outputs import Outputs
from .errors import InputError

Predict = Callable[[Sequence[Any]], list[Any]]  # From raw inputs to outputs.


@dataclasses.dataclass(frozen=True)
class Job:
    """One run of `spmdp predict`."""

    predict: Predict
    source: Path  # `-` is standard input.
    target: Path | None  # None writes to `stdout`.
    stdout: TextIO
    report: Callable[[InputError], object]  # Told of each bad file in a folder. The rest go on.
    outputs: Outputs = dataclasses.field(default_factory=Outputs)

    def write(self, texts: str | Iterable[str]) -> None:
        """Write the result, a part at a time. The target is checked before the first is made."""
        self.outputs.deliver(texts, self.target, self.stdout)


class Breakdown(NamedTuple):
    """Scores in more detail than the metrics, such as one row for each type of entity."""

    rows: list[dict[str, str | int | float]]  # A table. The keys are the columns' names.
    notes: list[str]  # Lines to print under it.


def file_function(problem: Problem, name: str) -> Any:
    """A function of the problem's `files` module, or None if it has no such function."""
    family = FAMILIES.get(problem.family)
    return family and getattr(family.module("files"), name, None)


def read_examples(problem: Problem, path: Path, encoding: str | None = None) -> Examples:
    """Inputs and gold outputs from a file or folder in the family's format."""
    if not (read := file_function(problem, "read")):
        raise InputError("This task has no file format. Evaluate it from Python.")
    return read(problem, path, encoding)


def breakdown(problem: Problem, outputs: Sequence[Any], golds: Sequence[Any]) -> Breakdown | None:
    """The family's detailed scores, if it has any."""
    function = file_function(problem, "breakdown")
    return function(problem, outputs, golds) if function else None


def convert(problem: Problem, job: Job, **flags: Any) -> None:
    """Write the predictions for `job.source`. A flag that is None was not given."""
    if not (function := file_function(problem, "convert")):
        raise InputError("This task has no file format. Call predict from Python.")
    given = {name: value for name, value in flags.items() if value is not None}
    for name in sorted(given.keys() - inspect.signature(function).parameters.keys()):
        flag = f"--{name.replace('_', '-')}"
        raise InputError(f"A model for {problem.family} takes no {flag}. Leave it out.")
    if not job.source.is_dir():  # Of a folder, the family says which files it reads.
        job.outputs.reads(job.source)
    function(problem, job, **given)
