"""The settings of `recurrent`, and the sizes of its network that the task decides."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, Literal, Self

from spmdp_gym.core.batch import Batch, Elements, Focused, InputView
from spmdp_gym.core.problem import Problem
from spmdp_gym.core.settings import bounded, parse_settings

from ..base.scoring_agent import BeamSettings

_WIDEST = 4096
_LARGEST = 2**24


@dataclasses.dataclass(frozen=True)
class Architecture:
    """The settings that shape the network, and so cannot change once it has learned."""

    # The size of the state of the LSTM that remembers past decisions.
    hidden: int = bounded(128, 1, _WIDEST)
    # How many layers that LSTM has.
    layers: int = bounded(1, 1, 8)
    # The size of the vector that stands for an action, such as a label or a word.
    embedding: int = bounded(64, 1, _WIDEST)
    # Whether an action has the same vector when it is scored and when the LSTM reads it. That saves
    # weights when there are many actions.
    tied: bool = False
    # The size of the vector that stands for a sparse feature.
    feature_embedding: int = bounded(32, 1, _WIDEST)
    # Whether the network reads each candidate action's sparse features.
    embed_features: bool = True
    # Whether a linear model's score, <theta, phi(s, a)>, is added to the network's score.
    linear: bool = True
    # The size of the vector that encodes an input element, such as a word or a letter's image.
    input_hidden: int = bounded(128, 2, _WIDEST)
    # How many dense layers compute that vector.
    input_layers: int = bounded(1, 1, 8)
    # Whether another LSTM reads those vectors in both directions, so that each knows its context.
    bidirectional: bool = True
    # For picture inputs, the number of channels in the first convolution. Later convolutions double
    # it.
    channels: int = bounded(32, 1, 512)


@dataclasses.dataclass(frozen=True)
class RecurrentSettings(BeamSettings, Architecture):
    """How the network is trained, beside its `Architecture` and the `BeamSettings`."""

    # How it learns. `teacher-forcing` plays the gold actions and imitates them. `dagger` plays its
    # own actions more and more, and imitates the oracle. `policy-gradient` uses only rewards.
    training: Literal["teacher-forcing", "dagger", "policy-gradient"] = "teacher-forcing"
    # How many times each training example is played.
    passes: int = bounded(10, 1)
    # How many examples each update learns from.
    batch_size: int = bounded(32, 1, 2**16)
    # Adam's highest learning rate for the network, in teacher forcing and DAgger.
    rate: float = bounded(0.003, above=True)
    # Adagrad's learning rate for the vectors of the sparse features.
    feature_rate: float = bounded(0.1)
    # The learning rate of the linear model theta. Each step is divided by |phi(s, a)|^2.
    linear_rate: float = bounded(0.5)
    # AdamW's weight decay, which pulls the network's weights towards 0.
    weight_decay: float = bounded(0.0)
    # The share of the network's hidden values that is set to 0 in training, against overfitting.
    dropout: float = bounded(0.1, 0, 0.95)
    # The share of the input elements' features that is set to 0 in training.
    input_dropout: float = bounded(0.0, 0, 0.95)
    # The probability that a training step is scored without the LSTM's memory of past decisions.
    state_dropout: float = bounded(0.0, 0, 0.95)
    # Training moves each input picture at random, by up to this many pixels.
    shift: int = bounded(0, 0, 64)
    # With training=dagger, the oracle chooses each action with probability mixing ** t after t
    # passes.
    mixing: float = bounded(0.5, 0, 1)
    # The share of the run, at its end, that switches from imitation to policy gradient.
    policy_share: float = bounded(0.0, 0, 1)
    # Replaces `rate` during policy gradient. The other learning rates change in proportion.
    policy_rate: float = bounded(0.0003, above=True)
    # How many episodes policy gradient plays on each example. Each one's baseline is the mean
    # return of the others. A vector env with a `group` sets the default.
    samples: int = bounded(4, 2, 1024)
    # Whether each advantage is divided by the standard deviation of its example's returns, as in
    # GRPO.
    standardise: bool = False
    # The discount factor in policy gradient. At 0 only the next reward counts, and at 1 all later
    # ones do.
    discount: float = bounded(1.0, 0, 1)
    # The weight of the entropy bonus when policy gradient starts. It falls to 0. Higher explores
    # more.
    entropy: float = bounded(0.0)
    # Where the network runs, by PyTorch's name, such as `cpu` or `cuda`. `auto` takes a CUDA GPU if
    # there is one.
    device: str = "auto"


@dataclasses.dataclass(frozen=True)
class TaskSizes:
    """The network's sizes that the task decides. `Architecture` has those that the user sets.

    The input is a list of *elements*, such as words or letters. An element has sparse features, a
    dense vector or a picture.
    """

    # How many outputs the network has: one for each offset, such as a label or a word to write.
    n_symbols: int = bounded(1, 1, _LARGEST)
    # Whether each action id means the same in every state, so that it alone describes a decision.
    fixed_actions: bool = False
    n_rows: int = bounded(0, 0, 2**31)  # How many sparse features of elements there are.
    width: int = bounded(0, 0, _LARGEST)  # Of an element's dense vector, or its picture.
    height: int = bounded(0, 0, _LARGEST)  # Of a picture, or 0.
    colours: int = bounded(0, 0, 1024)  # Of a picture, or 0.
    # Whether the task says which element each decision is about.
    focused: bool = False
    # If a decision is about several elements, such as a parser's stack and buffer, how many.
    n_roles: int = bounded(0, 0, 64)

    @classmethod
    def of(cls, problem: Problem, batch: Batch, elements: Elements | None) -> Self:
        """The sizes for a batch. Without `elements`, they are for a network that reads no input."""
        n_symbols = batch.n_symbols if isinstance(batch, InputView) else problem.space.stride
        no_input = cls(int(n_symbols), problem.fixed_actions)
        if elements is None:
            return no_input
        shape = elements.dense.shape[1:]
        if not (elements.n_rows or math.prod(shape)):
            return no_input
        height, width, colours = shape if len(shape) == 3 else (0, shape[0], 0)
        sizes = (int(elements.n_rows), width, height, colours)
        focus = isinstance(batch, Focused), elements.n_roles
        return cls(no_input.n_symbols, no_input.fixed_actions, *sizes, *focus)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`, which checks the values."""
        sizes = parse_settings(cls, state)
        if bool(sizes.height) != bool(sizes.colours) or (sizes.height and not sizes.width):
            raise ValueError("a picture has no pixels")
        if sizes.focused and not sizes.reads_input:
            raise ValueError("there is no input to focus on")
        if sizes.n_roles and not sizes.focused:
            raise ValueError("there is no focus to have roles")
        return sizes

    @property
    def reads_input(self) -> bool:
        """Whether there is anything to encode."""
        return bool(self.n_rows or self.width)

    @property
    def attends(self) -> bool:
        """Whether the network attends over all elements. It does if the task is not `focused`."""
        return self.reads_input and not self.focused
