import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from spmdp_gym import InputError
from spmdp_gym.wrappers import DenseObservation, MaskedObservation, PaddedCandidates

ENV = "SeqLabel-Handwritten-v0"


@pytest.mark.parametrize(
    ("layout", "inner", "mask", "dtype"),
    [
        ("tianshou", "obs", "mask", np.bool_),
        ("torchrl", "observation", "action_mask", np.bool_),
        ("rllib", "observations", "action_mask", np.float32),
    ],
)
def test_each_library_gets_its_documented_spaces(layout, inner, mask, dtype):
    dense = DenseObservation(gym.make(ENV))
    env = MaskedObservation(dense, layout)
    wanted = {inner: dense.observation_space, mask: spaces.Box(0, 1, (26,), dtype)}
    assert env.observation_space == spaces.Dict(wanted)
    assert isinstance(env.action_space, spaces.Discrete)
    observation, _ = env.reset(seed=0)
    assert observation in env.observation_space and observation[mask].dtype == dtype


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_masks_stay_right_across_automatic_resets(mode):
    vector = gym.make_vec(ENV, 4, order="free", autoreset_mode=mode, on_illegal="raise")
    vector = MaskedObservation(PaddedCandidates(vector), "torchrl")
    observations, episodes = vector.reset(seed=0)[0], 0
    for _ in range(40):
        masks, legal = observations["action_mask"], observations["observation"]["ends"] >= 0
        legal[~legal.any(axis=1), 0] = True
        assert (masks == legal).all()
        observations, _, ended, _, _ = vector.step(masks.argmax(axis=1))
        episodes += ended.sum()
    assert episodes > 8


@pytest.mark.parametrize(("layout", "kept"), [("tianshou", False), ("torchrl", True)])
def test_only_tianshou_loses_the_prediction(layout, kept):
    env = MaskedObservation(DenseObservation(gym.make(ENV)), layout)
    _, info = env.reset(seed=0)
    while "loss" not in info:
        info = env.step(0)[4]
    assert ("prediction" in info) == kept


def test_mistakes_say_what_to_do():
    with pytest.raises(InputError, match="DenseObservation or PaddedCandidates first"):
        MaskedObservation(gym.make(ENV), "rllib")
    with pytest.raises(InputError, match="tianshou, torchrl, rllib"):
        MaskedObservation(DenseObservation(gym.make(ENV)), "sb3")
