"""Beam search against greedy decoding and exhaustive search."""

import random

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import log_softmax
from spmdp_agents import Dagger
from spmdp_agents.search import beam
from spmdp_agents.search.beam import first_distinct

from spmdp_gym import InputError, TaskEnv
from tests.own_data import conllu_text, own_keywords, tagged
from tests.tasks.trees.tables import digit, table, yes_or_no

PAIRS = [(list("abca"), list("XYZX")), (list("cb"), list("ZY")), (list("b"), list("Y"))]


class Countdown:
    """Episodes of different lengths, whose paths often meet."""

    def initial(self, x):
        return ()

    def actions(self, x, y):
        return [step for step in (1, 2, 3) if sum(y) + step <= x]

    def apply(self, x, y, action):
        return (*y, action)

    def features(self, x, y, action):
        return {f"{y[-1:]} {action}": 1.0, f"{x - sum(y)} {action}": 0.5}

    def loss(self, y, gold):
        return abs(len(y) - len(gold))

    def oracle_costs(self, x, y, gold):
        return self.actions(x, y)

    def output(self, x, y):
        return tuple(sorted(y))


ENVS = {
    "forwards": lambda: gym.make("SeqLabel-v1", train=PAIRS),
    "free": lambda: gym.make("SeqLabel-v1", train=PAIRS[1:] + PAIRS[1:], order="free"),
    "task": lambda: TaskEnv(Countdown(), [(5, ()), (1, ()), (4, ())], max_actions=3, bits=12),
}


def with_random_weights(env):
    agent = Dagger().learn(env, 1)
    agent.theta[:] = np.random.default_rng(0).normal(0, 0.3, len(agent.theta))
    return agent


def exhaustive(env, observation, theta, local, score=0.0):
    scores, state = observation.scores(theta).astype(float), env.clone_state()
    for action, gain in zip(observation, log_softmax(scores) if local else scores, strict=True):
        env.restore_state(state)
        following, _, done, _, info = env.step(action)
        if done:
            yield info["prediction"], score + gain
        else:
            yield from exhaustive(env, following, theta, local, score + gain)


@pytest.mark.parametrize("norm", ["local", "global"])
@pytest.mark.parametrize("kind", ENVS)
def test_a_wide_beam_finds_every_distinct_output_with_its_best_score(kind, norm):
    env = ENVS[kind]().unwrapped
    agent = with_random_weights(env)
    for index, found in enumerate(agent.n_best(env.examples.inputs, 100, beam_norm=norm)):
        paths = exhaustive(
            env, env.reset(options={"index": index})[0], agent.theta, norm == "local"
        )
        expected = dict(sorted(paths, key=lambda path: path[1]))
        assert {tuple(output): score for output, score in found} == pytest.approx(
            expected, abs=1e-5
        )
        assert [score for _, score in found] == pytest.approx(sorted(expected.values())[::-1])


@pytest.mark.parametrize("norm", ["local", "global"])
@pytest.mark.parametrize(
    ("env_id", "family", "keywords"),
    [
        ("SeqLabel-v1", "labelling", {}),
        ("SeqLabel-v1", "labelling", {"order": "free"}),
        ("TreeTransform-v1", "trees", {}),
        ("DepParse-v0", "parsing", {}),
    ],
)
def test_a_beam_of_one_is_greedy_and_a_wider_one_is_distinct(
    env_id, family, keywords, norm, tmp_path
):
    env = gym.make(env_id, **own_keywords(family, tmp_path), **keywords).unwrapped
    agent, inputs = with_random_weights(env), env.examples.inputs[:8]
    narrow = agent.n_best(inputs, 1, beam=1, beam_norm=norm)
    assert [found[0][0] for found in narrow] == agent.predict(inputs, beam=1)
    for found in agent.n_best(inputs, 3, beam=5, beam_norm=norm):
        outputs = [output for output, _ in found]
        assert [outputs.count(output) for output in outputs] == [1, 1, 1]


def test_a_temperature_divides_a_local_beams_scores():
    agent, inputs = with_random_weights(ENVS["forwards"]()), [list("abc")]
    warm = agent.n_best(inputs, 5, beam_temperature=4)
    agent.theta /= 4
    assert agent.n_best(inputs, 5) == warm


def test_only_decoding_settings_can_be_overridden():
    agent = with_random_weights(ENVS["forwards"]())
    with pytest.raises(InputError, match="beam, beam_norm"):
        agent.predict([["a"]], rate=1)
    with pytest.raises(InputError, match="at least 1"):
        agent.predict([["a"]], beam=0)
    assert agent.n_best([[]], 2) == [[([], 0.0)]]


def test_hypotheses_merge_only_within_an_example_whatever_their_keys():
    keys = np.array([2, 5, 2, 0, 5, 5], np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    kept, enough = first_distinct(keys, np.arange(6) < 5, np.array([0, 0, 0, 1, 1, 1]), 3, 3)
    assert (kept.tolist(), enough) == ([0, 1, 3, 4, 5], False)


# A beam that reuses its slots, against one that forks whole states.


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


def random_case(case, folder):
    env_id, train, keywords, inputs = CASES[case]
    if train is None:
        train = folder / "train.conllu"
        train.write_text(conllu_text(5).replace("_\n", "Keep=Yes\n"), "utf-8")
    agent = Dagger().learn(gym.make(env_id, train=train, **keywords), 1)
    agent.theta[:] = np.random.default_rng(0).normal(0, 0.05, len(agent.theta))
    return agent, inputs


@pytest.mark.parametrize("case", CASES)
def test_it_finds_what_forking_finds(case, tmp_path, monkeypatch):
    agent, inputs = random_case(case, tmp_path)
    recycled = [agent.n_best(inputs, width, beam=width) for width in (2, 7)]
    monkeypatch.setattr(beam, "_recycles", lambda batch: False)
    assert recycled == [agent.n_best(inputs, width, beam=width) for width in (2, 7)]


@pytest.mark.parametrize("case", ["forwards", "parsing", "swapping"])
def test_a_longer_input_is_forked_no_more_often(case, tmp_path, monkeypatch):
    (agent, inputs), forks = random_case(case, tmp_path), []
    extended = beam.Beam.extended
    monkeypatch.setattr(beam.Beam, "extended", lambda *all: forks.append(1) or extended(*all))
    agent.predict([inputs[0] * 10], beam=4)
    assert 1 <= len(forks) <= 8
