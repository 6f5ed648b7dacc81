import io
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import evaluate, load, make_agent

from spmdp_gym import InputError
from tests.own_data import conllu_text
from tests.tasks.playthrough import playthrough

WORDS = [("The", "DET"), ("dog", "NOUN"), ("saw", "VERB"), ("a", "DET"), ("cat", "NOUN")]
ARCS = [(2, "det"), (3, "nsubj"), (0, "root"), (5, "det"), (3, "obj")]

UNPARSED = (
    "# sent_id = s1\r\n"
    "# text = Alan left Oslo\r\n"
    "1-2\tAlanleft\t_\t_\t_\t_\t_\t_\t_\t_\r\n"
    "1\tAlan\talan\t{}\tNNP\tNumber=Sing\t{}\t{}\t2:nsubj\t_\r\n"
    "2\tleft\tleave\t{}\tVBD\t_\t{}\t{}\t0:root\t_\r\n"
    "2.1\tleft\t_\tX\t_\t_\t_\t_\t2:conj\t_\r\n"
    "3\tOslo\t_\t{}\t_\t_\t{}\t{}\t_\tSpaceAfter=No\r\n"
    "\r\n"
)
RAW = UNPARSED.format(*"_" * 9)
PARSED = UNPARSED.format("PROPN", 2, "nsubj", "VERB", 0, "root", "PROPN", 2, "obj")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parsing")
    (folder / "train.conllu").write_text(conllu_text(40), "utf-8")
    for name, env_id in {"tagger": "SeqLabel-v1", "parser": "DepParse-v0"}.items():
        env = gym.make(env_id, train=folder / "train.conllu")
        make_agent("dagger").learn(env).save(folder / name)
    return folder


def test_the_stored_playthrough_is_unchanged():
    env = gym.make("DepParse-v0", train=[(WORDS, ARCS)] * 2, render_mode="ansi")
    assert playthrough(env) == Path(__file__).with_name("playthrough.txt").read_text("utf-8")


def test_scores_count_every_word_and_the_whole_label():
    problem = gym.make("DepParse-v0", train=[(WORDS, ARCS)]).unwrapped.problem
    output = [(2, "det"), (3, "nsubj:pass"), (0, "root"), (3, "det"), (3, "obj")]
    scores = problem.metrics([output, [(0, "root")]], [ARCS, [(0, "root")]])
    assert scores == pytest.approx({"uas": 500 / 6, "las": 400 / 6, "las_conll18": 500 / 6})


@pytest.mark.parametrize(
    "name", ["sarsa", "olpomdp", "dagger", "searn", "lols", "incremental", "laso"]
)
def test_each_learner_learns_a_small_grammar(name, folder):
    def make(split):
        return gym.make("DepParse-v0", train=folder / "train.conllu", split=split)

    assert evaluate(make_agent(name).learn(make("fit"), passes=10), make("dev"))["las"] > 90


def test_a_taggers_output_pipes_into_a_parser_and_nothing_else_changes(spmdp, folder, monkeypatch):
    (folder / "raw.conllu").write_bytes(RAW.encode())
    tagged = spmdp("predict", folder / "tagger", folder / "raw.conllu").out
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(tagged.encode())))
    assert spmdp("predict", folder / "parser", "-") == (0, PARSED, "")


def test_only_forms_and_upos_reach_the_parser(tmp_path):
    bare, full = tmp_path / "bare.conllu", tmp_path / "full.conllu"
    full.write_text(PARSED)
    bare.write_text(PARSED.replace("alan\t", "_\t").replace("NNP\tNumber=Sing", "_\t_"))
    first, second = (gym.make("DepParse-v0", train=path).reset()[0] for path in (bare, full))
    assert first == second


def test_untagged_input_is_refused_with_the_remedy(spmdp, folder, tmp_path):
    (tmp_path / "raw.conllu").write_bytes(RAW.encode())
    code, out, err = spmdp("predict", folder / "parser", tmp_path / "raw.conllu")
    assert (code, out) == (2, "")
    assert "raw.conllu, line 4, sentence s1: no word has a tag" in err
    with pytest.raises(InputError, match="Input 0: no word has a tag"):
        load(folder / "parser").predict([["Alan", "left"]])


def test_tags_of_another_kind_are_noticed(spmdp, folder, tmp_path, caplog):
    (tmp_path / "penn.conllu").write_text(PARSED.replace("PROPN", "NNP"))
    assert spmdp("evaluate", folder / "parser", "--test", tmp_path / "penn.conllu").code == 0
    assert "never saw most of these UPOS tags, such as 'NNP'" in caplog.text


def test_empty_and_very_long_sentences_are_parsed(folder):
    empty, long = load(folder / "parser").predict([[], WORDS * 100])
    assert empty == []
    assert len(long) == 500 and [head for head, _ in long].count(0) == 1


@pytest.mark.parametrize(
    ("train", "message"),
    [
        (None, "needs your data"),
        (3, "a path or a list"),
        ([], "has no words"),
        ([WORDS], "example 0: not a \\(words, arcs\\) pair"),
        ([("The dog", ARCS)], "not a list of words"),
        ([(WORDS, ARCS[:4])], "5 words need a list of 5"),
        ([(WORDS, [2, 3, 0, 5, 3])], "word 1: 2 is not a \\(head, label\\) pair"),
        ([([("a", 1)], [(0, "root")])], "word 1: .* is not a \\(form, tag\\) pair"),
        ([(WORDS, ARCS), (WORDS, [(1, "det"), *ARCS[1:]])], "example 1, word 1: .* cycle: 1 -> 1"),
    ],
)
def test_bad_lists_are_named(train, message):
    with pytest.raises(InputError, match=message):
        gym.make("DepParse-v0", train=train)


def test_a_sentence_with_two_roots_is_kept_with_a_notice(tmp_path, caplog):
    (tmp_path / "a.conllu").write_text(PARSED.replace("2\tobj", "0\troot"))
    env = gym.make("DepParse-v0", train=tmp_path / "a.conllu")
    assert "line 4, sentence s1: several roots" in caplog.text
    assert evaluate(make_agent("oracle"), env)["las"] == pytest.approx(200 / 3)


def test_views_keep_a_users_text_as_text_and_one_size():
    words = [("\x1b[2J" + "x" * 200, "\n")] * 60
    arcs = [(k, "\x07") for k in range(60)]
    env = gym.make("DepParse-v0", train=[(words, arcs), (WORDS, ARCS)]).unwrapped
    shapes = set()
    for index in range(2):
        env.reset(options={"index": index})
        for _ in range(9):
            env.step(env.action_space.legal[env.oracle_costs().argmin()])
        assert env.problem.show(*env.current()).replace("\n", "").isprintable()
        shapes.add(np.shape(env.problem.draw(*env.current())))
    assert len(shapes) == 1


@pytest.mark.corpus("ud-latin-circse")
def test_latin_keeps_its_non_projective_sentences():
    envs = [gym.make("DepParse-Latin-v0", split=split) for split in ("train", "dev", "test")]
    assert [env.unwrapped.n_examples for env in envs] == [762, 70, 832]
    assert 80 < evaluate(make_agent("oracle"), envs[1])["uas"] < 95


@pytest.mark.full
@pytest.mark.corpus("ud-english-ewt")
def test_english_reaches_its_target():
    agent = make_agent("dagger").learn(gym.make("DepParse-English-v0"))
    scores = evaluate(agent, gym.make("DepParse-English-v0", split="test"))
    assert scores["uas"] >= 88.5 and scores["las"] >= 86.5
