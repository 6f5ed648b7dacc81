"""The fixed sets of envs that `compare` knows by name, and the bundled agents' runs on them."""

import csv
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from envs_registry import ENVS
from spmdp_gym import InputError
from spmdp_gym.errors import check_choice

from .jobs import Point, label

Entry = tuple[Any, Mapping[str, Any]]  # An id with its keywords, or an agent with its settings.
Curves = dict[int, list[Point]]  # By their seeds.


class Case(NamedTuple):
    """One env of a comparison, and the size of a run on it. None is no limit, or the default."""

    env: str
    steps: int | None = None  # How many decisions a run learns from.
    scored: int | None = None  # It is scored on a fixed sample of this many examples.
    metric: str | None = None
    keywords: Mapping[str, Any] = {}
    track: str | None = None  # The envs of one track are summed up together.


TRACKS = ("per-decision", "per-episode")
SWEEP = "diagnostics"

# Each env's metric, how many examples are scored, and the steps in each track. Budgets were chosen
# on dev data: small enough that no agent nears 100, and large enough to tell best from worst.
_V2 = [
    ("SeqLabel-HandwrittenUnseen-v0", "accuracy", 1000, (300_000, 600_000)),
    ("SeqLabel-Chunk-v0", "span_f1", 500, (300_000, 300_000)),
    ("SeqLabel-NERSmall-v0", "span_f1", 500, (200_000, 500_000)),
    ("TreeTransform-Movies-v0", "f_structure", 50, (200_000, 400_000)),
    ("DepParse-English-v0", "las", 500, (300_000, 800_000)),
    ("Align-Hansards-v0", "aer", 50, (10_000, 50_000)),
    ("Simplify-News-v0", "f1", 200, (30_000, 40_000)),
]

# A released suite never changes. To change one, add a version, and make it the latest.
SUITES: dict[str, list[Case]] = {
    "suite-v1": [
        Case("SeqLabel-Handwritten-v0", 300_000, 1000),
        Case("SeqLabel-Chunk-v0", 500_000, 500),
        Case("TreeTransform-Listings-v0", 200_000, 100),
        Case("TreeTransform-Shakespeare-v0", 100_000, 20),
        Case("DepParse-English-v0", 400_000, 500),
        Case("Align-Hansards-v0", 10_000, 50),
        Case("Simplify-News-v0", 50_000, 300),
    ],
    "suite-v2": [
        Case(env_id, steps[k], scored, metric, {"reward": track}, track)
        for k, track in enumerate(TRACKS)
        for env_id, metric, scored, steps in _V2
    ],
    SWEEP: [
        Case(env_id, 20_000, None, "accuracy", {"level": level}, entry.corpus)
        for env_id, entry in ENVS.items()
        if entry.family == "diagnostics"
        for level in range(10)
    ],
}
LATEST = "suite-v2"

_LEARNERS = ("sarsa", "olpomdp", "rloo", "vine", "dagger", "searn", "lols", "laso", "incremental")

# The agents whose runs come with the package, in `bundled/`. `make bundled-runs` writes those.
BUNDLED: dict[str, list[Entry]] = {
    "suite-v2": [(name, {}) for name in _LEARNERS],
    # The last two are plain imitation, and LaSO without its beam.
    SWEEP: [*((name, {}) for name in _LEARNERS), ("dagger", {"mixing": 1}), ("laso", {"beam": 1})],
}
BUNDLED_FOLDER = Path(__file__).parent / "bundled"


def suite_named(name: str) -> str | None:
    """The key of `SUITES` that a user's name for an env stands for, if any."""
    return LATEST if name == "suite" else name if name in SUITES else None


def cases_of(name: str, keywords: Mapping[str, Any]) -> list[Case]:
    """A suite's cases. Where it has a track for each kind of reward, `reward` chooses one."""
    cases = SUITES[suite_named(name) or name]
    if fixed := keywords.keys() - ({"reward"} if cases[0].track in TRACKS else set()):
        raise InputError(f"{name} is fixed, so it takes no {min(fixed)}.")
    if not keywords:
        return cases
    check_choice("reward", keywords["reward"], TRACKS)
    return [case for case in cases if case.track == keywords["reward"]]


def bundled_runs(suite: str) -> dict[str, dict[str, tuple[Entry, Curves]]]:
    """By the env's label and the agent's: that agent, and its curves on the test split.

    They have no seconds, since those of another machine could not be compared.
    """
    found: dict[str, dict[str, tuple[Entry, Curves]]] = {}
    agents = {label(*entry): entry for entry in BUNDLED.get(suite, ())}
    if not agents:
        return found
    with (BUNDLED_FOLDER / f"{suite}.csv").open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream):
            runs = found.setdefault(row["env"], {})
            _, curves = runs.setdefault(row["agent"], (agents[row["agent"]], {}))
            scores = {"test": {row["metric"]: float(row["value"])}}
            point = Point(int(row["steps"]), math.nan, scores)
            curves.setdefault(int(row["seed"]), []).append(point)
    return found
