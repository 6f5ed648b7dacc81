"""What all wrappers promise, in single and vector envs."""

import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import iterate

from spmdp_gym import InputError
from spmdp_gym.wrappers import (
    DenseObservation,
    MaskedObservation,
    PaddedCandidates,
    TextObservation,
)

ENV = "SeqLabel-Handwritten-v0"
ARRAYS = {
    "dense": (DenseObservation, {}),
    "padded": (PaddedCandidates, {"order": "free"}),
    "masked": (lambda env: MaskedObservation(PaddedCandidates(env), "rllib"), {"order": "free"}),
}
ALL = ARRAYS | {"text": (TextObservation, {})}


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("kind", ALL)
def test_check_env_passes_and_copies_go_on_alike(kind):
    wrap, keywords = ALL[kind]
    env = wrap(gym.make(ENV, **keywords))
    check_env(env, skip_render_check=True)
    twins = [env, pickle.loads(pickle.dumps(env)), copy.deepcopy(env), gym.make(env.spec)]
    twins.append(gym.make(EnvSpec.from_json(env.spec.to_json())))
    first, *others = (twin.reset(seed=3)[0] for twin in twins)
    assert all(data_equivalence(first, other, exact=True) for other in others)


@pytest.mark.parametrize(
    ("wrap", "name"), [(DenseObservation, "size"), (PaddedCandidates, "max_entries")]
)
def test_a_size_from_numpy_goes_to_json(wrap, name):
    env = wrap(gym.make(ENV), **{name: np.int64(300)})
    twin = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert twin.spec.additional_wrappers[0].kwargs[name] == 300
    assert twin.observation_space == env.observation_space


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("vectorization", ["vector_entry_point", "sync"])
@pytest.mark.parametrize("kind", ARRAYS)
def test_a_vector_env_shows_what_a_single_env_does(kind, vectorization, mode):
    wrap, keywords = ARRAYS[kind]
    reset = {"autoreset_mode": mode}
    reset = {"vector_kwargs": reset} if vectorization == "sync" else reset
    env = wrap(gym.make(ENV, **keywords))
    vector = wrap(gym.make_vec(ENV, 2, vectorization, **reset, **keywords))
    assert vector.single_observation_space == env.observation_space

    def second(observations):
        assert observations in vector.observation_space
        return list(iterate(vector.observation_space, observations))[1]

    observation, done = env.reset(options={"index": 5})[0], False
    observations, _ = vector.reset(seed=0, options={"index": 5})
    while not done:
        assert data_equivalence(second(observations), observation, exact=True)
        assert (vector.action_masks()[1] == env.action_masks()).all()
        action = env.action_space.sample()
        observation, _, done, _, _ = env.step(action)
        observations, _, _, _, info = vector.step(np.array([action, action]))
    final = info["final_obs"][1] if mode is AutoresetMode.SAME_STEP else second(observations)
    assert data_equivalence(final, observation, exact=True)


@pytest.mark.parametrize("wrap", [DenseObservation, PaddedCandidates, TextObservation])
def test_a_wrong_env_is_refused(wrap):
    with pytest.raises(InputError, match="not one of spmdp_gym's"):
        wrap(gym.make("CartPole-v1"))
    with pytest.raises(InputError, match="first observation wrapper"):
        wrap(DenseObservation(gym.make(ENV)))


def test_wrappers_and_saved_ppo_models_need_no_torch():
    code = (
        "import sys, spmdp_gym.wrappers; from spmdp_agents import Ppo, evaluate; "
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
