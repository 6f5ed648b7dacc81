"""`MaskedObservation`: the action mask inside the observation, where each library looks for it."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ..errors import InputError, check_choice
from .arrays import (
    ArrayBuilder,
    ArrayWrapper,
    features_of,
    inner_env,
    single_space,
    with_vocabulary,
)


class LibraryKeys(NamedTuple):
    """The keys under which a library looks for the observation and mask, and the mask's type."""

    observation: str
    mask: str
    dtype: Any
    hidden: tuple[str, ...] = ()  # The keys of `info` that the library cannot store.


LIBRARIES = {
    # It stacks infos into arrays, but predictions differ in length.
    "tianshou": LibraryKeys("obs", "mask", np.bool_, ("prediction",)),
    "torchrl": LibraryKeys("observation", "action_mask", np.bool_),
    "rllib": LibraryKeys("observations", "action_mask", np.float32),
    # It needs the same keys in the info of `reset` and of every step.
    "minari": LibraryKeys(
        "observation", "action_mask", np.int8, ("illegal_action", "prediction", "loss")
    ),
}


class MaskedBuilder(ArrayBuilder):
    """Puts the mask beside the observation."""

    def __init__(self, env: Any, layout: str) -> None:
        check_choice("layout", layout, LIBRARIES)
        n_actions, inner = inner_env(env).max_actions, single_space(env)
        if not isinstance(inner, spaces.Box | spaces.Dict):
            raise InputError(
                "MaskedObservation needs arrays. Wrap the env in DenseObservation or "
                "PaddedCandidates first."
            )
        self._keys = observation, mask, dtype, hidden = LIBRARIES[layout]
        self.hidden = (*hidden, *(f"_{key}" for key in hidden))
        both: dict[str, Any] = {observation: inner, mask: spaces.Box(0, 1, (n_actions,), dtype)}
        self.space = with_vocabulary(spaces.Dict(both), features_of(inner))

    def one(self, observation: Any, mask: np.ndarray) -> dict[str, Any]:
        keys = self._keys
        return {keys.observation: observation, keys.mask: mask.astype(keys.dtype)}

    def many(self, observations: Any, masks: np.ndarray) -> dict[str, Any]:
        return self.one(observations, masks)


class MaskedObservation(ArrayWrapper):
    """A `Dict` of the wrapped env's observation and its action mask.

    `layout` is `tianshou` (keys `obs` and `mask`), `torchrl` (`observation` and `action_mask`),
    `rllib` (`observations` and a float32 `action_mask`) or `minari` (`observation` and an int8
    `action_mask`). Tianshou cannot store `info["prediction"]`, so its layout leaves that out.
    Minari needs the same keys in every info, so its layout keeps only `info["action_mask"]`.
    """

    builder_class = MaskedBuilder

    def __init__(self, env: Any, layout: str) -> None:
        super().__init__(env, layout=layout)
