"""The table of presets: a good setting for each pair of environment and agent.

Each `[[preset]]` row has an `agent`, conditions on the env's traits under `when` (a value or a
list of values), and settings under `set`. Of the rows that match, later ones override earlier
ones. The agent "default" names the learner to use when none is given. Every value was chosen on
dev data.

`most_steps` is no setting. It lowers `passes` to about that many decisions, so that one row suits
short and long documents. It needs the trait `steps`, the decisions in one pass.
"""

import functools
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any


@functools.cache
def _rows() -> list[dict[str, Any]]:
    paths = sorted(Path(__file__).parent.glob("*.toml"))
    return [row for path in paths for row in tomllib.loads(path.read_text("utf-8"))["preset"]]


def preset(agent: str, traits: Mapping[str, Any], normalise: bool = True) -> dict[str, Any]:
    """The settings of `agent` for an env with these traits.

    Whoever turns `normalise` off wants the textbook's updates, so gets no preset that alters them.
    """
    settings: dict[str, Any] = {}
    for row in possible_rows(agent, traits):
        if row["when"].keys() <= traits.keys():
            settings |= row["set"]
    for name in () if normalise else ("adaptive", "clip", "tolerance"):
        settings.pop(name, None)
    if steps := settings.pop("most_steps", None):
        settings["passes"] = min(settings["passes"], -(-steps // max(traits["steps"], 1)))
    return settings


def default_agent(traits: Mapping[str, Any]) -> str:
    """The family's best learner, or one that needs nothing but rewards."""
    return preset("default", traits).get("name", "sarsa")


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
