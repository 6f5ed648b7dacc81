"""Every agent by its name on the command line and in model files."""

import importlib
import inspect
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
    "rloo": Entry("learners.rloo", "Rloo", "REINFORCE on groups of episodes, or GRPO"),
    "vine": Entry("learners.vine", "Vine", "Forks an episode to credit single decisions"),
    "searn": Entry("learners.searn", "Searn", "Batch imitation with a mixture of policies"),
    "dagger": Entry("learners.dagger", "Dagger", "Online imitation on the learner's own states"),
    "lols": Entry("learners.lols", "Lols", "Learning to search with any roll-in and roll-out"),
    "incremental": Entry(
        "learners.beam_perceptrons", "Incremental", "Beam perceptron with early update"
    ),
    "laso": Entry(
        "learners.beam_perceptrons", "Laso", "Beam perceptron that goes on after each error"
    ),
    "ppo": Entry("sb3.agent", "Ppo", "MaskablePPO over the candidates (extra: sb3)"),
    "recurrent": Entry("recurrent.agent", "Recurrent", "LSTM over past decisions (extra: neural)"),
    "maxent-l1": Entry("baselines.classifiers", "MaxentL1", "Labelling: each element alone, L1"),
    "maxent-l2": Entry("baselines.classifiers", "MaxentL2", "Labelling: each element alone, L2"),
    "svm": Entry("baselines.classifiers", "Svm", "Labelling: one-against-one linear SVM"),
    "crf": Entry("baselines.crf", "Crf", "Labelling: linear-chain CRF, through CRFsuite"),
    "perceptron": Entry("baselines.chain_model", "Perceptron", "Labelling: structured perceptron"),
    "svm-struct": Entry("baselines.max_margin", "SvmStruct", "Labelling: structured SVM"),
    "m3n": Entry("baselines.max_margin", "M3n", "Labelling: max-margin Markov network"),
    "pcfg-me": Entry("baselines.pcfg_me", "PcfgMe", "Trees: PCFG with a leaf classifier"),
    "random": Entry("baselines.policies", "Random", "A uniformly random legal action"),
    "oracle": Entry("baselines.policies", "Oracle", "The reference policy; reads the gold output"),
    "greedy-structure": Entry(
        "baselines.policies", "GreedyStructure", "Trees: best gain in F_structure"
    ),
    "greedy-path": Entry("baselines.policies", "GreedyPath", "Trees: best gain in F_path"),
}


def agent_class(name: str | type) -> Any:
    """The class of one of our agents by its name, or the user's for `module:Class`."""
    from spmdp_gym import InputError
    from spmdp_gym.errors import check_choice

    from .custom.user_code import import_class

    if isinstance(name, type):
        return name
    if not isinstance(name, str):
        raise InputError(
            f"An agent is a name or a class, not {name!r:.40}. For a trained object, use as_agent."
        )
    if ":" in name:
        return import_class(name)
    check_choice("agent", name, [*AGENTS, "MODULE:CLASS"])
    module = importlib.import_module(f".{AGENTS[name].module}", __package__)
    return getattr(module, AGENTS[name].class_name)


def make_agent(name: str | type, /, **settings: Any) -> "Agent":
    """A new agent: one of ours by its name on the command line, or one of your own class.

    Give your class itself, `"module:Class"` or `"path/file.py:Class"`. It either extends
    `LinearAgent`, or has the methods `learn(env, seed)`, and `act(obs)` or `scores(candidates)`.
    In the second case, `agent.learner` is the object of your class.
    """
    from spmdp_gym import InputError

    from .base.agent import Agent
    from .custom.agent import custom_agent

    kind = agent_class(name)
    if not issubclass(kind, Agent):
        return custom_agent(kind, settings)
    if inspect.isabstract(kind):
        missing = " and ".join(sorted(kind.__abstractmethods__))
        raise InputError(f"{kind.__name__} lacks the method {missing}.")
    return kind(**settings)
