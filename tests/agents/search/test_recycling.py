"""A beam that reuses its slots, against one that forks whole states."""

import random

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import Dagger
from spmdp_agents.search import beam

from tests.own_data import conllu_text, tagged
from tests.tasks.trees.tables import digit, table, yes_or_no

SPANS = tagged(12)
PARSES = [([(w, y) for w, y in zip(*p, strict=True)], list(enumerate(p[1]))) for p in SPANS]
PAGES = [table(random.Random(k), 4 + k, [digit, yes_or_no], [1, 0], footer=True) for k in range(3)]


def joined(pairs):
    """Inputs of several lengths, the longest with every word of `pairs`."""
    return [[word for x, _ in pairs[:count] for word in x] for count in (len(pairs), 0, 1, 5)]


def chain(length):
    return [(f"w{k % 7}", "X", k, f"label{k % 3}") for k in range(length)]


CASES = {
    "forwards": ("SeqLabel-v1", SPANS, {"loss": "span_f1"}, joined(SPANS)),
    "backwards": ("SeqLabel-v1", SPANS, {"order": "right-to-left"}, joined(SPANS)),
    "free": ("SeqLabel-v1", SPANS, {"order": "free"}, joined(SPANS[:5])),
    "parsing": ("DepParse-v0", PARSES, {}, joined(PARSES)),
    "swapping": ("DepParse-v0", PARSES, {"projective": False}, joined(PARSES)),
    "moves": ("TreeTransform-v1", PAGES, {"max_move": 4}, [page for page, _ in PAGES]),
    "lists": ("TreeTransform-v1", PAGES, {}, [page for page, _ in PAGES]),
    "simplification": ("Simplify-News-v0", None, {}, [chain(40), chain(5)]),
}


def with_random_weights(case, folder):
    env_id, train, keywords, inputs = CASES[case]
    if train is None:
        train = folder / "train.conllu"
        train.write_text(conllu_text(5).replace("_\n", "Keep=Yes\n"), "utf-8")
    agent = Dagger().learn(gym.make(env_id, train=train, **keywords), 1)
    agent.theta[:] = np.random.default_rng(0).normal(0, 0.05, len(agent.theta))
    return agent, inputs


@pytest.mark.parametrize("case", CASES)
def test_it_finds_what_forking_finds(case, tmp_path, monkeypatch):
    agent, inputs = with_random_weights(case, tmp_path)
    recycled = [agent.n_best(inputs, width, beam=width) for width in (2, 7)]
    monkeypatch.setattr(beam, "_recycles", lambda batch: False)
    assert recycled == [agent.n_best(inputs, width, beam=width) for width in (2, 7)]


@pytest.mark.parametrize("case", ["forwards", "parsing", "swapping"])
def test_a_longer_input_is_forked_no_more_often(case, tmp_path, monkeypatch):
    (agent, inputs), forks = with_random_weights(case, tmp_path), []
    extended = beam.Beam.extended
    monkeypatch.setattr(beam.Beam, "extended", lambda *all: forks.append(1) or extended(*all))
    agent.predict([inputs[0] * 10], beam=4)
    assert 1 <= len(forks) <= 8
