import csv
import json
import shlex
import statistics

import gymnasium as gym
import pytest
from spmdp_agents import evaluate, load, make_agent
from spmdp_agents.experiments import documents, sequences
from spmdp_agents.experiments.exhibit import Outcomes
from spmdp_agents.experiments.report import report_files, report_names
from spmdp_agents.experiments.reproduction import exhibits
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
    ("command", "message"),
    [
        (f"tune {HANDWRITTEN} --agent random", "--grid"),
        (f"tune {HANDWRITTEN} --agent sarsa --grid gamma=1,2", "discount"),
        ("tune Nothing-v0 --agent sarsa", HANDWRITTEN),
        ("reproduce table9 --out out", "table1, table2"),
        ("reproduce table1 --out out --seeds-for table9", "table1, table2"),
        ("reproduce table1 --out out --seeds 0", "at least 1"),
        (f"reproduce table3 --out out --agent {OWN}:Missing", "must be a class"),
    ],
)
def test_a_mistake_is_reported_before_any_job(spmdp, tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    code, _, err = spmdp(*command.split())
    assert (code, len(err.splitlines())) == (2, 1)
    assert message in err


def test_reproduce_reports_means_differences_and_failures(spmdp, tmp_path, monkeypatch):
    monkeypatch.setenv("SPMDP_GYM_DATA", str(tmp_path / "none"))
    monkeypatch.setattr(sequences, "CORPORA", ("Missing", "Handwritten"))
    for table in ("_TABLE_1", "_TABLE_2", "TABLE_3"):
        monkeypatch.setattr(sequences, table, getattr(sequences, table)[1:3])
    flags = ["--quick", "--seeds", 2, "--agent", f"{OWN}:Broken", "--out", tmp_path]
    assert spmdp("reproduce", "table3", *flags).code == 1
    with (tmp_path / "table3.csv").open() as stream:
        row = next(r for r in csv.DictReader(stream) if r["row"] == "Handwritten")
    stored = [json.loads(path.read_text()) for path in (tmp_path / "jobs").iterdir()]
    ours = [s for s in stored if s["job"]["agent"] == "sarsa" and not s["job"]["keywords"]]
    values = [each["result"]["scores"]["test"]["accuracy"] for each in ours]
    mean, spread = statistics.mean(values), statistics.stdev(values)
    numbers = [float(row[key]) for key in ("mean", "spread", "seeds", "published", "difference")]
    assert numbers == pytest.approx([mean, spread, 2, 75.2, mean - 75.2])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f"<strong>{mean:.2f}</strong> ± {spread:.2f} (75.20, {mean - 75.2:+.2f})" in page
    assert "This is a quick run" in page
    assert "RuntimeError: &lt;b&gt;boom&lt;/b&gt; | *" in page


def test_seeds_for_one_table_repeat_its_jobs_wherever_they_are_shown():
    known = exhibits()
    outcomes = Outcomes(3, quick=False, repeated=[known["table6"]])
    seeds = {
        name: {len(outcomes.jobs(cell.job)) for _, _, cell in known[name].cells()}
        for name in ("table3", "table6", "rich-trees")
    }
    assert seeds == {"table3": {1}, "table6": {3}, "rich-trees": {1, 3}}


def made_up(value):
    """Every exhibit's results, with `value(job)` as each score and time."""
    outcomes, results = Outcomes(1, quick=False), {}
    for exhibit in exhibits().values():
        for _, _, cell in exhibit.cells():
            result = results.setdefault(cell.job.key, {"scores": {}})
            result["scores"].setdefault(cell.split, {})[cell.metric] = value(cell)
            result["settings"] = {"passes": 100 * cell.job.effort} | dict(cell.job.settings)
    outcomes.results = results
    return outcomes


def as_the_paper_says(cell):
    job, slow = cell.job, cell.job.agent in ("crf", "pcfg-me")
    if cell.metric in ("predict_seconds", "examples"):
        return 500 if slow or cell.metric == "examples" else 1
    if "beta" in job.settings:
        return 50 + job.settings["beta"] * (1 if job.keywords else -1)
    if "passes" in job.settings:
        needed = 300 if job.keywords else 1 if job.agent == "searn" else 30
        return 90 if job.settings["passes"] >= needed else 10
    return 50 + (job.keywords == sequences.FREE) - str(job.agent).startswith("greedy")


@pytest.mark.parametrize(("value", "holds"), [(as_the_paper_says, True), (lambda _: 90, False)])
def test_each_claim_follows_the_numbers(value, holds):
    outcomes = made_up(value)
    assert [claim.check(outcomes)[0] for claim in exhibits()["claims"].claims] == [holds] * 8


def test_the_page_holds_every_figure_and_labels_the_stand_ins():
    files = report_files(exhibits(), made_up(as_the_paper_says), [])
    page = files["report.html"]
    assert page.count("<img") == page.count('src="data:image/png;base64,iVBOR') == 5
    for ours, theirs in documents.STAND_INS.items():
        assert (f"{ours} (<em>stand-in</em>" in page) == (theirs is not None)
    assert sorted(files) == sorted(report_names(exhibits()))


@pytest.mark.full
@pytest.mark.corpus("conll2002", "articles", "ud-english-ewt", "hansards", "compression")
def test_a_quick_run_of_everything_has_no_failure(spmdp, tmp_path):
    assert spmdp("reproduce", "--quick", "--out", tmp_path).code == 0
    assert "failed" not in (tmp_path / "report.md").read_text("utf-8")
