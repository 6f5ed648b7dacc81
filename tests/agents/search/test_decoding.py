"""Sampling and perplexity, against values worked out from the scores."""

import collections

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import log_softmax
from spmdp_agents import Dagger
from spmdp_agents.search.decoding import perplexity

from spmdp_gym import InputError

PAIRS = [(list("abca"), list("XYZX")), (list("cb"), list("ZY")), (list("b"), list("Y"))]


@pytest.fixture(scope="module")
def env():
    return gym.make("SeqLabel-v1", train=PAIRS)


@pytest.fixture(scope="module")
def agent(env):
    agent = Dagger().learn(env, 1)
    agent.theta[:] = np.random.default_rng(0).normal(0, 0.2, len(agent.theta))
    return agent


@pytest.mark.parametrize("temperature", [1.0, 0.5])
def test_outputs_are_drawn_as_often_as_the_beam_says(agent, temperature):
    drawn = collections.Counter(
        map(tuple, agent.sample([list("cb")] * 4000, temperature=temperature))
    )
    (found,) = agent.n_best([list("cb")], 9, beam_temperature=temperature, beam_norm="local")
    assert len(found) == 9
    for output, score in found:
        assert drawn[tuple(output)] / 4000 == pytest.approx(np.exp(score), abs=0.025)


def test_a_seed_fixes_the_samples_and_temperature_zero_is_greedy(agent):
    inputs = [x for x, _ in PAIRS] * 30 + [[]]
    assert agent.sample(inputs, seed=1) == agent.sample(inputs, seed=1) != agent.sample(inputs)
    assert agent.sample(inputs, temperature=0) == agent.predict(inputs, beam=1)
    assert agent.sample([]) == []


@pytest.mark.parametrize("temperature", [-1, float("nan"), "hot"])
def test_a_bad_temperature_is_refused(agent, temperature):
    with pytest.raises(InputError, match="temperature must be"):
        agent.sample([["a"]], temperature=temperature)


def test_perplexity_is_per_action_along_the_gold_path(env, agent):
    logs = []
    for index in range(len(PAIRS)):
        observation, _ = env.reset(options={"index": index})
        while observation:
            gold = env.unwrapped.oracle_costs().argmin()
            logs.append(log_softmax(observation.scores(agent.theta))[gold])
            observation, *_ = env.step(gold)
    batch = env.unwrapped.batch(2)

    def reference_actions():
        actions = np.full(2, -1)
        actions[batch.active] = batch.oracle_costs().reshape(-1, 3).argmin(axis=1)
        return actions

    batch.reference_actions, batch.reference_lengths = reference_actions, batch.lengths
    assert perplexity(batch, agent.scorer(batch)) == pytest.approx(np.exp(-np.mean(logs)), 1e-5)
