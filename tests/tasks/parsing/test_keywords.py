"""`projective`, `reads` and `encoder`, as a user meets them."""

import itertools
import json

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import evaluate, load, make_agent

from spmdp_gym import InputError
from spmdp_gym.encoders import encoder
from tests.encoders.test_encoder import by_transformers, save_tiny_bert
from tests.own_data import conllu_text

ALL = {"projective": False, "reads": "upos,lemma,feats"}


def scrambled():
    """Two nouns, their adjectives and a verb, in every order. Only case tells what goes where."""
    parts = [("NOUN", "Nom"), ("ADJ", "Nom"), ("NOUN", "Acc"), ("ADJ", "Acc"), ("VERB", "")]
    arcs = [(4, "nsubj"), (0, "amod"), (4, "obj"), (2, "amod")]
    for order in itertools.permutations(range(5)):
        words = [("w", parts[k][0], "l", f"Case={parts[k][1]}" if k < 4 else "_") for k in order]
        yield (
            words,
            [(order.index(arcs[k][0]) + 1, arcs[k][1]) if k < 4 else (0, "root") for k in order],
        )


def as_conllu(pairs):
    return "".join(
        "".join(
            f"{k}\t{form}\t{lemma}\t{tag}\t_\t{feats}\t{head}\t{label}\t_\t_\n"
            for k, ((form, tag, lemma, feats), (head, label)) in enumerate(
                zip(*pair, strict=True), 1
            )
        )
        + "\n"
        for pair in pairs
    )


PAIRS = list(scrambled())
TEXT = as_conllu(PAIRS)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("parsing") / "parser"
    make_agent("dagger").learn(gym.make("DepParse-v0", train=PAIRS, **ALL)).save(path)
    return path


def test_free_word_order_needs_both_swaps_and_features(model):
    assert load(model).predict([x for x, _ in PAIRS]) == [arcs for _, arcs in PAIRS]
    for name, value in ALL.items():
        env = gym.make("DepParse-v0", train=PAIRS, **{name: value})
        assert evaluate(make_agent("dagger").learn(env), env)["las"] < 90


def test_files_and_lists_give_the_same_observations(tmp_path):
    (tmp_path / "a.conllu").write_text(TEXT)
    envs = [gym.make("DepParse-v0", train=data, **ALL) for data in (PAIRS, tmp_path / "a.conllu")]
    assert envs[0].reset(seed=1)[0] == envs[1].reset(seed=1)[0]


@pytest.mark.parametrize("reads", ["form", "upos", "lemma", "feats", ["UPOS", "feats"]])
def test_just_the_named_columns_reach_the_parser(reads):
    words, arcs = PAIRS[0]
    for column, name in enumerate(["upos", "lemma", "feats"], 1):
        changed = [(*word[:column], "Case=Gen", *word[column + 1 :]) for word in words]
        test = [(words, arcs), (changed, arcs)]
        env = gym.make("DepParse-v0", train=PAIRS, test=test, split="test", reads=reads)
        first, second = (env.reset(options={"index": k})[0] for k in range(2))
        assert (first != second) == (name in str(reads).lower())


def test_scores_say_which_columns_were_gold(spmdp, model, tmp_path):
    (tmp_path / "a.conllu").write_text(TEXT)
    command = ["evaluate", model, "--test", tmp_path / "a.conllu"]
    assert "las: 100.00" in (out := spmdp(*command).out)
    assert "gold columns: FORM, UPOS, LEMMA, FEATS" in out
    flags = ["--train", command[-1], "--test", command[-1], "--env", "reads=feats", "--json"]
    assert json.loads(spmdp("train", "DepParse-v0", *flags).out)["gold_columns"] == [
        "FORM",
        "FEATS",
    ]
    scores = evaluate(make_agent("random"), gym.make("DepParse-v0", train=PAIRS))
    assert str(scores).endswith("} with gold FORM, UPOS")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.conllu", TEXT.replace("\tl\t", "\t_\t"), "line 1, sentence 1: no word has LEMMA"),
        ("a.conllu", TEXT.replace("Case=Nom", "_").replace("Case=Acc", "_"), "no word has FEATS"),
        ("a.tsv", "w\tNOUN\nw\tVERB\n", "is not CoNLL-U, but this parser needs FORM, UPOS, LEMMA"),
    ],
    ids=["lemmas", "features", "columns"],
)
def test_a_file_that_lacks_a_column_is_refused(spmdp, model, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    code, out, err = spmdp("predict", model, tmp_path / name)
    assert (code, out) == (2, "") and message in err


def test_words_that_lack_a_column_are_refused_unless_they_never_have_it(model):
    parser = load(model)
    with pytest.raises(InputError, match=r"Input 1: .* must be \(form, tag, lemma, features\)"):
        parser.predict([PAIRS[0][0], [("w", "VERB")]])
    assert parser.predict([[("w", "VERB", "l", "_")]]) == [[(0, "root")]]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"reads": "xpos"}, "Choose from: form, upos, lemma, feats"),
        ({"reads": True}, "reads must name columns"),
        ({"reads": "lemma"}, "no word of the training data has LEMMA"),
        ({"projective": "no"}, "projective"),
        ({"encoder_layer": 2}, "needs an encoder"),
    ],
)
def test_bad_keywords_are_named(keywords, message):
    with pytest.raises(InputError, match=message):
        gym.make("DepParse-v0", train=[([("w", "X")], [(0, "root")])], **keywords)


def test_a_swapped_buffer_is_shown_in_its_order():
    train = [(["a", "b", "c"], [(3, "dep"), (0, "root"), (2, "dep")])]
    env = gym.make("DepParse-v0", train=train, projective=False, render_mode="ansi")
    env.reset()
    observation = env.step(0)[0]
    assert env.unwrapped.action_name(observation.actions[-1]) == "swap"
    env.step(observation.actions[-1])
    assert "buffer: b a c" in env.render()


@pytest.fixture
def encoded(tmp_path, monkeypatch):
    """Keywords for a parser that reads words alone, and a tiny encoder's vectors."""
    monkeypatch.setenv("SPMDP_GYM_CACHE", str(tmp_path / "cache"))
    encoder._pretrained.cache_clear()
    (tmp_path / "a.conllu").write_text(conllu_text(24), "utf-8")
    bert = save_tiny_bert(tmp_path / "tiny", seed=0)
    return {"train": tmp_path / "a.conllu", "reads": "form", "encoder": bert}


def test_an_arc_has_the_vectors_of_the_words_that_it_is_about(encoded):
    words = ["Alan", "left", "Oslo"]
    test = [(words, [(2, "nsubj"), (0, "root"), (2, "obj")])]
    env = gym.make("DepParse-v0", test=test, split="test", **encoded).unwrapped
    fitted = env.problem.encoder
    wanted = (np.array(by_transformers(encoded["encoder"], words, 3)) - fitted.mean) * fitted.scale
    env.reset()
    env.step(0)
    observation = env.step(0)[0]
    for action, roles in (1, {"s0": 1, "b0": 2}), (observation.actions[-1], {"s0": 1, "s1": 0}):
        name, found = env.action_name(action), env.named_features(action)
        for outcome, places in (name, roles), (name.split()[0], {"s1": 0, "s0": 1, "b0": 2}):
            for role, place in places.items():
                vector = [found[f"{role}.encoder[{k}] -> {outcome}"] for k in range(16)]
                assert vector == pytest.approx(wanted[place], abs=0.02)
        dense = {k: value for text, k, value in env.live_batch.describe(0, action) if "[" in text}
        assert len(dense) == 5 * 16 and dense.items() <= observation[action].items()


@pytest.mark.parametrize(
    ("name", "settings"),
    [("dagger", {}), ("recurrent", {"input_hidden": 32, "batch_size": 6, "passes": 12})],
)
def test_a_parser_with_an_encoder_learns_and_is_saved(name, settings, encoded, tmp_path):
    env = gym.make("DepParse-v0", projective=False, **encoded)
    agent, inputs = make_agent(name, **settings).learn(env), env.unwrapped.examples.inputs
    assert evaluate(agent, env)["las"] > 95
    agent.save(tmp_path / "model")
    assert load(tmp_path / "model").n_best(inputs, 2) == agent.n_best(inputs, 2)


@pytest.mark.full
@pytest.mark.corpus("ud-latin-circse")
def test_latin_reaches_its_target():
    agent = make_agent("dagger").learn(gym.make("DepParse-Latin-v0", **ALL))
    assert evaluate(agent, gym.make("DepParse-Latin-v0", split="test", **ALL))["las"] >= 62
