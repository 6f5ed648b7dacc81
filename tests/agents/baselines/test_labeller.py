import json
import sys

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import evaluate, load, make_agent
from spmdp_agents.baselines import chain_model
from spmdp_agents.storage import model_file

from spmdp_gym import InputError
from tests.own_data import column_text, tagged

CHAINS = ["crf", "perceptron", "svm-struct", "m3n"]
NAMES = ["maxent-l1", "maxent-l2", "svm", *CHAINS]
each_baseline = pytest.mark.parametrize("name", NAMES)


def own(split="train", **keywords):
    return gym.make("SeqLabel-v1", train=tagged(40), test=tagged(10, 1), split=split, **keywords)


def without_extra(monkeypatch):
    for module in [*sys.modules, "sklearn", "pycrfsuite"]:
        if module.partition(".")[0] in ("sklearn", "pycrfsuite"):
            monkeypatch.setitem(sys.modules, module, None)


@each_baseline
def test_it_learns_handwriting(name):
    agent = make_agent(name).learn(gym.make("SeqLabel-Handwritten-v0", split="fit"), passes=12)
    assert evaluate(agent, gym.make("SeqLabel-Handwritten-v0", split="dev"))["accuracy"] > 69
    assert agent.train_steps == agent.history[-1]["steps"] > 3000
    assert agent.train_seconds > 0


@pytest.mark.parametrize("name", CHAINS)
def test_chains_learn_what_only_the_neighbouring_labels_tell(name):
    pairs = [([{"w": "same"}] * n, ["a", "b", "c"] * (n // 3)) for n in (3, 6, 9)] * 5
    weak_penalty = {"c": 10} if name in ("svm-struct", "m3n") else {}
    agent = make_agent(name, **weak_penalty).learn(gym.make("SeqLabel-v1", train=pairs))
    assert agent.predict([[{"w": "same"}] * 12]) == [["a", "b", "c"] * 4]


@each_baseline
def test_a_saved_model_predicts_the_same_without_the_extra(name, tmp_path, monkeypatch):
    agent = make_agent(name).learn(own(), seed=3)
    assert evaluate(agent, own("test"))["span_f1"] == 100
    inputs = [["Zed", "left", "Rome"], [], ["today", "Ada"], *(x for x, _ in tagged(5, 2))]
    agent.save(tmp_path / "a")
    make_agent(name).learn(own(), seed=3).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    without_extra(monkeypatch)
    loaded = load(tmp_path / "a")
    assert loaded.predict(inputs) == agent.predict(inputs)
    assert list(map(len, loaded.predict(inputs))) == list(map(len, inputs))
    assert loaded.predict([]) == []
    assert loaded.predict([[]]) == [[]]


@pytest.mark.parametrize("name", NAMES[:4])
def test_a_missing_extra_is_named(name, monkeypatch):
    without_extra(monkeypatch)
    with pytest.raises(InputError, match=r"pip install '\.\[baselines\]'"):
        make_agent(name).learn(own())


@each_baseline
@pytest.mark.parametrize("labels", [["x"], ["x", 7]])
def test_one_or_two_labels_and_huge_values_are_learned(name, labels):
    pairs = [([[3e9 * (2 * k - 1)]], [label]) for k, label in enumerate(labels)] * 20
    agent = make_agent(name).learn(gym.make("SeqLabel-v1", train=pairs))
    assert agent.predict([x for x, _ in pairs]) == [y for _, y in pairs]


@pytest.mark.parametrize("order", ["left-to-right", "right-to-left", "free"])
def test_acting_in_the_env_gives_the_prediction(order):
    agent, env = make_agent("perceptron").learn(own(order=order)), own("test", order=order)
    assert evaluate(agent.act, env) == evaluate(agent, env) == {"accuracy": 100, "span_f1": 100}


def test_acting_needs_the_input_and_the_vocabulary():
    agent = make_agent("perceptron").learn(own())
    with pytest.raises(InputError, match="straight from a single env"):
        agent.act(gym.make_vec("SeqLabel-v1", 2, train=tagged(40)).reset(seed=0)[0])
    with pytest.raises(InputError, match="another vocabulary"):
        agent.act(own(features="paper").reset(seed=0)[0])


def test_a_refused_env_leaves_the_agent_unlearned():
    agent = make_agent("crf")
    with pytest.raises(InputError, match=r"for labelling \(SeqLabel-\*\), but this env is for tr"):
        agent.learn(gym.make("TreeTransform-v1", train=[("a", "<p>a</p>")]))
    with pytest.raises(InputError, match="bypass the wrapper"):
        agent.learn(gym.wrappers.TransformReward(own(), abs))
    new_label = {"train": tagged(9), "test": [(["a"], ["NEW"])], "split": "test"}
    with pytest.raises(InputError, match="'NEW', which the training data lacks"):
        agent.learn(gym.make("SeqLabel-v1", **new_label))
    with pytest.raises(InputError, match="has not learned"):
        agent.predict([["a"]])
    assert agent.learn(own()).predict([["Alan", "left", "Oslo"]]) == [["B-PER", "O", "B-LOC"]]


def test_too_many_labels_are_refused(monkeypatch):
    env = gym.make("SeqLabel-v1", train=[([f"w{k}"], [k]) for k in range(201)])
    with pytest.raises(InputError, match="at most 200 labels"):
        make_agent("svm").learn(env)
    monkeypatch.setattr(chain_model, "MAX_NUMBERS", 10**6)
    with pytest.raises(InputError, match="the limit is 1,000,000"):
        make_agent("m3n").learn(env)


def test_passes_steps_and_the_callback():
    elements, seen = sum(len(x) for x, _ in tagged(40)), []
    agent = make_agent("svm-struct")
    agent.learn(own(), 9, callback=lambda a: seen.append(evaluate(a, own("test"))) or len(seen) < 3)
    assert [record["passes"] for record in agent.history] == [1, 2, 3]
    assert agent.train_steps == 3 * elements
    assert 2 * elements <= agent.learn(own(), steps=2 * elements).train_steps < 3 * elements
    crf = make_agent("crf").learn(own(), steps=4 * elements, callback=seen.append)
    assert (crf.train_steps, seen[-1]) == (4 * elements, crf)


@pytest.mark.parametrize(
    ("name", "key", "damage"),
    [
        ("perceptron", "features", lambda array: array[:-1]),
        ("perceptron", "edges", lambda array: array * np.nan),
        ("svm", "indices", lambda array: array + 1000),
        ("svm", "classes", lambda array: array + 1),
        ("maxent-l2", "indptr", lambda array: array[::-1]),
        ("maxent-l2", "indptr", lambda array: np.append(array[:-1], -1)),
    ],
)
def test_weights_that_do_not_fit_are_refused(name, key, damage, tmp_path):
    make_agent(name).learn(own()).save(path := tmp_path / "model")
    contents = model_file.read(path)
    contents["weights"][key] = damage(contents["weights"][key])
    model_file.write(path, contents)
    with pytest.raises(InputError, match="is damaged"):
        load(path)


def test_the_command_line_trains_and_predicts(spmdp, tmp_path):
    data, model, text = tmp_path / "data", tmp_path / "model", tmp_path / "text"
    data.write_text(column_text(tagged(30)), "utf-8")
    text.write_text("Alan\nleft\nOslo\n", "utf-8")
    flags = ["--train", data, "--test", data, "--out", model, "--json"]
    report = json.loads(spmdp("train", "SeqLabel-v1", "--agent", "crf", *flags).out)
    assert report["test"]["accuracy"] == 100
    assert spmdp("predict", model, text).out.split()[1::2] == ["B-PER", "O", "B-LOC"]


TABLE_2 = {
    "Handwritten": (71.20, 71.65, 77.59, 66.86),
    "HandwrittenLarge": (78.56, 78.69, 82.78, 75.45),
    "NERSmall": (92.87, 93.00, 93.26, 91.86),
}


@pytest.mark.full
@pytest.mark.parametrize("name", NAMES[:4])
@pytest.mark.parametrize(
    "corpus",
    [*list(TABLE_2)[:2], pytest.param("NERSmall", marks=pytest.mark.corpus("conll2002"))],
)
def test_presets_come_near_the_papers_table_2(corpus, name):
    agent = make_agent(name).learn(gym.make(f"SeqLabel-{corpus}-v0"))
    accuracy = evaluate(agent, gym.make(f"SeqLabel-{corpus}-v0", split="test"))["accuracy"]
    assert accuracy >= TABLE_2[corpus][NAMES.index(name)] - 1.5


def test_crf_keeps_features_whose_values_are_negative():
    pytest.importorskip("pycrfsuite")
    labels = np.random.default_rng(0).choice(list("ABCDE"), (40, 5)).tolist()
    train = [([{f"is {y}": -1.0} for y in sequence], sequence) for sequence in labels]
    env = gym.make("SeqLabel-v1", train=train)
    assert evaluate(make_agent("crf").learn(env), env)["accuracy"] == 100
