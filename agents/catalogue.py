"""Every agent by its name on the command line and in model files."""

import importlib
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .base.agent import Agent


class Entry(NamedTuple):
    """Where an agent's class is."""

    module: str
    class_name: str
    summary: str


AGENTS = {
    "sarsa": Entry("learners.sarsa", "Sarsa", "Linear SARSA(0), from rewards"),
    "olpomdp": Entry("learners.olpomdp", "Olpomdp", "Online policy gradient, from rewards"),
    "searn": Entry("learners.searn", "Searn", "Batch imitation with a mixture of policies"),
    "dagger": Entry("learners.dagger", "Dagger", "Online imitation on the learner's own states"),
    "lols": Entry("learners.lols", "Lols", "Learning to search with any roll-in and roll-out"),
    "incremental": Entry(
        "learners.incremental", "Incremental", "Beam perceptron with early update"
    ),
    "laso": Entry("learners.laso", "Laso", "Beam perceptron that goes on after each error"),
    "ppo": Entry("sb3.agent", "Ppo", "MaskablePPO over the candidates (extra: sb3)"),
    "recurrent": Entry("neural.agent", "Recurrent", "LSTM over past decisions (extra: neural)"),
    "maxent-l1": Entry("baselines.classifiers", "MaxentL1", "Labelling: each element alone, L1"),
    "maxent-l2": Entry("baselines.classifiers", "MaxentL2", "Labelling: each element alone, L2"),
    "svm": Entry("baselines.classifiers", "Svm", "Labelling: one-against-one linear SVM"),
    "crf": Entry("baselines.crf", "Crf", "Labelling: linear-chain CRF, through CRFsuite"),
    "perceptron": Entry("baselines.perceptron", "Perceptron", "Labelling: structured perceptron"),
    "svm-struct": Entry("baselines.svm_struct", "SvmStruct", "Labelling: structured SVM"),
    "m3n": Entry("baselines.m3n", "M3n", "Labelling: max-margin Markov network"),
    "pcfg-me": Entry("baselines.pcfg_me", "PcfgMe", "Trees: PCFG with a leaf classifier"),
    "random": Entry("baselines.policies", "Random", "A uniformly random legal action"),
    "oracle": Entry("baselines.policies", "Oracle", "The reference policy; reads the gold output"),
    "greedy-structure": Entry(
        "baselines.policies", "GreedyStructure", "Trees: best gain in F_structure"
    ),
    "greedy-path": Entry("baselines.policies", "GreedyPath", "Trees: best gain in F_path"),
}


def agent_class(name: str) -> type["Agent"]:
    """The class of the agent with this name."""
    from spmdp_gym.errors import check_choice

    check_choice("agent", name, AGENTS)
    module = importlib.import_module(f".{AGENTS[name].module}", __package__)
    return getattr(module, AGENTS[name].class_name)


def make_agent(name: str, /, **settings: Any) -> "Agent":
    """A new agent, by its name on the command line."""
    return agent_class(name)(**settings)
