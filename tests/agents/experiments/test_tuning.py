import json
import shlex

import gymnasium as gym
import pytest
from spmdp_agents import evaluate, load, make_agent
from spmdp_agents.experiments.tuning import GRIDS

from tests.own_data import column_text, tagged

OWN = "tests.agents.experiments.own_agents"
HANDWRITTEN = "SeqLabel-Handwritten-v0"


def test_tune_ranks_the_grid_and_its_flags_train_the_best(spmdp, tmp_path):
    flags = ["--agent", "sarsa", "--passes", 4, "--env", "context=2", "--grid", "rate=50,0.001,0.3"]
    report = json.loads(spmdp("tune", HANDWRITTEN, *flags, "--json").out)
    best, worse, failed = report["trials"]
    assert (best["settings"]["rate"], worse["settings"]["rate"]) == (0.3, 0.001)
    assert "diverged" in failed["error"]
    assert spmdp("tune", HANDWRITTEN, *flags).out.splitlines()[-1] == report["flags"]
    chosen = [*shlex.split(report["flags"]), "--env", "split=fit", "--out", tmp_path / "m"]
    assert spmdp("train", HANDWRITTEN, *chosen).code == 0
    assert evaluate(load(tmp_path / "m"), gym.make(HANDWRITTEN, split="dev")) == {
        "accuracy": best["score"]
    }


def test_tune_with_a_budget_of_steps_scores_what_train_gives_for_its_flags(spmdp, tmp_path):
    flags = ["--agent", "sarsa", "--steps", 3000, "--grid", "rate=0.3", "--json"]
    report = json.loads(spmdp("tune", HANDWRITTEN, *flags).out)
    chosen = [*shlex.split(report["flags"]), "--env", "split=fit", "--out", tmp_path / "m"]
    assert spmdp("train", HANDWRITTEN, *chosen).code == 0
    agent = load(tmp_path / "m")
    assert agent.train_steps < 3100
    score = evaluate(agent, gym.make(HANDWRITTEN, split="dev"))["accuracy"]
    assert score == report["trials"][0]["score"]


def test_tune_runs_the_default_grid_on_own_files_and_takes_own_agents(spmdp, tmp_path):
    (tmp_path / "train").write_text(column_text(tagged(12)), "utf-8")
    data = ["SeqLabel-v1", "--train", tmp_path / "train", "--json"]
    report = json.loads(spmdp("tune", *data, "--agent", "dagger", "--set", "margin=2").out)
    assert sorted(trial["settings"]["rate"] for trial in report["trials"]) == [1, 2, 4, 8]
    report = json.loads(
        spmdp("tune", *data, "--agent", f"{OWN}:Constant", "--grid", "action=2,4").out
    )
    assert report["flags"].endswith("--set action=4")  # O, the most frequent label.


@pytest.mark.parametrize("name", GRIDS)
def test_default_grids_hold_valid_settings(name):
    for key, values in GRIDS[name].items():
        assert [getattr(make_agent(name, **{key: v}).settings, key) for v in values] == list(values)


@pytest.mark.parametrize(
    ("metric", "perfect"), [("cer", 0), ("hits", 100), ("ser", 0), ("exact", 100)]
)
def test_the_best_trial_is_first_whichever_way_a_tasks_own_metric_goes(
    spmdp, erring_task, metric, perfect
):
    flags = ["--agent", f"{OWN}:Copier", "--grid", "sign=-1,1,0", "--metric", metric]
    best = json.loads(spmdp("tune", erring_task, *flags, "--json").out)["trials"][0]
    assert (best["settings"]["sign"], best["score"]) == (1, perfect)
    assert ("lower is better" in spmdp("tune", erring_task, *flags).out) == (perfect == 0)


def test_a_generator_is_ranked_by_its_perplexity(spmdp, tmp_path):
    (path := tmp_path / "text").write_text("".join(f"{' '.join(x)}\n" for x, _ in tagged(40)))
    flags = ["--train", path, "--agent", "dagger", "--passes", 2, "--grid", "rate=0.001,1"]
    report = json.loads(spmdp("tune", "Generate-Text-v0", *flags, "--json").out)
    fit = gym.make("Generate-Text-v0", train=path, split="fit").unwrapped
    wanted = [
        evaluate(make_agent("dagger", rate=rate).learn(fit, 2), fit.for_split("dev"))["perplexity"]
        for rate in (1, 0.001)
    ]
    assert report["metric"] == "perplexity" and wanted[0] < wanted[1]
    assert [trial["score"] for trial in report["trials"]] == pytest.approx(wanted)


def test_a_file_that_env_names_is_data_too(spmdp, tmp_path):
    flags = ["--env", f"train={tmp_path}/train", "--agent", "dagger", "--grid", "rate=1"]
    for count in (8, 12):
        (tmp_path / "train").write_text(column_text(tagged(count)), "utf-8")
        assert spmdp("tune", "SeqLabel-v1", *flags, "-o", tmp_path / "out").code == 0
    assert len(list((tmp_path / "out" / "jobs").iterdir())) == 2
