"""What Gymnasium's and Stable-Baselines3's documentation promises, on our envs."""

import copy

import gymnasium as gym
import numpy as np
import pytest

from spmdp_gym import InputError, register_task
from spmdp_gym.wrappers import (
    CandidateObservation,
    DenseObservation,
    PaddedCandidates,
    TextObservation,
)
from tests.own_data import tagged
from tests.own_tasks import Copy, copies

torch = pytest.importorskip("torch")
sb3 = pytest.importorskip("stable_baselines3")

DATA = {"train": tagged(8)}


class Spelling(Copy):
    """Few of its actions are legal in any one state."""

    all_actions = "abcdefgh"


def spelling():
    words = copies("ab", "cd", "ef", "gh")
    register_task("Spelling-v0", Spelling(), train=words, test=words)
    return "Spelling-v0"


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_numpy_to_torch_gets_through_the_end_of_an_episode(mode):
    from gymnasium.wrappers.vector import NumpyToTorch

    envs = NumpyToTorch(DenseObservation(gym.make_vec(spelling(), 2, autoreset_mode=mode)))
    envs.reset(options={"index": 0})
    envs.step(torch.tensor([0, 1]))
    *_, terminated, _, info = envs.step(torch.tensor([1, 1]))
    assert terminated.all()
    if mode == "SameStep":
        assert isinstance(info["final_obs"][0], torch.Tensor)
        info = info["final_info"]
    assert info["prediction"].tolist() == [("a", "b"), ("b", "b")]
    assert info["loss"].tolist() == [0, 1]


@pytest.mark.parametrize("shared", [True, False])
def test_text_observations_under_async_are_those_under_sync(shared):
    played = []
    for mode, keywords in {"sync": {}, "async": {"shared_memory": shared}}.items():
        envs = gym.make_vec("spmdp_gym:SeqLabel-v1", 2, mode, keywords, [TextObservation], **DATA)
        played.append([envs.reset(seed=0)[0], *(envs.step(("O", "B-PER"))[0] for _ in range(9))])
        envs.close()
    assert played[0] == played[1]


@pytest.mark.filterwarnings("error")
def test_make_vec_env_takes_a_registered_task():
    from stable_baselines3.common.env_util import make_vec_env

    envs = make_vec_env(spelling(), 2, seed=0, wrapper_class=DenseObservation)
    envs.reset()
    before = envs.render()
    envs.step(np.zeros(2, int))
    assert before.shape == envs.render().shape and not np.array_equal(before, envs.render())


def test_a_reloaded_dqn_explores_every_action(tmp_path):
    env = DenseObservation(gym.make(spelling()), size=8)
    sb3.DQN("MlpPolicy", env, buffer_size=10, seed=0).learn(3).save(tmp_path / "dqn")
    space = sb3.DQN.load(tmp_path / "dqn").action_space
    assert {space.sample() for _ in range(200)} == set(range(8))


@pytest.mark.parametrize("name", ["ours", "Taxi"])
def test_a_copied_env_still_samples_legal_actions(name):
    taxi = next(env_id for env_id in gym.registry if env_id.startswith("Taxi"))
    env = gym.make(spelling()) if name == "ours" else CandidateObservation(gym.make(taxi))
    observation, _ = env.reset(seed=0)
    space = copy.deepcopy(env).action_space
    assert {space.sample() for _ in range(100)} == set(observation) != set(range(space.n))


def test_with_8_envs_every_random_action_of_dqn_is_legal(tmp_path):
    from spmdp_agents.sb3 import NativeVecEnv

    envs = NativeVecEnv(DenseObservation(gym.make(spelling()), size=8), 8)
    illegal = []

    def record(variables, _):
        illegal.extend(info["illegal_action"] for info in variables["infos"])
        return True

    exploring = {"learning_starts": 80, "exploration_final_eps": 1, "buffer_size": 200}
    sb3.DQN("MlpPolicy", envs, seed=0, **exploring).learn(160, record).save(tmp_path / "dqn")
    model = sb3.DQN.load(tmp_path / "dqn", envs)
    assert type(model.action_space) is gym.spaces.Discrete
    model.action_space = envs.action_space
    model.learn(160, record)
    assert illegal == [False] * 320


def test_a_bare_env_and_the_wrong_ppo_are_told_what_to_use():
    from spmdp_agents.sb3 import CandidatePolicy

    with pytest.raises(InputError, match="DenseObservation or PaddedCandidates"):
        sb3.PPO("MlpPolicy", gym.make(spelling()))
    with pytest.raises(InputError, match="needs MaskablePPO"):
        sb3.PPO(CandidatePolicy, PaddedCandidates(gym.make(spelling())))


@pytest.mark.filterwarnings("error")
def test_measuring_the_sizes_of_a_test_split_makes_no_other_env():
    pair = "<p>Ada</p>", "<name>Ada</name>"
    env = gym.make(gym.spec("TreeTransform-v1"), train=[pair], test=[pair], split="test")
    assert PaddedCandidates(env).sizes == PaddedCandidates(env.for_split("train")).sizes
