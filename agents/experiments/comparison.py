"""`compare`: trains some agents on some envs with several seeds, as resumable jobs."""

import dataclasses
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from spmdp_gym import InputError
from spmdp_gym.core.batch import Oracle
from spmdp_gym.core.gym_batch import structured
from spmdp_gym.core.settings import check_count
from spmdp_gym.errors import check_choice, printable

from ..base.agent import PATH_KEYWORDS, class_path
from ..catalogue import make_agent
from ..training.overlap import check_dev
from .comparison_report import FILES, comparison_files
from .jobs import Job
from .runner import outputs_of, run_jobs
from .standings import Comparison, Contest
from .suite import SUITES, Budget
from .user_code import UserCode, importable, summary

Entry = tuple[Any, Mapping[str, Any]]  # An id with its keywords, or an agent with its settings.


class Entries(NamedTuple):
    """What to compare. `keywords` are for every env, and `settings` for every agent."""

    envs: list[Entry]
    agents: list[Entry]
    keywords: Mapping[str, Any] = {}
    settings: Mapping[str, Any] = {}


def compare(
    envs: Any,
    agents: Any,
    *,
    seeds: int = 5,
    steps: int | None = None,
    split: str = "test",
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Comparison:
    """Train each of `agents` on each of `envs`, once for each seed, and score them on `split`.

    An env is an id, `"suite"`, or a pair `(id, keywords)`. An agent is a name or class that
    `make_agent` takes, or a pair `(agent, settings)`. Each run learns from `steps` decisions, and
    is scored ten times on the way. Without `steps`, it runs as `learn` would, and is scored at the
    end. With `split="dev"`, agents learn on `fit`.

    The folder `out` gets `runs.csv` and `report.html`. It also keeps each run's result, so that
    the same call resumes. `jobs` runs happen at once, or they go to the Dask `scheduler`.
    """
    entries = Entries(_entries(envs, "envs"), _entries(agents, "agents"))
    folder = None if out is None else Path(out)
    return run_comparison(entries, seeds, steps, split, folder, jobs, scheduler)


def run_comparison(
    entries: Entries,
    seeds: int,
    steps: int | None,
    split: str,
    folder: Path | None,
    n_jobs: int,
    scheduler: str | None,
) -> Comparison:
    """Check everything, run the jobs that have no result yet, and write the report."""
    if not (entries.envs and entries.agents):
        raise InputError("compare needs at least one env and one agent.")
    check_choice("split", split, ("test", "dev"))
    seeds = check_count("seeds", seeds)
    steps = None if steps is None else check_count("steps", steps)
    agents = _agents(entries)
    contests = {}
    for label, base in _envs(entries, steps, split).items():
        runs = {name: _seeded(base, *agent, seeds) for name, agent in agents.items()}
        # Random and the oracle have one seed, so that the scale is the same in every comparison.
        fixed = dataclasses.replace(base, steps=None)
        ends = [_seeded(fixed, name, {}, 1)[0] for name in _scale_agents(base)]
        contests[label] = Contest(runs, ends, base.steps)
    everything = [job for contest in contests.values() for job in contest.jobs()]
    outputs = outputs_of(everything)
    if folder:
        outputs.claim(*(folder / name for name in FILES), in_folder=True, fixed=True)
    results = run_jobs(everything, folder and folder / "jobs", n_jobs, scheduler)
    comparison = Comparison.of(contests, results)
    if folder:
        is_suite = len(entries.envs) == 1 and entries.envs[0][0] in SUITES and steps is None
        outputs.write_folder(folder, comparison_files(comparison, contests, results, is_suite))
    return comparison


def _entries(given: Any, name: str) -> list[Entry]:
    def is_pair(value: Any) -> bool:
        return isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[1], Mapping)

    if isinstance(given, Mapping):
        raise InputError(f"{name} must be a list. Give keywords as a pair: (name, {{...}}).")
    is_one = isinstance(given, str) or is_pair(given) or not isinstance(given, Iterable)
    return [tuple(each) if is_pair(each) else (each, {}) for each in ([given] if is_one else given)]


def _label(name: str, given: Mapping[str, Any]) -> str:
    return printable(",".join([name, *(f"{k}={v}" for k, v in summary(given).items())]))


def _labelled(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Entries that would have the same label get a number."""
    found: dict[str, Any] = {}
    for label, value in pairs:
        names = (label if k == 1 else f"{label} ({k})" for k in range(1, len(found) + 2))
        found[next(name for name in names if name not in found)] = value
    return found


def _agents(entries: Entries) -> dict[str, Entry]:
    """Each agent by its label. A class becomes its name, if a worker can import it by that."""

    def checked(agent: Any, own: Mapping[str, Any]) -> tuple[str, Entry]:
        settings = {**entries.settings, **own}
        name = importable(agent) if isinstance(agent, str) else agent
        made = make_agent(name, **settings)  # A mistake shows now, and once.
        if isinstance(agent, type):
            module = sys.modules.get(agent.__module__)
            has_file = agent.__module__ != "__main__" and hasattr(module, "__file__")
            if made.user_class is None:
                agent = name = made.name
            elif has_file and getattr(module, agent.__name__, None) is agent:
                name = class_path(made.user_class)
        return _label(getattr(agent, "__name__", agent), own), (name, settings)

    return _labelled(checked(*entry) for entry in entries.agents)


def _envs(entries: Entries, steps: int | None, split: str) -> dict[str, Job]:
    """For each env, by its label, a job that lacks only its agent and seed."""

    def each() -> Iterator[tuple[str, Job]]:
        for name, own in entries.envs:
            if not isinstance(name, str):
                raise InputError(f"An env is an id or a pair (id, keywords), not {name!s:.60}.")
            keywords = {**entries.keywords, **own}
            if "split" in keywords:
                raise InputError("compare sets each env's split. To score on dev, use split=dev.")
            if name in SUITES and keywords:
                raise InputError(f"{name} is fixed, so it takes no {min(keywords)}.")
            for key, value in keywords.items():
                if key in PATH_KEYWORDS and isinstance(value, str | os.PathLike):
                    keywords[key] = Path(value).resolve()
            for env in SUITES.get(name, [name]):
                learned = "train" if split == "test" else "fit"
                job = Job(importable(env), None, keywords, {}, learned, (split,), curve=True)
                budget = SUITES.get(name, {}).get(env, Budget())
                job = dataclasses.replace(job, steps=steps or budget.steps, sample=budget.scored)
                yield _label(env, own), job

    return _labelled(each())


def _scale_agents(base: Job) -> list[str]:
    """The agents whose scores stand for 0 and 100. It makes the env, so a mistake shows now."""
    scored = structured(base.make_env(base.train)).for_split(base.scored[0])
    check_dev(scored, base.train)
    return ["random", "oracle"] if isinstance(scored.live_batch, Oracle) else []


def _seeded(base: Job, agent: str | type, settings: Mapping[str, Any], seeds: int) -> list[Job]:
    code = UserCode.of(base.env, agent, base.keywords, settings)
    name = class_path(agent) if isinstance(agent, type) else agent
    job = dataclasses.replace(base, agent=name, settings=settings, code=code)
    return [dataclasses.replace(job, seed=seed) for seed in range(seeds)]
