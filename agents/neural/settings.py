"""The settings of `recurrent`."""

import dataclasses
from typing import Literal

from spmdp_gym.core.settings import bounded

from ..base.scoring_agent import BeamSettings

_WIDEST = 4096


@dataclasses.dataclass(frozen=True)
class Architecture:
    """The settings that shape the network, and so cannot change once it has learned."""

    hidden: int = bounded(128, 1, _WIDEST)  # The size of the recurrent state.
    layers: int = bounded(1, 1, 8)  # Of the LSTM over past decisions.
    embedding: int = bounded(64, 1, _WIDEST)  # The size of a symbol's vector.
    tied: bool = False  # Whether a symbol has one vector for being scored and for being read.
    feature_embedding: int = bounded(32, 1, _WIDEST)  # The size of a sparse feature's vector.
    embed_features: bool = True  # Whether the network reads the candidates' features.
    linear: bool = True  # Whether <theta, phi(s, a)> is added to the network's score.
    input_hidden: int = bounded(128, 2, _WIDEST)  # The size of an input element's vector.
    input_layers: int = bounded(1, 1, 8)  # How many dense layers make that vector.
    bidirectional: bool = True  # Whether an LSTM then reads the elements in both directions.
    channels: int = bounded(32, 1, 512)  # Of a picture's first convolution. Later ones double it.


@dataclasses.dataclass(frozen=True)
class RecurrentSettings(BeamSettings, Architecture):
    """`Architecture`, and how to train and decode."""

    training: Literal["teacher-forcing", "dagger", "policy-gradient"] = "teacher-forcing"
    passes: int = bounded(10, 1)
    batch_size: int = bounded(32, 1, 2**16)  # How many examples an update learns from.
    rate: float = bounded(0.003, above=True)  # Adam's highest step size in imitation.
    feature_rate: float = bounded(0.1)  # Adagrad's, for the vectors of sparse features.
    linear_rate: float = bounded(0.5)  # That of theta, over |phi|^2.
    weight_decay: float = bounded(0.0)
    dropout: float = bounded(0.1, 0, 0.95)
    input_dropout: float = bounded(0.0, 0, 0.95)  # Of the input elements' features.
    state_dropout: float = bounded(0.0, 0, 0.95)  # The chance that a step must do without memory.
    shift: int = bounded(0, 0, 64)  # Training moves each picture by up to this many pixels.
    mixing: float = bounded(0.5, 0, 1)  # DAgger's oracle plays with chance mixing**passes.
    policy_share: float = bounded(0.0, 0, 1)  # The last share of a run that is policy gradient.
    # Takes the place of `rate` in policy gradient. The other step sizes change in proportion.
    policy_rate: float = bounded(0.0003, above=True)
    samples: int = bounded(4, 2, 1024)  # Episodes of an example. Each is the others' baseline.
    discount: float = bounded(1.0, 0, 1)
    entropy: float = bounded(0.0)  # The first bonus. It falls to 0.
    device: str = "auto"  # PyTorch's name for one. "auto" is a CUDA GPU if there is one.
