"""The shared rules against definitions written out plainly, and the oracles against brute force."""

import functools
import itertools
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spmdp_agents import evaluate, load, make_agent

from spmdp_gym import InputError
from spmdp_gym.core.problem import Examples
from spmdp_gym.tasks.generation.captions.problem import CaptionProblem
from spmdp_gym.tasks.generation.text.problem import ExamplePrime, TextProblem
from tests.tasks.generation import generated
from tests.tasks.playthrough import playthrough

DATA = generated.keywords()
BLANK = np.zeros((32, 32, 3), np.uint8)


@functools.cache
def levenshtein(a, b):
    if not (a and b):
        return len(a) + len(b)
    changed = levenshtein(a[1:], b[1:]) + (a[0] != b[0])
    return min(changed, levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1)


def f1_loss(y, gold):
    hits = sum(min(y.count(word), gold.count(word)) for word in set(y))
    return 1 - 2 * hits / (len(y) + len(gold))


def states(problem, x, gold, written):
    """A batch and its output so far, before each of these letters, with the loss checked."""
    batch, y = problem.batch(problem.encode(Examples([x], [" ".join(gold)])), 1), ""
    batch.start([0], [0])
    for letter in written[: problem.max_length]:
        yield batch, y
        batch.step([problem.numbers[letter]])
        y += letter
    assert batch.active[0] == (len(y) < problem.max_length)


def brute_costs(y, loss, limit):
    """For stop (but at first) and each letter, the best of all endings, less the best of those."""
    endings = [
        "".join(e) for n in range(limit - len(y)) for e in itertools.product("abc", repeat=n)
    ]
    best = [loss(y)] * bool(y) + [min(loss(y + c + e) for e in endings) for c in "abc"]
    return np.array(best) - min(best)


@given(st.text("abc", min_size=1, max_size=7), st.text("abc", min_size=5), st.integers(1, 5))
def test_edit_loss_and_optimal_completion_equal_brute_force(gold, written, limit):
    def loss(y):
        return levenshtein(y, gold) / len(gold)

    for batch, y in states(TextProblem([*"abc", "<unk>"], 3, 0, limit, 3.0), "", gold, written):
        assert batch.loss[0] == pytest.approx(loss(y))
        assert batch.oracle_costs() == pytest.approx(brute_costs(y, loss, limit), abs=1e-6)


@given(st.text("abcz", min_size=1, max_size=6), st.text("abc", min_size=5), st.integers(1, 5))
def test_f1_loss_is_exact_and_its_oracle_only_adds_a_taste_for_order(gold, written, limit):
    def loss(y):
        return f1_loss(y, gold)

    for batch, y in states(CaptionProblem([*"abc"], limit, 3.0), BLANK, gold, written):
        assert batch.loss[0] == pytest.approx(loss(y))
        costs, exact = batch.oracle_costs(), brute_costs(y, loss, limit)
        assert exact[costs == 0] == pytest.approx(0)
        assert costs[exact > 1e-9] == pytest.approx(exact[exact > 1e-9], abs=1e-6)


@pytest.mark.parametrize("guide", ["oracle", "reference"])
@pytest.mark.parametrize("env_id", DATA)
def test_guides_write_the_gold_outputs_in_lockstep(env_id, guide):
    primed = {"prime_length": 2} if "Text" in env_id else {}
    env = gym.make(env_id, **DATA[env_id], **primed).unwrapped
    batch = env.batch(7)
    batch.start([5, 4, 3, 2, 1, 0], range(6))
    oracle, steps = make_agent("oracle"), 0
    while batch.active.any():
        steps += batch.active
        batch.step(oracle.choose(batch) if guide == "oracle" else batch.reference_actions())
    assert [batch.output(5 - k) for k in range(6)] == env.examples.golds[:6]
    assert not batch.loss.any()
    assert batch.reference_actions().tolist() == [-1] * 7
    assert batch.reference_lengths()[:6].tolist() == steps[5::-1].tolist()


def test_a_prime_is_forced_earns_nothing_and_does_not_use_up_the_limit():
    problem = TextProblem([*"abc", "<unk>"], 3, 0, 2, 3.0)
    batch = problem.batch(problem.encode(Examples([ExamplePrime("b z c")], ["a b"])), 1)
    batch.start([0], [0])
    with pytest.raises(InputError, match="Action 1 is illegal"):
        batch.step([1])
    for forced in (2, 4, 3):
        assert batch.candidates().actions.tolist() == [forced]
        assert batch.step([forced])[0] == 0
    assert batch.candidates().actions.tolist() == [0, 1, 2, 3, 4]
    named = ["bias -> a", "length=3 -> a", "y[-1]=c -> a", "y[-2]=<unk> -> a"]
    assert list(batch.named_features(0, 1)) == named
    assert [each.item() for each in batch.step([1])] == [0.5, False, False]
    assert [each.item() for each in batch.step([3])] == [0, True, False]
    assert batch.output(0) == "a c"


@pytest.mark.parametrize("env_id", DATA)
def test_a_seeded_episode_is_unchanged(env_id):
    env = gym.make(env_id, **DATA[env_id], render_mode="ansi")
    stored = Path(__file__).with_name(f"{env.unwrapped.problem.family}.playthrough.txt")
    assert playthrough(env) == stored.read_text("utf-8")


@pytest.mark.parametrize(
    ("env_id", "keywords", "metric", "bounds"),
    [
        ("Generate-Text-v0", {"prime_length": 4}, "edit_similarity", (90, 100)),
        ("Generate-Kanji-v0", {}, "perplexity", (1, 2)),
        ("Caption-Emoji-v0", {}, "f1", (85, 100)),
    ],
)
def test_a_linear_agent_learns_and_its_file_predicts_alike(
    env_id, keywords, metric, bounds, tmp_path
):
    train, test = (gym.make(env_id, **DATA[env_id], **keywords, split=s) for s in ("train", "test"))
    agent = make_agent("dagger").learn(train, 30)
    scores = evaluate(agent, test)
    assert bounds[0] < scores[metric] <= bounds[1]
    agent.save(tmp_path / "model")
    assert evaluate(load(tmp_path / "model"), test) == scores


def test_the_feature_ids_of_a_large_vocabulary_are_those_of_saved_models():
    problem = TextProblem([*(f"w{k}" for k in range(1, 1201)), "<unk>"], 1200, 0, 30, 3.0)

    def rows(*actions):
        described = problem.replay("", actions).describe(0, 0)
        return [feature / problem.space.stride for _, feature, _ in described]

    # Rows: a bias, 16 lengths, 1,000 last words and 250 before them, each with a start and a rest.
    assert rows(250, 1000) == [0, 1 + 2, 17 + 1000, 1019 + 250]
    assert rows(*[1200] * 20) == [0, 1 + 15, 17 + 1001, 1019 + 251]
    assert problem.space.n_features == 1271 * 1208 + 8


OFFSETS = np.ones((2, 2), np.int32)
NONSENSE = {
    "max_length": [0, 10**9, 2.5, None],
    "mean_length": [0, float("nan"), "3"],
    "words": [[], "abc", ["a", "a", "<unk>"], [1, "<unk>"]],
    "prime_length": [-1, "a"],
    "max_vocabulary": [0, None],
    "draws": [OFFSETS[:0], OFFSETS[0], OFFSETS * 999, OFFSETS / 2, OFFSETS[:, :1], [[1, 1]]],
    "lifts": [OFFSETS * -(2**31), None],
}


@pytest.mark.parametrize("env_id", DATA)
def test_a_nonsensical_state_is_refused(env_id):
    problem = gym.make(env_id, **DATA[env_id]).unwrapped.problem
    state = problem.state()
    assert problem.from_state(state).space == problem.space
    for key in state:
        for value in NONSENSE[key]:
            with pytest.raises(InputError):
                problem.from_state(state | {key: value})


@pytest.mark.parametrize("env_id", DATA)
def test_bad_own_data_is_refused(env_id):
    for train in ([], 3, [3], [[]], "no-such-file"):
        with pytest.raises(InputError, match=r"train|no-such-file"):
            gym.make(env_id, train=train)
    with pytest.raises(InputError, match="train="):
        gym.make(env_id, test=DATA[env_id]["test"])
