"""`spmdp train`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from . import arguments as shared
from .output import print_report


def train(
    env_id: shared.EnvId,
    name: Annotated[
        str | None, typer.Option("--agent", metavar="NAME", help="Default: the family's best.")
    ] = None,
    passes: Annotated[int | None, typer.Option(metavar="N", help="Default: the preset's.")] = None,
    seed: shared.Seed = 0,
    env_pairs: shared.EnvPairs = None,
    set_pairs: shared.SetPairs = None,
    train: shared.Train = None,
    dev: shared.Dev = None,
    test: shared.Test = None,
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the model.")] = None,
    as_json: shared.Json = False,
) -> None:
    """Train an agent, and score it on the test split."""
    from spmdp_gym.core.gym_batch import structured
    from spmdp_gym.data.files import check_distinct, check_writable

    from ..catalogue import make_agent
    from ..evaluation import evaluate
    from ..presets import default_agent

    settings = shared.parse_pairs(set_pairs)
    agent = make_agent(name, **settings) if name else None
    if out:
        check_distinct(out, train, dev, test)
        check_writable(out)
    keywords = shared.env_keywords(env_pairs, train=train, dev=dev, test=test)
    env = shared.make_env(env_id, keywords)
    inner = structured(env)
    agent = agent or make_agent(default_agent(inner.traits), **settings)
    try:
        agent.learn(env, passes, seed=seed, progress=True)
    except KeyboardInterrupt:
        if out and agent.train_steps:
            agent.save(out)
            print(f"Stopped. What was learned so far is in {out}.", file=sys.stderr)
        raise typer.Exit(130) from None
    if out:
        agent.save(out)
    report: dict[str, Any] = {"env": env_id, "agent": agent.name, "test": {}}
    for split in ("dev", "test"):
        if split in keywords or (split == "test" and inner.corpus):
            report[split] = evaluate(agent, shared.make_env(env_id, keywords | {"split": split}))
    report |= {"train_steps": agent.train_steps, "train_seconds": agent.train_seconds}
    print_report(report, as_json)
    if not (out or report["test"] or "dev" in report):
        print("Pass --test PATH to score the model, or --out MODEL to keep it.", file=sys.stderr)
