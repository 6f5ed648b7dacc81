"""An env's `spec`: Gymnasium's record of the id and the keywords that made it."""

import dataclasses
import os
from typing import Any

from gymnasium.envs.registration import EnvSpec


class HasSpec:
    """Keeps the paths among the keywords as text, since `EnvSpec.to_json` refuses a `Path`."""

    _spec: EnvSpec | None = None

    @property
    def spec(self) -> Any:
        """The id and the keywords that `gym.make` was given, or None."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            paths = {k: os.fspath(v) for k, v in spec.kwargs.items() if isinstance(v, os.PathLike)}
            spec = dataclasses.replace(spec, kwargs=spec.kwargs | paths)
        self._spec = spec

    def _spec_for_split(self, name: str) -> EnvSpec | None:
        spec = self._spec
        return spec and dataclasses.replace(spec, kwargs=spec.kwargs | {"split": name})
