import types

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import Sarsa
from spmdp_agents.learners.targets import FullReturns, NStepReturns


def test_a_target_sums_the_next_rewards_until_the_episode_ends():
    run = types.SimpleNamespace(size=1, keep=lambda **state: None)
    returns, found = NStepReturns(run, 3, 0.5), []
    rewards, values = [1, 2, 4, 8, 16, 32], [10, 20, 30, 40, 50, 60, 70]
    for t, reward in enumerate(rewards):
        run.last = types.SimpleNamespace(ended=np.array([t == 3]))
        choice = types.SimpleNamespace(values=np.array([values[t]], float))
        target = reward + 0.5 * values[t + 1] * (t != 3)
        found += [(old.values[0], due[0]) for old, due in returns.due(choice, np.array([target]))]
    assert found == [(10, 1 + 1 + 1 + 40 / 8), (20, 2 + 2 + 2), (30, 4 + 4), (40, 8)]


def test_full_returns_sum_each_episodes_rewards():
    run = types.SimpleNamespace(size=1, finished=False, keep=lambda **state: None)
    returns, found = FullReturns(run, 0.5), {}
    for t, reward in enumerate([1, 2, 4, 8, 16]):
        ended = np.array([t in (2, 4)])
        run.last = types.SimpleNamespace(ended=ended, active=np.array([True]))
        choice = types.SimpleNamespace(values=np.array([10.0 * t]))
        target = reward + 0.5 * 10 * (t + 1) * ~ended
        found |= {old.values[0]: due[0] for old, due in returns.due(choice, target)}
    assert found == {0: 1 + 1 + 1, 10: 2 + 2, 20: 4, 30: 8 + 8, 40: 16}


def test_a_stopped_run_with_n_steps_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr("spmdp_agents.training.checkpoints.INTERVAL", 0.0)
    monkeypatch.setattr("spmdp_agents.training.checkpoints.SHARE", 1e9)
    lines = [f"word {k}" for k in range(5)]
    env = gym.make("TreeTransform-v1", train=[(lines, "<r><a>word 3</a><b>word 1</b></r>")] * 2)
    plan = {"passes": 4, "n_steps": 3, "checkpoint": tmp_path / "run"}

    def stop(agent):
        if len(agent.history) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Sarsa().learn(env, callback=stop, **plan)
    resumed = Sarsa().learn(env, resume=True, **plan)
    assert resumed.theta.any()
    assert (resumed.theta == Sarsa().learn(env, passes=4, n_steps=3).theta).all()
