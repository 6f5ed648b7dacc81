import csv
import json
import sys

import gymnasium as gym
import numpy as np
import pytest
from distributed import LocalCluster
from spmdp_agents import Dagger, compare, evaluate, make_agent
from spmdp_agents.experiments import intervals
from spmdp_agents.experiments.suite import SUITES, Budget

from envs_registry import ENVS
from spmdp_gym import InputError, register_task
from tests.own_data import own_keywords, tagged
from tests.own_tasks import MARKUP, Copy, GuidedCopy, copies

OWN = "tests.agents.experiments.own_agents"
WORDS = ("SeqLabel-v1", {"train": tagged(12), "test": tagged(8, 1)})

MINE = """
from mine_helper import ACTION

class Mine:
    def learn(self, env, seed):
        with open({log!r}, "a") as log:
            log.write("x")

    def act(self, obs):
        return ACTION + {shift}
"""


def test_the_files_hold_curves_by_steps_and_scores_scaled_from_random_to_the_oracle(
    spmdp, tmp_path
):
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
    assert min(finals) <= row["low"] < row["mean"] < row["high"] <= max(finals)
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


def test_the_iqm_drops_a_quarter_at_each_end_and_resamples_within_envs():
    assert intervals.interquartile_mean([[0, 10, 20, 30], [40, 50, 60, 1000]]).value == 35
    assert intervals.interquartile_mean([[10, 10], [90, 90]]) == (50, 50, 50)
    assert intervals.mean([7.0]) == (7, None, None)
    values = np.random.default_rng(1).normal(size=200)
    estimate, error = intervals.mean(values), values.std() / 200**0.5
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * error, rel=0.05)


@pytest.fixture
def mine(tmp_path):
    """Writes a class and the module that it imports. Gives its name."""

    def write(action, shift=0):
        (tmp_path / "mine_helper.py").write_text(f"ACTION = {action}\n")
        (tmp_path / "mine.py").write_text(MINE.format(log=str(tmp_path / "log"), shift=shift))
        return f"{tmp_path}/mine.py:Mine"

    path = list(sys.path)
    yield write
    sys.path[:] = path
    del sys.modules["mine"], sys.modules["mine_helper"]


def check_resumes_until_edited(mine, tmp_path, **where):
    def score(name):
        found = compare(WORDS, name, seeds=1, out=tmp_path / "out", **where)
        assert found.failures == []
        return found.scores[0]["mean"], len((tmp_path / "log").read_text())

    test = gym.make(WORDS[0], **WORDS[1], split="test")
    wanted = [evaluate(lambda obs, action=k: action, test)["accuracy"] for k in range(5)]
    assert len({wanted[0], wanted[2], wanted[4]}) == 3
    assert score(mine(0)) == score(mine(0)) == (wanted[0], 1)
    assert score(mine(2)) == (wanted[2], 2)
    assert score(mine(2, shift=2)) == (wanted[4], 3)


def test_a_result_is_reused_until_the_class_or_its_imports_are_edited(mine, tmp_path):
    check_resumes_until_edited(mine, tmp_path)


def test_a_dask_worker_runs_the_edited_class_too(mine, tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=1, local_directory=str(tmp_path), **local) as cluster:
        check_resumes_until_edited(mine, tmp_path, scheduler=cluster.scheduler_address)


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
        unscaled = scores(Copy(), 0)
    finally:
        del gym.registry["Copy-v0"]
    assert (unscaled.scores[0]["mean"], unscaled.scores[0]["scaled"]) == (50, None)
    assert unscaled.overall[0]["iqm"] is None


def test_other_data_in_memory_is_another_job(tmp_path):
    for seed in (1, 2):
        keywords = {"train": tagged(2, seed), "test": tagged(8)}
        found = compare(("SeqLabel-v1", keywords), (Dagger, {"passes": 1}), seeds=1, out=tmp_path)
        train, test = (gym.make("SeqLabel-v1", **keywords, split=s) for s in ("train", "test"))
        assert found.scores[0]["mean"] == evaluate(Dagger(passes=1).learn(train), test)["accuracy"]
    assert len(list((tmp_path / "jobs").iterdir())) == 6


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


def test_a_suite_sets_each_envs_steps_and_scores_a_fixed_sample(monkeypatch):
    monkeypatch.setitem(SUITES, "suite", {"SeqLabel-Handwritten-v0": Budget(64, 1)})
    found = compare("suite", "sarsa", seeds=1)
    test = gym.make("SeqLabel-Handwritten-v0", split="test").unwrapped.examples
    index = np.random.RandomState(0).permutation(len(test))[0]
    agent = make_agent("sarsa").learn(gym.make("SeqLabel-Handwritten-v0"), steps=64)
    right = np.equal(agent.predict([test.inputs[index]])[0], test.golds[index])
    assert found.runs[-1]["steps"] == 64
    assert found.scores[0]["mean"] == pytest.approx(100 * right.mean())


def test_the_suite_spans_the_families():
    families = {ENVS[env].family for env in SUITES["suite"]}
    assert families >= {"labelling", "trees", "parsing", "alignment", "simplification"}
