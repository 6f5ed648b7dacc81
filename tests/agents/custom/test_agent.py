import copy
import json
import pickle
import signal

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import LinearAgent, Sarsa, as_agent, evaluate, load, make_agent, replay
from spmdp_agents.storage import model_file

from spmdp_gym import InputError
from spmdp_gym.wrappers import CandidateObservation
from tests.agents.custom import classes
from tests.agents.custom.classes import Acts, Bandit, Contrary, Scores, Subclass
from tests.own_data import own_keywords, tagged
from tests.own_tasks import EXAMPLE

MODULE = classes.__name__
Q_LEARNING = f"{EXAMPLE.with_name('q_learning.py')}:QLearning"
IDS = {"labelling": "SeqLabel-v1", "trees": "TreeTransform-v1", "parsing": "DepParse-v0"}


@pytest.fixture
def env():
    return gym.make("SeqLabel-v1", train=tagged(20), test=tagged(6, 1))


def rare_words(count):
    """Every sentence brings a new word, so each split has a vocabulary of its own."""
    return [([f"w{k}", *words], ["O", *labels]) for k, (words, labels) in enumerate(tagged(count))]


@pytest.mark.parametrize("family", IDS)
def test_the_same_weights_score_the_same_through_every_route(family, spmdp, tmp_path):
    paths = own_keywords(family, tmp_path)
    data = [IDS[family], "--train", paths["train"], "--env", "split=fit"]
    fit = gym.make(IDS[family], **paths, split="fit")
    dev, test = (gym.make(IDS[family], **paths, split=split) for split in ("dev", "test"))
    sarsa = Sarsa(passes=1, rate=0.05).learn(fit)
    on_dev, on_test = evaluate(sarsa, dev), evaluate(sarsa, test)
    inputs = test.unwrapped.examples.inputs
    assert on_dev != evaluate(make_agent("random"), dev)

    def printed(*command):
        code, out, err = spmdp(*command)
        assert code == 0, err
        return json.loads(out) if "--json" in command else out

    def greedy(obs):
        return obs.actions[obs.scores(sarsa.theta).argmax()]

    assert evaluate(as_agent(greedy, fit), dev) == on_dev
    assert evaluate(greedy, fit.unwrapped.for_split("dev")) == on_dev
    sarsa.save(tmp_path / "sarsa")
    for kind in (Scores, Acts, Subclass):
        agent = make_agent(kind, passes=1, rate=0.05).learn(fit)
        assert (evaluate(agent, dev), agent.train_steps) == (on_dev, sarsa.train_steps)
        assert replay(agent, test).steps == replay(sarsa, test).steps
        name, model = ["--agent", f"{MODULE}:{kind.__name__}"], tmp_path / "m"
        flags = [*name, "--set", "passes=1", "--set", "rate=0.05", "--json"]
        assert (
            printed("train", *data, *flags, "--test", paths["test"], "-o", model)["test"] == on_test
        )
        assert (
            printed("evaluate", model, *name, "--test", paths["test"], "--json")["test"] == on_test
        )
        assert load(model, agent=kind).predict(inputs) == sarsa.predict(inputs)
        source = f"{paths['test']}/input/0.html" if family == "trees" else paths["test"]
        assert printed("predict", model, source, *name) == printed(
            "predict", tmp_path / "sarsa", source
        )
        tuned = printed("tune", *data[:3], *flags, "--grid", "rate=0.05")
        assert tuned["trials"][0]["score"] == on_dev[tuned["metric"]]
        rest = ["--split", "dev", "--seeds", 1, "--out", tmp_path / "c"]
        (row,) = printed("compare", *data[:3], *flags, *rest)["scores"]
        assert row["mean"] == on_dev[row["metric"]]
    scoring = make_agent(Scores, passes=1, rate=0.05, beam_norm="global").learn(fit)
    assert scoring.n_best(inputs[:2], 3) == sarsa.n_best(inputs[:2], 3)
    assert scoring.sample(inputs, seed=3) == sarsa.sample(inputs, seed=3)
    assert evaluate(scoring, test, beam=3) == evaluate(sarsa, test, beam=3)


def test_later_inputs_are_encoded_with_the_vocabulary_that_was_learned():
    fit, dev = (gym.make("SeqLabel-v1", train=rare_words(40), split=s) for s in ("fit", "dev"))
    agent = make_agent(Acts).learn(fit)
    assert evaluate(agent, dev) == evaluate(agent.learner.sarsa, dev)
    assert fit.unwrapped.n_features < dev.unwrapped.n_features
    with pytest.raises(InputError, match="another vocabulary"):
        agent.act(dev.reset(seed=0)[0])


def test_act_decides_greedy_play_and_scores_the_rest(env):
    contrary, plain = make_agent(Contrary).learn(env), make_agent(Scores).learn(env)
    words = [tagged(1)[0][0]]
    assert contrary.predict(words) != plain.predict(words)
    assert list(replay(contrary, env).output) == list(contrary.predict(words)[0])
    assert contrary.predict(words, beam=2) == plain.predict(words, beam=2)
    assert not hasattr(make_agent(Acts), "n_best")
    states, _ = gym.make_vec("SeqLabel-v1", 3, train=tagged(20)).reset(seed=0)
    for agent in (contrary, plain):
        assert agent.act(states).tolist() == [agent.act(state) for state in states]


def test_a_budget_ends_learn_after_it_has_learned_from_that_many_steps(env):
    seen = []

    def callback(agent):
        evaluate(agent.act, env.unwrapped.for_split("test"))  # These are no training steps.
        seen.append((agent.train_steps, agent.learner.steps))

    agent = make_agent(Bandit, episodes=10**9)
    agent.learn(env, steps=100, callback=callback, callback_steps=25)
    assert seen == [(25, 25), (50, 50), (75, 75), (100, 100)]
    assert agent.learner.steps == 100
    agent.learn(env, passes=2)
    assert [record["passes"] // 1 for record in agent.history[-2:]] == [2, 3]
    assert agent.train_steps == agent.learner.steps


def test_a_class_that_ends_by_itself_has_all_its_steps_counted(env):
    agent = make_agent(Bandit, episodes=45).learn(env)
    assert agent.train_steps == agent.learner.steps
    assert [record["passes"] for record in agent.history] == [1, 2, 2.25]


@pytest.mark.parametrize("how", ["spec", "id", "split", "copies"])
def test_steps_on_a_vector_env_of_its_own_count_too(how):
    class Many:
        def learn(self, env, seed):
            if how == "spec":
                envs = gym.make_vec(env.spec, 4)
            elif how == "id":
                envs = gym.make_vec(env.spec.id, 4, train=tagged(20))
            elif how == "split":
                envs = gym.vector.SyncVectorEnv([lambda: env.unwrapped.for_split("fit")] * 4)
            else:
                envs = gym.vector.SyncVectorEnv([lambda: copy.deepcopy(env)] * 4)
            envs.reset(seed=seed)
            for _ in range(1000):
                envs.step(np.zeros(4, int))

        def act(self, obs):
            return 0

    env = gym.make("SeqLabel-v1", train=tagged(20))
    assert 50 <= make_agent(Many).learn(env, steps=50).train_steps < 54


def test_a_budget_holds_on_another_librarys_env():
    env = CandidateObservation(gym.make("FrozenLake-v1"))
    agent = make_agent(Bandit, episodes=10**9).learn(env, steps=300)
    assert agent.learner.steps == 300
    assert "mean_return" in evaluate(agent, env, episodes=2)


def test_new_settings_make_a_new_object_with_the_old_weights(env):
    agent = make_agent(Bandit).learn(env)
    before = agent.learner.theta.copy()
    agent.learn(env, rate=0.0)
    assert agent.learner.rate == 0 and np.array_equal(agent.learner.theta, before)
    assert evaluate(pickle.loads(pickle.dumps(agent)), env) == evaluate(agent, env)


def test_a_model_opens_only_with_its_class_and_imports_nothing(env, tmp_path):
    path = tmp_path / "m"
    make_agent(Bandit, rate=0.03).learn(env).save(path)
    assert model_file.read(path)["format"] == model_file.FORMAT
    assert load(path, agent=f"{MODULE}:Bandit").learner.rate == 0.03
    with pytest.raises(InputError, match=f"Pass --agent {MODULE}:Bandit"):
        load(path)
    with pytest.raises(InputError, match=r"saved by .*Bandit, not by Scores"):
        load(path, agent=Scores)
    changed = type("Bandit", (Bandit,), {"__init__": lambda self, alpha=1: None})
    with pytest.raises(InputError, match=r"Bandit cannot open it.*'rate'"):
        load(path, agent=changed)
    Subclass(passes=1).learn(env).save(path)
    assert type(load(path)) is Sarsa


@pytest.mark.parametrize("name", [Q_LEARNING, f"{MODULE}:Bandit"])
def test_a_class_trains_goes_on_replays_and_gives_hints_by_command(
    name, spmdp, tmp_path, monkeypatch
):
    paths, model = own_keywords("labelling", tmp_path), tmp_path / "m"
    data = ["SeqLabel-v1", "--train", paths["train"], "--agent", name]
    assert spmdp("train", *data, "--passes", 1, "-o", model).code == 0
    first = load(model, agent=name).train_steps
    assert spmdp("train", *data, "--from", model, "-o", tmp_path / "more").code == 0
    assert load(tmp_path / "more", agent=name).train_steps > 1.5 * first
    page = tmp_path / "page.html"
    assert spmdp("replay", model, *data[3:], "--test", paths["test"], "-o", page).code == 0
    assert '"score":null' not in page.read_text("utf-8")
    lines = iter([":hint", ":auto"])
    monkeypatch.setattr("builtins.input", lambda prompt="": next(lines, ":quit"))
    assert "The model's scores" in spmdp("play", *data, "--model", model).out
    code, _, err = spmdp("evaluate", model, "--test", paths["test"])
    assert (code, len(err.splitlines())) == (2, 1) and "--agent" in err


def test_q_learning_learns_and_resumes_as_if_it_had_never_stopped(tmp_path, usual_ctrl_c):
    env = gym.make("SeqLabel-Handwritten-v0", split="fit")
    whole = make_agent(Q_LEARNING, passes=10).learn(env)
    assert evaluate(whole, env.unwrapped.for_split("dev"))["accuracy"] > 70

    def interrupt(agent):
        if len(agent.history) == 4:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        make_agent(Q_LEARNING, passes=10).learn(env, callback=interrupt, checkpoint=tmp_path / "c")
    resumed = make_agent(Q_LEARNING, passes=10).learn(env, checkpoint=tmp_path / "c", resume=True)
    assert np.array_equal(resumed.theta, whole.theta)


def mine(base=Bandit, **members):
    return type("Mine", (base,), members)


def fail(self, *_):
    raise ZeroDivisionError("two\nlines")


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (mine(learn=None), r"Mine lacks the method learn"),
        (mine(scores=None), r"Mine lacks a method: it needs act\(obs\) or scores"),
        (mine(LinearAgent), "Mine lacks the method train"),
        (mine(learn=lambda self, env: None), r"Mine.learn must take \(env, seed\)"),
        (mine(__init__=lambda self, size: None), "Mine needs the setting size"),
        (mine(scores=lambda self, c: [0.0]), r"Mine.scores gave an array of shape \(1,\)"),
        (mine(scores=lambda self, c: c.actions * np.nan), "Mine.scores gave NaN"),
        (mine(scores=lambda self, c: c.actions + np.inf), "Mine.scores gave an infinite"),
        (mine(scores=lambda self, c: None), "Mine.scores gave None"),
        (mine(scores=fail), r"Mine.scores raised ZeroDivisionError \(test_agent.py.*two lines"),
        (mine(act=lambda self, obs: 0.5), "Mine.act gave 0.5, but an action is a whole number"),
        (mine(restore=None), "Mine lacks restore"),
        (mine(weights=lambda self: [1]), r"Mine.weights gave \[1\]"),
        (mine(weights=lambda self: {"w": {}}), "Mine.weights gave for 'w'"),
        (
            mine(LinearAgent, train=lambda self, run, theta: run.candidates().argmax([1, 2])),
            r"Mine.train: scores has shape \(2,\)",
        ),
    ],
)
def test_a_faulty_class_gets_one_line_that_names_it(kind, message, env, tmp_path):
    with pytest.raises(InputError, match=message):
        agent = make_agent(kind).learn(env)
        evaluate(agent, env)
        agent.save(tmp_path / "m")


def test_what_cannot_be_saved_is_refused_before_training(spmdp, tmp_path):
    flags = ["--agent", "tests.agents.experiments.own_agents:Broken", "-o", tmp_path / "m"]
    code, _, err = spmdp("train", "SeqLabel-Handwritten-v0", *flags)
    assert code == 2 and "Broken lacks weights and restore" in err
    with pytest.raises(InputError, match=r"cannot be saved with rate=\(1, 2\)"):
        make_agent(Bandit, rate=(1, 2)).save(tmp_path / "m")
    with pytest.raises(InputError, match=r"setting of Bandit, 'alpha'.*rate, episodes"):
        make_agent(Bandit, alpha=1)


def test_an_illegal_action_is_replaced_as_in_the_env_with_one_notice(env, caplog):
    agent = make_agent(mine(act=lambda self, obs: 99)).learn(env)
    assert evaluate(agent, env) == {"accuracy": 0, "span_f1": 0, "illegal_actions": 100}
    env.unwrapped.on_illegal = "fallback"
    assert evaluate(agent, env) == evaluate(lambda obs: 0, env) | {"illegal_actions": 100}
    assert caplog.text.count("illegal action") == 1


def test_a_restore_that_loses_the_weights_gets_a_notice(env, tmp_path, caplog):
    def forget(self, weights):
        Bandit.restore(self, {key: 0 * each for key, each in weights.items()})

    for kind, told in (Bandit, False), (mine(restore=forget), True):
        make_agent(kind).learn(env, steps=50).save(tmp_path / "model")
        load(tmp_path / "model", agent=kind)
        assert ("may not play as it did" in caplog.text) == told


def test_weights_may_be_live_tensors(env, tmp_path):
    torch = pytest.importorskip("torch")
    kind = mine(weights=lambda self: {"theta": torch.tensor(self.theta, requires_grad=True)})
    agent = make_agent(kind).learn(env, steps=50)
    agent.save(tmp_path / "model")
    assert (load(tmp_path / "model", agent=kind).learner.theta == agent.learner.theta).all()
