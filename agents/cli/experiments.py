"""`spmdp tune` and `spmdp reproduce`."""

import json
import shlex
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from . import arguments as shared
from .output import complain, escaped, print_table

_OUT = ("-o", "--out", "--output")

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
    seed: shared.Seed = 0,
    env_pairs: shared.EnvPairs = None,
    set_pairs: shared.SetPairs = None,
    train: shared.Train = None,
    dev: shared.Dev = None,
    encoding: shared.Encoding = None,
    n_jobs: Jobs = 1,
    scheduler: Scheduler = None,
    out: Annotated[
        Path | None, typer.Option(*_OUT, metavar="DIR", help="Keep results here, to resume.")
    ] = None,
    as_json: shared.Json = False,
) -> None:
    """Search a grid on held-out training data, and print the flags of the best setting."""
    from ..experiments.jobs import Job
    from ..experiments.runner import run_jobs
    from ..experiments.tuning import grid_jobs, ranked

    keywords = shared.env_keywords(env_pairs, train=train, dev=dev, encoding=encoding)
    settings = shared.parse_pairs(set_pairs) | ({} if passes is None else {"passes": passes})
    values = {
        key: [shared.parse_value(each.strip()) for each in str(listed).split(",")]
        for key, listed in shared.parse_pairs(grid).items()
    }
    paths = {name: path.resolve() for name, path in keywords.items() if isinstance(path, Path)}
    base = Job(_importable(env_id), _importable(agent), keywords | paths, settings, seed=seed)
    jobs = grid_jobs(base, values)
    shared.make_env(env_id, keywords | {"split": "fit"})  # A mistake shows now, and once.
    with tempfile.TemporaryDirectory() as scratch:
        results = run_jobs(jobs, out or Path(scratch), n_jobs, scheduler)
    metric, trials = ranked(jobs, results, metric)
    flags = shlex.join(["--agent", agent, *_flags("--env", shared.parse_pairs(env_pairs))])
    flags += " " + shlex.join(_flags("--set", trials[0].settings))
    if as_json:
        report = {"env": env_id, "agent": agent, "metric": metric, "flags": flags}
        print(json.dumps(report | {"trials": [trial._asdict() for trial in trials]}))
        return
    rows = [[*t.settings.values(), t.error or f"{t.score:.2f}"] for t in trials]
    header = [*trials[0].settings, f"dev {metric}"]
    print_table(list(map(escaped, header)), [list(map(escaped, row)) for row in rows])
    print(f"\n{escaped(flags)}")


def reproduce(
    out: Annotated[
        Path, typer.Option(*_OUT, metavar="DIR", help="For the report and each result.")
    ],
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME...]", help="Such as table3, figure5 or claims. Default: all."
        ),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A few examples and passes.")] = False,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs for each number.")] = 1,
    n_jobs: Jobs = 1,
    scheduler: Scheduler = None,
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", metavar="NAME", help="Add a column: one of ours, or MODULE:CLASS."),
    ] = None,
) -> None:
    """Regenerate the paper's tables and figures. A stopped run resumes."""
    from ..experiments import reproduction

    own = [_importable(agent) for agent in agents or ()]
    failures = reproduction.reproduce(
        names or (), out, quick=quick, seeds=seeds, n_jobs=n_jobs, scheduler=scheduler, own=own
    )
    for failure in failures:
        complain(failure)
    print(escaped(out / "report.html"))
    if failures:
        raise typer.Exit(1)


def _importable(name: str) -> str:
    """`path/file.py:Name` or `module:Name` as a worker can import it."""
    module, colon, last = name.rpartition(":")
    return f"{shared.import_module(module).__name__}:{last}" if colon else name


def _flags(flag: str, pairs: dict[str, Any]) -> list[str]:
    return [part for key, value in pairs.items() for part in (flag, f"{key}={value}")]
