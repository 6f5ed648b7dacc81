"""Learning and evaluating through a user's wrappers, on single and on vector envs."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.vector import VectorWrapper
from hypothesis import given
from hypothesis import strategies as st
from spmdp_agents import Dagger, Sarsa, evaluate, load, make_agent

from spmdp_gym import CandidateBatch, InputError, TaskEnv
from spmdp_gym.core.masks import subset
from spmdp_gym.wrappers import (
    CandidateObservation,
    DenseObservation,
    MaskedObservation,
    TextObservation,
)
from tests.own_data import own_keywords, tagged
from tests.own_tasks import Copy, copies

DATA = {"train": tagged(12), "transitions": "any"}  # So that only wrappers forbid actions.
SENTENCE = [["Alan", "left", "Paris"]]
MODES = ["NextStep", "SameStep", "Disabled"]


def single(**keywords):
    return gym.make("SeqLabel-v1", **DATA, **keywords)


def vector(mode="NextStep", size=4):
    return gym.make_vec("SeqLabel-v1", size, autoreset_mode=mode, **DATA)


def outside():
    """The id of the label O."""
    env = single()
    return next(action for action in env.reset(seed=0)[0] if env.action_name(action) == "O")


class Forbidding:
    """Takes one action out of the info's mask, and fails if it is played all the same."""

    def __init__(self, env, action):
        super().__init__(env)
        self.action = action

    def reset(self, **keywords):
        observation, info = super().reset(**keywords)
        info["action_mask"][..., self.action] = 0
        return observation, info

    def step(self, action):
        assert not np.any(action == self.action)
        *result, info = super().step(action)
        info["action_mask"][..., self.action] = 0
        return *result, info


class ForbidByInfo(Forbidding, gym.Wrapper):
    pass


class ForbidInVector(Forbidding, VectorWrapper):
    pass


class ForbidByMethod(gym.Wrapper):
    def __init__(self, env, action):
        super().__init__(env)
        self.action = action

    def action_masks(self):
        return np.arange(self.action_space.n) != self.action

    def step(self, action):
        assert action != self.action
        return super().step(action)


class Noisy(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + self.np_random.normal(0, 0.1), *rest


class Doubling(VectorWrapper):
    """Changes its rewards in place."""

    def step(self, actions):
        result = super().step(actions)
        result[1][:] *= 2
        return result


INNOCENT = {
    "statistics": lambda: wrappers.RecordEpisodeStatistics(single()),
    "reward": lambda: wrappers.TransformReward(single(), lambda reward: 2 * reward),
    "own": lambda: Noisy(single()),
    "frames": lambda: single(render_mode="ansi_list"),
    "vector": lambda: wrappers.vector.RecordEpisodeStatistics(Doubling(vector())),
    "list of infos": lambda: wrappers.vector.DictInfoToList(vector()),
}


@pytest.mark.parametrize("kind", INNOCENT)
def test_a_wrapper_that_leaves_observations_and_actions_alone_lets_the_model_predict(
    kind, tmp_path
):
    Sarsa().learn(INNOCENT[kind](), 40).save(tmp_path / "model")
    assert load(tmp_path / "model").predict(SENTENCE) == [["B-PER", "O", "B-LOC"]]


def test_human_rendering_lets_the_model_predict(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with pytest.warns(UserWarning, match="HumanRendering"):
        env = single(render_mode="human")
    env.metadata["render_fps"] = 10_000
    assert len(Sarsa().learn(env, steps=5).predict(SENTENCE)[0]) == 3
    env.close()


def first_observation_only(env):
    seen = []
    return wrappers.TransformObservation(
        env, lambda state: state and (seen.append(state) or seen[0]), env.observation_space
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: wrappers.TransformAction(single(), lambda action: 0, None),
        lambda: first_observation_only(single()),
        lambda: ForbidByInfo(single(), outside()),
        lambda: wrappers.vector.TransformAction(vector(), np.zeros_like),
        lambda: ForbidInVector(vector(), outside()),
    ],
)
def test_any_other_wrapper_stops_it(make):
    with pytest.raises(InputError, match="changes observations, actions or masks"):
        Sarsa().learn(make(), 1).predict(SENTENCE)


@pytest.mark.parametrize("name", ["sarsa", "olpomdp", "dagger", "searn", "ppo"])
@pytest.mark.parametrize("wrapper", [ForbidByInfo, ForbidByMethod, ForbidInVector])
def test_learners_and_evaluate_obey_a_narrowed_mask(name, wrapper):
    env = wrapper(vector() if wrapper is ForbidInVector else single(), outside())
    agent = make_agent(name).learn(env, 3 if name == "ppo" else 20)
    labels = [label for _, gold in DATA["train"] for label in gold]
    most = 100 * np.mean([label != "O" for label in labels])
    accuracy = evaluate(agent, env)["accuracy"]
    assert accuracy == pytest.approx(most) if name == "dagger" else accuracy <= most + 1e-6


def test_a_mask_that_is_narrowed_outside_an_adapter_is_obeyed():
    env = ForbidByMethod(CandidateObservation(gym.make("FrozenLake-v1")), 0)
    assert evaluate(Sarsa().learn(env, 1), env, episodes=3)["mean_return"] >= 0


@pytest.mark.parametrize("wrapper", [ForbidByInfo, ForbidByMethod, ForbidInVector])
def test_our_wrappers_pass_a_narrowed_mask_on(wrapper):
    env = wrapper(vector() if wrapper is ForbidInVector else single(), outside())
    masked = MaskedObservation(DenseObservation(env), "torchrl")
    observation, info = masked.reset(seed=0)
    for mask in (observation["action_mask"], info["action_mask"], masked.action_masks()):
        assert np.unique(np.nonzero(mask == 0)[-1]).tolist() == [outside()]
    names = TextObservation(env).reset(seed=0)[1]["actions"]
    assert set(np.hstack(names)) == {"B-PER", "I-PER", "B-LOC", "I-LOC"}


def test_a_mask_that_allows_nothing_is_refused():
    env = ForbidByInfo(ForbidByInfo(TaskEnv(Copy(), copies("ab"), max_actions=2), 0), 1)
    with pytest.raises(InputError, match="allows no legal action"):
        Sarsa().learn(env)


@pytest.fixture(scope="module", params=["labelling", "trees", "parsing"])
def states(request, tmp_path_factory):
    env_id = {"labelling": "SeqLabel-v1", "trees": "TreeTransform-v1", "parsing": "DepParse-v0"}
    keywords = own_keywords(request.param, tmp_path_factory.mktemp("data"))
    keywords |= {"order": "free"} if request.param == "labelling" else {}
    envs = gym.make_vec(env_id[request.param], 3, **keywords)
    envs.action_space.seed(0)
    envs.reset(seed=0)
    return [envs.step(envs.action_space.sample())[0] for _ in range(2)][-1]


@given(data=st.data())
def test_a_subset_of_candidates_keeps_their_features(states, data):
    count = len(states.actions)
    keep = np.array(data.draw(st.lists(st.booleans(), min_size=count, max_size=count)))
    fewer, theta = subset(states, keep), np.arange(states.space.n_features, dtype=float) % 7
    assert fewer.actions.tolist() == states.actions[keep].tolist()
    assert fewer.scores(theta).tolist() == states.scores(theta)[keep].tolist()
    assert CandidateBatch.of(list(fewer)) == fewer


@pytest.mark.parametrize("mode", ["SameStep", "Disabled"])
@pytest.mark.parametrize("name", ["sarsa", "olpomdp", "dagger"])
@pytest.mark.parametrize("reward", ["per-decision", "per-episode"])
def test_a_vector_wrapper_that_changes_nothing_gives_the_bare_envs_model(name, mode, reward):
    envs = gym.make_vec("SeqLabel-v1", 4, autoreset_mode=mode, reward=reward, **DATA)
    wrapped = make_agent(name).learn(VectorWrapper(envs), 5, seed=3)
    bare = make_agent(name, batch_size=4).learn(single(reward=reward), 5, seed=3)
    np.testing.assert_allclose(wrapped.theta, bare.theta, atol=1e-5)
    assert [each["loss"] for each in wrapped.history] == [each["loss"] for each in bare.history]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("size", [1, 4, 100])
def test_every_decision_of_a_pass_is_learned_from_the_vector_wrappers_reward(mode, size):
    negated = wrappers.vector.TransformReward(vector(mode, size), np.negative)
    agent = Sarsa().learn(wrappers.vector.RecordEpisodeStatistics(negated), 20)
    assert agent.train_steps == 20 * sum(len(gold) for _, gold in DATA["train"])
    assert evaluate(agent, single())["accuracy"] < 5


@pytest.mark.parametrize("mode", MODES)
def test_a_vector_wrapper_can_reward_the_prediction(mode):
    class AllOutside(VectorWrapper):
        def step(self, actions):
            observations, rewards, ended, cut, info = super().step(actions)
            for slot in np.flatnonzero(ended):
                rewards[slot] = info.get("final_info", info)["prediction"][slot][-1] == "O"
            return observations, rewards, ended, cut, info

    assert Sarsa().learn(AllOutside(vector(mode)), 30).predict(SENTENCE)[0][-1] == "O"


def test_wrappers_of_rewards_alone_apply_from_the_inside_out_as_they_do_step_by_step():
    def make():
        shifted = wrappers.vector.TransformReward(vector("SameStep"), lambda rewards: rewards - 1)
        return wrappers.vector.TransformReward(shifted, np.square)

    direct, stepped = (Sarsa().learn(env, 20) for env in (make(), VectorWrapper(make())))
    np.testing.assert_allclose(direct.theta, stepped.theta, atol=1e-5)
    assert evaluate(direct, single())["accuracy"] < 5


def test_a_vector_wrapper_cannot_cut_episodes_short():
    class Cutting(VectorWrapper):
        def step(self, actions):
            observations, rewards, ended, cut, info = super().step(actions)
            return observations, rewards, ended, ~cut, info

    with pytest.raises(InputError, match="Put that wrapper on a single env"):
        Sarsa().learn(Cutting(vector()))


@pytest.mark.parametrize(
    ("make", "ignored"),
    [
        (INNOCENT["reward"], "ignores them"),
        (INNOCENT["vector"], "ignores them"),
        (lambda: wrappers.vector.TransformReward(vector(), np.negative), "ignores them"),
        (lambda: single(loss=lambda labels, gold: labels.count(None)), "ignores <lambda>"),
        (INNOCENT["statistics"], None),
        (INNOCENT["list of infos"], None),
    ],
)
def test_an_imitation_learner_says_once_that_it_ignores_a_changed_reward(make, ignored, caplog):
    Sarsa().learn(make(), 2)
    assert "ignores" not in caplog.text
    caplog.clear()
    Dagger().learn(make(), 2)
    assert [ignored in message for message in caplog.messages] == [True] * bool(ignored)
