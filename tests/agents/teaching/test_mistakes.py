"""Which steps a replay marks."""

import gymnasium as gym
import pytest
from spmdp_agents import Oracle, Random, replay

from spmdp_gym import TaskEnv
from tests.own_tasks import Copy, copies


def played(env, *names, index=0):
    """The replay of an agent that plays the actions with these names."""
    agent, script = Random(), iter(names)

    def choose(batch):
        name = next(script)
        return [next(a for a in batch.candidates()[0] if batch.action_name(0, a) == name)]

    agent.choose = choose
    return replay(agent, env, index)


def test_a_date_under_bedrooms_is_marked_though_the_reference_ties():
    env = gym.make("TreeTransform-Listings-v0")
    start = "Skip", "property[1]/+building[1]/+counts[1]/+bedrooms[1]"
    recorded = played(env, *start, *["Skip"] * 40)
    assert recorded.steps[1].cost == 0 and 0 not in recorded.mistakes
    assert recorded.mistakes[1].startswith("The gold output has no “20")


PAIRS = [
    ("<a><b>1</b><b>2</b><b>3</b></a>", "<r><g><p>1</p><p>2</p></g><g><p>3</p></g></r>"),
    ("<a><b>1</b><b>2</b><b>1</b></a>", "<r><g><p>2</p></g><g><q>1</q></g></r>"),
    ("<a><b>1</b><b>2</b></a>", "<r><g><p>2</p><p>1</p></g></r>"),
]
G, JOIN = "r[1]/+g[{}]/+p[1]".format, "r[1]/g[1]/+p[{}]".format


@pytest.mark.parametrize(
    ("index", "names", "expected"),
    [
        (0, [G(1), JOIN(2), G(2)], {}),
        (0, [G(1), G(2), G(3)], {1: "“2” in the same “g” as “1”"}),
        (0, [G(1), JOIN(2), JOIN(3)], {2: "“3” in another “g” than “2”"}),
        (0, [G(1), "Skip", G(2)], {1: "“2” under “g/p”"}),
        (1, ["Skip", G(1), G(2)], {2: "“1” under “g/q”"}),
        (1, ["Skip", G(1), "Skip"], {2: "“1” under “g/q”"}),
        (1, [G(1), G(2), "r[1]/+g[3]/+q[1]"], {0: "no more “1”"}),
        (2, [G(1), JOIN(2)], {1: "“2” before “1”"}),
    ],
)
def test_a_trees_mistakes_worked_out_on_paper(index, names, expected):
    found = played(gym.make("TreeTransform-v1", train=PAIRS), *names, index=index).mistakes
    assert found == {step: f"The gold output has {text}." for step, text in expected.items()}


def test_a_record_with_cuts_has_a_mistake_exactly_if_it_has_a_loss():
    def example(n):
        record = {"town": f"Town{n}", "day": f"2010-05-1{n}", "unit": "kg"}
        return f"<html><a>Home</a><p>Town{n}, 1{n} May 2010</p>", record

    env = gym.make("TreeTransform-v1", train=list(map(example, range(4))), constants=["unit"])
    assert replay(Oracle().learn(env), env).mistakes == {}
    for seed in range(10):
        recorded = replay(Random().learn(env, seed=seed), env)
        assert bool(recorded.mistakes) == (recorded.loss > 1e-6)


def test_a_wrong_label_is_marked_where_no_legal_one_is_right():
    train = [(["a", "b", "c"], ["B-X", "I-X", "O"])]
    test = [(["a", "b", "c"], ["B-X", "I-X", "B-NEW"])]
    env = gym.make("SeqLabel-v1", train=train, test=test, split="test")
    assert played(env, "O", "O", "O").mistakes == {
        0: "The gold label is “B-X”.",
        1: "The gold label is “I-X”.",
        2: "The gold label is “B-NEW”. No training example had it.",
    }


class AllOrNothing(Copy):
    """Every action ties until the last."""

    def loss(self, y, gold):
        return float(y != gold)


class Toll(Copy):
    """With no gold output. `a` is the cheapest at once, but dear in the end if it is first."""

    def input_loss(self, x, y):
        return y.count("b") + 2 * y.count("c") + 9 * (y[:1] == ("a",) and len(y) == len(x)) - 5


def test_a_plain_task_is_compared_with_its_gold_output_where_the_loss_ties():
    env = TaskEnv(AllOrNothing(), copies("abc"), max_actions=3)
    assert played(env, *"aac").mistakes == {1: "The gold output has 'b' in place of 'a'."}
    assert played(env, *"abc").mistakes == {}


def test_without_a_gold_output_the_greedy_policy_marks_only_a_worse_episode():
    env = TaskEnv(Toll(), [("abc", None)], max_actions=3)
    better = played(env, *"baa")
    assert better.steps[0].cost == 1 and better.mistakes == {}
    assert "built the gold output" not in better.html
    assert played(env, *"aca").mistakes == {1: "Another action would have earned 2 more here."}
