import re

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs_registry import ENVS
from spmdp_gym import InputError
from spmdp_gym.data.corpora.catalogue import CORPORA
from spmdp_gym.wrappers import PaddedCandidates, unpad
from tests.own_data import own_keywords

TREES = "TreeTransform-Listings-v0"


@pytest.fixture(params=["SeqLabel-v1", "TreeTransform-v1", "DepParse-v0"])
def make(request, tmp_path):
    keywords = own_keywords(ENVS[request.param].family, tmp_path)
    keywords |= {"order": "free"} if request.param == "SeqLabel-v1" else {}
    return lambda split="train": gym.make(request.param, split=split, **keywords)


def test_unpadding_gives_back_the_candidates_even_from_floats(make):
    plain, env = make(), PaddedCandidates(make())
    candidates, padded = plain.reset(seed=0)[0], env.reset(seed=0)[0]
    plain.action_space.seed(0)
    while candidates:
        assert padded in env.observation_space
        assert np.flatnonzero(padded["ends"] >= 0).tolist() == list(candidates)
        floats = {key: array.astype(np.float32) for key, array in padded.items()}
        assert dict(unpad(floats, env.observation_space)[0]) == dict(candidates)
        action = plain.action_space.sample()
        candidates, padded = plain.step(action)[0], env.step(action)[0]
    assert len(unpad(padded, env.observation_space)[0]) == 0


def test_every_split_gets_the_same_shapes(make):
    test, train = PaddedCandidates(make("test")), PaddedCandidates(make())
    assert test.observation_space == train.observation_space
    assert all(len(box.shape) == 1 for box in train.observation_space.values())
    assert not {"keys", "values", "items"} & set(train.observation_space.keys())


@pytest.mark.parametrize("setting", ["max_entries", "max_runs", "max_links"])
def test_overflow_names_the_setting_and_a_size_that_fits(setting):
    with pytest.raises(InputError, match=f"Set {setting}=") as error:
        PaddedCandidates(gym.make(TREES), **{setting: 1}).reset(seed=0)
    needed = int(re.search(r"=(\d+)", str(error.value))[1])
    assert (
        needed in PaddedCandidates(gym.make(TREES), **{setting: needed}).reset(seed=0)[0]["counts"]
    )
    with pytest.raises(InputError, match=setting):
        PaddedCandidates(gym.make(TREES), **{setting: needed - 1}).reset(seed=0)


@pytest.fixture(scope="module")
def tree_state():
    env = PaddedCandidates(gym.make(TREES))
    return env.reset(seed=0)[0], env.observation_space


@given(
    key=st.sampled_from(["rows", "runs", "links", "ends", "counts"]),
    place=st.integers(0, 9),
    value=st.integers(-3, 40) | st.integers(-(2**31), 2**31 - 1),
)
def test_altered_arrays_are_refused_or_stay_in_bounds(tree_state, key, place, value):
    observation, space = tree_state
    altered = observation | {key: observation[key].copy()}
    altered[key].put(place, value, mode="wrap")
    try:
        states = unpad(altered, space)
    except InputError as error:
        assert "changed since PaddedCandidates made them" in str(error)
    else:
        states.to_csr().check_format(full_check=True)


def test_a_random_sample_of_the_space_is_refused(tree_state):
    _, space = tree_state
    space.seed(0)
    with pytest.raises(InputError, match="normalise"):
        unpad(space.sample(), space)


def corpora():
    needs = {env: name for name, corpus in CORPORA.items() for env in corpus.envs}
    for env_id, entry in ENVS.items():
        if entry.corpus and entry.family != "simplification":
            marks = [pytest.mark.corpus(needs[env_id])] if env_id in needs else []
            yield pytest.param(env_id, marks=marks)


@pytest.mark.full
@pytest.mark.parametrize("env_id", list(corpora()))
def test_the_default_sizes_hold_random_play_on_the_test_split(env_id):
    vector = PaddedCandidates(gym.make_vec(env_id, 32, split="test"))
    vector.reset(seed=0)
    vector.action_space.seed(0)
    most = max(vector.step(vector.action_space.sample())[0]["counts"].max() for _ in range(500))
    assert most > 0
