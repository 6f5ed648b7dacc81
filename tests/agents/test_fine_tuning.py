"""`--from` learns new labels, and keeps what the model knew."""

from pathlib import Path

import gymnasium as gym
import pytest
from spmdp_agents import Dagger, load

from tests import own_data
from tests.tasks.labelling.test_characters import JAPANESE, texts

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
