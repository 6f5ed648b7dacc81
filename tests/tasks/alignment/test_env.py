import functools
import pickle
import random
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import evaluate, load, make_agent

from spmdp_gym import InputError
from spmdp_gym.core.problem import Examples
from spmdp_gym.data.tokens.bitext import Links
from spmdp_gym.tasks.alignment.lexicon import Lexicon
from spmdp_gym.tasks.alignment.rules import Aligning, error_rate
from tests.tasks.playthrough import playthrough

NOUNS = {"dog": "chien", "book": "livre", "tree": "arbre", "fire": "feu", "bed": "lit"}
COLOURS = {"red": "rouge", "black": "noir", "green": "vert"}
VERBS = {"see": "voit", "want": "veut", "love": "aime"}


def made_up(count, seed):
    """Adjectives swap, `not` has two partners, and `does` has only a possible one."""
    rng = random.Random(seed)
    for _ in range(count):
        (a, fa), (b, fb) = rng.sample(sorted(NOUNS.items()), 2)
        (c, fc), (v, fv) = rng.choice(sorted(COLOURS.items())), rng.choice(sorted(VERBS.items()))
        if rng.random() < 0.5:
            yield f"{c} {a} {v} {b} ||| {fa} {fc} {fv} {fb} ||| 0-1 1-0 2-2 3-3\n"
        else:
            yield f"{a} does not {v} {b} ||| {fa} ne {fv} pas {fb} ||| 0-0 1?2 2-1 2-3 3-2 4-4\n"


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    folder, paths = tmp_path_factory.mktemp("alignment"), {}
    for seed, (name, count) in enumerate({"train": 30, "test": 10, "bitext": 200}.items()):
        paths[name] = folder / name
        paths[name].write_text("".join(made_up(count, seed)))
    return functools.partial(gym.make, "Align-Hansards-v0", **paths)


@pytest.fixture(scope="module")
def model(make, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "aligner.spmdp"
    make_agent("dagger").learn(make(), passes=10).save(path)
    return path


def test_the_stored_playthrough_is_unchanged(make):
    stored = Path(__file__).with_name("playthrough.txt").read_text("utf-8")
    assert playthrough(make(render_mode="ansi")) == stored


def test_the_error_rate_equals_one_worked_out_on_paper():
    gold = Links(frozenset({(0, 0), (1, 1)}), frozenset({(0, 0), (1, 1), (1, 2)}))
    assert error_rate([[[1, 1, 0], [0, 0, 1]]], [gold]) == pytest.approx(100 * (1 - (1 + 2) / 5))
    assert error_rate([[[1, 0, 0], [0, 1, 1]]], [gold]) == 0
    assert error_rate([np.zeros((2, 3))], [gold]) == 100


def test_costs_equal_brute_force_and_every_matrix_can_be_reached(make):
    gold = Links(frozenset({(0, 0), (0, 2), (1, 0)}), frozenset({(0, 0), (0, 2), (1, 0), (1, 1)}))
    task, problem = Aligning(), make().unwrapped.problem
    x, finished = problem.encode(Examples([(["a", "b"], ["c", "d", "e"])])).inputs[0], set()

    @functools.cache
    def least_loss(y):
        after = [least_loss(task.apply(x, y, action)) for action in task.actions(x, y)]
        if not after:
            finished.add(task.output(x, y).tobytes())
            return task.loss(y, gold)
        assert task.oracle_costs(x, y, gold) == [loss - min(after) for loss in after]
        return min(after)

    assert least_loss(task.initial(x)) == 0
    assert len(finished) == 2**6


def test_the_order_of_a_words_links_does_not_change_the_state(make):
    batch = make().unwrapped.batch(1)
    batch.start([0], [0])
    fork = batch.fork([0, 0, 0])
    fork.step([1, 2, 1])
    fork.step([2, 1, 3])
    first, same, other = fork.keys().tolist()
    assert first == same != other
    assert fork.candidates()[0] == fork.candidates()[1] != fork.candidates()[2]
    assert pickle.loads(pickle.dumps(fork)).candidates() == fork.candidates()


def test_the_lexicon_finds_translations_against_the_diagonal():
    pairs = [[side.split() for side in line.split("|||")[:2]] for line in made_up(200, 0)]
    english, french = zip(*(NOUNS | COLOURS | VERBS).items(), strict=True)
    strength = Lexicon.fit(pairs).evidence([*english, "unseen"], french).strength
    assert strength[:-1].argmax(axis=1).tolist() == list(range(len(french)))
    assert strength[-1].max() < 1e-3


@pytest.mark.parametrize("name", ["sarsa", "olpomdp", "dagger", "searn", "lols", "laso"])
def test_each_learner_aligns_made_up_pairs(name, make):
    """One OLPOMDP run gives 0 to 13, and rounding changes which. Random links give about 70."""
    train, test = make(), make(split="test")
    agents = [make_agent(name).learn(train, passes=8, seed=seed) for seed in range(5)]
    assert np.mean([evaluate(agent, test)["aer"] for agent in agents]) < 9


def test_a_saved_model_predicts_matrices_with_no_corpus(model):
    pair = (["dog", "does", "not", "see", "bed"], ["chien", "ne", "voit", "pas", "lit"])
    matrix, no_rows, no_columns = load(model).predict([pair, ([], ["a"]), (["a"], [])])
    assert matrix[[0, 2, 3, 4]].tolist() == [
        [1, 0, 0, 0, 0],
        [0, 1, 0, 1, 0],
        [0, 0, 1, 0, 0],
        [0, 0, 0, 0, 1],
    ]
    assert (no_rows.shape, no_columns.shape) == ((0, 1), (1, 0))


def test_predict_writes_what_evaluate_reads(spmdp, model, tmp_path):
    pair = "Red dog  see bed ||| chien rouge voit lit"
    (tmp_path / "in").write_bytes(f"{pair}\r\n\r\n{pair} ||| 0-0".encode())
    assert spmdp("predict", model, tmp_path / "in", "-o", tmp_path / "out").code == 0
    aligned = f"{pair} ||| 0-1 1-0 2-2 3-3"
    assert (tmp_path / "out").read_bytes() == f"{aligned}\r\n\r\n{aligned}\n".encode()
    assert "aer: 0.00" in spmdp("evaluate", model, "--test", tmp_path / "out").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a b", "expected `source ||| target`"),
        ("a|||b", "expected `source ||| target`"),
        ("a ||| b ||| 0-0 ||| 1", "expected `source ||| target`"),
        ("a ||| b", "there are no links"),
        ("a ||| b ||| 0:0", "'0:0' is not a link"),
        ("a ||| b ||| 1-1", "the link 1-1 is out of range"),
        ("a " * 251 + "||| b |||", "251 words, and the limit is 250"),
    ],
)
def test_a_bad_line_is_named(line, cause, spmdp, model, tmp_path):
    (tmp_path / "bad").write_text(f"a ||| b ||| 0-0\n{line}\n")
    code, _, err = spmdp("evaluate", model, "--test", tmp_path / "bad")
    assert code == 2 and f"bad, line 2: {cause}" in err


def test_sentences_that_are_not_split_into_words_are_refused(model):
    with pytest.raises(InputError, match=r"Input 0: .* is not a pair of lists of words"):
        load(model).predict([("the dog", "le chien")])


def test_the_view_keeps_a_users_text_as_text(model):
    problem, x = load(model).problem, (["\x1b[2J", "a\nb"], ["\x07"])
    assert problem.show(x, problem.replay(x, [1]).partial(0)).replace("\n", "").isprintable()


def test_long_words_stay_inside_the_picture(model):
    problem, x = load(model).problem, (["W" * 30], ["W" * 30])
    picture = problem.draw(x, problem.replay(x, [0]).partial(0))
    assert picture[:3].min() == picture[:, :3].min() == 255 > picture[:, :100].min()


@pytest.mark.corpus("hansards")
def test_the_hansards_are_split_and_linked_as_published():
    train, dev, test = (
        gym.make("Align-Hansards-v0", split=split).unwrapped.examples
        for split in ("train", "dev", "test")
    )
    assert (len(train), len(dev), len(test)) == (100, 37, 347)
    assert sum(len(gold.sure) for gold in (*train.golds, *test.golds)) == 4038


@pytest.mark.full
@pytest.mark.corpus("hansards")
@pytest.mark.parametrize("name", ["sarsa", "dagger"])
def test_the_hansards_reach_their_target(name):
    agent = make_agent(name).learn(gym.make("Align-Hansards-v0"))
    assert evaluate(agent, gym.make("Align-Hansards-v0", split="test"))["aer"] <= 10
