import signal

import gymnasium as gym
import pytest
from spmdp_agents import Sarsa, Searn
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


@pytest.mark.parametrize(("learner", "steps", "kept"), [(Sarsa, 2, True), (Searn, 4, False)])
def test_a_slow_step_ends_in_a_checkpoint_but_a_long_update_is_not_waited_for(
    learner, steps, kept, monkeypatch, tmp_path
):
    def interrupted(run, actions, step=Run.step):
        if run.steps == 0:
            signal.raise_signal(signal.SIGINT)
        return step(run, actions)

    monkeypatch.setattr("spmdp_agents.training.stopping.PATIENCE", -1)
    monkeypatch.setattr(Run, "step", interrupted)
    agent, path = learner(batch_size=2), tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        agent.learn(gym.make("SeqLabel-v1", train=tagged(14)), checkpoint=path)
    assert (agent.train_steps, path.exists()) == (steps, kept)
