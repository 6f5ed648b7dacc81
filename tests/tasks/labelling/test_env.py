import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import Oracle, Sarsa, evaluate

from spmdp_gym import InputError
from tests.own_data import tagged

HANDWRITTEN = "SeqLabel-Handwritten-v0"


def playthrough():
    env = gym.make(HANDWRITTEN, order="free", context=2, render_mode="ansi").unwrapped
    observation, _ = env.reset(options={"index": 600})
    rng, lines = np.random.RandomState(0), []
    while observation:
        k = rng.randint(len(observation)) if len(lines) % 2 else env.oracle_costs().argmin()
        action = observation.actions[k]
        named = list(env.named_features(action))
        line = f"{len(observation)} actions; {env.action_name(action)}; {len(named)} features"
        observation, reward, *_ = env.step(action)
        lines.append(f"{line}, the last {named[-3:]}; reward {reward}")
    return "\n".join([*lines, env.render(), ""])


def test_the_stored_playthrough_is_unchanged():
    assert playthrough() == Path(__file__).with_name("playthrough.txt").read_text("utf-8")


def sizes(env_id, split):
    inputs = gym.make(env_id, split=split).unwrapped.examples.inputs
    return len(inputs), sum(map(len, inputs))


@pytest.mark.parametrize(
    ("corpus", "train", "test"),
    [
        ("Handwritten", (626, 4617), (6251, 47535)),
        ("HandwrittenLarge", (6251, 47535), (626, 4617)),
        pytest.param(
            "NERLarge", (8323, 264715), (1517, 51533), marks=pytest.mark.corpus("conll2002")
        ),
        pytest.param("Chunk", (8936, 211727), (2012, 47377), marks=pytest.mark.corpus("conll2000")),
    ],
)
def test_splits_have_the_sizes_of_the_papers_table_1(corpus, train, test):
    env_id = f"SeqLabel-{corpus}-v0"
    assert (sizes(env_id, "train"), sizes(env_id, "test")) == (train, test)


def test_unseen_splits_share_no_word():
    envs = [gym.make("SeqLabel-HandwrittenUnseen-v0", split=s) for s in ("train", "dev", "test")]
    words = [{"".join(gold) for gold in env.unwrapped.examples.golds} for env in envs]
    assert list(map(len, words)) == [33, 11, 11]
    assert len(set.union(*words)) == 55


def test_dev_and_fit_divide_train_and_only_fit_has_its_own_vocabulary():
    pairs = [([f"word{k}"], ["AB"[k % 2]]) for k in range(20)]
    train, dev, fit = (
        gym.make("SeqLabel-v1", train=pairs, split=s).unwrapped for s in ("train", "dev", "fit")
    )
    assert (dev.n_examples, fit.n_examples) == (5, 15)
    assert sorted(dev.examples.inputs + fit.examples.inputs) == sorted(train.examples.inputs)
    assert dev.problem.space == train.problem.space
    assert fit.problem.content.vocabularies["word"] == [x[0] for x in fit.examples.inputs]


def test_an_illegal_action_plays_the_lowest_legal_one_or_raises():
    env = gym.make(HANDWRITTEN, order="free")
    env.reset(seed=0)
    env.step(3)
    assert env.step(5)[4]["illegal_action"]
    assert env.unwrapped.current()[1].labels[:3] == ["d", "a", None]
    strict = gym.make(HANDWRITTEN, order="free", on_illegal="raise")
    strict.reset(seed=0)
    strict.step(3)
    with pytest.raises(InputError, match="Action 5 is illegal"):
        strict.step(5)


def test_the_vector_env_treats_illegal_actions_alike():
    vector = gym.make_vec(HANDWRITTEN, 2, order="free")
    vector.reset(seed=0)
    vector.step([3, 3])
    assert vector.step([5, 27])[4]["illegal_action"].tolist() == [True, False]
    assert [vector.current(slot)[1].labels[1] for slot in range(2)] == ["a", "b"]
    with pytest.raises(InputError, match=r"0\.\.363"):
        vector.step([0, 364])


def test_max_actions_bounds_the_env_but_not_learning():
    env = gym.make(HANDWRITTEN, order="free", max_actions=30)
    with pytest.raises(InputError, match="max_actions"):
        env.reset(seed=0)
    assert Sarsa().learn(env, passes=1).train_steps == 4617


def test_async_vector_envs_work_without_shared_memory():
    vector = gym.make_vec(
        f"spmdp_gym:{HANDWRITTEN}",
        2,
        vectorization_mode="async",
        vector_kwargs={"shared_memory": False, "context": "spawn"},
    )
    vector.reset(seed=0)
    observations = vector.step(np.array([0, 1]))[0]
    vector.close()
    assert list(map(len, observations)) == [26, 26]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"split": "valid"}, "train, dev, test, fit"),
        ({"order": "rtl"}, "left-to-right, right-to-left, free"),
        ({"features": "all"}, "paper, rich"),
        ({"reward": "sparse"}, "per-decision, per-episode"),
        ({"contxt": 3}, "context"),
        ({"context": -1}, "at least 0"),
        ({"context": "two"}, "whole number"),
        ({"train": "file"}, "Use SeqLabel-v1"),
    ],
)
def test_a_wrong_keyword_names_the_valid_ones(keywords, message):
    with pytest.raises(InputError, match=message):
        gym.make(HANDWRITTEN, **keywords)


def test_a_label_seen_only_in_the_test_data_is_an_error_not_a_crash():
    train, test = [(["a", "b"], ["A", "B"])] * 3, [(["a", "b", "c", "a"], ["A", "B", "NEW", "A"])]
    agent = Sarsa().learn(gym.make("SeqLabel-v1", train=train, context=0, features="paper"), 50)
    env = gym.make("SeqLabel-v1", train=train, test=test, split="test")
    outputs = agent.predict([test[0][0]])[0]
    right = sum(y == gold for y, gold in zip(outputs, test[0][1], strict=True))
    assert evaluate(agent, env) == {"accuracy": 25 * right}
    assert evaluate(Oracle(), env) == {"accuracy": 75}


@pytest.mark.parametrize("count", [1, 2, 3])
def test_pairs_and_scikit_learns_two_lists_are_the_same_data(count):
    pairs = tagged(count)
    both = ([x for x, _ in pairs], [y for _, y in pairs])
    first, second = (gym.make("SeqLabel-v1", train=d).unwrapped.examples for d in (pairs, both))
    assert (first.inputs, first.golds) == (second.inputs, second.golds) == both


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ([(["a", "b"], ["A"])], "example 0: 2 elements but 1 labels"),
        ([("a b", ["A", "B"])], "example 0: not a"),
        ([(["a", 3], ["A", "B"])], "Example 0, element 1: a string"),
        ([([[1, 2], [3]], ["A", "B"])], "element 1: 2 finite numbers"),
        ([([[1, 2], [3, float("nan")]], ["A", "B"])], "element 1: 2 finite numbers"),
        ([([{"a": None}], ["A"])], "the feature 'a' is None"),
        ([(["a"], [None])], "the label None"),
        ([], "no labelled element"),
        ([([str(k) for k in range(2001)], list(range(2001)))], "2,001 distinct labels"),
    ],
)
def test_bad_lists_say_where_and_why(train, message):
    with pytest.raises(InputError, match=message):
        gym.make("SeqLabel-v1", train=train).reset()


def test_control_characters_in_tokens_show_as_text():
    env = gym.make("SeqLabel-v1", train=[(["\x1b[2J", "b"], ["A", "B"])], render_mode="ansi")
    env.reset()
    assert env.render().split() == ["\\x1b[2J", "b", "·", "·"]


def test_importing_the_package_imports_neither_numba_nor_torch():
    code = "import sys, spmdp_gym; print({'numba', 'torch', 'spmdp_agents'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_more_data_gives_the_same_features_whether_or_not_its_fit_is_reused(monkeypatch):
    old = gym.make("SeqLabel-v1", train=tagged(5)).unwrapped.problem.content
    alike, unlike = (
        gym.make("SeqLabel-v1", train=tagged(9, 1), features=features).unwrapped
        for features in ("rich", "paper")
    )
    inputs = alike.examples.inputs
    refitted, _ = old.extended(inputs, unlike.problem.content)
    monkeypatch.setattr(type(old), "refitted", pytest.fail)
    reused, _ = old.extended(inputs, alike.problem.content)
    assert reused.n_rows > old.n_rows and reused.keys.tolist() == refitted.keys.tolist()
