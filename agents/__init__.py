"""Agents for the spmdp_gym environments."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spmdp_gym.core.settings import bounded

    from .base.agent import Agent
    from .base.linear import LinearAgent, LinearSettings
    from .baselines.policies import GreedyPath, GreedyStructure, Oracle, Random
    from .custom.trained import as_agent
    from .evaluation import evaluate
    from .experiments.comparison import compare
    from .learners.dagger import Dagger
    from .learners.incremental import Incremental
    from .learners.laso import Laso
    from .learners.lols import Lols
    from .learners.olpomdp import Olpomdp
    from .learners.rloo import Rloo
    from .learners.sarsa import Sarsa
    from .learners.searn import Searn
    from .learners.vine import Vine
    from .loading import load
    from .recurrent.agent import Recurrent
    from .sb3.agent import Ppo
    from .teaching.exercises.check import check_exercise
    from .teaching.replay import replay
    from .teaching.state_space import state_space
    from .teaching.widget import play

from .catalogue import AGENTS, make_agent

__all__ = [
    "Agent",
    "Dagger",
    "GreedyPath",
    "GreedyStructure",
    "Incremental",
    "Laso",
    "LinearAgent",
    "LinearSettings",
    "Lols",
    "Olpomdp",
    "Oracle",
    "Ppo",
    "Random",
    "Recurrent",
    "Rloo",
    "Sarsa",
    "Searn",
    "Vine",
    "as_agent",
    "bounded",
    "check_exercise",
    "compare",
    "evaluate",
    "load",
    "make_agent",
    "play",
    "replay",
    "state_space",
]

# Names are imported on first use, so that `spmdp --help` waits for none of them.
_MODULES = {"Agent": "base.agent", "evaluate": "evaluation", "load": "loading"}
_MODULES |= {"replay": "teaching.replay", "state_space": "teaching.state_space"}
_MODULES |= {"play": "teaching.widget", "check_exercise": "teaching.exercises.check"}
_MODULES |= dict.fromkeys(("LinearAgent", "LinearSettings", "bounded"), "base.linear")
_MODULES |= {"as_agent": "custom.trained", "compare": "experiments.comparison"}
_MODULES |= {entry.class_name: entry.module for entry in AGENTS.values()}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
