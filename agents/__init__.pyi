from .base.agent import Agent
from .base.linear import LinearAgent, LinearSettings, bounded
from .baselines.policies import GreedyPath, GreedyStructure, Oracle, Random
from .catalogue import make_agent
from .custom.trained import as_agent
from .evaluation import evaluate
from .experiments.comparison import compare
from .learners.beam_perceptrons import Incremental, Laso
from .learners.dagger import Dagger
from .learners.lols import Lols
from .learners.olpomdp import Olpomdp
from .learners.rloo import Rloo
from .learners.sarsa import Sarsa
from .learners.searn import Searn
from .learners.vine import Vine
from .loading import load
from .recurrent.agent import Recurrent
from .sb3.agent import Ppo
from .teaching.exercise_checks import check_exercise
from .teaching.replay import replay
from .teaching.state_space import state_space
from .teaching.widget import play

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
