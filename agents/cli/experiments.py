"""`spmdp tune`, `compare` and `reproduce`."""

import json
import re
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from . import arguments as shared
from .output import complain, escaped, print_table

Jobs = Annotated[int, typer.Option("--jobs", metavar="N", help="How many runs at once.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
]


def tune(
    env_id: shared.EnvId,
    agent: Annotated[str, typer.Option(metavar="NAME", help="One of ours, or MODULE:CLASS.")],
    grid: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B,C", help="Replaces the default grid.")
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The score to rank by. Default: the task's first."),
    ] = None,
    passes: Annotated[
        int | None, typer.Option(metavar="N", help="Passes for each run. Default: the preset's.")
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Decisions in each run, in place of passes."),
    ] = None,
    seed: shared.Seed = 0,
    env_pairs: shared.EnvPairs = None,
    set_pairs: shared.SetPairs = None,
    train: shared.Train = None,
    dev: shared.Dev = None,
    encoding: shared.Encoding = None,
    n_jobs: Jobs = 1,
    scheduler: Scheduler = None,
    out: Annotated[
        Path | None, typer.Option(*shared.OUT, metavar="DIR", help="Keep results here, to resume.")
    ] = None,
    as_json: shared.Json = False,
) -> None:
    """Search a grid on held-out training data, and print the flags of the best setting."""
    from ..experiments import tuning

    keywords = shared.env_keywords(env_pairs, train=train, dev=dev, encoding=encoding)
    settings = shared.parse_pairs(set_pairs) | ({} if passes is None else {"passes": passes})
    values = {
        key: [shared.parse_value(each.strip()) for each in str(listed).split(",")]
        for key, listed in shared.parse_pairs(grid).items()
    }
    where: dict[str, Any] = {"out": out, "n_jobs": n_jobs, "scheduler": scheduler}
    metric, is_lower, trials = tuning.tune(
        env_id, keywords, agent, settings, values, metric=metric, seed=seed, steps=steps, **where
    )
    flags = shlex.join(["--agent", agent, *_flags("--env", shared.parse_pairs(env_pairs))])
    flags += " " + shlex.join(_flags("--set", trials[0].settings))
    flags += f" --steps {steps}" * bool(steps)
    if as_json:
        report = {"env": env_id, "agent": agent, "metric": metric, "flags": flags}
        print(json.dumps(report | {"trials": [trial._asdict() for trial in trials]}))
        return
    rows = [[*t.settings.values(), t.error or f"{t.score:.2f}"] for t in trials]
    header = [*trials[0].settings, f"dev {metric}" + " (lower is better)" * is_lower]
    print_table(list(map(escaped, header)), [list(map(escaped, row)) for row in rows])
    print(f"\n{escaped(flags)}")


def compare(
    envs: Annotated[
        list[str],
        typer.Argument(metavar="ENV...", help="ID, ID,KEY=VALUE, `suite` or `diagnostics`."),
    ],
    agents: Annotated[
        list[str],
        typer.Option(
            "--agent",
            metavar="NAME",
            help="One of ours, or MODULE:CLASS. Add settings as NAME,KEY=VALUE.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(*shared.OUT, metavar="DIR", help="For runs.csv, report.html and each result."),
    ],
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each agent on each env.")] = 5,
    steps: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Decisions in each run. Default: the suite's, or else the agent's own length.",
        ),
    ] = None,
    split: Annotated[
        str, typer.Option(metavar="test|dev", help="The split to score. With dev, learn on fit.")
    ] = "test",
    env_pairs: shared.EnvPairs = None,
    set_pairs: shared.SetPairs = None,
    train: shared.Train = None,
    dev: shared.Dev = None,
    test: shared.Test = None,
    encoding: shared.Encoding = None,
    n_jobs: Jobs = 1,
    scheduler: Scheduler = None,
    as_json: shared.Json = False,
) -> None:
    """Train agents on envs with several seeds, and report their scores. A stopped run resumes."""
    from ..experiments import comparison

    # `--agent a b` leaves b among the envs. An id ends with its version, and an agent does not.
    strays = [each for each in envs if _is_agent(_with_pairs(each)[0])]
    found = comparison.run_comparison(
        [_with_pairs(each) for each in envs if each not in strays],
        [_with_pairs(each) for each in (*agents, *strays)],
        shared.env_keywords(env_pairs, train=train, dev=dev, test=test, encoding=encoding),
        shared.parse_pairs(set_pairs),
        seeds,
        steps,
        split,
        out,
        n_jobs,
        scheduler,
    )
    for failure in found.failures:
        complain(failure)
    if as_json:
        tables = ("scores", "overall", "improvement", "profiles")
        print(json.dumps({name: getattr(found, name) for name in tables}))
    else:
        print(*map(escaped, str(found).splitlines()), "", escaped(out / "report.html"), sep="\n")
    if found.failures:
        raise typer.Exit(1)


def _with_pairs(text: str) -> tuple[str, dict[str, Any]]:
    """NAME,KEY=VALUE,KEY=VALUE"""
    name, *pairs = re.split(r",(?=\s*\w+\s*=)", text)
    return name.strip(), shared.parse_pairs(pairs)


def _is_agent(name: str) -> bool:
    from ..catalogue import AGENTS

    return name in AGENTS or (":" in name and not re.search(r"-v\d+$", name))


def reproduce(
    out: Annotated[
        Path, typer.Option(*shared.OUT, metavar="DIR", help="For the report and each result.")
    ],
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME...]", help="Such as table3, figure5 or claims. Default: all."
        ),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A few examples and passes.")] = False,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs for each number.")] = 1,
    seeds_for: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Use --seeds only for this table or figure. Repeatable."),
    ] = None,
    n_jobs: Jobs = 1,
    scheduler: Scheduler = None,
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", metavar="NAME", help="Add a column: one of ours, or MODULE:CLASS."),
    ] = None,
) -> None:
    """Regenerate the paper's tables and figures. A stopped run resumes."""
    from ..experiments import reproduction

    failures = reproduction.reproduce(
        names or (),
        out,
        quick=quick,
        seeds=seeds,
        seeds_for=seeds_for or (),
        n_jobs=n_jobs,
        scheduler=scheduler,
        own=agents or (),
    )
    for failure in failures:
        complain(failure)
    print(escaped(out / "report.html"))
    if failures:
        raise typer.Exit(1)


def _flags(flag: str, pairs: dict[str, Any]) -> list[str]:
    return [part for key, value in pairs.items() for part in (flag, f"{key}={value}")]
