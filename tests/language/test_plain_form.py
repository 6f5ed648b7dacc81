import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import evaluate

from spmdp_gym import InputError, TaskEnv, TextTask
from tests.own_tasks import Copy, GuidedCopy, copies, example, guide


def text_task(task, *words, **keywords):
    return TextTask(TaskEnv(task, copies(*words), max_actions=4), **keywords)


def test_a_prompt_has_the_task_its_actions_and_the_input():
    assert text_task(Copy(), "cab").prompts[0]["prompt"] == (
        "Copies a string a letter at a time. Any letter of it may come next.\n"
        "The first action is one of: a b c\n"
        "Answer with all the actions that build the output, in order, one on each line.\n\n"
        "Input: 'cab'"
    )


@pytest.mark.parametrize("task", [Copy(), GuidedCopy()])
def test_the_answer_comes_from_the_oracle_or_from_a_search(task):
    text = text_task(task, "cab", "bbad")
    assert [text.answer(0), text.answer(1)] == ["c\na\nb", "b\nb\na\nd"]
    assert text.metrics([text.answer(0), "?"]) == {"accuracy": 50, "loss": 2, "unreadable": 50}


def test_a_search_finds_gold_that_only_the_final_loss_tells():
    class Late(Copy):
        def loss(self, y, gold):
            return len(y) == len(gold) and y != gold

    text = text_task(Late(), "cab")
    assert text.answer(0) == "c\na\nb"
    # An unfinished output has a loss of 0 here, which must earn nothing.
    assert [text.score(0, each) for each in ("c a b", "c a", "c a a")] == [1, 0, 0]
    assert text.metrics(["c a"])["loss"] == 1


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        ("b\na\nd\nc", 1),
        ("badc", 1),
        ("Here is a try:\n1. b\n2. `a`\n3. D\n4. c.\nThat is all.", 1),
        ("<think>a\na\na\na</think>Answer: b, a, d, c.", 1),
        ('```json\n["b", "a", "d", "c"]\n```', 1),
        ("a a a a\nNo, wait:\nb -> a -> d -> c", 1),
        ("b\na\nc\nc", 0.75),
        ("b\na", 0.5),
        ("b a z c", 0.5),
        ("a fine task", 0),
        ("", 0),
    ],
)
def test_answers_are_read_as_models_write_them(answer, score):
    assert text_task(Copy(), "badc").score(0, answer) == score


def test_names_with_spaces_and_commas_and_another_metric():
    words = [((0, 1), (2, 3), (0, 1))]
    text = text_task(GuidedCopy(), *words, metric="accuracy")
    assert "(0, 1) | (2, 3)" in text.prompts[0]["prompt"]
    answers = text.answer(0), "[(0, 1), (2, 3), (0, 1)]", "(0, 1), (2, 3), (2, 3)"
    assert text.reward(answers, [0, 0, 0]) == [1, 1, 0]


def test_gold_answers_score_as_evaluate_does():
    guide()
    text = TextTask(gym.make("WordOrder-v0", split="test"))
    assert "The actions are: French Thai big" in text.prompts[0]["prompt"]
    answers = [text.answer(index) for index in range(len(text.prompts))]
    assert text.metrics(answers) == {"accuracy": 100, "loss": 0, "unreadable": 0}


def test_a_generated_task_with_no_gold_ranks_answers_by_their_loss():
    names = example("travelling_salesman")
    env = gym.make("Salesman10-v0")
    text, x = TextTask(env), env.unwrapped.examples.inputs[0]
    tours = names["shortest_tour"](x), names["nearest_neighbour"](x), range(10)
    best, near, listed = (text.score(0, " ".join(map(str, tour[1:]))) for tour in tours)
    assert 1 > best >= near > max(listed, 0.5) and listed > 0
    assert text.score(0, "1 2 3") == 0  # A short walk is no tour.
    whole = evaluate(lambda _: 0, env, episodes=1)["loss"]
    assert text.metrics(["\n".join(map(str, range(1, 10)))]) == {"loss": whole, "unreadable": 0}
    assert text.metrics(["1 2 3"])["loss"] >= whole
    with pytest.raises(InputError, match="has no gold output"):
        text.answer(0)


def test_a_prompt_leaves_out_nothing_of_the_input():
    class Box:
        def __init__(self):
            self.secret = "inside"

    class Any(Copy):
        def actions(self, x, y):
            return [] if y else "ab"

    pairs = [(np.arange(2000), "a"), (Box(), "a")]
    first, second = TextTask(TaskEnv(Any(), pairs, max_actions=2)).prompts
    assert " 1000," in first["prompt"] and "inside" in second["prompt"]
