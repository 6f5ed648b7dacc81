"""A wrapper must not be able to tell that a learner's infos are built late."""

import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import VectorWrapper
from spmdp_agents import Sarsa

from tests.own_data import tagged

KEEPERS = {
    "itself": lambda info: info,
    "merged": lambda info: info | {},
    "merged into": lambda info: {} | info,
    "unpacked": lambda info: {**info},
    "copy": lambda info: info.copy(),
    "shallow": copy.copy,
    "deep": copy.deepcopy,
    "pickled": lambda info: pickle.loads(pickle.dumps(info)),
    "rebuilt": lambda info: type(info)(**info),
    "items": lambda info: dict(info.items()),
}


def vector(**keywords):
    return gym.make_vec("SeqLabel-v1", 3, train=tagged(9), **keywords)


class Keeping(VectorWrapper):
    """Keeps each info unread, beside that of a copy of the env that no learner plays."""

    def __init__(self, env, keep, repeat):
        super().__init__(env)
        self.keep, self.repeat, self.pairs = keep, repeat, []

    def step(self, actions):
        inner = self.unwrapped
        for _ in range(self.repeat):
            player, inner.player = inner.player, None
            deferred, inner._deferred = inner._deferred, []
            twin = copy.deepcopy(inner)
            inner.player, inner._deferred = player, deferred
            outcome = self.env.step(actions)
            self.pairs.append((self.keep(outcome[4]), twin.step(actions)[4], outcome[2]))
        return outcome


@pytest.mark.parametrize("repeat", [1, 2])
@pytest.mark.parametrize("keep", KEEPERS.values(), ids=KEEPERS)
def test_an_info_that_is_read_much_later_is_that_of_its_own_step(keep, repeat):
    env = Keeping(vector(), keep, repeat)
    Sarsa().learn(env, steps=40)
    assert sum("prediction" in kept for kept, _, _ in env.pairs) > 2
    for kept, eager, _ in env.pairs:
        assert isinstance(kept, dict) and list(kept) == list(eager)
        # The copy draws its own next examples, so slots that have just restarted differ.
        same = kept["_illegal_action"]
        for key, value in eager.items():
            assert type(kept[key]) is np.ndarray
            assert data_equivalence(kept[key][same].tolist(), value[same].tolist()), key


def test_no_output_is_built_for_a_wrapper_that_reads_none(monkeypatch):
    class Counting(VectorWrapper):
        def step(self, actions):
            outcome = self.env.step(actions)
            assert next(reversed(outcome[4])) == list(outcome[4])[-1]
            losses.extend(outcome[4].get("loss", ()))
            return outcome

    env, losses = Counting(vector()), []
    monkeypatch.setattr(type(env.unwrapped), "_predictions", None)
    Sarsa().learn(env, steps=40)
    assert max(losses) > 0


def test_an_env_that_a_learner_has_played_pickles_and_gives_plain_infos():
    env = gym.wrappers.vector.RecordEpisodeStatistics(vector())
    Sarsa().learn(env, steps=40)
    twin = pickle.loads(pickle.dumps(env.unwrapped))
    assert (twin.action_masks() == env.unwrapped.action_masks()).all()
    assert type(twin.step(twin.action_space.sample())[4]) is dict


def test_a_wrapper_can_log_an_info_as_json():
    env = Keeping(vector(), lambda info: json.dumps(info, default=np.ndarray.tolist), 1)
    Sarsa().learn(env, steps=20)
    assert all(list(json.loads(text)) == list(eager) for text, eager, _ in env.pairs)
