"""`MaskedObservation`: the action mask inside the observation, where each library looks for it."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ..errors import InputError, check_choice
from .views import View, ViewWrapper, features_of, marked, one_of, single_space


class Layout(NamedTuple):
    """The keys under which a library looks for the observation and mask, and the mask's type."""

    observation: str
    mask: str
    dtype: Any
    hidden: tuple[str, ...] = ()  # The keys of `info` that the library cannot store.


LAYOUTS = {
    # It stacks infos into arrays, but predictions differ in length.
    "tianshou": Layout("obs", "mask", np.bool_, ("prediction",)),
    "torchrl": Layout("observation", "action_mask", np.bool_),
    "rllib": Layout("observations", "action_mask", np.float32),
    # It needs the same keys in the info of `reset` and of every step.
    "minari": Layout(
        "observation", "action_mask", np.int8, ("illegal_action", "prediction", "loss")
    ),
}


class MaskedView(View):
    """Puts the mask beside the observation."""

    def __init__(self, env: Any, layout: str) -> None:
        check_choice("layout", layout, LAYOUTS)
        n_actions, inner = one_of(env).max_actions, single_space(env)
        if not isinstance(inner, spaces.Box | spaces.Dict):
            raise InputError(
                "MaskedObservation needs arrays. Wrap the env in DenseObservation or "
                "PaddedCandidates first."
            )
        self._layout = observation, mask, dtype, hidden = LAYOUTS[layout]
        self.hidden = (*hidden, *(f"_{key}" for key in hidden))
        both: dict[str, Any] = {observation: inner, mask: spaces.Box(0, 1, (n_actions,), dtype)}
        self.space = marked(spaces.Dict(both), features_of(inner))

    def one(self, observation: Any, mask: np.ndarray) -> dict[str, Any]:
        layout = self._layout
        return {layout.observation: observation, layout.mask: mask.astype(layout.dtype)}

    def many(self, observations: Any, masks: np.ndarray) -> dict[str, Any]:
        return self.one(observations, masks)


class MaskedObservation(ViewWrapper):
    """A `Dict` of the wrapped env's observation and its action mask.

    `layout` is `tianshou` (keys `obs` and `mask`), `torchrl` (`observation` and `action_mask`),
    `rllib` (`observations` and a float32 `action_mask`) or `minari` (`observation` and an int8
    `action_mask`). Tianshou cannot store `info["prediction"]`, so its layout leaves that out.
    Minari needs the same keys in every info, so its layout keeps only `info["action_mask"]`.
    """

    make_view = MaskedView

    def __init__(self, env: Any, layout: str) -> None:
        super().__init__(env, layout=layout)
