import types

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import Sarsa
from spmdp_agents.base.n_step import NStepReturns


def test_a_target_sums_the_next_rewards_until_the_episode_ends():
    run = types.SimpleNamespace(size=1, keep=lambda **state: None)
    returns, found = NStepReturns(run, 3, 0.5), []
    rewards, values = [1, 2, 4, 8, 16, 32], [10, 20, 30, 40, 50, 60, 70]
    for t, reward in enumerate(rewards):
        run.last = types.SimpleNamespace(ended=np.array([t == 3]))
        choice = types.SimpleNamespace(values=np.array([values[t]], float))
        target = reward + 0.5 * values[t + 1] * (t != 3)
        old, (target,) = returns.delay(choice, np.array([target]))
        found.append((old.values[0], target))
    assert np.isnan([target for _, target in found[:2]]).all()
    assert found[2:] == [(10, 1 + 1 + 1 + 40 / 8), (20, 2 + 2 + 2), (30, 4 + 4), (40, 8)]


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
