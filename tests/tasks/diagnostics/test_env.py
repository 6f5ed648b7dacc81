import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import evaluate, load, make_agent

from envs_registry import ENVS
from spmdp_gym import InputError
from spmdp_gym.wrappers import TextObservation
from tests.tasks.playthrough import playthrough

NAMES = [entry.corpus for entry in ENVS.values() if entry.family == "diagnostics"]


def make(name, level=0, **keywords):
    return gym.make(f"Diagnostic-{name}-v0", level=level, **keywords).unwrapped


def play(env, index=0, wrong=()):
    """Each step's feature and reward, when all labels are right but for those at `wrong`."""
    (obs, _), steps = env.reset(options={"index": index}), []
    right = env.problem.table[list(env.examples.inputs[index].cues)].tolist()
    while obs:
        k = len(steps)
        action = (right[k] + (k in wrong)) % len(obs) if k < len(right) else 0
        (feature,) = env.named_features(action)
        obs, reward, *_ = env.step(action)
        steps.append((feature.partition(" ->")[0], reward))
    return steps


def test_the_stored_playthrough_is_unchanged():
    cases = ("Credit", 2), ("Lookahead", 2), ("Exposure", 2), ("Oracle", 5)
    played = [playthrough(make(*case, render_mode="ansi")) for case in cases]
    assert "\n".join(played) == Path(__file__).with_name("playthrough.txt").read_text("utf-8")


@pytest.mark.parametrize("reward", ["per-decision", "per-episode"])
@pytest.mark.parametrize("name", sorted(set(NAMES) - {"Noise"}))
def test_the_right_labels_earn_the_best_return_and_a_wrong_one_earns_1_less(name, reward):
    for level in (0, 4, 9):
        env = make(name, level, reward=reward, split="test")
        last = env.problem.rules.length - 1
        assert sum(earned for _, earned in play(env)) == env.best_return
        assert sum(earned for _, earned in play(env, wrong=[last])) == env.best_return - 1
        assert (
            env.problem.metrics(env.examples.golds[:1], env.examples.golds[:1])["accuracy"] >= 100
        )


@pytest.mark.parametrize("name", NAMES)
def test_the_difficulty_grows_with_every_level(name):
    assert (np.diff([make(name, level, split="dev").difficulty for level in range(10)]) > 0).all()


def test_credit_has_one_reward_for_ever_more_decisions():
    assert [reward for _, reward in play(make("Credit", 3), wrong=[1, 2])] == [0] * 7 + [-2]


def test_actions_doubles_the_labels():
    assert [len(make("Actions", level).reset(seed=0)[0]) for level in (0, 9)] == [2, 1024]


def test_a_mistake_disguises_the_next_cues_and_the_oracle_never_meets_one():
    env = make("Exposure", 2)

    def disguised(wrong):
        return [k for k, (seen, _) in enumerate(play(env, wrong=wrong)) if "disguised" in seen]

    assert disguised([]) == []
    assert disguised([5]) == disguised([5, 7]) == [6, 7, 8, 9]
    assert disguised([20]) == [21, 22, 23, 24]
    # A guess at a hidden cue is free.
    assert play(env, wrong=[20])[20] == play(env)[20] == ("no cue", 0)


def test_a_late_cue_is_shown_with_the_label_that_was_chosen_for_it():
    env = make("Lookahead", 3)
    right, slipped = play(env), play(env, wrong=[4])
    assert [seen for seen, _ in right[:3]] == ["no cue"] * 3 and len(right) == 16 + 3
    assert [k for k in range(19) if right[k][0] != slipped[k][0]] == [7]


@pytest.mark.parametrize("level", [0, 3, 9])
def test_the_oracle_is_wrong_for_a_tenth_of_the_cues_at_each_level(level):
    env = make("Oracle", level, split="test")
    assert evaluate(make_agent("oracle"), env)["accuracy"] == pytest.approx(100 - 10 * level)


def test_the_noise_has_its_stated_size_and_is_not_shared():
    env = make("Noise", 5)
    noise = np.array([[reward - 1 for _, reward in play(env, index)] for index in range(400)])
    assert env.difficulty == 3
    assert (noise.mean(), noise.std()) == pytest.approx((0, 3), abs=0.15)
    assert abs(np.corrcoef(noise[:, :-1].ravel(), noise[:, 1:].ravel())[0, 1]) < 0.06
    # If two forks met the same noise, comparing them would cancel it.
    assert play(env, wrong=[0])[5] != play(env)[5] == play(env)[5]


@pytest.mark.parametrize(
    ("name", "level", "better", "worse"),
    [
        ("Credit", 9, ("vine", {}), ("rloo", {})),
        ("Exposure", 6, ("dagger", {}), ("dagger", {"mixing": 1})),
        ("Lookahead", 2, ("laso", {}), ("laso", {"beam": 1})),
        ("Oracle", 5, ("lols", {}), ("dagger", {})),
    ],
)
def test_a_diagnostic_separates_the_pair_that_theory_names(name, level, better, worse):
    env = make(name, level)

    def accuracy(agent, settings):
        runs = [make_agent(agent, **settings).learn(env, steps=20_000, seed=s) for s in (0, 1)]
        return np.mean([evaluate(run, env.for_split("dev"))["accuracy"] for run in runs])

    assert accuracy(*better) > max(90, accuracy(*worse) + 15)


@pytest.mark.parametrize("level", [-1, 10, 1.5, "hard", None, True])
def test_a_level_outside_0_to_9_is_refused(level):
    with pytest.raises(InputError, match="level"):
        make("Noise", level)


def test_a_model_is_trained_scored_and_replayed_by_the_commands(spmdp, tmp_path):
    model, flags = tmp_path / "model", ["--env", "level=4", "--agent", "dagger", "--passes", 1]
    assert spmdp("train", "Diagnostic-Oracle-v0", *flags, "--out", model).code == 0
    assert json.loads(spmdp("evaluate", model, "--json").out)["test"]["accuracy"] == 60
    assert spmdp("replay", model, "-o", tmp_path / "page.html").code == 0
    assert "The gold label is" in (tmp_path / "page.html").read_text("utf-8")
    with pytest.raises(InputError, match=r"of Oracle at level 5, but .* Oracle at level 4"):
        evaluate(load(model), make("Oracle", 5))


def test_neither_the_view_nor_the_text_shows_a_cue_before_its_time():
    env = TextObservation(make("Lookahead", 2, render_mode="ansi"))
    text, _ = env.reset(options={"index": 0})
    assert "no cue" in text and not any(map(str.isalpha, env.render()))


def test_a_search_meets_the_disguises_that_have_begun_but_starts_none():
    class Probing:
        def learn(self, env, seed):
            pass

        def plan(self, make_envs):
            envs = make_envs(4)
            now = envs.reset()[0][0]
            following = envs.step(np.arange(4))[0]
            seen.append((now, all(state == following[0] for state in following)))
            return 0

    env, seen = make("Exposure", 3, split="test"), []
    evaluate(make_agent(Probing).learn(make("Exposure", 3)), env, episodes=1)
    played = [env.reset(options={"index": 0})[0], *(env.step(0)[0] for _ in range(39))]
    assert seen == [(state, True) for state in played]
