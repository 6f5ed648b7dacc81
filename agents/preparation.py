"""Makes envs by name, and first any data that only an agent can make: the predicted parses of
`Simplify-News-v0`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium

from envs_registry import ENVS
from spmdp_gym.cache import required_cache
from spmdp_gym.core.registration import registered_tasks
from spmdp_gym.data.corpora import compression
from spmdp_gym.data.files import write_atomically
from spmdp_gym.errors import check_choice, notice

from .base.agent import Agent
from .catalogue import make_agent
from .outside.source import import_module

# The corpus spells quotes as the Penn Treebank does, and the tagger learns from plain ones.
_PLAIN = {"``": '"', "''": '"', "`": '"'}


def make_env(env_id: str, keywords: Mapping[str, Any]) -> Any:
    """A built-in id, a registered task's, or `module:Id` for one that the module registers."""
    module, _, name = env_id.rpartition(":")
    before = set(gymnasium.registry)
    if module:
        import_module(module)
    if not (module and name in gymnasium.registry):
        added = {*gymnasium.registry.keys() - before, *registered_tasks()}
        check_choice("environment", name, [*sorted(added), *ENVS])
    if "train" not in keywords:
        prepare(name, progress=True)
    # Given a spec rather than an id, Gymnasium does not warn that a later version exists.
    return gymnasium.make(gymnasium.spec(name), **keywords)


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
    agent = make_agent("dagger", beam=1).learn(gymnasium.make(env_id), seed=0, progress=progress)
    agent.save(path)
    return agent
