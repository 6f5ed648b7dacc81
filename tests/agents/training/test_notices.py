import gymnasium as gym
import pytest
from spmdp_agents import Sarsa, evaluate, load

from tests.own_data import column_text, tagged

PAIRS = [([f"w{k}", *words], ["O", *labels]) for k, (words, labels) in enumerate(tagged(12))]


@pytest.mark.parametrize(
    ("learned", "dev", "scored", "notices"),
    [
        ("train", None, "dev", 1),
        ("fit", None, "dev", 0),
        ("train", None, "train", 0),
        ("train", tagged(4), "dev", 0),
        ("fit", PAIRS[3:6], "dev", 1),
    ],
)
def test_a_dev_that_was_learned_from_gets_one_notice(
    learned, dev, scored, notices, caplog, tmp_path
):
    train, env = (gym.make("SeqLabel-v1", train=PAIRS, dev=dev, split=s) for s in (learned, scored))
    Sarsa(passes=1).learn(train).save(tmp_path / "m")
    for _ in range(2):
        evaluate(load(tmp_path / "m"), env)
    assert caplog.text.count("is too high") == notices


@pytest.mark.parametrize("command", [["train"], ["tune", "--grid", "rate=0.3"]])
def test_commands_notice_a_dev_file_that_is_the_training_file(command, spmdp, tmp_path, caplog):
    (path := tmp_path / "train").write_text(column_text(PAIRS), "utf-8")
    flags = ["--train", path, "--dev", path, "--agent", "sarsa", "--passes", 1]
    assert spmdp(*command, "SeqLabel-v1", *flags).code == 0
    assert "12 of the 12 dev examples" in caplog.text


def test_the_comparison_with_chance_plays_few_episodes_of_long_inputs(monkeypatch):
    env = gym.make("SeqLabel-v1", train=[(["a", "b"] * 2500, ["A", "B"] * 2500)]).unwrapped
    sizes, batch = [], env.batch
    monkeypatch.setattr(env, "batch", lambda size: sizes.append(size) or batch(size))
    Sarsa().learn(env, 1)
    assert max(sizes) == 4
