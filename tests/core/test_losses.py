"""`loss=` as a Python function."""

import copy
import functools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import Dagger, Lols, Sarsa, evaluate, load

from spmdp_gym import InputError, TaskEnv
from tests.agents.training.test_checkpoints import stopped
from tests.own_data import own_keywords, tagged
from tests.own_tasks import Copy, copies
from tests.tasks.generation import generated


def labelling(**keywords):
    return gym.make("SeqLabel-v1", train=tagged(12), **keywords)


def all_outside(labels, gold):
    """It wants O everywhere, whatever the gold labels are."""
    return sum(label != "O" for label in labels)


def by_length(output, gold):
    return len(repr(output)) + 1000 * len(repr(gold))


@pytest.fixture(params=["SeqLabel-v1", "TreeTransform-v1", "DepParse-v0", *generated.keywords()])
def case(request, tmp_path):
    families = {"SeqLabel-v1": "labelling", "TreeTransform-v1": "trees", "DepParse-v0": "parsing"}
    family = families.get(request.param)
    data = own_keywords(family, tmp_path) if family else generated.keywords()[request.param]
    return request.param, data | {"loss": by_length}


def test_every_family_rewards_the_drop_in_the_function_alone_and_in_batches(case):
    env, envs = gym.make(case[0], **case[1]), gym.make_vec(case[0], 2, **case[1])
    observation, _ = env.reset(options={"index": 1})
    envs.reset(options={"index": [0, 1]})
    gold, batch = env.examples.golds[1], env.live_batch
    while observation:
        before, action = by_length(batch.output(0), gold), observation.actions[-1]
        fork = batch.fork([0, 0])
        observation, reward, _, _, info = env.step(action)
        assert reward == before - by_length(batch.output(0), gold)
        assert reward == envs.step([envs.action_space.sample()[0], action])[1][1]
        assert fork.step([action, action])[0].tolist() == [reward] * 2
    assert info["loss"] == by_length(batch.output(0), gold)


def test_the_per_episode_reward_is_minus_the_final_loss_in_copies_and_other_splits_too():
    env = labelling(loss=all_outside, reward="per-episode").for_split("dev")
    env.reset(seed=0)
    for twin in (pickle.loads(pickle.dumps(env)), copy.deepcopy(env), env):
        count = len(twin.current()[0])
        assert twin.action_name(0) != "O"
        assert [twin.step(0)[1] for _ in range(count)] == [0] * (count - 1) + [-count]
        assert not len(twin.oracle_costs())


@pytest.mark.parametrize("agent", [Sarsa(), Lols(roll_in="learned", roll_out="learned")])
def test_a_learner_follows_the_function_and_its_model_predicts_without_it(agent, tmp_path):
    env = labelling(loss=all_outside)
    agent.learn(env, 30).save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.origin["loss_function"] == "all_outside"
    assert loaded.predict([["Alan", "left", "Paris"]]) == [["O", "O", "O"]]
    assert evaluate(loaded, env) == evaluate(loaded, labelling())


def test_a_checkpoint_of_one_function_is_refused_for_another(tmp_path, usual_ctrl_c):
    path = tmp_path / "checkpoint"
    stopped(Sarsa(), labelling(loss=all_outside), 0.5, path)
    with pytest.raises(InputError, match="was 'all_outside', not 'by_length'"):
        Sarsa().learn(labelling(loss=by_length), 4, checkpoint=path, resume=True)


def broken(output, gold):
    return 1 / 0


class BrokenCopy(Copy):
    def loss(self, y, gold):
        return y[0]


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        (broken, r"The loss broken raised ZeroDivisionError\('division by zero'\) on example 3"),
        (functools.partial(broken), "The loss broken raised"),
        (lambda output: 0, "<lambda> raised TypeError.*takes 1 positional argument"),
        (lambda *_: None, "<lambda> must give a finite number, but gave None on example 3"),
        (lambda *_: "1", "but gave '1'"),
        (lambda *_: float("nan"), "but gave nan"),
        (lambda *_: 10**400, "must give a finite number"),
        (lambda *_: np.ones(2), "but gave array"),
    ],
)
def test_a_loss_that_fails_is_named(loss, cause):
    with pytest.raises(InputError, match=cause):
        labelling(loss=loss).reset(options={"index": 3})


def test_a_tasks_own_loss_that_raises_is_named():
    with pytest.raises(InputError, match=r"BrokenCopy\.loss raised IndexError.*partial outputs"):
        TaskEnv(BrokenCopy(), copies(), max_actions=3).reset()


def test_the_envs_loss_and_the_learners_point_to_each_other(case):
    with pytest.raises(InputError, match=r"Unknown loss 'squared'.*goes to the agent"):
        gym.make(case[0], **case[1] | {"loss": "squared"})
    for loss in ("parts", by_length):
        with pytest.raises(InputError, match=r"softmax, squared.*keyword of the env"):
            Dagger(loss=loss)
