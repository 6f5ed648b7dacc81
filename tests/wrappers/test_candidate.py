import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import RecordEpisodeStatistics, TimeLimit, TransformReward
from spmdp_agents import Dagger, Olpomdp, Random, Sarsa, evaluate, evaluation, load

from spmdp_gym import InputError
from spmdp_gym.wrappers import CandidateObservation, TileCoding

EXACT = {"normalise": False, "average": False, "rate": 0.5}


class Corridor(gym.Env):
    """Cells 10 to 14. Actions -1, 0 and 1 move, each step costs 1, and cell 14 ends it."""

    observation_space = spaces.Discrete(5, start=10)
    action_space = spaces.Discrete(3, start=-1)

    def __init__(self, mask=None):
        self.info = {} if mask is None else {"action_mask": mask}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 10
        return self.cell, dict(self.info)

    def step(self, action):
        assert self.action_space.contains(action)
        self.cell = max(10, self.cell + action)
        return self.cell, -1.0, self.cell == 14, False, dict(self.info)


class Forever(gym.Env):
    """One state and one action, which pays 1."""

    observation_space = action_space = spaces.Discrete(1)

    def __init__(self, terminated, truncated):
        self.ending = terminated, truncated

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 1.0, *self.ending, {}


def corridor(**keywords):
    return CandidateObservation(TimeLimit(Corridor(), 30), **keywords)


class Treasure(Corridor):
    """Only the end pays."""

    def step(self, action):
        cell, _, ended, cut, info = super().step(action)
        return cell, float(ended), ended, cut, info


@pytest.mark.parametrize(("learner", "kind"), [(Sarsa, Corridor), (Olpomdp, Treasure)])
def test_an_agent_finds_the_shortest_way_where_spaces_have_a_start(learner, kind):
    agent = learner().learn(CandidateObservation(TimeLimit(kind(), 30)), steps=1500)
    assert evaluate(agent, corridor(), episodes=3) == {"mean_return": -4, "standard_error": 0}


@pytest.mark.parametrize(
    ("terminated", "truncated", "value"), [(True, False, 1), (True, True, 1), (False, True, 5)]
)
def test_sarsa_values_what_follows_a_truncation_but_not_a_termination(terminated, truncated, value):
    env = CandidateObservation(Forever(terminated, truncated))
    agent = Sarsa(discount=0.8, **EXACT).learn(env, steps=200)
    assert env.reset()[0].scores(agent.theta) == pytest.approx([value], abs=1e-3)


def test_sarsa_bootstraps_from_the_last_state_and_not_from_the_next_episodes_first():
    env = CandidateObservation(TimeLimit(Corridor(mask=[0, 0, 1]), 1))
    agent = Sarsa(discount=0.5, **EXACT).learn(env, steps=100)
    assert env.reset()[0].scores(agent.theta) == pytest.approx([-1])  # Cell 11 keeps the value 0.


def test_a_terminal_state_has_no_candidates_and_a_truncated_one_has():
    ended, cut = (CandidateObservation(Forever(flag, not flag)) for flag in (True, False))
    assert (len(ended.step(0)[0]), len(cut.step(0)[0])) == (0, 1)


def test_taxis_mask_decides_the_candidates_and_their_features_stay_the_same():
    (taxi,) = (name for name in gym.registry if name.startswith("Taxi-"))
    env = CandidateObservation(gym.make(taxi))
    theta = np.arange(env.n_features, dtype=np.float32)
    env.action_space.seed(0)
    observation, info = env.reset(seed=0)
    for _ in range(60):
        assert list(observation) == np.flatnonzero(info["action_mask"]).tolist()
        ids = [8 * env.unwrapped.s + action for action in observation]
        assert list(observation.values()) == [{number: 1.0} for number in ids]
        assert observation.scores(theta).tolist() == ids
        action = env.action_space.sample()
        assert action in observation
        observation, _, _, _, info = env.step(action)


@pytest.mark.parametrize(("mask", "cause"), [([1, 1], "shape"), ([0, 0, 0], "allows no action")])
def test_a_senseless_mask_is_refused(mask, cause):
    with pytest.raises(InputError, match=cause):
        CandidateObservation(Corridor(mask)).reset()


@pytest.mark.parametrize("features", [None, lambda cell: {f"cell {cell}": 1}])
def test_a_loaded_model_acts_and_refuses_to_predict(features, tmp_path):
    Sarsa().learn(corridor(features=features), steps=1500).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert evaluate(model, corridor(features=features), episodes=1)["mean_return"] == -4
    with pytest.raises(InputError, match="Use act"):
        model.predict([10])


def test_a_model_refuses_other_features():
    narrow, wide = (
        CandidateObservation(gym.make("CartPole-v1"), TileCoding(low=-bound, high=bound))
        for bound in (1, 2)
    )
    with pytest.raises(InputError, match="another vocabulary"):
        evaluate(Sarsa().learn(narrow, steps=10), wide)


def test_wrappers_above_see_every_step_and_a_pass_is_ten_episodes():
    env = RecordEpisodeStatistics(TransformReward(corridor(), lambda reward: 2 * reward), 20)
    agent = Sarsa().learn(env, passes=2)
    played = np.reshape(env.return_queue, (2, 10))
    assert [record["loss"] for record in agent.history] == pytest.approx(-played.mean(axis=1))
    assert agent.train_steps == sum(env.length_queue)


def test_evaluate_gives_the_mean_and_standard_error_of_seeded_episodes():
    env = RecordEpisodeStatistics(CandidateObservation(gym.make("CartPole-v1")))
    scores = evaluate(Random().learn(env), env, episodes=9)
    played = np.array(env.return_queue)
    assert len(played) == 9
    assert [*scores.values()] == pytest.approx([played.mean(), played.std(ddof=1) / 3])
    left = [evaluate(lambda _: 0, env, episodes=20, seed=seed) for seed in (0, 0, 1)]
    assert left[0] == left[1] != left[2]


def test_evaluate_stops_an_endless_episode_unless_the_user_set_a_limit(monkeypatch):
    monkeypatch.setattr(evaluation, "_ENDLESS", 20)
    with pytest.raises(InputError, match="max_episode_steps"):
        evaluate(lambda _: 0, CandidateObservation(Corridor()))
    assert evaluate(lambda _: 0, corridor(), episodes=1)["mean_return"] == -30


def test_the_same_seed_gives_the_same_model():
    env = CandidateObservation(gym.make("CartPole-v1"))
    first, again, other = (Sarsa().learn(env, steps=200, seed=seed).theta for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_it_keeps_gymnasiums_contract():
    env = CandidateObservation(gym.make("CartPole-v1"), TileCoding(tilings=4))
    check_env(env, skip_render_check=True)
    for twin in (gym.make(env.spec), copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert twin.reset(seed=3)[0] == env.reset(seed=3)[0]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: CandidateObservation(gym.make("Pendulum-v1")), "Discrete actions.*Box"),
        (lambda: CandidateObservation(gym.make_vec("CartPole-v1", 2)), "single env"),
        (lambda: CandidateObservation("CartPole-v1"), "single env"),
        (lambda: CandidateObservation(corridor()), "already"),
        (lambda: corridor(features="tiles"), "TileCoding.* or a function"),
        (lambda: corridor(features=TileCoding), "TileCoding.* or a function"),
        (lambda: corridor(features=TileCoding()), "needs Box"),
        (lambda: corridor(bits=40), "bits"),
        (lambda: Sarsa().learn(gym.make("CartPole-v1")), "Wrap it in .*CandidateObservation"),
        (lambda: Dagger().learn(corridor()), "oracle.*nothing but rewards"),
        (lambda: evaluate(Random(), corridor(), beam=2), "episodes, seed"),
    ],
)
def test_a_mistake_is_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake()
