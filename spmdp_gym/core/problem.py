"""`Problem`: what was fitted on the training data, and all that a model needs to predict."""

import contextlib
import dataclasses
import gc
import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from envs_registry import FAMILIES

from ..errors import InputError, check_choice
from ..features.ids import FeatureSpace
from ..render.scenes import Scene
from ..render.terminal import as_text
from .batch import Batch
from .candidates import Candidates
from .user_values import copied


@dataclasses.dataclass(frozen=True)
class Examples:
    """Raw inputs, with their gold outputs where those are known."""

    inputs: Sequence[Any]
    golds: Sequence[Any] | None = None
    # For sentences from a treebank, how each was written (`conllu.Written`).
    written: Sequence[Any] | None = dataclasses.field(default=None, kw_only=True, compare=False)

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def index_limit(self) -> int:
        """Examples have numbers below this. Generated ones go on beyond their `len`."""
        return len(self)

    def golds_for_oracle(self) -> Sequence[Any]:
        """The gold outputs. Raises an error if there are none."""
        if self.golds is None:
            raise InputError("An oracle needs gold outputs.")
        return self.golds

    def copied(self) -> Self:
        """The same examples, sharing no list, dictionary or array with these."""
        inputs, golds = copied((self.inputs, self.golds))
        return dataclasses.replace(self, inputs=inputs, golds=golds)

    def take(self, chosen: Sequence[int] | np.ndarray) -> "Examples":
        """The examples at these indices."""
        golds = None if self.golds is None else [self.golds[i] for i in chosen]
        written = None if self.written is None else [self.written[i] for i in chosen]
        return Examples([self.inputs[i] for i in chosen], golds, written=written)


class Scores(dict[str, float]):
    """Metrics that say which columns of the scored data the model was given."""

    gold_columns: Sequence[str] = ()

    def __repr__(self) -> str:
        return f"{super().__repr__()} with gold {', '.join(self.gold_columns)}"


class Problem(ABC):
    """A task's vocabulary, labels, constraints and settings. It holds no corpus."""

    family: ClassVar[str]  # A key of `envs_registry.FAMILIES`, or "task" for a plain `Task`.
    space: FeatureSpace
    # Whether an action id means the same in every state, as a label does.
    fixed_actions: bool = False
    # Whether many outputs fit one input, so that a model is also scored by its perplexity.
    generates: ClassVar[bool] = False

    @property
    def title(self) -> str:
        """What errors call the task."""
        return self.family

    @property
    def traits(self) -> dict[str, Any]:
        """The settings that presets may depend on."""
        return {}

    @property
    def settled(self) -> dict[str, Any]:
        """The final values of keywords that fitting resolved, such as an encoder's full path."""
        return {}

    @abstractmethod
    def encode(self, examples: Examples) -> Any:
        """Check raw examples, and compute once what every episode on them needs."""

    @abstractmethod
    def batch(self, encoded: Any, size: int) -> Batch:
        """`size` idle slots over encoded examples. Rewards and oracles need their gold outputs."""

    def replay(self, x: Any, actions: Sequence[int]) -> Batch:
        """A batch of one, without gold output, in the state that `actions` reach on input `x`."""
        return self.batch(self.encode(Examples([x])), 1).replay(0, actions)

    def without_gold(self, inputs: Sequence[Any]) -> Examples:
        """Examples of these inputs alone. They have `golds` only if the inputs judge an output."""
        return Examples(inputs)

    def predictions(self, inputs: Sequence[Any], decode: Callable[[Any], list[Any]]) -> list[Any]:
        """What `predict` gives for a user's inputs. `decode` plays an episode on each of a list.

        A family overrides this if one input may need several episodes, as a document does.
        """
        return decode(inputs)

    def rankings(self, inputs: Sequence[Any], search: Callable[[Any], Any], n: int) -> list[Any]:
        """The same for `n_best`. `search` gives each episode's `n` best (output, score)."""
        return search(inputs)

    @property
    def reading(self) -> dict[str, Any]:
        """Keywords with which an env reads more training files as this problem's were read."""
        return {}

    def extended(
        self, other: Self, train: Examples, decode: Callable[[Any], list[Any]]
    ) -> "Extension | None":
        """This problem with what `other`, which was fitted on `train`, has beyond it.

        `decode` is the model's. Gives None if the family cannot carry its weights over to that.
        """
        return None

    def most_actions(self, inputs: Sequence[Any]) -> int:
        """The default `max_actions`: enough action ids for every state of these inputs."""
        raise NotImplementedError(f"{type(self).__name__} must define most_actions for its env.")

    def contents(self, x: Any, gold: Any) -> Any:
        """An example as values that are not deeply nested, to tell it from other examples."""
        return x, gold

    @abstractmethod
    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        """The task's scores, as percentages. The first is the main one."""

    def checked(
        self,
        inputs: Sequence[Any],
        predict: Callable[[Any], list[Any]],
        min_confidence: float | None = None,
        quiet: bool = False,
    ) -> list[Any]:
        """`predict(inputs)`, without what looks wrong. Notices say what that is, unless `quiet`."""
        if min_confidence is not None:
            raise InputError(f"A model for {self.title} takes no min_confidence. Leave it out.")
        return predict(inputs)

    def statistics(self, examples: Examples) -> dict[str, float]:
        """Counts that describe these examples and this problem, for reports."""
        return {"examples": len(examples)}

    def scene(self, x: Any, partial: Any) -> Scene:
        """What to show of an input and a `Batch.partial`. The family's `view` says."""
        return FAMILIES[self.family].module("view").scene(x, partial)

    def show(self, x: Any, partial: Any) -> str:
        """The scene as text that is safe to print."""
        return as_text(self.scene(x, partial))

    def draw(self, x: Any, partial: Any) -> np.ndarray:
        """The scene as an RGB picture. Every state's picture has the same size."""
        from ..render.image import as_picture  # Here, because Pillow is slow to import.

        return as_picture(self.scene(x, partial))

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """JSON values and NumPy arrays, in nested dictionaries, for the model file."""

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The inverse of `state`. It must refuse a damaged state, which kernels would trust."""
        return cls(**state)


class Extension(NamedTuple):
    """A saved model's problem, grown for new training data."""

    problem: Problem
    move: Callable[[np.ndarray], np.ndarray]  # From the model's weights to the new problem's.
    new_labels: Sequence[Any]
    train: Examples  # What to learn from, so that the model also keeps what it knew.


def rebuilt(observation: Candidates) -> Batch | None:
    """A batch of one in the observation's state, which can name its actions and features.

    It has no gold output. Gives None unless the observation came straight from a single env.
    """
    if observation.episode is None:
        return None
    problem, x, played, count = observation.episode
    return problem.replay(x, played[:count])


def digest(state: Mapping[str, Any]) -> str:
    """A short fingerprint of a problem's state, for `FeatureSpace.vocabulary`."""

    def array(value: np.ndarray) -> list[Any]:
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]

    text = json.dumps(state, sort_keys=True, default=array)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


SPLITS = ("train", "dev", "test", "fit")


@dataclass(frozen=True)
class Splits:
    """The splits of a corpus, or of the user's own data.

    Without a dev set, `dev` is a seeded quarter of train and `fit` is the rest.
    """

    train: Examples
    dev: Examples | None = None
    test: Examples | None = None

    def examples(self, split: str) -> Examples:
        """The examples that an env of this split plays."""
        check_choice("split", split, SPLITS)
        if split == "test":
            if self.test is None:
                raise InputError("There is no test split. Pass test=..., or use split='dev'.")
            return self.test
        if split == "train" or (split == "fit" and self.dev is not None):
            return self.train
        if self.dev is not None:
            return self.dev
        if len(self.train) < 2:
            raise InputError(f"split={split!r} needs dev=..., or two or more training examples.")
        # NumPy keeps this generator's stream the same in every release.
        order = np.random.RandomState(0).permutation(len(self.train))
        held_out = max(1, len(order) // 4)
        return self.train.take(np.sort(order[:held_out] if split == "dev" else order[held_out:]))

    def fitted_on(self, split: str) -> Examples:
        """The examples that give an env of this split its vocabulary."""
        return self.examples("fit" if split == "fit" else "train")

    def inputs(self) -> list[Any]:
        """Every split's inputs, for bounds that must be the same in all of them."""
        return [x for part in (self.train, self.dev, self.test) if part for x in part.inputs]


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Pause garbage collection, for code that makes many small objects and no reference cycles.

    The collector would scan every object of the process again and again, and find nothing.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
