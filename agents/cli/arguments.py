"""The arguments that several commands share, and their meaning."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

OUT = ("-o", "--out", "--output")  # Every command takes all three.

EnvId = Annotated[
    str, typer.Argument(metavar="ENV", help="An id from `spmdp list`, or MODULE:ID for your task.")
]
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
Encoding = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="Your files' encoding, such as cp1251."),
]
Seed = Annotated[
    int,
    typer.Option(
        "--seed", metavar="N", help="The random seed. The same one gives the same result."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
TaskName = Annotated[
    str | None,
    typer.Option(
        "--task", metavar="MODULE:ID", help="The task of yours that the model learned on."
    ),
]
AgentClass = Annotated[
    str | None,
    typer.Option("--agent", metavar="MODULE:CLASS", help="Your class, if it learned the model."),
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


def env_keywords(pairs: list[str] | None, **flags: Path | str | None) -> dict[str, Any]:
    """What `--env`, `--train`, `--dev`, `--test` and `--encoding` pass to the environment."""
    return parse_pairs(pairs) | {name: flag for name, flag in flags.items() if flag is not None}
