import itertools
import re

import gymnasium as gym
import pytest
from gymnasium.vector import AutoresetMode

from spmdp_gym import InputError, TaskEnv
from spmdp_gym.wrappers import TextObservation
from tests.language.families import FAMILIES, make
from tests.tasks.generation import generated

TRAIN = [(["Ada", "left"], ["PER", "O"])]


def started(train=TRAIN, **keywords):
    env = TextObservation(gym.make("SeqLabel-v1", train=train, **keywords))
    return env, *env.reset(seed=0)


def test_an_episode_reads_as_text():
    env, text, info = started()
    assert text == (
        "Task: Give each word of the sequence a label, one word at a time.\n\n"
        "The words, and their labels so far:\n0 Ada -> ?\n1 left -> ?\n\n"
        'What is the label of word 0, "Ada"?\n\n'
        "Legal actions (answer with one of these lines):\nO\nPER"
    )
    assert info["actions"] == ("O", "PER")
    assert 'word 1, "left"?' in env.step("PER")[0]
    text, reward, ended, _, info = env.step("O")
    assert text.endswith("0 Ada -> PER\n1 left -> O\n\nThe episode is over.")
    assert (reward, ended) == (1, True)
    assert info["prediction"] == ("PER", "O")
    with pytest.raises(gym.error.ResetNeeded):
        env.step("O")


@pytest.mark.parametrize(
    "answer",
    [
        *(
            "PER",
            " per\n",
            "`PER`",
            "O is for others.\n**PER**",
            "Answer: PER",
            "PER.",
            "Ada -> PER",
        ),
        *(
            "**Answer:** PER",
            'The label is "PER".',
            "```\nPER\n```",
            "- PER",
            "<answer>PER</answer>",
        ),
        *("PER\n\nAda is a name.", "Hm.\nFinal answer: PER\nIt is a name.", '{"action": "PER"}'),
        *(
            "<think>\nO\n</think>PER",
            "\\boxed{PER}",
            "Answer:PER",
            "The label is PER.\nIt is a name.",
            "**Answer:**\nPER\nA name.",
            "O\nNo, wait.\nPER",
        ),
    ],
)
def test_an_answer_may_be_dressed_up(answer):
    _, reward, _, _, info = started()[0].step(answer)
    assert (reward, info["illegal_action"]) == (1, False)


@pytest.mark.parametrize(
    "answer",
    [
        "O is wrong. <answer>PER</answer> That is all.",
        "<solution>PER</solution>",
        "<solution>\nPER\n</solution>\nO",
        "So: $\\boxed{\\text{PER}}$\nO",
        "Answer: O</reasoning>PER<|im_end|>",
        "O? " * 10**5 + "\nAnswer: PER\n" + "It is a name.\n" * 1000,
    ],
    ids=lambda text: text[:20],
)
def test_the_final_answer_is_found_as_text_task_finds_it(answer):
    _, reward, _, _, info = started()[0].step(answer)
    assert (reward, info["illegal_action"]) == (1, False)


def test_a_label_that_looks_like_a_models_mark_is_still_a_label():
    labels = ("</think>", "<answer>", "<|im_end|>", "\\boxed{O}", "O")
    env, _, _ = started([(list("abcde"), labels)], on_illegal="raise")
    for label in labels:
        info = env.step(label)[4]
    assert info["prediction"] == labels


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "1",
        "PER or O",
        "PERSON",
        "It is not PER.",
        "PER, O",
        "The last was: PER\nSo a verb.",
        "PER\nAnswer: PERSON",
        "I think",
        "[" * 10**5,
    ],
    ids=lambda text: text[:20],
)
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
    vector = TextObservation(gym.make_vec("SeqLabel-v1", 2, train=TRAIN, autoreset_mode=mode))
    env, text, _ = started()
    assert vector.reset(seed=0)[0] == (text, text)
    texts, rewards, _, _, info = vector.step(["PER", "what?"])
    assert texts[0] == env.step("PER")[0] and texts in vector.observation_space
    assert (rewards.tolist(), info["illegal_action"].tolist()) == ([1, 0], [False, True])
    for _ in range(6):
        assert not vector.step(vector.action_space.sample())[4]["illegal_action"].any()


def test_a_label_may_be_a_mark():
    env, _, _ = started([(list("abc"), [".", "``", "X"])], on_illegal="raise")
    for answer in ("Answer: .", "```\n``\n```", "X."):
        info = env.step(answer)[4]
    assert info["prediction"] == (".", "``", "X")


def listed(text):
    """The names that an observation's last lines stand for."""
    for line in text.rpartition("):\n")[2].split("\n"):
        parts = enumerate(re.split(r"\{(.*? \| .*?)\}", line))
        yield from map(
            "".join, itertools.product(*(x.split(" | ") if k % 2 else [x] for k, x in parts))
        )


def test_many_actions_share_lines():
    _, text, info = started([(list("abcdefgh"), list("XYZXYZXY"))], order="free")
    assert text.endswith(":\n{0: | 1: | 2: | 3: | 4: | 5: | 6: | 7:} {X | Y | Z}")
    assert sorted(listed(text)) == sorted(info["actions"])


def envs(tmp_path):
    yield from (make(family, tmp_path / family) for family in FAMILIES)
    yield from (gym.make(env_id, **keywords) for env_id, keywords in generated.keywords().items())
    yield gym.make("TreeTransform-Listings-v0")
    yield gym.make("SeqLabel-Handwritten-v0", order="free")


def test_every_family_states_its_task_and_lists_just_its_legal_actions(tmp_path):
    tasks = set()
    for env in map(TextObservation, envs(tmp_path)):
        (text, info), ended = env.reset(seed=0), False
        tasks.add(text.partition("\n")[0])
        env.action_space.seed(0)
        while not ended:
            assert sorted(listed(text)) == sorted(info["actions"])
            text, _, ended, _, info = env.step(f"Answer: {env.action_space.sample()}.")
            assert not info["illegal_action"]
    assert len(tasks) >= 9 and all(task.startswith("Task: ") for task in tasks)


@pytest.mark.parametrize(
    ("family", "question", "answer", "action"),
    [
        ("parsing", 'the next word is 1 "', "Shift.", 0),
        ("alignment", "source word 0, ", "2", 3),
        ("simplification", "Keep or delete word 3, ", "Keep.", 1),
        ("xml", 'Where does piece 1, "Menu", go?', "skip", -1),
    ],
)
def test_the_element_is_named_and_a_short_answer_will_do(
    family, question, answer, action, tmp_path
):
    env = TextObservation(make(family, tmp_path, on_illegal="raise"))
    text, info = env.reset(seed=0)
    assert question in text
    env.step(answer)
    assert env.unwrapped.played == [action % len(info["actions"])]


def test_a_users_task_is_stated_by_its_docstring():
    class Count:
        """Count up to
        the input.

        Notes for programmers.
        """

        initial, loss = (lambda self, x: 0), (lambda self, y, gold: gold - y)
        actions, apply = (lambda self, x, y: ["up"][: x - y]), (lambda self, x, y, a: y + 1)

        def features(self, x, y, action):
            return {}

    text, _ = TextObservation(TaskEnv(Count(), [(2, 2)], max_actions=1)).reset()
    assert text.startswith("Task: Count up to the input.\n\ninput:  2\noutput: 0\n")
