import gymnasium as gym
import pytest
from spmdp_agents import Sarsa, evaluate
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.util.tensor_util import make_ndarray

from tests.own_data import own_keywords, tagged


def scalars(folder):
    found = {}
    for event in (e for path in folder.iterdir() for e in EventFileLoader(str(path)).Load()):
        for value in event.summary.value:
            found.setdefault(value.tag, {})[event.step] = make_ndarray(value.tensor).item()
    return found


def test_the_log_has_the_history_and_the_callbacks_scores(tmp_path):
    env, scores = gym.make("SeqLabel-v1", train=tagged(10)), {}

    def callback(agent):
        scores[agent.train_steps] = evaluate(agent, env)["accuracy"]
        return {"accuracy": scores[agent.train_steps]}

    agent = Sarsa(batch_size=1)
    agent.learn(env, steps=120, callback=callback, callback_steps=40, tensorboard=tmp_path)
    logged = scalars(tmp_path)
    assert list(scores) == [40, 80, 120]
    assert logged["score/accuracy"] == pytest.approx(scores)
    assert logged["train/loss"] == pytest.approx({r["steps"]: r["loss"] for r in agent.history})


def test_train_logs_the_dev_scores_after_each_pass(spmdp, tmp_path):
    paths = own_keywords("labelling", tmp_path)
    flags = ["--train", paths["train"], "--dev", paths["test"], "--passes", 3]
    assert spmdp("train", "SeqLabel-v1", *flags, "--tensorboard", tmp_path / "log").code == 0
    assert len(scalars(tmp_path / "log")["score/span_f1"]) == 3
