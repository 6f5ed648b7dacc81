import itertools
import types

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import Laso, Lols, Searn, evaluate, make_agent
from spmdp_agents.learners import searn
from spmdp_agents.learners.imitation import RollOutSettings, roll_out_costs

from examples import label_bias, roll_in
from spmdp_gym import InputError, TaskEnv
from tests.own_data import own_keywords, tagged

IMITATORS = ["searn", "dagger", "lols", "incremental", "laso"]


class Reverse:
    """Spell a word backwards. It has no oracle."""

    all_actions = "ab"

    def initial(self, x):
        return ""

    def actions(self, x, y):
        return "ab" if len(y) < len(x) else ""

    def apply(self, x, y, letter):
        return y + letter

    def features(self, x, y, letter):
        return {f"{x[-1 - len(y)]} {letter}": 1.0}

    def loss(self, y, gold):
        return sum(ours != theirs for ours, theirs in zip(y, gold, strict=False))


class GuidedReverse(Reverse):
    def oracle_costs(self, x, y, gold):
        return [letter != gold[len(y)] for letter in "ab"]


def reversal(task):
    words = ["".join(each) for n in (1, 3) for each in itertools.product("ab", repeat=n)]
    return TaskEnv(task, [(word, word[::-1]) for word in words], bits=10)


def test_rolling_in_with_the_reference_fails_where_a_learned_roll_in_recovers():
    # Off the line from the jump on, against off it for that one step.
    assert roll_in.compare() == {"reference": pytest.approx(20), "learned": pytest.approx(90)}


def test_a_locally_normalised_beam_shows_label_bias_and_a_global_one_does_not():
    assert label_bias.compare() == {"local": 75, "global": 100}


@pytest.mark.parametrize("name", IMITATORS)
def test_an_imitator_learns_a_plain_task_or_says_that_it_needs_an_oracle(name):
    env = reversal(GuidedReverse())
    assert evaluate(make_agent(name).learn(env, 5), env) == {"accuracy": 100}
    with pytest.raises(InputError, match=f"{name}.* needs a task with an oracle"):
        make_agent(name).learn(reversal(Reverse()))


@pytest.mark.parametrize("name", IMITATORS)
@pytest.mark.parametrize(
    ("env_id", "family"), [("TreeTransform-v1", "trees"), ("DepParse-v0", "parsing")]
)
def test_an_imitator_learns_trees_and_parses(name, env_id, family, tmp_path):
    keywords = own_keywords(family, tmp_path)
    agent = make_agent(name, batch_size=4).learn(gym.make(env_id, **keywords), 6)
    assert min(evaluate(agent, gym.make(env_id, split="test", **keywords)).values()) > 97


@pytest.mark.parametrize("roll_out", ["reference", "mixture", "learned"])
@pytest.mark.parametrize("roll_in", ["reference", "learned"])
def test_every_cell_of_the_lectures_table_runs(roll_in, roll_out):
    env = reversal(Reverse() if roll_in == roll_out == "learned" else GuidedReverse())
    agent = Lols(roll_in=roll_in, roll_out=roll_out).learn(env, 5)
    assert evaluate(agent, env) == {"accuracy": 100}


def test_a_wrapper_that_hides_forking_is_named():
    with pytest.raises(InputError, match="Remove the wrapper"):
        Lols().learn(gym.wrappers.RecordEpisodeStatistics(reversal(GuidedReverse())))


def started():
    batch = gym.make("SeqLabel-v1", train=tagged(9), transitions="any").unwrapped.batch(3)
    batch.start([0, 2], [0, 1])
    return batch, batch.candidates()


def run_of(batch):
    return types.SimpleNamespace(batch=batch, count=lambda *_: 0, per_episode=False, finished=False)


def test_roll_outs_with_an_optimal_reference_find_its_own_costs():
    batch, candidates = started()

    def reference(trials, origins):
        return trials.candidates().argmax(-trials.oracle_costs()).actions

    costs = roll_out_costs(run_of(batch), candidates, None, reference, RollOutSettings())
    assert costs.tolist() == batch.oracle_costs().tolist()


def test_limits_bound_the_deviations_and_their_depth():
    (batch, candidates), sizes = started(), []

    def first(trials, origins):
        sizes.append(trials.size)
        return np.zeros(trials.size, int)

    wanted = batch.oracle_costs()
    costs = roll_out_costs(
        run_of(batch), candidates, -wanted, first, RollOutSettings(deviations=2, depth=1)
    )
    assert sizes == [4]
    assert costs.tolist() == wanted.tolist()


@pytest.mark.parametrize("roll_out", ["reference", "mixture"])
def test_searn_learns_from_roll_outs_and_in_instalments(roll_out, monkeypatch):
    monkeypatch.setattr(searn, "_MEMORY", 1)
    env = reversal(GuidedReverse())
    assert evaluate(Searn(roll_out=roll_out).learn(env, 3), env) == {"accuracy": 100}


def test_searns_policy_mixes_the_reference_with_each_classifier():
    batch, candidates = started()
    theta = np.zeros(candidates.space.n_features, np.float32)
    policy = searn._Mixture(theta, np.random.default_rng(0))
    for favourite in (3, 4):
        theta[:] = 0
        theta[list(candidates[0][favourite])] = 1
        policy.mix_in(0.25)
    costs = batch.oracle_costs()
    played = np.bincount([policy.actions(candidates, costs)[0] for _ in range(4000)]) / 4000
    assert played[[costs.argmin(), 3, 4]] == pytest.approx([0.75**2, 0.25 * 0.75, 0.25], abs=0.03)


def test_lasos_update_is_the_good_path_less_the_mean_of_the_beam():
    """At zero weights the beam of two is A, B, so the gold C is an error at each of two steps."""
    pairs = [(list("xy"), list("CC")), (list("zz"), list("AB")), (list("zz"), list("AB"))]
    env = gym.make("SeqLabel-v1", train=pairs).unwrapped
    env.examples = env.examples.take([0])
    plain = {"average": False, "normalise": False, "margin": 0, "rate": 1, "decay": 0}
    agent, expected = Laso(beam=2, **plain).learn(env, 1), np.zeros(env.n_features)
    observation, _ = env.reset()
    while observation:
        observation.add_features(expected, [-0.5, -0.5, 1])
        observation = env.step(2)[0]
    np.testing.assert_allclose(agent.theta, expected)
