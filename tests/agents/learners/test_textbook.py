"""With one episode at a time, each learner equals a dense version that steps the Gymnasium env."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import softmax
from spmdp_agents import Dagger, Incremental, Olpomdp, Sarsa

from tests.own_data import tagged

PASSES, SEED = 3, 5
PLAIN = {"batch_size": 1, "average": False, "normalise": False, "decay": 0.5, "rate": 0.01}
ENVS = [{}, {"order": "free"}, {"reward": "per-episode"}]


def make(**keywords):
    return gym.make(
        "SeqLabel-v1", train=tagged(6), features="paper", transitions="any", **keywords
    ).unwrapped


def episodes(env):
    """(t in passes, example) in the order that a run deals them."""
    rng = np.random.default_rng([SEED, 1])
    order = np.concatenate([rng.permutation(env.n_examples) for _ in range(PASSES)])
    return [(number / env.n_examples, index) for number, index in enumerate(order)]


def dense(observation):
    return observation.to_csr().toarray().astype(float)


def draw(probabilities, rng):
    return int(np.searchsorted(np.cumsum(probabilities), rng.random()))


def assert_same(agent, env, theta):
    learned = agent.learn(env, PASSES, seed=SEED).theta
    assert np.abs(theta).max() > 1e-3
    np.testing.assert_allclose(learned, theta, atol=2e-5)


@pytest.mark.parametrize("keywords", ENVS)
def test_sarsa(keywords):
    env, rng = make(**keywords), np.random.default_rng(SEED)
    theta, waiting = np.zeros(env.n_features), None
    for t, index in episodes(env):
        observation, _ = env.reset(options={"index": index})
        while observation:
            phi = dense(observation)
            k = draw(softmax(phi @ theta * (1 + 2 * t) / 0.5), rng)
            if waiting:  # The update waits for the next action, even across episodes.
                last, reward, discount, rate = waiting
                theta += rate * (reward + discount * phi[k] @ theta - last @ theta) * last
            observation, reward, done, _, _ = env.step(observation.actions[k])
            waiting = (phi[k], reward, 0 if done else 0.9, 0.01 / (1 + 0.5 * t))
    last, reward, _, rate = waiting
    theta += rate * (reward - last @ theta) * last
    assert_same(Sarsa(**PLAIN, discount=0.9, temperature=0.5, cooling=2), env, theta)


def adapted(phi, error, errors, env):
    """Each feature's step size, after this squared error. A row of features shares one."""
    rows = np.arange(env.n_features) // env.problem.space.stride
    errors += error * np.isin(rows, rows[phi != 0])
    return 1 / np.sqrt(1 + errors)


def test_sarsa_with_adaptive_steps_and_clipped_values():
    env, rng = make(), np.random.default_rng(SEED)
    (theta, errors), waiting, rewards = np.zeros((2, env.n_features)), None, set()
    skipped = 0

    def update(phi, value, reward):
        nonlocal theta, skipped
        rewards.add(reward)
        if len(rewards) == 2 and (value >= 1 if reward else value <= 0):
            skipped += 1
            return
        error = reward - phi @ theta
        step = phi * adapted(phi, error**2, errors, env)
        theta += 0.9 * error * step / (phi @ step)

    for _, index in episodes(env):
        observation, _ = env.reset(options={"index": index})
        while observation:
            phi = dense(observation)
            k = draw(softmax(phi @ theta / 0.5), rng)
            value = phi[k] @ theta
            if waiting:
                update(*waiting)
            observation, reward, *_ = env.step(observation.actions[k])
            waiting = phi[k], value, reward
    update(*waiting)
    assert skipped > 3
    settings = {"rate": 0.9, "temperature": 0.5, "cooling": 0, "adaptive": True, "clip": True}
    assert_same(Sarsa(batch_size=1, average=False, discount=0, **settings), env, theta)


def test_dagger_with_adaptive_steps_and_a_tolerance():
    env, skipped = make(), 0
    theta, errors = np.zeros((2, env.n_features))
    for _, index in episodes(env):
        observation, _ = env.reset(options={"index": index})
        while observation:
            phi, costs = dense(observation), env.oracle_costs()
            downhill, best = (costs == 0) - softmax(phi @ theta + costs), costs.argmin()
            if downhill[best] < 0.2:
                skipped += 1
            else:
                sizes = adapted(phi[best], downhill @ downhill, errors, env)
                theta += 3 * sizes * (downhill @ phi) / (phi[best] ** 2 @ sizes)
            observation, *_ = env.step(observation.actions[best])
    assert skipped > 3
    settings = {"rate": 3, "margin": 1, "mixing": 1, "adaptive": True, "tolerance": 0.2}
    assert_same(Dagger(batch_size=1, average=False, **settings), env, theta)


@pytest.mark.parametrize("keywords", ENVS)
@pytest.mark.parametrize("entropy", [0, 0.5])
def test_olpomdp(keywords, entropy):
    env, rng = make(**keywords), np.random.default_rng(SEED)
    theta = np.zeros(env.n_features)
    for t, index in episodes(env):
        observation, trace = env.reset(options={"index": index})[0], 0
        temperature = 2 / (1 + t)
        while observation:
            phi = dense(observation)
            policy = softmax(phi @ theta / temperature)
            k, scores = draw(policy, rng), (phi - policy @ phi) / temperature
            observation, reward, *_ = env.step(observation.actions[k])
            trace = 0.7 * trace + scores[k]
            uphill = -(policy * np.log(policy)) @ scores
            theta += 0.01 / (1 + 0.5 * t) * (reward * trace + entropy * (1 - t / PASSES) * uphill)
    settings = {"beta": 0.7, "temperature": 2, "cooling": 1, "baseline": False, "update_every": 1}
    assert_same(Olpomdp(**PLAIN, **settings, entropy=entropy), env, theta)


@pytest.mark.parametrize("loss", ["softmax", "squared"])
def test_dagger(loss):
    env = make()
    theta = np.zeros(env.n_features)
    for t, index in episodes(env):
        observation, _ = env.reset(options={"index": index})
        while observation:
            phi, costs = dense(observation), env.oracle_costs()
            gradient = phi[costs.argmin()] - softmax(phi @ theta + 2 * costs) @ phi
            if loss == "squared":
                gradient = (softmax(phi @ theta / 0.15) * (1 - costs - phi @ theta)) @ phi
            theta += 0.01 / (1 + 0.5 * t) * gradient
            observation = env.step(costs.argmin())[0]
    assert_same(Dagger(**PLAIN, mixing=1, margin=2, loss=loss), env, theta)


def test_incremental_with_a_beam_of_one_is_the_perceptron_with_early_update():
    env = make()
    theta = np.zeros(env.n_features)
    for _, index in episodes(env):
        observation, _ = env.reset(options={"index": index})
        while observation:
            phi, gold = dense(observation), env.oracle_costs().argmin()
            if (guess := (phi @ theta).argmax()) != gold:
                theta += phi[gold] - phi[guess]
                break
            observation = env.step(gold)[0]
    assert_same(Incremental(**PLAIN | {"rate": 1, "decay": 0}, beam=1, margin=0), env, theta)


def test_the_fast_exponential_gives_the_softmax():
    batch = make(order="free").batch(3)
    batch.start([0, 2], [0, 1])
    candidates = batch.candidates()
    scores = np.random.default_rng(0).normal(0, 30, len(candidates.actions)).astype(np.float32)
    parts = np.split(scores / 1.5, candidates.offsets[1:-1])
    expected = np.concatenate([softmax(part.astype(float)) for part in parts if len(part)])
    np.testing.assert_allclose(candidates.softmax(scores, 1.5), expected, rtol=3e-5, atol=1e-30)
