"""The settings of `recurrent`."""

import dataclasses
from typing import Literal

from spmdp_gym.core.settings import bounded

from ..base.scoring_agent import BeamSettings

_WIDEST = 4096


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
