"""The table of presets: good settings for an agent, from what can be measured of an env.

Each `[[preset]]` row has an `agent`, conditions on the env's traits under `when` (a value or a
list of values), and settings under `set`. Of the rows that match, later ones override earlier
ones. The agent "default" names the learner to use when none is given. Every value was chosen on
dev data, and no row names a corpus.

A number may follow one of the env's `Measures`. `passes = { steps = [[1e4, 30], [2e5, 15]] }` is 30
up to 10,000 decisions a pass, 15 from 200,000 on, and on a straight line between them when both
axes are logarithmic. Values with a 0 among them have a linear axis.
"""

import functools
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

# The rows of the first file hold for every family, so those of the others override them.
_GENERAL = "general.toml"
_PROBES = 8  # How many random episodes measure an env.
_FIRST_STEPS, _MOST_STEPS = 10, 10_000


class Measures(NamedTuple):
    """The sizes of an env's training data. None of them reads a gold output."""

    examples: int
    length: float  # The mean number of decisions in an episode.
    steps: float  # The decisions in one pass.
    actions: float  # The mean number of legal actions, early in random episodes.


def measure(env: Any) -> Measures:
    """Play a few random episodes: to their ends, unless the inputs tell their lengths."""
    batch, rng = env.problem.batch(env.encoded, _PROBES), np.random.default_rng(0)
    batch.start(np.arange(_PROBES), np.arange(_PROBES) * env.n_examples // _PROBES)
    lengths = batch.lengths()
    played: list[np.ndarray] = []  # How many actions each slot had, at each step.
    while batch.active.any() and len(played) < (_MOST_STEPS if lengths is None else _FIRST_STEPS):
        states = batch.candidates()
        played.append(np.diff(states.offsets))
        batch.step(states.argmax(rng.random(len(states.actions)).astype(np.float32)).actions)
    length = max(np.count_nonzero(played) / _PROBES if lengths is None else lengths.mean(), 1)
    early = played[:_FIRST_STEPS]
    actions = np.sum(early) / np.count_nonzero(early) if early else 1
    return Measures(env.n_examples, length, length * env.n_examples, actions)


def preset(agent: str, env: Any) -> dict[str, Any]:
    """The settings of `agent` for an unwrapped env."""
    measures = functools.cache(lambda: measure(env))

    def size(name: str) -> float:
        return env.n_examples if name == "examples" else getattr(measures(), name)

    return {name: _value(each, size) for name, each in _matching(agent, env.traits).items()}


def default_agent(traits: Mapping[str, Any]) -> str:
    """The best learner for an env with these traits, or one that needs nothing but rewards."""
    if traits["reward"] == "per-episode":
        return "vine"
    return _matching("default", traits).get("name", "sarsa")


def possible_rows(agent: str, traits: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The agent's rows that none of these traits rules out."""

    def allows(wanted: Any, value: Any) -> bool:
        return value in wanted if isinstance(wanted, list) else value == wanted

    return [
        row
        for row in _rows()
        if allows(row["agent"], agent)
        and all(allows(wanted, traits[key]) for key, wanted in row["when"].items() if key in traits)
    ]


@functools.cache
def _rows() -> list[dict[str, Any]]:
    paths = sorted(Path(__file__).parent.glob("*.toml"), key=lambda p: (p.name != _GENERAL, p))
    return [row for path in paths for row in tomllib.loads(path.read_text("utf-8"))["preset"]]


def _matching(agent: str, traits: Mapping[str, Any]) -> dict[str, Any]:
    rows = [row for row in possible_rows(agent, traits) if row["when"].keys() <= traits.keys()]
    return {name: value for row in rows for name, value in row["set"].items()}


def _value(given: Any, size: Callable[[str], float]) -> Any:
    """A setting as a row gives it. TOML has no None, so "no limit" is written inf."""
    if not isinstance(given, dict):
        return None if given == np.inf else given
    ((name, points),) = given.items()
    sizes, values = np.array(points).T
    at = np.log(size(name)), np.log(sizes)
    value = np.exp(np.interp(*at, np.log(values))) if values.all() else np.interp(*at, values)
    return round(value) if isinstance(points[0][1], int) else float(f"{value:.3g}")
