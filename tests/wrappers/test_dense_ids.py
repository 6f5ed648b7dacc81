import pickle
import runpy
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import RecordEpisodeStatistics, RecordVideo
from spmdp_agents import Sarsa, as_agent, evaluate
from spmdp_agents.sb3 import NativeVecEnv
from stable_baselines3 import PPO
from stable_baselines3.common import env_checker

from envs_registry import ENVS, FAMILIES
from spmdp_gym import InputError, register_task
from spmdp_gym.wrappers import DenseObservation
from spmdp_gym.wrappers.dense import NEVER_FIXED
from tests.own_data import own_keywords, tagged
from tests.own_tasks import Copy, copies

HANDWRITTEN = "dense/SeqLabel-Handwritten-v0"
OWN = "dense/SeqLabel-v1"


def first_observation(env, index=0):
    return env.reset(options={"index": index})[0]


@pytest.fixture
def register():
    before = set(gym.registry)
    yield register_task
    for env_id in gym.registry.keys() - before:
        del gym.registry[env_id]


def test_a_script_in_cleanrls_manner_opens_it_and_films_it(tmp_path):
    def filmed():
        env = gym.make(f"spmdp_gym:{HANDWRITTEN}", render_mode="rgb_array")
        return RecordEpisodeStatistics(RecordVideo(env, tmp_path / "films", lambda k: k == 0))

    envs = gym.vector.SyncVectorEnv(
        [filmed, lambda: RecordEpisodeStatistics(gym.make(HANDWRITTEN))]
    )
    assert isinstance(envs.single_action_space, gym.spaces.Discrete)
    envs.reset(seed=1)
    finished = 0
    for _ in range(30):
        observations, _, ended, _, info = envs.step(np.array([4, 13]))
        assert observations.shape == (2, 4096) and observations.dtype == np.float32
        assert (observations.any(axis=1) != ended).all()
        for slot in np.flatnonzero(ended):
            finished += 1
            assert info["episode"]["r"][slot] == info["episode"]["l"][slot] - info["loss"][slot]
    envs.close()
    assert finished >= 4 and len(list(tmp_path.glob("films/*.mp4"))) == 1


@pytest.mark.filterwarnings("ignore:.*(unwrapped|Box observation space)")
@pytest.mark.parametrize("env_id", [HANDWRITTEN, OWN, "dense/DepParse-v0"])
def test_the_checkers_of_gymnasium_and_sb3_pass(env_id, tmp_path):
    entry = ENVS[env_id.removeprefix("dense/")]
    env = gym.make(env_id, **({} if entry.corpus else own_keywords(entry.family, tmp_path)))
    check_env(env, skip_render_check=env_id != HANDWRITTEN)
    env_checker.check_env(env)


def test_rewards_and_episodes_are_the_tasks_and_an_illegal_action_costs_nothing_more():
    dense = gym.make(OWN, train=tagged(20), size=64)
    plain = gym.make("SeqLabel-v1", train=tagged(20), on_illegal="raise")
    rng, illegal = np.random.default_rng(0), 0
    for seed in range(10):
        dense.reset(seed=seed)
        (legal, _), ended = plain.reset(seed=seed), False
        while not ended:
            action = rng.integers(dense.action_space.n)
            _, *outcome, info = dense.step(action)
            legal, *expected, _ = plain.step(
                action if action in legal.actions else legal.actions[0]
            )
            assert outcome == expected
            illegal, ended = illegal + info["illegal_action"], outcome[1]
    assert illegal
    assert gym.make(OWN, train=tagged(5), on_illegal="worst").unwrapped.on_illegal == "worst"


def test_vectors_are_centred_and_scaled_whatever_the_units_of_the_data():
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=(5, 3)) * [1e-3, 1, 1e4] + [0, 2000, 0] for _ in range(200)]
    env = gym.make(OWN, train=[(x, list("ababa")) for x in inputs], size=256)
    seen = []
    for index in range(200):
        seen += [first_observation(env, index)] + [env.step(rng.integers(2))[0] for _ in range(4)]
    mean, deviation = np.mean(seen, axis=0), np.std(seen, axis=0)
    assert mean.shape == (256,) and np.abs(mean).max() < 0.3
    assert deviation[:3].max() < 1.2 * deviation[:3].min()
    assert np.mean(deviation**2) == pytest.approx(1, abs=0.1)


def test_the_vector_tells_how_many_decisions_are_left_wherever_the_state_comes_from():
    """All inputs are alike but for their lengths, so nothing else parts their first states."""
    train = [(np.ones((n, 2)), ["a", "b"] * (n // 2)) for n in (2, 4, 6, 4) * 5]
    env = gym.make(OWN, train=train, test=[(np.ones((900, 2)), ["a"] * 900)], size=256)
    two, four, six, four_again = (first_observation(env, index) for index in range(4))
    assert np.array_equal(four, four_again)
    assert six[-1] - four[-1] == pytest.approx(four[-1] - two[-1]) and four[-1] > two[-1]
    assert first_observation(env.for_split("test"))[-1] == six[-1]  # No longer one was sampled.
    env.reset(options={"index": 2})
    later = [env.step(0)[0] for _ in range(2)][-1]
    assert later[-1] == four[-1] and not np.array_equal(later[-32:], four[-32:])

    cut = gym.make_vec(
        OWN, 2, train=train, size=256, max_episode_steps=2, autoreset_mode="SameStep"
    )
    cut.reset(options={"index": 2})
    info = [cut.step(np.zeros(2, int))[4] for _ in range(2)][-1]
    assert np.allclose(info["final_obs"][1], later, atol=1e-4)

    def by_parity(seen):
        return int(seen[-1] in (two[-1], four[-1], six[-1]))

    assert as_agent(by_parity, env).predict([np.ones((5, 2))]) == [list("ababa")]


def test_gold_outputs_and_held_out_inputs_change_no_observation():
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=(4, 3)) for _ in range(40)]
    train, other = ([(x, list(word)) for x in inputs[:30]] for word in ("abab", "bbba"))
    held = [(x, list("aabb")) for x in inputs[30:]]
    first, second = (
        first_observation(gym.make(OWN, size=128, **data))
        for data in ({"train": train}, {"train": other, "dev": held[:5], "test": held[5:]})
    )
    assert first.shape == (128,) and np.array_equal(first, second)


def test_every_way_to_make_a_split_gives_the_same_observations():
    env = gym.make(HANDWRITTEN, split="fit", size=2000)
    dev = env.for_split("dev")
    expected = first_observation(dev, 3)
    assert expected.shape == (2000,) and not np.allclose(expected, first_observation(env, 3))
    for same in (
        gym.make(HANDWRITTEN, split="dev", size=2000),
        gym.make(EnvSpec.from_json(dev.spec.to_json())),
        pickle.loads(pickle.dumps(dev)),
    ):
        assert np.array_equal(first_observation(same, 3), expected)
    native = gym.make_vec(HANDWRITTEN, 2, split="fit", size=2000).for_split("dev")
    for envs in native, gym.make_vec(native.spec), gym.make_vec(dev.spec, 2, "sync"):
        assert np.allclose(first_observation(envs, 3), expected, atol=1e-3)
    with pytest.raises(InputError, match=r"call env\.for_split"):
        DenseObservation(env.unwrapped.for_split("dev"))


def test_sb3_learns_on_own_data_and_its_model_is_scored_and_predicts(tmp_path):
    data = {"train": tagged(40), "test": tagged(10, 1), "size": 256}
    env = gym.make(OWN, **data)
    PPO("MlpPolicy", NativeVecEnv(env, 16), 1e-3, 16, gamma=0, seed=0).learn(2048).save(
        tmp_path / "m"
    )
    model, test = PPO.load(tmp_path / "m"), gym.make(OWN, split="test", **data)
    scores = evaluate(model, test)
    assert scores["accuracy"] > 90
    assert evaluate(lambda seen: model.predict(seen, deterministic=True)[0], test) == scores
    assert as_agent(model, env).predict([["Alan", "left", "Oslo"]]) == [["B-PER", "O", "B-LOC"]]
    unscaled = DenseObservation(gym.make("SeqLabel-v1", train=data["train"]), size=256)
    with pytest.raises(InputError, match="another vocabulary"):
        evaluate(model, unscaled)


class Largest:
    """Picks the largest of three numbers."""

    all_actions = (0, 1, 2)

    def initial(self, x):
        return None

    def actions(self, x, y):
        return self.all_actions if y is None else ()

    def apply(self, x, y, action):
        return action

    def feature_matrix(self, x, y, actions):
        return np.array(x)[:, None]

    def loss(self, y, gold):
        return y != gold


def three_numbers(rng):
    x = rng.uniform(1000, 1010, 3).tolist()
    return x, int(np.argmax(x))


def test_stock_ppo_learns_a_registered_task(register, monkeypatch):
    register("Largest-v0", Largest(), generate=three_numbers)
    flags = ["--env-id", "dense/Largest-v0", "--total-timesteps", "2048"]
    monkeypatch.setattr(sys, "argv", ["cleanrl_ppo.py", *flags])
    example = Path(__file__).parents[2] / "examples" / "cleanrl_ppo.py"
    assert runpy.run_path(str(example))["scores"]["accuracy"] > 80


def test_a_registered_task_reaches_a_worker_that_never_registered_it(register):
    register("mine/Largest-v0", Largest(), generate=three_numbers)
    spec = gym.spec("dense/mine-Largest-v0")
    del gym.registry["mine/Largest-v0"], gym.registry[spec.id]
    envs = gym.make_vec(spec, 1, "async", size=64)
    try:
        assert np.array_equal(envs.reset(seed=0)[0][0], gym.make(spec, size=64).reset(seed=0)[0])
    finally:
        envs.close()


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_an_id_that_does_not_fit_says_why_and_what_to_use(make, register):
    register("Copy-v0", Copy(), train=copies(), test=copies(), max_actions=3)
    for env_id, keywords, why in [
        ("dense/TreeTransform-Articles-v0", {}, "a place in the tree"),
        ("dense/Align-Hansards-v0", {}, "a word of the sentence"),
        (HANDWRITTEN, {"order": "free"}, "also names a position"),
        ("dense/Copy-v0", {}, "no all_actions"),
    ]:
        with pytest.raises(InputError, match=f"A dense/ id needs.*{why}.*Use PaddedCandidates"):
            make(env_id, **keywords)


def test_a_family_is_refused_unseen_only_if_its_problem_has_no_fixed_actions():
    for name, family in FAMILIES.items():
        problem = getattr(family.module("problem"), family.problem)
        assert name == "labelling" or problem.fixed_actions != (name in NEVER_FIXED)
    assert {f"dense/{env_id}" for env_id in ENVS} <= gym.registry.keys()


def test_our_own_agents_are_sent_to_the_plain_id(spmdp):
    with pytest.raises(InputError, match="Candidates"):
        Sarsa().learn(gym.make(HANDWRITTEN))
    assert "dense/" not in spmdp("list").out


def test_our_commands_point_from_a_dense_id_to_the_plain_one(spmdp):
    code, _, err = spmdp("train", f"spmdp_gym:{HANDWRITTEN}")
    assert code == 2 and "Use SeqLabel-Handwritten-v0" in err
