"""Runs every example at small size. Their thresholds are tested beside what they show."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parent.parent / "examples").glob("*.py"))
NEEDS_A_MODEL = "grpo_labelling.py"  # language/test_grpo.py builds it one.


@pytest.mark.parametrize(
    "example", [p for p in EXAMPLES if p.name != NEEDS_A_MODEL], ids=lambda path: path.name
)
def test_an_example_runs_and_reports(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(example), "--small"])
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out.strip()


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "learner", "least"), [("cartpole.py", "sarsa", 475), ("atari.py", "olpomdp", 320)]
)
def test_a_linear_agent_learns_another_environment(name, learner, least, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(EXAMPLES[0].with_name(name)), run_name="__main__")
    means = dict(line.split()[:2] for line in capsys.readouterr().out.splitlines())
    assert float(means[learner]) >= least > float(means["random"])
