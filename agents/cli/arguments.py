"""The arguments that several commands share, and their meaning."""

import importlib
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

EnvId = Annotated[str, typer.Argument(metavar="ENV", help="An id from `spmdp list`.")]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `spmdp train --out`.")]
EnvPairs = Annotated[
    list[str] | None, typer.Option("--env", metavar="KEY=VALUE", help="An environment's keyword.")
]
SetPairs = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="An agent's setting.")
]
Train = Annotated[Path | None, typer.Option("--train", metavar="PATH", help="Your training data.")]
Dev = Annotated[Path | None, typer.Option("--dev", metavar="PATH", help="Your dev data.")]
Test = Annotated[Path | None, typer.Option("--test", metavar="PATH", help="Your test data.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The same seed, the same result.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
TaskName = Annotated[
    str | None, typer.Option("--task", metavar="MODULE:NAME", help="Your Task, for its model.")
]


def parse_pairs(pairs: list[str] | None) -> dict[str, Any]:
    """KEY=VALUE flags. A value is a number, true, false or none where it reads as one."""
    from spmdp_gym import InputError

    parsed = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not (key and equals):
            raise InputError(f"{pair!r} is not KEY=VALUE.")
        parsed[key.strip()] = parse_value(text.strip())
    return parsed


def parse_value(text: str) -> Any:
    """One VALUE."""
    if text.lower() in ("true", "false", "none", "null"):
        return json.loads(text.lower().replace("none", "null"))
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return text


def env_keywords(pairs: list[str] | None, **paths: Path | None) -> dict[str, Any]:
    """What `--env`, `--train`, `--dev` and `--test` pass to the environment."""
    return parse_pairs(pairs) | {name: path for name, path in paths.items() if path is not None}


def import_module(name: str) -> Any:
    """A user's module, which may be in the current folder."""
    from spmdp_gym import InputError

    if "" not in sys.path:
        sys.path.insert(0, "")
    try:
        return importlib.import_module(name.removesuffix(".py"))
    except ModuleNotFoundError as error:
        raise InputError(f"Cannot import {name}: there is no module {error.name}.") from None


def make_env(env_id: str, keywords: dict[str, Any]) -> Any:
    """A built-in id, or `module:Id` for one that importing the module registers."""
    import gymnasium

    from envs_registry import ENVS
    from spmdp_gym.errors import check_choice

    module, _, name = env_id.rpartition(":")
    before = set(gymnasium.registry)
    if module:
        import_module(module)
    if not (module and name in gymnasium.registry):
        check_choice("environment", name, [*sorted(set(gymnasium.registry) - before), *ENVS])
    return gymnasium.make(name, **keywords)


def load_model(path: Path, task: str | None) -> Any:
    """A model, with the user's task from `--task` if that is given."""
    from spmdp_gym import InputError

    from ..loading import load

    if task is None:
        return load(path)
    module, _, name = task.rpartition(":")
    found = getattr(import_module(module), name, None) if module else None
    if found is None:
        raise InputError(f"--task {task} names nothing. Give it as MODULE:NAME.")
    return load(path, task=found() if isinstance(found, type) else found)
