"""One training run and its scores, as a value that can be sent to a worker and stored."""

import contextlib
import dataclasses
import hashlib
import json
import logging
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import spmdp_gym
from envs_registry import ENVS
from spmdp_gym import InputError
from spmdp_gym.core.gym_batch import structured
from spmdp_gym.core.problem import Examples
from spmdp_gym.features.jit import seconds_compiling

from ..base.agent import Agent
from ..catalogue import make_agent
from ..custom.agent import OutsideAgent
from ..evaluation import score, scored_outputs
from ..preparation import make_env
from ..presets import possible_rows, preset
from .user_code import UserCode, summary

Result = dict[str, Any]  # `scores[split][metric]` and what `run` adds, or else an `error`.

# A quick job keeps this many examples of a split, and this share of its passes.
_QUICK_EXAMPLES = {"trees": 6}
_QUICK_DEFAULT = 150
_QUICK_SHARE = 0.1

CURVE_POINTS = 10


@dataclasses.dataclass(frozen=True)
class Job:
    """`agent` is one of ours by name, `module:Class` for the user's, or None to only count."""

    env: str
    agent: str | None
    keywords: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # The env's.
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # The agent's.
    train: str = "train"  # The split to learn on.
    scored: tuple[str, ...] = ("test",)
    effort: float = 1.0  # The share of the preset's passes.
    sample: int | None = None  # Score only this many examples of each split.
    within: str | None = None  # Score only the examples that this agent covers.
    seed: int = 0
    quick: bool = False
    curve: bool = False  # Whether to give a `curve` of scores, in place of the times to predict.
    steps: int | None = None  # For a curve: learn from this many decisions, not for some passes.
    code: UserCode = None  # type: ignore[assignment]  # By default, what the other fields name.

    def __post_init__(self) -> None:
        if self.code is None:
            code = UserCode.of(self.env, self.agent, {**self.keywords}, {**self.settings})
            object.__setattr__(self, "code", code)

    @property
    def description(self) -> dict[str, Any]:
        """The fields as JSON values. `code` is a hash of what does not fit in those."""
        parts = {"keywords": summary(self.keywords), "settings": summary(self.settings)}
        return vars(self) | parts | {"code": self.code.digest}

    @property
    def key(self) -> str:
        """A name for the result. It changes with the job, the package version, any preset that
        could apply, and the user's files and code."""
        entry = ENVS.get(self.env)
        known = {"family": entry.family} if entry else {}
        if entry and entry.family == "labelling":
            known |= {"order": "left-to-right", "reward": "per-decision"}
        rows = possible_rows(self.agent or "", known | dict(self.keywords))
        files = [_stamps(path) for path in self.keywords.values() if isinstance(path, Path)]
        parts = [self.description, spmdp_gym.__version__, [r["set"] for r in rows], files]
        return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[
            :20
        ]

    def make_env(self, split: str) -> Any:
        """One split of the job's env."""
        keywords, spec = {**self.keywords, "split": split}, self.code.spec
        return gymnasium.make(spec, **keywords) if spec else make_env(self.env, keywords)

    def __str__(self) -> str:
        given = summary({**self.keywords, **self.settings})
        pairs = [f"{key}={value}" for key, value in given.items()]
        return " ".join([self.env, self.agent or "counts", *pairs, f"seed={self.seed}"])


def _stamps(path: Path) -> list[tuple[str, int, int]]:
    found = [each for each in (path, *sorted(path.rglob("*"))) if each.is_file()]
    return [(each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in found]


def attempt(job: Job) -> tuple[Job, Result]:
    """`run`, with a failure as a result, so that it stops no other job."""
    try:
        with _quiet_on_one_thread():
            return job, run(job)
    except InputError as error:
        return job, {"error": str(error)}
    except Exception as error:
        return job, {"error": f"{type(error).__name__}: {error}"}


def run(job: Job) -> Result:
    """Train and score. Seconds are CPU seconds, which other jobs disturb least."""
    began = time.process_time()
    kind = job.code.loaded(job.env, job.agent)
    train = _env(job, job.train)
    if job.agent is None:
        return {"scores": _statistics(job, train)}
    if job.curve:
        return _curve(job, make_agent(kind, **job.settings), train)
    agent = _learned(job, kind, dict(job.settings), train)
    result: Result = {"scores": {}, "predict_seconds": {}, "examples": {}, "covered": {}}
    result["settings"] = summary(vars(agent.settings))
    limited = _learned(job, job.within, {}, train) if job.within else agent
    for split in job.scored:
        env = _env(job, split)
        inner, whole = structured(env), structured(env).examples
        if hasattr(limited, "covers"):
            inner.examples = whole.take(
                [k for k, x in enumerate(whole.inputs) if limited.covers(x)]
            )
        result["covered"][split] = 100 * inner.n_examples / len(whole)
        inner.examples = _sampled(inner.examples, job.sample)
        result["examples"][split] = inner.n_examples
        result["scores"][split], result["predict_seconds"][split] = _scored(agent, env)
    return result | {"seconds": time.process_time() - began}


def _env(job: Job, split: str) -> Any:
    env = job.make_env(split)
    if job.quick:
        inner = structured(env)
        count = _QUICK_EXAMPLES.get(inner.problem.family, _QUICK_DEFAULT)
        inner.examples = _sampled(inner.examples, count)
    return env


def _sampled(examples: Examples, count: int | None) -> Examples:
    if count is None or count >= len(examples):
        return examples
    return examples.take(np.sort(np.random.RandomState(0).permutation(len(examples))[:count]))


def _learned(job: Job, kind: str | type, settings: dict[str, Any], env: Any) -> Agent:
    agent = make_agent(kind, **settings)
    if hasattr(agent.settings, "passes") and not isinstance(agent, OutsideAgent):
        given = preset(agent.name, structured(env)) | settings
        share = job.effort * (_QUICK_SHARE if job.quick else 1)
        passes = max(1, round(given.get("passes", agent.settings.passes) * share))
        agent = make_agent(kind, **settings | {"passes": passes})
    return agent.learn(env, seed=job.seed)


def _curve(job: Job, agent: Agent, env: Any) -> Result:
    """Train, and score at evenly spaced steps. The `seconds` are by the clock, as an agent's
    `train_seconds` are, and leave out scoring and compiling."""
    examples = _sampled(structured(env).for_split(job.scored[0]).examples, job.sample)
    points: dict[int, dict[str, Any]] = {}  # By their steps.

    def clock() -> float:
        return time.perf_counter() - seconds_compiling()

    began = clock()

    def add_point(agent: Agent) -> None:
        steps, seconds = agent.train_steps, clock() - began
        scores = score(
            agent, examples, agent.learned_problem(), on_illegal=structured(env).on_illegal
        )
        points[steps] = {"steps": steps, "seconds": seconds, "scores": scores}

    def pause(agent: Agent) -> None:
        nonlocal began
        paused = clock()
        try:
            add_point(agent)
        except InputError:
            # A user's class may be unable to play until its `learn` ends. If it still cannot
            # then, the last point reports the error.
            if not isinstance(agent, OutsideAgent):
                raise
        began += clock() - paused

    if job.steps:
        every = max(1, job.steps // CURVE_POINTS)
        agent.learn(env, steps=job.steps, seed=job.seed, callback=pause, callback_steps=every)
    else:
        agent.learn(env, seed=job.seed)
    try:
        add_point(agent)
    except InputError as error:
        if isinstance(agent, OutsideAgent) and job.steps and agent.train_steps >= job.steps:
            raise InputError(
                f"{error} The budget of steps ended its learn. Can it play at any moment?"
            ) from error
        raise
    covered = sum(map(getattr(agent, "covers", lambda x: True), examples.inputs))
    if covered < len(examples):
        raise InputError(
            f"{agent.name} covers only {covered} of the {len(examples)} examples, so its score "
            "cannot be compared."
        )
    found = {"curve": list(points.values()), "settings": summary(vars(agent.settings))}
    return found | {"learns_from": agent.learns_from}


def _scored(agent: Agent, env: Any) -> tuple[dict[str, float], float]:
    """The metrics, and the seconds from raw inputs to outputs, with the kernels loaded."""
    problem, examples = agent.learned_problem(), structured(env).examples
    if not len(examples):
        raise InputError("No example is left to score.")
    scored_outputs(agent, examples.take([0]), problem)
    began = time.process_time()
    outputs = scored_outputs(agent, examples, problem, structured(env).on_illegal)
    seconds = time.process_time() - began
    return problem.metrics(outputs, examples.golds or ()), seconds


def _statistics(job: Job, train: Any) -> dict[str, dict[str, float]]:
    problem = structured(train).problem
    first, second = structured(train).examples, structured(_env(job, "test")).examples
    both = Examples([*first.inputs, *second.inputs], [*(first.golds or ()), *(second.golds or ())])
    splits = {"train": first, "test": second, "both": both}
    return {name: problem.statistics(splits[name]) for name in job.scored}


@contextlib.contextmanager
def _quiet_on_one_thread() -> Iterator[None]:
    """Notices would repeat for every job, and BLAS sums differ with the number of threads."""
    from threadpoolctl import threadpool_limits

    logger = logging.getLogger("spmdp_gym")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with threadpool_limits(1):
            yield
    finally:
        logger.setLevel(level)
