"""A learner that someone wrote from the first release's guide."""

import hashlib
import signal
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from tests.own_data import tagged

EXAMPLE = (Path(__file__).parents[2] / "fixtures" / "q_learning.txt").read_text("utf-8")


@pytest.fixture(scope="module")
def example():
    names = {"__name__": __name__}
    exec(EXAMPLE, names)
    return names


def test_the_first_releases_q_learning_runs_as_it_was_written(example):
    assert hashlib.sha256(EXAMPLE.encode()).hexdigest().startswith("a021afbab3dc2819")
    dev = gym.make("SeqLabel-Handwritten-v0", split="dev")
    assert example["evaluate"](example["agent"], dev)["accuracy"] > 70


@pytest.mark.usefixtures("usual_ctrl_c")
def test_a_loop_that_knows_nothing_of_checkpoints_resumes_exactly(example, tmp_path):
    def learn(**options):
        env = gym.make("SeqLabel-v0", train=tagged(14))
        return example["QLearning"](batch_size=4, discount=0.5).learn(env, 4, **options)

    path = tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        learn(checkpoint=path, callback=lambda _: signal.raise_signal(signal.SIGINT))
    assert path.exists()
    assert np.array_equal(learn(checkpoint=path, resume=True).theta, learn().theta)
