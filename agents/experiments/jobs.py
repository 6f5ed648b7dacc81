"""A job trains one agent on one env with one seed, and scores it."""

import contextlib
import dataclasses
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spmdp_gym import InputError
from spmdp_gym.core.problem import Examples
from spmdp_gym.core.resolved import structured
from spmdp_gym.errors import printable

from ..base.agent import PATH_KEYWORDS, Agent, class_path
from ..catalogue import make_agent
from ..custom.user_code import SCALAR, importable
from ..evaluation import evaluate
from ..preparation import make_env
from ..presets import preset
from ..training.notices import check_dev
from ..training.plan import clock

# A quick job keeps this many examples of a split, and this share of its passes.
_QUICK_EXAMPLES = {"trees": 6}
_QUICK_DEFAULT = 150
_QUICK_SHARE = 0.1

CURVE_POINTS = 10

BySplit = dict[str, dict[str, float]]  # Such as `{"test": {"accuracy": 81.9}}`.


@dataclasses.dataclass(frozen=True, eq=False)
class Job:
    """What to run, as a value that can be sent to a worker."""

    env: str
    agent: str | type | None  # As `make_agent` takes it. None only counts the env's data.
    keywords: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # The env's.
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # The agent's.
    train: str = "train"  # The split to learn on.
    scored: tuple[str, ...] = ("test",)  # The splits to score.
    seed: int = 0
    steps: int | None = None  # Learn from this many decisions, with `CURVE_POINTS` scores.
    effort: float = 1.0  # Without `steps`, the share of the preset's passes.
    sample: int | None = None  # Score only a fixed sample of this many examples of each split.
    within: str | None = None  # Score only the examples that this other agent covers.
    timed: bool = False  # Whether to measure `predict_seconds`.
    quick: bool = False  # A few examples and passes, only to see that it runs.

    def make_env(self) -> Any:
        """The env to learn on, with any wrappers that its id or `max_episode_steps` brings."""
        return make_env(self.env, {**self.keywords, "split": self.train})

    @property
    def description(self) -> dict[str, Any]:
        """The fields as plain values, with only a name for each object of the user's."""
        agent = class_path(self.agent) if isinstance(self.agent, type) else self.agent
        short = {"keywords": summary(self.keywords), "settings": summary(self.settings)}
        return vars(self) | short | {"agent": agent}

    @property
    def values(self) -> list[Any]:
        """Those of the keywords and the settings, in the order of their names."""
        return [each[name] for each in (self.keywords, self.settings) for name in sorted(each)]

    def _identity(self) -> tuple[Any, ...]:
        """A user's object may have no hash and any `==`, so it is equal only to itself."""
        names = {"keywords": tuple(sorted(self.keywords)), "settings": tuple(sorted(self.settings))}
        values = [repr(each) if isinstance(each, SCALAR) else id(each) for each in self.values]
        return *(vars(self) | names).values(), *values

    def __hash__(self) -> int:
        return hash(self._identity())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Job) and self._identity() == other._identity()

    def __str__(self) -> str:
        given = pairs({**self.keywords, **self.settings})
        agent = self.description["agent"] or "counts"
        return " ".join([self.env, agent, *given, f"seed={self.seed}"])


class Point(NamedTuple):
    """The scores at one moment of learning."""

    steps: int
    seconds: float  # Of learning so far, by the clock, without scoring and compiling.
    scores: BySplit


class Result(NamedTuple):
    """What a job gives."""

    curve: list[Point]
    facts: BySplit  # How many `examples` were scored, the percentage `covered`, `predict_seconds`.
    settings: dict[str, Any]  # All of the agent's, with those from the preset.
    learns_from: str | None = None
    cpu_seconds: float = 0.0  # Of the whole job. Other jobs disturb these least.

    def scores(self, split: str) -> dict[str, float]:
        """The metrics at the end of learning."""
        return self.curve[-1].scores[split]


def summary(values: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords or settings for a report. A long list or an object shows as its name or type."""

    def short(value: Any) -> Any:
        if isinstance(value, SCALAR):
            return value
        is_flat = isinstance(value, list | tuple) and all(isinstance(v, SCALAR) for v in value)
        if is_flat and len(value) <= 10:
            return value
        return getattr(value, "__name__", f"<{type(value).__name__}>")

    return {key: short(value) for key, value in values.items()}


def pairs(values: Mapping[str, Any]) -> list[str]:
    """The `summary` as KEY=VALUE texts."""
    return [f"{key}={value}" for key, value in summary(values).items()]


def label(name: str, given: Mapping[str, Any]) -> str:
    """What a report calls an env with its keywords, or an agent with its settings."""
    return printable(",".join([name, *pairs(given)]))


def env_job(env_id: str, keywords: Mapping[str, Any], split: str) -> tuple[Job, Any]:
    """A job, still without its agent, that scores an env of the user's choice on `split`.

    It also gives the env of that split. Making it shows any mistake now, and not in every job.
    """
    if "split" in keywords:
        raise InputError("Leave out the env's split. Each run sets its own, to learn and to score.")
    paths = {  # A worker may have another current folder.
        name: Path(value).resolve()
        for name, value in keywords.items()
        if name in PATH_KEYWORDS and isinstance(value, str | os.PathLike)
    }
    train = "fit" if split == "dev" else "train"
    job = Job(importable(env_id), None, {**keywords, **paths}, train=train, scored=(split,))
    scored = structured(job.make_env()).for_split(split)
    check_dev(scored, train)
    return job, scored


def run(job: Job) -> Result:
    """Train and score."""
    began, env = time.process_time(), job.make_env()
    bare = _sampled(job, structured(env))
    if job.agent is None:
        return Result([Point(0, 0.0, _counts(job, bare))], {}, {})
    agent = make_agent(job.agent, **job.settings)
    # An object of a user's class may be unable to play until its own `learn` ends.
    plays_late = hasattr(agent, "learner")
    scored = {split: _sampled(job, bare.for_split(split), job.sample) for split in job.scored}
    curve: dict[int, Point] = {}  # By their steps, so the last replaces its twin.
    start = clock()

    def add_point(seconds: float) -> None:
        scores = {split: dict(evaluate(agent, each)) for split, each in scored.items()}
        curve[agent.train_steps] = Point(agent.train_steps, seconds, scores)

    def pause(_: Agent) -> None:
        nonlocal start
        seconds = clock() - start
        with contextlib.suppress(InputError) if plays_late else contextlib.nullcontext():
            add_point(seconds)
        start = clock() - seconds

    if job.steps:
        every = max(1, job.steps // CURVE_POINTS)
        agent.learn(env, steps=job.steps, seed=job.seed, callback=pause, callback_steps=every)
    else:
        _learned(job, agent, env)
    seconds = clock() - start
    limiter = _learned(job, make_agent(job.within), env) if job.within else agent
    facts = {split: _narrow(job, agent, limiter, each) for split, each in scored.items()}
    try:
        add_point(seconds)
    except InputError as error:
        if plays_late and job.steps and agent.train_steps >= job.steps:
            raise InputError(
                f"{error} The budget of steps ended its learn. Can it play at any moment?"
            ) from error
        raise
    points, settings = list(curve.values()), summary(vars(agent.settings))
    return Result(points, facts, settings, agent.learns_from, time.process_time() - began)


def _learned(job: Job, agent: Agent, env: Any) -> Agent:
    """The agent, after the job's share of its usual passes."""
    share, passes = job.effort * (_QUICK_SHARE if job.quick else 1), None
    if share != 1 and (default := getattr(agent.settings, "passes", None)) is not None:
        usual = (preset(agent.name, structured(env)) | dict(job.settings)).get("passes", default)
        passes = max(1, round(usual * share))
    return agent.learn(env, passes, seed=job.seed)


def _narrow(job: Job, agent: Agent, limiter: Any, env: Any) -> dict[str, float]:
    """Keep only the env's examples that `limiter` covers, and give the facts of that split."""
    whole = env.examples
    if hasattr(limiter, "covers"):
        env.examples = whole.take([k for k, x in enumerate(whole.inputs) if limiter.covers(x)])
    if not env.n_examples:
        raise InputError(f"{limiter.name} covers none of these {len(whole)} examples.")
    facts = {"examples": env.n_examples, "covered": 100 * env.n_examples / len(whole)}
    if job.timed:
        agent.predict(env.examples.inputs[:1])  # Loads the kernels.
        began = time.process_time()
        agent.predict(env.examples.inputs)
        facts["predict_seconds"] = time.process_time() - began
    return facts


def _sampled(job: Job, env: Any, count: int | None = None) -> Any:
    """The env, cut to a fixed sample of `count` examples, or of a few if the job is quick."""
    if job.quick:
        count = _QUICK_EXAMPLES.get(env.problem.family, _QUICK_DEFAULT)
    if count and count < env.n_examples:
        kept = np.random.RandomState(0).permutation(env.n_examples)[:count]
        env.examples = env.examples.take(np.sort(kept))
    return env


def _counts(job: Job, env: Any) -> BySplit:
    """The statistics of a corpus. The split "both" is train and test together."""
    train, test = env.examples, _sampled(job, env.for_split("test")).examples
    both = Examples([*train.inputs, *test.inputs], [*train.golds, *test.golds])
    splits = {"train": train, "test": test, "both": both}
    return {name: env.problem.statistics(splits[name]) for name in job.scored}
