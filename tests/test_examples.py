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


def mean_returns(name, seed, monkeypatch, capsys):
    """Run an example at whole size, and read its lines of `POLICY MEAN +/- ERROR`."""
    monkeypatch.setattr(sys, "argv", [name, "--seed", str(seed)])
    runpy.run_path(str(EXAMPLES[0].with_name(name)), run_name="__main__")
    rows = (line.rsplit(maxsplit=3) for line in capsys.readouterr().out.splitlines())
    return {policy: float(mean) for policy, mean, _, _ in rows}


@pytest.mark.full
def test_sarsa_balances_the_pole(monkeypatch, capsys):
    means = mean_returns("cartpole.py", 0, monkeypatch, capsys)
    assert means["sarsa"] >= 475 > means["random"]


@pytest.mark.full
def test_sarsa_boxes_better_than_any_policy_that_ignores_the_game(monkeypatch, capsys):
    """One seed's score has a standard deviation of 7, so this takes the mean of three."""
    runs = [mean_returns("atari.py", seed, monkeypatch, capsys) for seed in range(3)]
    means = {policy: sum(run[policy] for run in runs) / len(runs) for policy in runs[0]}
    learned = means.pop("sarsa")
    assert len(means) == 1 + 18  # Random play, and each action repeated.
    assert learned > max(means.values())
