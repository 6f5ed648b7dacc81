import pickle

import gymnasium as gym
import pytest
from spmdp_agents import Random, Sarsa

from spmdp_gym import InputError, TaskEnv
from tests.own_tasks import MARKUP, Copy, copies


@pytest.fixture
def set_by_hand():
    env = TaskEnv(Copy(), copies("ba"), max_actions=2)
    agent = Sarsa().learn(env, 1)
    observation, _ = env.reset()
    weights = {"same=True": 2, "same=False": 0.25, "action=a": -6, "action=b": 1}
    for action in observation:
        for name, feature, _ in env.live_batch.describe(0, action):
            agent.theta[feature] = weights[name]
    return agent, env, observation


def test_an_explanation_worked_out_on_paper(set_by_hand):
    agent, env, observation = set_by_hand
    env.step(0)  # The observation is explained, not the env's present state.
    why = agent.explain(observation, top=1)
    assert why.scores == {1: 2.5, 0: -2.75}
    assert (why.chosen.name, why.chosen.features) == ("b", (("same=True", 1, 2),))
    assert (why.runner_up.features, why.runner_up.rest) == ((("action=a", 0.5, -6),), 0.25)
    assert "-3.000  action=a  (0.5 * -6)" in str(why)


def test_a_feature_that_both_actions_have_is_only_in_the_rest():
    env = TaskEnv(Copy(), copies("cab"), max_actions=3)
    agent = Sarsa().learn(env, 1)
    observation, _ = env.reset()
    weights = {"same=True": -9, "same=False": 5, "action=a": 4, "action=b": 2, "action=c": 0}
    for action in observation:
        for name, feature, _ in env.live_batch.describe(0, action):
            agent.theta[feature] = weights[name]
    why = agent.explain(observation)
    assert (why.chosen.features, why.chosen.rest) == ((("action=a", 0.5, 4),), 5)
    assert (why.runner_up.features, why.runner_up.score) == ((("action=b", 0.5, 2),), 6)
    assert "same=" not in str(why) and str(why).count("+5.000  1 that both actions have") == 2


def test_an_observation_that_lost_its_names_shows_ids(set_by_hand):
    agent, _, observation = set_by_hand
    chosen = agent.explain(pickle.loads(pickle.dumps(observation))).chosen
    assert chosen.score == 2.5
    assert {term.name for term in chosen.features} == {f"feature {k}" for k in observation[1]}


@pytest.mark.parametrize("env_id", ["SeqLabel-Handwritten-v0", "TreeTransform-Listings-v0"])
def test_the_terms_add_up_to_the_score_of_the_action_played(env_id):
    env = gym.make(env_id)
    agent = Sarsa().learn(env, steps=2000)
    observation, _ = env.reset(seed=0)
    for _ in range(3):
        why = agent.explain(observation)
        assert why.chosen.action == agent.act(observation)
        for each in (why.chosen, why.runner_up):
            total = sum(term.value * term.weight for term in each.features) + each.rest
            assert total == pytest.approx(why.scores[each.action], abs=1e-4)
        observation = env.step(why.chosen.action)[0]


def test_a_lone_action_has_no_runner_up_and_stays_text():
    env = TaskEnv(Copy(), copies([MARKUP[3]]), max_actions=1)
    why = Sarsa().learn(env, 1).explain(env.reset()[0])
    assert why.runner_up is None
    assert "\x1b" not in str(why) and "\\x1b[2J" in str(why)


def test_what_cannot_be_explained_is_refused(set_by_hand):
    agent, env, observation = set_by_hand
    env.step(0)
    other = TaskEnv(Copy(), copies(), max_actions=3, bits=9).reset()[0]
    for bad, message in [(env.step(0)[0], "is over"), (other, "vocabulary"), ({}, "Candidates")]:
        with pytest.raises(InputError, match=message):
            agent.explain(bad)
    with pytest.raises(InputError, match="does not score"):
        Random().explain(observation)
