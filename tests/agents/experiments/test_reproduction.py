import csv
import json
import statistics
from pathlib import Path

import pytest
from spmdp_agents.experiments import paper
from spmdp_agents.experiments.jobs import Point, Result
from spmdp_agents.experiments.report import PAGES, write_report
from spmdp_agents.experiments.reproduction import _file_names, render, sections, seeded_jobs
from spmdp_agents.experiments.sections import Numbers

OWN = "tests.agents.experiments.own_agents"
HANDWRITTEN = "SeqLabel-Handwritten-v0"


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
    monkeypatch.setattr(paper, "LABELLING_CORPORA", ("Missing", "Handwritten"))
    for table in ("_TABLE_1", "_TABLE_2", "_TABLE_3"):
        monkeypatch.setattr(paper, table, getattr(paper, table)[1:3])
    flags = ["--quick", "--seeds", 2, "--agent", f"{OWN}:Broken", "--out", tmp_path]
    assert spmdp("reproduce", "table3", *flags).code == 1
    with (tmp_path / "table3.csv").open() as stream:
        row = next(r for r in csv.DictReader(stream) if r["row"] == "Handwritten")
    stored = [json.loads(path.read_text()) for path in (tmp_path / "jobs").iterdir()]
    ours = [s for s in stored if s["job"]["agent"] == "sarsa" and not s["job"]["keywords"]]
    values = [Point(*each["result"]["curve"][-1]).scores["test"]["accuracy"] for each in ours]
    mean, spread = statistics.mean(values), statistics.stdev(values)
    numbers = [float(row[key]) for key in ("mean", "spread", "seeds", "published", "difference")]
    assert numbers == pytest.approx([mean, spread, 2, 75.2, mean - 75.2])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f"<strong>{mean:.2f}</strong> ± {spread:.2f} (75.20, {mean - 75.2:+.2f})" in page
    assert "This is a quick run" in page
    assert "RuntimeError: &lt;b&gt;boom&lt;/b&gt; | *" in page


def test_seeds_for_one_table_repeat_its_jobs_wherever_they_are_shown():
    seeds = {
        name: set(map(len, seeded_jobs(sections(), [name], 3, ["table6"], False).values()))
        for name in ("table3", "table6", "rich-trees")
    }
    assert seeds == {"table3": {1}, "table6": {3}, "rich-trees": {1, 3}}


def test_the_results_page_is_from_these_jobs():
    runs = seeded_jobs(sections(), sections(), 3, ["table3", "table6"], False)
    page = (Path(__file__).parents[3] / "docs" / "results.md").read_text("utf-8")
    assert f"from {sum(map(len, runs.values()))} jobs" in page


def made_up(value):
    """Every section's results, with `value(cell)` as each score and time."""
    results = {}
    for section in sections().values():
        for _, _, cell in section.cells():
            settings = {"passes": 100 * cell.job.effort} | dict(cell.job.settings)
            (result,) = results.setdefault(cell.job, [Result([Point(0, 0, {})], {}, settings)])
            result.curve[0].scores.setdefault(cell.split, {})[cell.metric] = value(cell)
    return Numbers(results)


def as_the_paper_says(cell):
    job, slow = cell.job, cell.job.agent in ("crf", "pcfg-me")
    if cell.metric in ("predict_seconds", "examples"):
        return 500 if slow or cell.metric == "examples" else 1
    if "beta" in job.settings:
        return 50 + job.settings["beta"] * (1 if job.keywords else -1)
    if "passes" in job.settings:
        needed = 300 if job.keywords else 1 if job.agent == "searn" else 30
        return 90 if job.settings["passes"] >= needed else 10
    return 50 + (job.keywords == paper.FREE) - str(job.agent).startswith("greedy")


@pytest.mark.parametrize(("value", "holds"), [(as_the_paper_says, True), (lambda _: 90, False)])
def test_each_claim_follows_the_numbers(value, holds):
    numbers = made_up(value)
    assert [claim.check(numbers)[0] for claim in sections()["claims"].claims] == [holds] * 8


def test_the_page_holds_every_figure_and_labels_the_stand_ins(tmp_path):
    texts, files = render(sections(), made_up(as_the_paper_says))
    write_report(tmp_path, texts, files)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<img") == page.count('src="data:image/png;base64,iVBOR') == 5
    for ours, theirs in paper.STAND_INS.items():
        assert (f"{ours} (<em>stand-in</em>" in page) == (theirs is not None)
    assert sorted([*PAGES, *files]) == sorted(_file_names(sections()))


@pytest.mark.full
@pytest.mark.corpus("conll2002", "articles", "ud-english-ewt", "hansards", "compression")
def test_a_quick_run_of_everything_has_no_failure(spmdp, tmp_path):
    assert spmdp("reproduce", "--quick", "--out", tmp_path).code == 0
    assert "failed" not in (tmp_path / "report.md").read_text("utf-8")
