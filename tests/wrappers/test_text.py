import gymnasium as gym
import pytest
from gymnasium.vector import AutoresetMode

from spmdp_gym import InputError
from spmdp_gym.wrappers import TextObservation

TRAIN = [(["Ada", "left"], ["PER", "O"])]


def started(train=TRAIN, **keywords):
    env = TextObservation(gym.make("SeqLabel-v0", train=train, **keywords))
    return env, *env.reset(seed=0)


def test_an_episode_reads_as_text():
    env, text, info = started()
    assert text == "Ada left\n·   ·\n\nLegal actions (answer with one of these lines):\nO\nPER"
    assert info["actions"] == ("O", "PER")
    env.step("PER")
    text, reward, ended, _, info = env.step("O")
    assert (text, reward, ended) == ("Ada left\nPER O\n\nThe episode is over.", 1, True)
    assert info["prediction"] == ("PER", "O")
    with pytest.raises(gym.error.ResetNeeded):
        env.step("O")


@pytest.mark.parametrize("answer", ["PER", " per\n", "`PER`", "O is for others.\n**PER**"])
def test_an_answer_may_be_dressed_up(answer):
    _, reward, _, _, info = started()[0].step(answer)
    assert (reward, info["illegal_action"]) == (1, False)


@pytest.mark.parametrize("answer", ["", "1", "PER or O", "PERSON"])
def test_other_text_is_an_illegal_action(answer):
    _, reward, _, _, info = started()[0].step(answer)
    assert (reward, info["illegal_action"]) == (0, True)
    with pytest.raises(InputError, match="names no legal action"):
        started(on_illegal="raise")[0].step(answer)


def test_a_number_is_not_text():
    with pytest.raises(InputError, match="is text"):
        started()[0].step(1)


def test_awkward_labels_each_get_a_line_and_can_be_chosen():
    labels = [1, "1", "ab", "AB", "'ab'", "x\ny", "\x1b[2J"]
    env, text, info = started([(list("abcdefg"), labels)], on_illegal="raise")
    assert text.splitlines()[-len(labels) :] == list(info["actions"]) and "\x1b" not in text
    for name in info["actions"]:
        last = env.step(name)[4]
    assert set(last["prediction"]) == set(labels)
    env.reset()
    with pytest.raises(InputError):
        env.step("Ab")


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_vector_env_gives_a_text_for_each_slot(mode):
    vector = TextObservation(gym.make_vec("SeqLabel-v0", 2, train=TRAIN, autoreset_mode=mode))
    env, text, _ = started()
    assert vector.reset(seed=0)[0] == (text, text)
    texts, rewards, _, _, info = vector.step(["PER", "what?"])
    assert texts[0] == env.step("PER")[0] and texts in vector.observation_space
    assert (rewards.tolist(), info["illegal_action"].tolist()) == ([1, 0], [False, True])
    for _ in range(6):
        assert not vector.step(vector.action_space.sample())[4]["illegal_action"].any()
