"""The compiled rules against the plain task, step by step."""

import gymnasium as gym
import numpy as np
import pytest

from spmdp_gym.data.corpora import handwriting
from spmdp_gym.features import ids
from spmdp_gym.tasks.labelling.plain import PlainLabelling
from tests.own_data import tagged

ORDERS = ["left-to-right", "right-to-left", "free"]
WORDS = tagged(5)
DATA = {
    "words": (WORDS, 1),
    "columns": ([([(w, w[0], str(len(w))) for w in x], y) for x, y in WORDS], 3),
    "dictionaries": (
        [([{"w": w, "n": len(w) / 4, "up": w.istitle()} for w in x], y) for x, y in WORDS],
        1,
    ),
    "numbers": ([([[len(w), 0, -0.5] for w in x], y) for x, y in WORDS], 1),
    "pixels": ([(w.pixels, list(w.letters)) for w in handwriting.words()[::2000]], 1),
}


def make(kind, **keywords):
    return gym.make("SeqLabel-v1", train=DATA[kind][0], **keywords).unwrapped


@pytest.mark.parametrize(("features", "context"), [("paper", 3), ("rich", 4), ("paper", 0)])
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("kind", DATA)
def test_actions_features_rewards_and_costs_are_the_plain_tasks(kind, order, features, context):
    env, (pairs, columns) = make(kind, order=order, features=features, context=context), DATA[kind]
    labels, scheme = env.problem.labels, env.problem.scheme
    task = PlainLabelling(labels, order, context, features == "rich", columns, scheme)
    rng, name_of = np.random.default_rng(0), {}
    for index, (x, gold) in enumerate(pairs[:3]):
        observation, y = env.reset(options={"index": index})[0], task.initial(x)
        while actions := task.actions(x, y):
            names = [f"{at}: {label}" if order == "free" else label for at, label in actions]
            assert [env.action_name(action) for action in observation] == names
            assert env.oracle_costs().tolist() == task.oracle_costs(x, y, gold)
            k = rng.integers(len(actions))
            action = observation.actions[k]
            assert env.named_features(action) == task.features(x, y, actions[k])
            for name, feature, value in env.live_batch.describe(0, action):
                assert name_of.setdefault(feature, name) == name
                assert observation[action][feature] == value
            observation, reward, _, _, info = env.step(action)
            y, before = task.apply(x, y, actions[k]), y
            assert reward == task.loss(before, gold) - task.loss(y, gold)
        assert (info["prediction"], info["loss"]) == (y, task.loss(y, gold))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("kind", ["words", "dictionaries", "pixels"])
@pytest.mark.parametrize("tied", [False, True])
def test_the_one_call_decoder_equals_argmax_steps(kind, order, tied):
    env = make(kind, order=order, context=4)
    theta = np.random.default_rng(1).normal(size=env.n_features).astype(np.float32)
    theta = np.sign(theta) if tied else theta
    size = env.n_examples
    stepped = env.batch(size)
    stepped.start(range(size), range(size))
    stepped.step([state.actions[-1] for state in stepped.candidates()])
    at_once = stepped.fork(range(size))
    at_once.play_greedily(theta)
    while stepped.active.any():
        states = stepped.candidates()
        stepped.step([s.actions[s.scores(theta).argmax()] if s else -1 for s in states])
    assert list(map(at_once.output, range(size))) == list(map(stepped.output, range(size)))
    assert at_once.loss.tolist() == stepped.loss.tolist()
    assert not at_once.active.any()


def test_hashed_ids_keep_their_names(monkeypatch):
    exact = make("words")
    monkeypatch.setattr(ids, "MAX_FEATURES", 2**10)
    hashed = make("words")
    assert not hashed.problem.space.exact
    exact.reset(options={"index": 0})
    observation, _ = hashed.reset(options={"index": 0})
    last = observation.actions[-1]
    assert hashed.named_features(last) == exact.named_features(last)
    assert sum(observation[last].values()) == len(exact.named_features(last))
    assert max(observation[last]) < 2**10
