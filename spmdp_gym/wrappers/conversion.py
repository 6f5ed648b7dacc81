"""Lets Gymnasium's vector `NumpyToTorch` and its relatives through the end of an episode.

They convert every array in `info`, and fail on one of Python objects unless its class is known.
"""

import contextlib
from typing import Any

import numpy as np
from gymnasium.error import DependencyNotInstalled


class Objects(np.ndarray):
    """An array of predictions. Conversion leaves it as it is."""


class Observations(np.ndarray):
    """An array with an observation or None for each slot. Conversion goes slot by slot."""


# Without Gymnasium's extra `array-api` there are no such wrappers.
with contextlib.suppress(ImportError, DependencyNotInstalled):
    from gymnasium.wrappers.array_conversion import array_conversion

    @array_conversion.register(Objects)
    def _keep(value: Objects, xp: Any, device: Any = None) -> Objects:
        return value

    @array_conversion.register(Observations)
    def _convert_each(value: Observations, xp: Any, device: Any = None) -> Observations:
        converted = value.copy()
        for slot, observation in enumerate(value):
            converted[slot] = array_conversion(observation, xp, device)
        return converted
