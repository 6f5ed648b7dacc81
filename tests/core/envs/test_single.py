"""Cloned states, and the traits that presets are chosen by."""

import pickle
import subprocess
import sys

import gymnasium as gym
import pytest

from spmdp_gym import InputError, TaskEnv, register_task
from tests.own_data import tagged
from tests.own_tasks import Copy, GuidedCopy, copies


def labelling(**keywords):
    data = {"train": tagged(8), "test": tagged(8, seed=1), "split": "test"}
    return gym.make("SeqLabel-v1", **data | keywords).unwrapped


def copying(pairs, task=Copy):
    return TaskEnv(task(), pairs, max_actions=3)


def tree(name):
    def pair(text):
        return f"<a><b><c><d><e>{text}</e></d></c></b></a>", f"<r><s><t><u>{text}</u></t></s></r>"

    data = {"train": [pair("Ada")], "test": [pair(name)], "split": "test"}
    return gym.make("TreeTransform-v1", **data).unwrapped


def first_state(env, index=0):
    observation, _ = env.reset(options={"index": index})
    env.step(observation.actions[-1])
    return env.clone_state()


@pytest.mark.parametrize(
    ("one", "other", "cause"),
    [
        (labelling, lambda: labelling(split="train"), r"from labelling \(split=test\).*=train"),
        (labelling, lambda: copying(copies()), "from labelling .* is Copy"),
        (labelling, lambda: labelling(test=tagged(8, seed=2)), "other examples"),
        (labelling, lambda: labelling(order="right-to-left"), "other features"),
        (lambda: copying(copies()), lambda: copying(copies(), GuidedCopy), "is GuidedCopy"),
        (lambda: copying(copies("abc")), lambda: copying(copies("cab")), "other examples"),
        (lambda: copying([("ab", "ab")]), lambda: copying([("ab", "ba")]), "other examples"),
        (lambda: tree("Alan"), lambda: tree("Rosa"), "other examples"),
    ],
)
def test_a_state_of_another_env_is_refused_and_changes_nothing(one, other, cause):
    state, env = first_state(one()), other()
    before = first_state(env)
    with pytest.raises(InputError, match=cause):
        env.restore_state(state)
    assert env.clone_state() == before


def test_what_is_not_a_state_of_these_examples_is_refused():
    with pytest.raises(InputError, match="needs a value from clone_state"):
        labelling().restore_state((0, ()))
    with pytest.raises(InputError, match="other examples"):
        copying(copies("abc")).restore_state(first_state(copying(copies()), index=3))


def test_the_kind_of_reward_does_not_matter_to_a_state():
    env = labelling()
    state = first_state(env)
    assert labelling(reward="per-episode").restore_state(state) == env.restore_state(state)


def with_sets_and_objects():
    return copying([(frozenset("abc"), ("a", object(), lambda: None))], Unordered)


class Unordered(Copy):
    def features(self, x, y, action):
        return {action: 1.0}


def test_a_state_is_small_and_works_in_another_process():
    states = pickle.dumps([first_state(make()) for make in (labelling, with_sets_and_objects)])
    assert len(states) < 300
    program = (
        "import pickle, sys\n"
        "from tests.core.envs.test_single import labelling, with_sets_and_objects\n"
        "envs = labelling(), with_sets_and_objects()\n"
        "for env, state in zip(envs, pickle.load(sys.stdin.buffer)): env.restore_state(state)\n"
        "sys.stdout.buffer.write(pickle.dumps([env.clone_state() for env in envs]))"
    )
    done = subprocess.run([sys.executable, "-c", program], input=states, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert pickle.loads(done.stdout) == pickle.loads(states)


def test_a_registered_task_has_splits_and_a_bare_one_says_that_it_has_none():
    register_task("Splits-v0", Copy(), train=copies(), test=copies("bb"), max_actions=3)
    env = gym.make("Splits-v0", reward="per-episode").unwrapped.for_split("test")
    assert (env.examples.inputs, env.per_episode) == (["bb"], True)
    with pytest.raises(InputError, match="Unknown split 'valid'"):
        env.for_split("valid")
    with pytest.raises(InputError, match="has no splits"):
        copying(copies()).for_split("dev")


@pytest.mark.parametrize(("first", "second"), [("fit", "dev"), ("train", "fit"), ("fit", "train")])
def test_the_spec_of_another_split_makes_an_env_with_the_same_vocabulary(first, second):
    data = [([f"w{k}", f"w{k}"], ["A", f"L{k}"]) for k in range(12)]
    env = gym.make("SeqLabel-v1", train=data, split=first).unwrapped.for_split(second)
    seen, _ = env.reset(seed=0)
    assert gym.make("SeqLabel-v1", train=data, split=second).reset(seed=0)[0].space != seen.space
    assert gym.make(env.spec).reset(seed=0)[0] == seen
    envs = gym.make_vec("SeqLabel-v1", 2, train=data, split=first).for_split(second)
    assert gym.make_vec(envs.spec).reset(seed=0)[0] == envs.reset(seed=0)[0]
