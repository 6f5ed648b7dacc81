"""One training run and its scores, as a value that can be sent to a worker and stored."""

import contextlib
import dataclasses
import hashlib
import importlib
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

from ..base.agent import Agent
from ..catalogue import AGENTS, make_agent
from ..evaluation import evaluate
from ..preparation import prepare
from ..presets import possible_rows, preset

Result = dict[str, Any]  # `scores[split][metric]` and what `run` adds, or else an `error`.

# A quick job keeps this many examples of a split, and this share of its passes.
_QUICK_EXAMPLES = {"trees": 6}
_QUICK_DEFAULT = 150
_QUICK_SHARE = 0.1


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

    @property
    def key(self) -> str:
        """A name for the result. It changes with the job, the package version, any preset that
        could apply, and the user's files."""
        entry = ENVS.get(self.env)
        known = {"family": entry.family, "corpus": entry.corpus or "own"} if entry else {}
        if entry and entry.family == "labelling":
            known |= {"order": "left-to-right", "reward": "per-decision"}
        rows = possible_rows(self.agent or "", known | dict(self.keywords))
        files = [_stamps(path) for path in self.keywords.values() if isinstance(path, Path)]
        parts = [dataclasses.asdict(self), spmdp_gym.__version__, [r["set"] for r in rows], files]
        return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[
            :20
        ]

    def __str__(self) -> str:
        pairs = [f"{key}={value}" for key, value in {**self.keywords, **self.settings}.items()]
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
    prepare(job.env)
    train = _env(job, job.train)
    if job.agent is None:
        return {"scores": _statistics(job, train)}
    agent = _learned(job, job.agent, dict(job.settings), train)
    result: Result = {"scores": {}, "predict_seconds": {}, "examples": {}, "covered": {}}
    if isinstance(agent, Agent):
        result["settings"] = dataclasses.asdict(agent.settings)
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
    # Given a spec rather than an id, Gymnasium does not warn that a later version exists.
    env = gymnasium.make(
        gymnasium.spec(job.env) if job.env in ENVS else job.env, **{**job.keywords, "split": split}
    )
    if job.quick:
        inner = structured(env)
        count = _QUICK_EXAMPLES.get(inner.problem.family, _QUICK_DEFAULT)
        inner.examples = _sampled(inner.examples, count)
    return env


def _sampled(examples: Examples, count: int | None) -> Examples:
    if count is None or count >= len(examples):
        return examples
    return examples.take(np.sort(np.random.RandomState(0).permutation(len(examples))[:count]))


def _learned(job: Job, name: str, settings: dict[str, Any], env: Any) -> Any:
    if name in AGENTS:
        default = getattr(make_agent(name).settings, "passes", None)
        passes = (preset(name, structured(env).traits) | settings).get("passes", default)
        if passes is not None:
            share = job.effort * (_QUICK_SHARE if job.quick else 1)
            settings["passes"] = max(1, round(passes * share))
    agent = new_agent(name, settings)
    agent.learn(env, seed=job.seed)
    return agent


def new_agent(name: str, settings: Mapping[str, Any]) -> Any:
    """One of ours, or the user's `module:Class`, which has `learn(env, seed=)` and `act(obs)`."""
    module, colon, class_name = name.rpartition(":")
    if not colon:
        return make_agent(name, **settings)
    kind: Any = getattr(importlib.import_module(module), class_name, None)
    if not (hasattr(kind, "learn") and hasattr(kind, "act")):
        raise InputError(f"{name} must be a class with learn(env, seed=) and act(observation).")
    return kind(**settings)


def _scored(agent: Any, env: Any) -> tuple[dict[str, float], float | None]:
    """The metrics, and the seconds from raw inputs to outputs, with the kernels loaded."""
    if not isinstance(agent, Agent):
        return evaluate(agent.act, env), None
    problem, examples = agent.learned_problem(), structured(env).examples
    if not len(examples):
        raise InputError("No example is left to score.")
    seen = examples if agent.needs_gold else Examples(examples.inputs)
    agent.decode(problem, seen.take([0]))
    began = time.process_time()
    outputs = agent.decode(problem, seen)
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
