import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import RecordEpisodeStatistics, TimeLimit, TransformReward
from hypothesis import given
from hypothesis import strategies as st
from spmdp_agents import Dagger, Olpomdp, Random, Sarsa, evaluate, evaluation, load

from spmdp_gym import InputError
from spmdp_gym.wrappers import CandidateObservation, TileCoding
from spmdp_gym.wrappers.feature_functions import feature_function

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
    "features",
    [
        None,
        TileCoding(tilings=4, low=-1),
        TileCoding(np.int64(3), low=np.float32([-2.4, -3, -0.21, -np.inf]), high=np.float32(3.3)),
    ],
)
def test_its_spec_goes_to_json_and_makes_the_same_env(features):
    env = CandidateObservation(gym.make("CartPole-v1"), features, bits=np.int64(12))
    twin = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert twin.spec.additional_wrappers == env.spec.additional_wrappers
    assert twin.reset(seed=3)[0] == env.reset(seed=3)[0]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: CandidateObservation(gym.make("Pendulum-v1")), "Discrete actions.*Box"),
        (lambda: CandidateObservation(gym.make("CartPole-v1"), {"tile": 4}), "tiles"),
        (lambda: TileCoding(high=[1, "a"]), "high must be one or more numbers"),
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


UNIT = spaces.Box(0, 1, (1,))
RAM = spaces.Box(0, 255, (128,), np.uint8)
SPACES = [
    spaces.Discrete(4, start=-2),
    spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[1, 0], [-1, 7]]),
    spaces.MultiBinary(12),
    spaces.Tuple([spaces.Discrete(32), spaces.Discrete(11), spaces.Discrete(2)]),
    spaces.Box(-np.inf, np.inf, (3,)),
    spaces.Box(0, np.inf, ()),
    spaces.Box(-5, 5, (4, 5), np.int32),
    spaces.Dict({"where": UNIT, "what": spaces.Discrete(3), "memory": RAM}),
    RAM,
]


def rows(function, observation):
    return set(function(observation)[0].tolist())


@pytest.mark.parametrize("space", SPACES, ids=lambda space: type(space).__name__)
def test_default_rows_are_distinct_in_range_and_tell_observations_apart(space):
    function = feature_function(space, None)
    space.seed(0)
    found = [function(space.sample())[0].tolist() for _ in range(50)]
    assert all(len(set(each)) == len(found[0]) for each in found)
    assert 0 <= np.min(found) <= np.max(found) < function.n_rows
    assert len(set(map(tuple, found))) >= 4


@pytest.mark.parametrize(("other", "shared"), [(0.02, 4), (0.07, 3), (0.13, 2), (0.26, 0)])
def test_nearer_values_share_more_tiles(other, shared):
    function = feature_function(UNIT, TileCoding(tilings=4, tiles=4))  # An edge at every sixteenth.
    assert len(rows(function, [0.01]) & rows(function, [other])) == shared


def test_joint_cells_tell_apart_what_single_numbers_cannot():
    function = feature_function(spaces.Box(0, 1, (2,)), TileCoding(tilings=2))
    same, crossed = ([rows(function, x) for x in xs] for xs in ([[0, 0], [1, 1]], [[0, 1], [1, 0]]))
    assert len(set.union(*same) ^ set.union(*crossed)) == 4 * 2


def test_given_bounds_replace_the_spaces_and_clip():
    function = feature_function(spaces.Box(-np.inf, np.inf, (1,)), TileCoding(low=100, high=[200]))
    assert rows(function, [-5]) == rows(function, [100]) != rows(function, [120])
    assert rows(function, [np.inf]) == rows(function, [200]) != rows(function, [180])


@given(st.lists(st.floats(allow_nan=False, width=32), min_size=3, max_size=3))
def test_any_numbers_give_rows_that_a_kernel_can_trust(numbers):
    low, high = np.float32([-np.inf, 2, -1]), np.float32([np.inf, 2, 1])
    function = feature_function(spaces.Box(low, high), None)
    assert rows(function, numbers) <= set(range(function.n_rows))


def test_a_byte_has_a_row_for_its_value_and_one_for_its_sixteen():
    function, ram = feature_function(RAM, None), np.zeros(128, np.uint8)
    before = rows(function, ram)
    for value, new in [(15, 1), (16, 2), (255, 2)]:
        ram[127] = value
        assert len(rows(function, ram) - before) == new


def test_a_function_gives_names_or_numbers():
    listed = feature_function(UNIT, lambda x: [x[0], 0, 2])([0.5])
    assert [each.tolist() for each in listed] == [[0, 2], [0.5, 2]]
    named = feature_function(UNIT, lambda x: {"bias": 1, f"x={x[0]}": 3})
    assert named([0])[1].tolist() == [1, 3]
    assert len(rows(named, [0]) & rows(named, [1])) == 1


@pytest.mark.parametrize("given", [None, 3, "ab", [[1]], [np.nan], {"a": "b"}, {1: 1}, {"a"}])
def test_a_function_that_gives_anything_else_is_refused(given):
    with pytest.raises(InputError, match="features must give"):
        feature_function(UNIT, lambda _: given)([0])


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: TileCoding(tiles=0), "tiles must be at least 1"),
        (lambda: feature_function(UNIT, TileCoding(low=[0, 0])), "low must be"),
        (lambda: feature_function(UNIT, TileCoding(low=2)), "above its high"),
        (
            lambda: feature_function(spaces.Box(0, 255, (210, 160, 3), np.uint8), None),
            "obs_type='ram'",
        ),
        (lambda: feature_function(spaces.Text(5), None), "no default features"),
        (lambda: feature_function(UNIT, None)([np.nan]), "NaN"),
        (lambda: feature_function(UNIT, None)([0, 0]), "2 numbers"),
        (lambda: feature_function(spaces.Discrete(3), None)(3), "not in Discrete"),
    ],
)
def test_a_mistake_in_the_features_is_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake()
