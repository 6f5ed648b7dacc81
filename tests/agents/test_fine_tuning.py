"""`--from` learns new labels, and keeps what the model knew."""

from pathlib import Path

import gymnasium as gym
import pytest
from spmdp_agents import Dagger, load

from tests import own_data
from tests.tasks.labelling.features.test_characters import JAPANESE, KOREAN, texts

FIRMS = [
    ([*start.split(), name], ["O", "O", "B-ORG"])
    for name in ("Acme", "Globex", "Initech", "Hooli")
    for start in ("He joined", "Shares of")
]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_tagger_gains_a_type_from_data_that_has_no_other(spmdp):
    Dagger().learn(gym.make("SeqLabel-v1", train=own_data.tagged(60))).save("old")
    Path("new").write_text(own_data.column_text(FIRMS))
    assert spmdp("train", "SeqLabel-v1", "--train", "new", "--from", "old", "-o", "m").code == 0
    inputs, golds = zip(*own_data.tagged(30, seed=1), *FIRMS, strict=True)
    assert load("m").predict(inputs) == list(golds)


def described(pairs):
    return [([{"word": word} for word in words], labels) for words, labels in pairs]


@pytest.mark.parametrize(
    ("old", "new", "keywords"),
    [
        (own_data.tagged(9), FIRMS, {}),
        (own_data.tagged(9), FIRMS, {"order": "free", "context": 4}),
        (described(own_data.tagged(9)), described(FIRMS), {}),
        (texts(9, 0, *JAPANESE), [("新橋駅だ", [(0, 3, "A")])], {}),
    ],
)
def test_every_old_feature_keeps_its_weight(old, new, keywords):
    before, other = (gym.make("SeqLabel-v1", train=x, **keywords).unwrapped for x in (old, new))
    agent = Dagger().learn(before)
    grown = before.problem.extended(other.problem, other.examples, agent.predict)

    def scores(problem, theta):
        batch = problem.replay(before.examples.inputs[0], [])
        for _ in range(2):
            names = {batch.action_name(0, a): a for a in batch.candidates().actions}
            batch.step([names[min(name for name in names if name.endswith("O"))]])
        state = batch.candidates()
        return {
            batch.action_name(0, a): s
            for a, s in zip(state.actions, state.scores(theta), strict=True)
        }

    wanted, found = (
        scores(before.problem, agent.theta),
        scores(grown.problem, grown.move(agent.theta)),
    )
    assert grown.new_labels and {name: found[name] for name in wanted} == pytest.approx(wanted)


def test_a_parser_gains_relations(spmdp):
    Path("old.conllu").write_text(own_data.conllu_text(40), "utf-8")
    rows = "1\tw{0}\t_\tT{0}\t_\t_\t2\trel{0}\t_\t_\n2\tsang\t_\tVERB\t_\t_\t0\troot\t_\t_\n\n"
    Path("new.conllu").write_text("".join(rows.format(k) for k in range(9)) * 4)
    spmdp("train", "DepParse-v0", "--train", "old.conllu", "-o", "old")
    spmdp("train", "DepParse-v0", "--train", "new.conllu", "--from", "old", "-o", "m")
    for name in "old.conllu", "new.conllu":
        assert "test las: 100.00" in spmdp("evaluate", "m", "--test", name).out


def test_a_network_that_cannot_gain_a_label_says_so(spmdp):
    pytest.importorskip("torch")
    Path("new").write_text(own_data.column_text(FIRMS))
    model = Path(__file__).parents[1] / "fixtures/models/words-recurrent.spmdp"
    result = spmdp("train", "SeqLabel-v1", "--train", "new", "--from", model)
    assert result.code == 2 and "cannot gain the labels B-ORG" in result.err


def test_new_files_are_read_as_the_models_were_and_new_keywords_are_kept(spmdp):
    row = "1\t{}\t_\tNOUN\t{}\t_\t0\troot\t_\t_\n\n"
    Path("a.conllu").write_text(row.format("dog", "NN") * 9)
    Path("b.conllu").write_text(row.format("dogs", "NNS") * 9)
    spmdp("train", "SeqLabel-v1", "--train", "a.conllu", "--env", "label_column=xpos", "-o", "a")
    spmdp("train", "SeqLabel-v1", "--train", "b.conllu", "--from", "a", "-o", "b")
    assert load("b").problem.labels == ["NN", "NNS"]
    Path("c.jsonl").write_text('{"tokens": ["ran"], "tags": [0]}\n' * 9)
    flags = ["--from", "b", "--env", "labels=VBD", "-o", "c"]
    spmdp("train", "SeqLabel-v1", "--train", "c.jsonl", *flags)
    assert "accuracy: 100.00" in spmdp("evaluate", "c", "--test", "c.jsonl").out


def test_spans_of_another_scheme_are_learned_in_the_models(spmdp):
    Dagger().learn(gym.make("SeqLabel-v1", train=own_data.tagged(9))).save("old")
    Path("new").write_text("Acme B-ORG\nCorp L-ORG\nleft O\nOslo U-LOC\n\n" * 5)
    spmdp("train", "SeqLabel-v1", "--train", "new", "--from", "old", "-o", "m")
    assert load("m").predict([["Acme", "Corp", "left", "Oslo"]]) == [
        ["B-ORG", "I-ORG", "O", "B-LOC"]
    ]


def test_a_model_of_characters_cuts_new_texts_into_them_whatever_their_spans(spmdp):
    Dagger().learn(gym.make("SeqLabel-v1", train=texts(20, 0, *KOREAN))).save("old")
    Path("new.jsonl").write_text('{"text": "민수 왔다", "label": [[0, 2, "PER"]]}\n' * 9, "utf-8")
    spmdp("train", "SeqLabel-v1", "--train", "new.jsonl", "--from", "old", "-o", "m")
    assert load("m").predict(["민수 왔다"]) == [[(0, 2, "PER")]]
