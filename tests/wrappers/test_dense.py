import gymnasium as gym
import numpy as np
import pytest

from spmdp_gym import InputError, TaskEnv
from spmdp_gym.wrappers import DenseObservation
from tests.own_data import tagged


def test_handwriting_is_its_pixels_and_then_the_previous_labels():
    env = DenseObservation(gym.make("SeqLabel-Handwritten-v0", context=1))
    env.reset(options={"index": 0})
    observation = env.step(4)[0]
    pixels = np.ravel(env.unwrapped.examples.inputs[0][1])
    assert observation.tolist() == [*pixels, *np.eye(26 + 2)[4]]


def test_hashing_keeps_every_value_and_tells_words_apart():
    plain = gym.make("SeqLabel-v1", train=tagged(30))
    env = DenseObservation(gym.make("SeqLabel-v1", train=tagged(30)), size=64)
    seen = {}
    for index in range(30):
        vector, features = (each.reset(options={"index": index})[0] for each in (env, plain))
        assert vector.shape == (64,) and vector.sum() == sum(features[0].values())
        assert seen.setdefault(vector.tobytes(), features[0]) == features[0]
    assert len(seen) > 10


class Pointing:
    """The one feature has the same name for every action, so only its owner tells them apart."""

    all_actions = (0, 1, 2)

    def initial(self, x):
        return None

    def actions(self, x, y):
        return self.all_actions if y is None else ()

    def apply(self, x, y, action):
        return action

    def features(self, x, y, action):
        return {"is the input": float(action == x)}

    def loss(self, y, gold):
        return y != gold


def test_a_plain_tasks_features_stay_with_their_actions():
    env = DenseObservation(TaskEnv(Pointing(), [(x, x) for x in range(3)]))
    columns = [np.flatnonzero(env.reset(options={"index": x})[0]).item() for x in range(3)]
    assert len(set(columns)) == 3
    assert not env.step(0)[0].any()


class PointingMatrix(Pointing):
    def feature_matrix(self, x, y, actions):
        return np.array([[action == x, 10 * action] for action in actions], float)


def test_a_feature_matrix_is_laid_out_row_after_row():
    env = DenseObservation(TaskEnv(PointingMatrix(), [(1, 1)]))
    assert env.reset()[0].tolist() == [0, 0, 1, 10, 0, 20]
    assert not env.step(0)[0].any()


def test_it_says_what_to_use_where_ids_have_no_fixed_meaning():
    with pytest.raises(InputError, match="Use PaddedCandidates"):
        DenseObservation(gym.make("SeqLabel-Handwritten-v0", order="free"))


@pytest.mark.parametrize("size", [0, 1.5, "many"])
def test_a_bad_size_is_refused(size):
    with pytest.raises(InputError, match="size must be"):
        DenseObservation(gym.make("SeqLabel-Handwritten-v0"), size=size)
