"""Learning from per-episode rewards: what the learners see, count and say."""

import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers.vector import TransformReward
from spmdp_agents import LinearAgent, compare, evaluate, make_agent

from benchmarks import rewards
from spmdp_gym import InputError, TaskEnv
from spmdp_gym.core.batch import ForwardingBatch
from spmdp_gym.core.envs.single import StructuredEnv
from tests.own_data import own_keywords, tagged
from tests.own_tasks import Copy, GuidedCopy, copies

LEARNERS = rewards.LEARNERS
IDS = {"labelling": "SeqLabel-v1", "parsing": "DepParse-v0", "trees": "TreeTransform-v1"}


@pytest.fixture(scope="module", params=IDS)
def make(request, tmp_path_factory):
    paths = own_keywords(request.param, tmp_path_factory.mktemp("own"))
    return lambda reward="per-episode", **more: gym.make(
        IDS[request.param], reward=reward, **paths, **more
    )


class Scrambled(ForwardingBatch):
    """The final losses are true. All other losses, and the oracle's costs, are noise."""

    oracle_is_optimal = False

    def __init__(self, behind):
        super().__init__(behind.size, behind.n_examples)
        self.behind, self.rng = behind, np.random.default_rng(1)
        self.active, self.reward_scale = behind.active, behind.reward_scale
        self.per_episode = behind.per_episode

    def scramble(self):
        self.loss[:] = np.where(self.active, 9 * self.rng.random(self.size), self.behind.loss)

    def begin(self, slots, examples):
        self.behind.begin(slots, examples)
        self.scramble()

    def advance(self, actions):
        self.behind.advance(actions)
        self.scramble()

    def copy_slots(self, targets, sources):
        self.behind.copy_slots(targets, sources)
        self.scramble()

    def oracle_costs(self):
        return self.rng.random(len(self.candidates().actions), np.float32)


@pytest.mark.parametrize("name", [*LEARNERS, "dagger"])
def test_only_final_losses_reach_a_learner_from_rewards(name, make, monkeypatch):
    plain = make_agent(name).learn(make(), steps=3000).theta
    batch = StructuredEnv.batch
    monkeypatch.setattr(StructuredEnv, "batch", lambda env, size: Scrambled(batch(env, size)))
    scrambled = make_agent(name).learn(make(), steps=3000).theta
    assert plain.any()
    assert np.array_equal(plain, scrambled) == (name != "dagger")


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_needs_no_settings(name, make, caplog):
    env = make()
    agent = make_agent(name).learn(env, steps=60_000)
    scores = evaluate(agent, make(split="test"))
    assert next(scores[key] for key in ("las", "f_path", "accuracy") if key in scores) > 75
    assert "random policy" not in caplog.text


@pytest.mark.parametrize("name", LEARNERS)
def test_a_run_that_learns_nothing_says_so(name, caplog):
    class Blind(Copy):
        def features(self, x, y, action):
            return {"bias": 1.0}

    env = TaskEnv(Blind(), copies("abcd", "dcba", "badc"), max_actions=4, reward="per-episode")
    make_agent(name).learn(env, steps=3000)
    assert f"{name} ends little or no better than a random policy" in caplog.text


class Counted(GuidedCopy):
    steps = 0

    def apply(self, x, y, action):
        Counted.steps += 1
        return super().apply(x, y, action)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in (*LEARNERS, "dagger", "lols")),
        ("vine", {"roll_out": "none"}),
        ("searn", {"roll_out": "mixture"}),
        ("laso", {"beam": 1}),
    ],
)
def test_every_transition_is_counted(name, settings):
    played = []
    make_agent(name, **settings).learn(
        TaskEnv(Counted(), copies(), max_actions=3),
        steps=2000,
        callback=lambda agent: played.append((Counted.steps, agent.train_steps)),
        callback_steps=300,
    )
    applied, reported = np.subtract(played[-1], played[0])
    assert applied == reported > 0


def test_an_imitator_says_that_it_ignores_per_episode_rewards(caplog, tmp_path):
    make_agent("dagger").learn(gym.make("SeqLabel-v1", train=tagged(5), reward="per-episode"))
    assert "dagger learns from the oracle" in caplog.text
    env = ("SeqLabel-Handwritten-v0", {"reward": "per-episode"})
    compare(env, ["dagger", "vine"], seeds=1, steps=500, split="dev", out=tmp_path)
    report = (tmp_path / "report.md").read_text().replace("\\", "")
    assert "The env has reward=per-episode." in report
    assert report.count("| oracle |") == report.count("| reward |") == 1


def test_vine_without_roll_outs_learns_from_per_decision_rewards_only(make):
    agent = make_agent("vine", roll_out="none")
    with pytest.raises(InputError, match='needs roll_out="learned"'):
        agent.learn(make())
    if make().unwrapped.problem.family != "trees":
        scores = evaluate(agent.learn(make("per-decision"), steps=3000), make(split="test"))
        assert scores.get("las", scores.get("accuracy")) > 90


@pytest.mark.parametrize("name", ["rloo", "vine"])
def test_the_size_of_the_reward_does_not_matter(name):
    def learned(factor):
        envs = gym.make_vec("SeqLabel-v1", 24, train=tagged(9), reward="per-episode")
        return make_agent(name).learn(TransformReward(envs, lambda r: factor * r), steps=2000).theta

    np.testing.assert_allclose(learned(1), learned(1024), atol=1e-4)


def test_sarsa_does_not_swing_away_from_a_label_that_is_nearly_always_right():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 80, 150)
    words = [rng.integers(500, size=length).tolist() for length in lengths]
    pairs = [([f"w{w}" for w in x], [f"L{w}" if w < 8 else "O" for w in x]) for x in words]
    env = gym.make("SeqLabel-v1", train=pairs, reward="per-episode")
    assert evaluate(make_agent("sarsa").learn(env, steps=200_000), env)["accuracy"] > 90


def test_rloo_moves_the_weights_towards_the_better_episode():
    env = TaskEnv(Copy(), [("ab", ("a", "b"))], max_actions=2, reward="per-episode")
    for standardise in False, True:
        agent = make_agent("rloo", standardise=standardise, entropy=0.0).learn(env, steps=400)
        assert agent.predict(["ba", "ab"]) == [("b", "a"), ("a", "b")]


def test_a_run_plays_groups_forks_and_waits():
    class Probe(LinearAgent):
        def train(self, run, theta):
            run.start(group=2, index=[3, 0])
            assert run.index.tolist() == [3, 3, 0, 0]
            run.step(np.array([0, 1, 2, -1]), wait=np.array([False, False, False, True]))
            assert (run.steps, run.batch.output(2), run.batch.output(3)) == (3, ("c",), ())
            run.fork([1, 1, 2, 0])
            assert run.index.tolist() == [3, 3, 0, 3]
            _, terminated, _ = run.step(np.zeros(4, int))
            assert terminated.tolist() == [True, True, False, True]
            run.step(np.array([-1, -1, 0, -1]))
            assert run.steps == 8

    Probe(batch_size=4).learn(TaskEnv(Copy(), copies(), max_actions=3))


def test_forks_keep_their_credit_as_episodes_grow():
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "credit.py"))
    found = example["agreements"]([2, 32], rounds=2)
    assert min(found["forks, then greedy (vine)"]) > 0.85
    short, long = found["less the group's mean (rloo)"]
    assert short > 0.5 and long < 0.3


@pytest.mark.full
@pytest.mark.parametrize(
    ("row", "least"),
    [
        (0, [82, 80, 60, 80]),
        pytest.param(1, [96.3, 95.3, 90, 94.5], marks=pytest.mark.corpus("conll2000")),
        (2, [90, 75, 75, 60]),
    ],
)
def test_the_learners_reach_their_figures(row, least):
    assert (np.array(rewards.scores(*rewards.ROWS[row])) >= least).all()
