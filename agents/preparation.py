"""Makes envs by name, and first any data that only an agent can make: the predicted parses of
`Simplify-News-v0`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium

from envs_registry import ENVS
from spmdp_gym import InputError
from spmdp_gym.cache import required_cache
from spmdp_gym.core.envs.registration import DENSE
from spmdp_gym.core.plain_tasks.env import registered_tasks
from spmdp_gym.data.corpora import compression
from spmdp_gym.data.files import write_atomically
from spmdp_gym.errors import check_choice, notice

from .base.agent import Agent
from .catalogue import make_agent
from .custom.user_code import import_module

# The corpus spells quotes as the Penn Treebank does, and the tagger learns from plain ones.
_PLAIN = {"``": '"', "''": '"', "`": '"'}

# The parses are part of the env's observations, so these settings must not follow the presets.
_FIXED = {"beam": 1, "loss": "softmax", "tolerance": 0.0, "adaptive": False, "decay": 0.0}
_SETTINGS = {
    "SeqLabel-POS-v0": {"passes": 8, "rate": 3.0, "batch_size": 512, "margin": 4.0, "mixing": 0.5},
    "DepParse-English-v0": {
        "passes": 7,
        "rate": 8.0,
        "batch_size": 32,
        "margin": 1.0,
        "mixing": 0.7,
    },
}


def make_env(env_id: str, keywords: Mapping[str, Any]) -> Any:
    """A built-in id, a registered task's, or `module:Id` for one that the module registers."""
    module, _, name = env_id.rpartition(":")
    if name.startswith(dense := f"{DENSE}/"):
        raise InputError(f"{name} is for other libraries' agents. Use {name.removeprefix(dense)}.")
    before = set(gymnasium.registry)
    if module:
        import_module(module)
    if not (module and name in gymnasium.registry):
        added = {*gymnasium.registry.keys() - before, *registered_tasks()}
        plain = sorted(each for each in added if not each.startswith(dense))
        check_choice("environment", name, [*plain, *ENVS])
    if "train" not in keywords:
        prepare(name, progress=True)
    return gymnasium.make(name, **keywords)


def prepare(env_id: str, *, progress: bool = False) -> Path | None:
    """Make what an id needs, unless it is there. Gives its folder, or None if it needs nothing."""
    if env_id.rpartition(":")[2] != "Simplify-News-v0":
        return None
    if folder := compression.prepared_folder():
        return folder
    parts, folder = compression.compressions(), required_cache(compression.PREPARED)
    notice(f"Training a tagger and a parser to parse the news, once. They are kept in {folder}.")
    tagger = _trained("SeqLabel-POS-v0", folder / "tagger.spmdp", progress)
    parser = _trained("DepParse-English-v0", folder / "parser.spmdp", progress)
    for part, sentences in parts.items():
        forms = [[_PLAIN.get(word, word) for word in words] for words, _ in sentences]
        tags = tagger.predict(forms)
        arcs = parser.predict(list(zip(*s, strict=True)) for s in zip(forms, tags, strict=True))
        text = "".join(map(compression.as_conllu, sentences, tags, arcs))
        write_atomically(folder / f"{part}.conllu", text.encode())
    return folder


def _trained(env_id: str, path: Path, progress: bool) -> Agent:
    """The model is saved too, so that new text can be parsed as the training data was."""
    agent = make_agent("dagger", **_FIXED, **_SETTINGS[env_id])
    agent.learn(gymnasium.make(env_id), seed=0, progress=progress).save(path)
    return agent
