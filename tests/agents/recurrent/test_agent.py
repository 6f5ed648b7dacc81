"""`Recurrent` through its public verbs."""

import itertools
import pickle
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from spmdp_agents import Recurrent, evaluate, load, replay
from spmdp_agents.recurrent.training import Optimiser
from spmdp_agents.storage import model_file
from spmdp_agents.teaching.episode import Episode

from spmdp_gym import InputError, TaskEnv
from spmdp_gym.core.problem import Examples
from tests.own_data import own_keywords, tagged
from tests.own_tasks import Copy, GuidedCopy, copies

SMALL = {"hidden": 16, "embedding": 16, "input_hidden": 16, "feature_embedding": 8, "rate": 0.02}


def small(**settings):
    return Recurrent(**SMALL | settings)


def accuracy(agent, env, **decoding):
    return next(iter(evaluate(agent, env, **decoding).values()))


class Echo(GuidedCopy):
    """Writes the first letter five times. Only the first state's features show it."""

    def actions(self, x, y):
        return ["a", "b"] if len(y) < 5 else []

    def features(self, x, y, action):
        return {f"{'' if y else x} {action}": 1.0}


def echoes():
    return TaskEnv(Echo(), [(x, (x,) * 5) for x in "ab" * 4], max_actions=2, bits=10)


@pytest.fixture(scope="module")
def echo():
    return small(dropout=0).learn(echoes(), 40)


@pytest.fixture(scope="module")
def tagger():
    env = gym.make("SeqLabel-v1", train=tagged(24))
    return small(batch_size=8, linear=True, embed_features=True).learn(env, 5), env


def test_the_state_remembers_what_no_feature_shows(echo):
    assert echo.predict(["a", "b"]) == [("a",) * 5, ("b",) * 5]


def test_act_follows_what_was_played_in_each_observations_own_episode(echo):
    first, second = echoes(), echoes()
    start, _ = first.reset(options={"index": 0})
    other, _ = second.reset(options={"index": 1})
    for _ in range(3):
        observation, *_ = first.step(0)
        assert (echo.act(observation), echo.act(other), echo.act(start)) == (0, 1, 0)
        other, *_ = second.step(1)
    assert echo.act(observation) == 0 and echo.act(start) == 0


def test_act_refuses_an_observation_without_a_past(echo):
    env = echoes()
    observation, _ = env.reset(seed=0)
    with pytest.raises(InputError, match="needs the earlier actions"):
        echo.act(pickle.loads(pickle.dumps(observation)))
    while observation:
        observation, *_ = env.step(0)
    with pytest.raises(InputError, match="episode is over"):
        echo.act(observation)


def test_only_the_bidirectional_encoder_sees_the_end_from_the_start():
    rows = [np.eye(3)[[0] * length + [end]] for length in (3, 4, 6) for end in (1, 2)]
    env = gym.make("SeqLabel-v1", train=[(x, [str(x[-1].argmax())] * len(x)) for x in rows])
    settings = {"dropout": 0, "input_dropout": 0, "passes": 60, "input_layers": 1}
    assert accuracy(small(**settings).learn(env), env) == 100
    assert accuracy(small(bidirectional=False, **settings).learn(env), env) < 70


@pytest.mark.parametrize(
    ("training", "order"),
    [
        ("teacher-forcing", "free"),
        ("dagger", "right-to-left"),
        ("policy-gradient", "left-to-right"),
    ],
)
def test_each_training_learns_to_label(training, order):
    data = {"train": tagged(24), "test": tagged(12, seed=1), "order": order}
    agent = small(training=training, policy_rate=0.02, discount=0, entropy=0.3, dropout=0)
    agent.learn(gym.make("SeqLabel-v1", **data), 12, input_dropout=0, embedding=64)
    assert evaluate(agent, gym.make("SeqLabel-v1", split="test", **data))["accuracy"] > 90


@pytest.mark.parametrize("linear", [True, False])
@pytest.mark.parametrize(
    ("family", "env_id"), [("trees", "TreeTransform-v1"), ("parsing", "DepParse-v0")]
)
def test_it_learns_families_without_an_input_view(family, env_id, linear, tmp_path):
    data = own_keywords(family, tmp_path)
    agent = small(linear=linear, batch_size=6).learn(gym.make(env_id, **data), 8)
    assert accuracy(agent, gym.make(env_id, split="test", **data)) > 95


def test_without_an_oracle_it_learns_from_rewards_even_through_a_wrapper():
    env = TaskEnv(Copy(), copies(), max_actions=3, bits=10, reward="per-episode")
    wrapped = gym.wrappers.TransformReward(env, lambda reward: 2 * reward)
    agent = small().learn(wrapped, 3)
    assert agent.settings.training == "policy-gradient" and accuracy(agent, wrapped) == 100
    assert accuracy(agent, env) == 100
    with pytest.raises(InputError, match="Teacher forcing needs a task with an oracle"):
        small(training="teacher-forcing").learn(env)


def test_a_loaded_model_is_fine_tuned_on_the_reward(tmp_path):
    env = gym.make("SeqLabel-v1", train=tagged(24))
    small(input_dropout=0, dropout=0, rate=0.001, feature_rate=0.01).learn(env, 1).save(
        tmp_path / "model"
    )
    agent = load(tmp_path / "model")
    before = accuracy(agent, env)
    agent.learn(env, 5, training="policy-gradient", policy_rate=0.02, discount=0)
    assert accuracy(agent, env) > before + 5
    with pytest.raises(InputError, match="has learned with hidden=16"):
        agent.learn(env, 1, hidden=17)
    assert agent.settings.hidden == 16 and agent.learn(env, 1).history[-1]["passes"] == 7


def test_the_beam_keeps_each_hypothesis_memory(tagger):
    agent, _ = tagger
    inputs = [["Oslo", "left", "Alan"], [], ["Lima"]]
    everything = agent.n_best(inputs, 125)
    assert [len(found) for found in everything] == [41, 1, 3]  # The valid BIO sequences.
    for found in everything:
        assert sum(np.exp(score) for _, score in found) == pytest.approx(1, abs=1e-4)
    for output, score in everything[0][::6]:
        episode = Episode(agent.problem, Examples(inputs[:1], [output]), agent)
        total = 0.0
        while episode.running:
            scores, action = episode.scores(), episode.best_action()
            at = episode.candidates().actions.searchsorted(action)
            total += scores[at] - np.logaddexp.reduce(scores)
            episode.step(action)
        assert total == pytest.approx(score, abs=1e-3)
    assert [found[0][0] for found in agent.n_best(inputs, 1)] == agent.predict(inputs)
    assert agent.sample(inputs, temperature=0) == agent.predict(inputs)
    assert agent.predict([[]]) == [[]]


def test_acting_a_step_at_a_time_scores_as_predicting_does(tagger):
    _, env = tagger
    agent = small().learn(env, 1)
    assert evaluate(agent.act, env) == evaluate(agent, env) and accuracy(agent, env) < 100


def test_replay_shows_its_scores_and_explain_refuses(tagger):
    agent, env = tagger
    assert [replay(agent, env).output] == agent.predict(env.unwrapped.examples.inputs[:1])
    with pytest.raises(InputError, match="does not score actions by their features' weights"):
        agent.explain(env.reset(seed=0)[0])


def test_a_saved_model_is_the_same_model(tagger, tmp_path):
    agent, env = tagger
    agent.save(tmp_path / "first")
    loaded, inputs = load(tmp_path / "first"), env.unwrapped.examples.inputs[:4]
    assert loaded.n_best(inputs, 3) == agent.n_best(inputs, 3)
    loaded.save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        lambda c: c["settings"].update(hidden=4096, layers=8, input_hidden=4096),
        lambda c: c["weights"]["layout"].update(n_symbols=2**24, width=2**24),
        lambda c: c["weights"]["layout"].update(height=2**24),
        lambda c: c["weights"]["layout"].update(n_rows="many"),
        lambda c: c["weights"]["arrays"].pop("theta"),
        lambda c: c["weights"]["arrays"].update({"output.bias": np.full(5, np.nan, "f4")}),
    ],
)
def test_a_file_whose_parts_disagree_is_refused(tagger, damage, tmp_path):
    path = tmp_path / "model"
    tagger[0].save(path)
    contents = model_file.read(path)
    damage(contents)
    model_file.write(path, contents)
    with pytest.raises(InputError, match="is damaged"):
        load(path)


def test_a_network_with_too_few_symbols_never_reaches_a_kernel(tagger, tmp_path):
    path = tmp_path / "model"
    tagger[0].save(path)
    contents = model_file.read(path)
    contents["weights"]["layout"]["n_symbols"] = 2
    for name in ("output.weight", "output.bias", "symbols.weight"):
        contents["weights"]["arrays"][name] = contents["weights"]["arrays"][name][:2]
    model_file.write(path, contents)
    with pytest.raises(InputError, match="does not fit"):
        load(path).predict([["Oslo"]])


@pytest.mark.parametrize("stop", [4, 10])
def test_a_resumed_run_gives_the_model_of_an_unbroken_one(stop, tmp_path, monkeypatch):
    """It is stopped within a pass: while it imitates, or while it is fine-tuned."""
    monkeypatch.setattr("spmdp_agents.training.checkpoints.INTERVAL", 0.0)
    monkeypatch.setattr("spmdp_agents.training.checkpoints.SHARE", 1e9)
    env, path = gym.make("SeqLabel-v1", train=tagged(24)), tmp_path / "checkpoint"
    settings = {"batch_size": 8, "passes": 4, "policy_share": 0.4, "linear": True, "layers": 2}
    small(**settings).learn(env).save(tmp_path / "unbroken")
    updates, finish = itertools.count(), Optimiser.finish

    def finish_or_stop(*arguments):
        if next(updates) == stop:
            raise KeyboardInterrupt
        finish(*arguments)

    monkeypatch.setattr(Optimiser, "finish", finish_or_stop)
    with pytest.raises(KeyboardInterrupt):
        small(**settings).learn(env, checkpoint=path)
    small(**settings).learn(env, checkpoint=path, resume=True).save(tmp_path / "resumed")
    assert next(updates) == 12 + 1
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "unbroken").read_bytes()


def test_learning_neither_reads_nor_moves_torchs_own_generator(tagger):
    env, biases = tagger[1], []
    for seed in (0, 0, 1):
        before = torch.manual_seed(len(biases)).get_state()
        biases.append(small().learn(env, 1, seed=seed).weights()["arrays"]["output.bias"].tolist())
        assert torch.equal(torch.get_rng_state(), before)
    assert biases[0] == biases[1] != biases[2]


@pytest.mark.parametrize("device", ["abacus", "cuda:99", "meta"])
def test_a_device_that_is_not_there_is_refused(tagger, device):
    with pytest.raises(InputError, match="cannot use the device"):
        small(device=device).learn(tagger[1])


def test_without_pytorch_it_names_the_extra(tagger, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "spmdp_agents.recurrent.model")
    with pytest.raises(InputError, match=r"torch is not installed.*\[neural\]"):
        small().learn(tagger[1])


def test_a_network_too_large_for_a_model_file_is_refused_before_training():
    env = gym.make("SeqLabel-Handwritten-v0")
    with pytest.raises(InputError, match="MB of weights"):
        Recurrent(hidden=4096, layers=8).learn(env, 1)
