import signal

import gymnasium as gym
import pytest
from spmdp_agents import Searn
from spmdp_agents.training.run import Run
from spmdp_agents.training.stopping import StopFlag

from tests.own_data import tagged

pytestmark = pytest.mark.usefixtures("usual_ctrl_c")


def test_the_first_ctrl_c_sets_the_flag_and_is_raised_at_the_end():
    stop, done = StopFlag(), []
    with pytest.raises(KeyboardInterrupt), stop.listening():
        signal.raise_signal(signal.SIGINT)
        done.append(stop.is_set)
    assert done == [True]


@pytest.mark.parametrize(("saving", "reached"), [(False, [0]), (True, [0, 1, 2])])
def test_a_second_ctrl_c_is_raised_at_once_unless_the_run_is_saving(saving, reached):
    stop, done = StopFlag(), []
    stop.saving = saving
    with pytest.raises(KeyboardInterrupt), stop.listening():
        for number in range(3):
            signal.raise_signal(signal.SIGINT)
            done.append(number)
    assert done == reached


def test_a_learner_that_is_far_from_a_checkpoint_stops_without_one(monkeypatch, tmp_path):
    monkeypatch.setattr("spmdp_agents.training.stopping.PATIENCE", -1)
    step = Run.step

    def interrupted(run, actions):
        signal.raise_signal(signal.SIGINT)
        return step(run, actions)

    monkeypatch.setattr(Run, "step", interrupted)
    agent, path = Searn(batch_size=2), tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        agent.learn(gym.make("SeqLabel-v0", train=tagged(14)), checkpoint=path)
    assert (agent.train_steps, path.exists()) == (2, False)
