import csv
import json
import re

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import Dagger, compare, evaluate, make_agent

from spmdp_gym import InputError, register_task
from tests.own_data import own_keywords, tagged
from tests.own_tasks import MARKUP, Copy, GuidedCopy, copies

OWN = "tests.agents.experiments.own_agents"
WORDS = ("SeqLabel-v1", {"train": tagged(12), "test": tagged(8, 1)})


def test_the_files_hold_curves_by_steps_and_scores_scaled_from_random_to_perfect(spmdp, tmp_path):
    paths, out = own_keywords("labelling", tmp_path), tmp_path / "out"
    flags = ["--train", paths["train"], "--test", paths["test"], "--seeds", 3, "--steps", 60]
    agents = ["--agent", "sarsa,rate=0.05", "dagger", "--set", "batch_size=2"]
    code, printed, err = spmdp("compare", "SeqLabel-v1", *agents, *flags, "--out", out, "--json")
    assert code == 0, err
    with (out / "runs.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert list(rows[0]) == ["env", "agent", "seed", "steps", "seconds", "metric", "value"]
    train, test = (gym.make("SeqLabel-v1", **paths, split=split) for split in ("train", "test"))
    finals = []
    for seed in range(3):
        wanted = ("sarsa,rate=0.05", str(seed), "accuracy")
        curve = [row for row in rows if (row["agent"], row["seed"], row["metric"]) == wanted]
        assert [int(row["steps"]) for row in curve] == list(range(6, 61, 6))
        agent = make_agent("sarsa", rate=0.05, batch_size=2).learn(train, steps=60, seed=seed)
        finals.append(evaluate(agent, test)["accuracy"])
        assert float(curve[-1]["value"]) == finals[-1]
    report, chance = json.loads(printed), evaluate(make_agent("random"), test)["accuracy"]
    row, scaled = report["scores"][0], 100 * (np.array(finals) - chance) / (100 - chance)
    assert (row["mean"], row["scaled"]) == pytest.approx((np.mean(finals), scaled.mean()))
    half = 4.303 * np.std(finals, ddof=1) / 3**0.5  # Student's t, from a table.
    assert (row["mean"] - row["low"], row["high"] - row["mean"]) == pytest.approx([half] * 2, 1e-3)
    assert report["overall"][0]["iqm"] == pytest.approx(scaled.mean())
    page = (out / "report.html").read_text("utf-8")
    assert f"{row['mean']:.1f}\xa0[{row['low']:.1f},\xa0{row['high']:.1f}]" in page
    assert page.count('src="data:image/png') == 1


def test_a_class_that_plays_only_after_learning_must_fit_in_the_budget():
    name = "tests.agents.custom.classes:Scores"
    steps = 3 * sum(len(words) for words, _ in WORDS[1]["train"])
    assert {row["steps"] for row in compare(WORDS, name, seeds=1, steps=steps + 9).runs} == {steps}
    (failure,) = compare(WORDS, name, seeds=1, steps=20).failures
    assert "Scores.scores raised AttributeError" in failure and "The budget" in failure


def test_workers_get_a_notebooks_class_and_task_whose_results_are_never_stale(tmp_path):
    def playing(position):
        class Local:
            def learn(self, env, seed):
                pass

            def act(self, obs):
                return obs.actions[position]

        return Local

    def scores(task, position, jobs=1):
        register_task("Copy-v0", task, train=copies(), test=copies("aa", "aab"), max_actions=3)
        return compare("Copy-v0", playing(position), seeds=1, out=tmp_path, jobs=jobs)

    task = type("Task", (GuidedCopy,), {"metrics": lambda self, ys, golds: {"a": ys[1].count("a")}})
    try:
        assert scores(task(), 0, jobs=2).scores[0]["mean"] == 3
        assert scores(task(), -1).scores[0]["mean"] == 0
        unscaled = scores(type("Task", (Copy,), {"metrics": task.metrics})(), 0)
        exact = scores(Copy(), 0)
    finally:
        del gym.registry["Copy-v0"]
    assert (unscaled.scores[0]["mean"], unscaled.scores[0]["scaled"]) == (3, None)
    chance = exact.scores[0]["random"]
    assert exact.scores[0]["scaled"] == pytest.approx(100 * (50 - chance) / (100 - chance))
    assert unscaled.overall[0]["iqm"] is None


def test_other_data_in_memory_is_another_job(tmp_path):
    for seed in (1, 2):
        keywords = {"train": tagged(2, seed), "test": tagged(8)}
        found = compare(("SeqLabel-v1", keywords), (Dagger, {"passes": 1}), seeds=1, out=tmp_path)
        train, test = (gym.make("SeqLabel-v1", **keywords, split=s) for s in ("train", "test"))
        assert found.scores[0]["mean"] == evaluate(Dagger(passes=1).learn(train), test)["accuracy"]
    assert len(list((tmp_path / "jobs").iterdir())) == 6


def test_only_the_best_score_is_bold_and_the_lowest_error_is_the_best(tmp_path, erring_task):
    agents = ["random", "dagger", (f"{OWN}:Constant", {"action": 0})]
    found = compare([WORDS, erring_task], agents, seeds=1, out=tmp_path)
    report = (tmp_path / "report.md").read_text("utf-8")
    _, overall, _, words, copying = report.split("\n## ")
    assert [row["mean"] for row in found.scores[1::3]] == [100, 0]
    assert re.findall(r"\*\*(.*?)\*\*", words + copying) == ["100.0", "0.0"]
    assert re.findall(r"\*\*(.*?)\*\*", overall) == ["100.0"] * 3
    assert ("Lower is better" in words, "Lower is better" in copying) == (False, True)


def test_an_agent_that_leaves_examples_out_has_failed():
    pytest.importorskip("sklearn")
    pairs = [(f"<a>{'<b>x</b>' * n}</a>", f"<c>{'<d>x</d>' * n}</c>") for n in (1, 2, 3, 4)]
    env = ("TreeTransform-v1", {"train": pairs, "test": pairs})
    (failure,) = compare(env, ("pcfg-me", {"max_leaves": 3}), seeds=1).failures
    assert "covers only 75% of the examples" in failure


@pytest.mark.parametrize(("fault", "status"), [("quit", 1), ("quit at once", 2)])
def test_sys_exit_in_an_agent_is_a_failure(spmdp, tmp_path, fault, status):
    agent, paths = f"{OWN}:Constant", own_keywords("labelling", tmp_path)
    data = ["SeqLabel-v1", "--train", paths["train"]]
    flags = ["--agent", f"{agent},fault={fault}", "--agent", "random", "--seeds", 1]
    code, out, err = spmdp("compare", *data, *flags, "--split", "dev", "-o", tmp_path / "out")
    assert code == status and re.search(r"own_agents.py, line \d+: called sys.exit", err)
    assert ("random" in out) == (status == 1)  # The other job went on.
    for command in (["train"], ["tune", "--grid", "action=0,1"]):
        code, _, err = spmdp(*command, *data, "--agent", agent, "--set", f"fault={fault}")
        assert code == 2 and "called sys.exit" in err


def test_sys_exit_does_not_end_the_program_that_compares():
    with pytest.raises(InputError, match=r"called sys\.exit"):
        compare(WORDS, (f"{OWN}:Constant", {"fault": "quit at once"}))


def test_a_failed_run_is_reported_and_users_text_stays_text(tmp_path):
    noted = [(f"{OWN}:Constant", {"fault": text}) for text in MARKUP]
    found = compare(WORDS, [f"{OWN}:Broken", *noted], seeds=1, out=tmp_path)
    assert len(found.failures) == 1 and "failed" in str(found)
    assert [row["iqm"] is None for row in found.overall] == [True] + [False] * len(MARKUP)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;boom&lt;/b&gt;" in page
    assert "<script" not in page and page.count("<img") == 1


@pytest.mark.parametrize(
    ("envs", "agents", "message"),
    [
        ("Nothing-v0", "sarsa", "Unknown environment"),
        ("CartPole-v1", "sarsa", "Unknown environment"),
        (WORDS, "sarsaa", "Unknown agent"),
        (WORDS, ("sarsa", {"gamma": 1}), "Unknown setting"),
        (WORDS, [], "at least one"),
        (("suite", {"order": "free"}), "sarsa", "suite is fixed"),
        (("SeqLabel-v1", {"train": tagged(4)}), "sarsa", "no test split"),
    ],
)
def test_a_mistake_is_reported_before_anything_is_written(envs, agents, message, tmp_path):
    with pytest.raises(InputError, match=message):
        compare(envs, agents, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_perfect_output_is_scaled_to_100_even_if_the_oracle_is_poor(tmp_path):
    envs = [("Diagnostic-Oracle-v0", {"level": level}) for level in (2, 5)]
    found = compare(envs, ["lols", "dagger"], seeds=2, steps=8000, out=tmp_path)
    _, _, lols, dagger = found.scores
    assert (lols["scaled"], lols["oracle"]) == (100, 50)
    assert dagger["scaled"] == pytest.approx(100 * (50 - lols["random"]) / (100 - lols["random"]))
    assert [row["probability"] for row in found.improvement] == [1, 0]
    shares = {row["threshold"]: row["share"] for row in found.profiles if row["agent"] == "dagger"}
    assert (shares[10], shares[50], shares[90]) == (1, 0.5, 0)
    assert (tmp_path / "report.html").read_text("utf-8").count('src="data:image/png') == 2


def test_no_score_on_trees_is_scaled_beyond_100():
    (row,) = compare("TreeTransform-Listings-v0", "oracle", seeds=1, split="dev").scores
    assert row["scaled"] < row["mean"] < 80  # This oracle cannot foresee that leaves will move.


def test_an_agent_learns_under_the_envs_time_limit():
    keywords = {"train": [(list("abcdefgh"), list("ABABABAB"))] * 4, "max_episode_steps": 3}
    found = compare([("SeqLabel-v1", keywords)], [("sarsa", {"passes": 2})], seeds=1, split="dev")
    assert {row["steps"] for row in found.runs} == {2 * 3 * 3}  # Passes, examples and decisions.
