import csv
import itertools
import json

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import compare, make_agent
from spmdp_agents.experiments import scores, suites
from spmdp_agents.experiments.jobs import label
from spmdp_agents.experiments.suites import BUNDLED, SUITES, Case, bundled_runs

from envs_registry import ENVS
from spmdp_gym import InputError

CONSTANT = "tests.agents.experiments.own_agents:Constant"
LETTERS = "SeqLabel-HandwrittenUnseen-v0"


def keep_only(monkeypatch, suite, wanted):
    monkeypatch.setitem(SUITES, suite, list(filter(wanted, SUITES[suite])))


def finals(curves):
    return [next(iter(curve[-1].scores["test"].values())) for curve in curves.values()]


def test_a_suite_sets_each_envs_steps_and_scores_a_fixed_sample(monkeypatch):
    monkeypatch.setitem(SUITES, "suite-v1", [Case("SeqLabel-Handwritten-v0", 64, 1)])
    found = compare("suite-v1", "sarsa", seeds=1)
    test = gym.make("SeqLabel-Handwritten-v0", split="test").unwrapped.examples
    index = np.random.RandomState(0).permutation(len(test))[0]
    agent = make_agent("sarsa").learn(gym.make("SeqLabel-Handwritten-v0"), steps=64)
    right = np.equal(agent.predict([test.inputs[index]])[0], test.golds[index])
    assert found.runs[-1]["steps"] == 64
    assert found.scores[0]["mean"] == pytest.approx(100 * right.mean())


@pytest.mark.parametrize("suite", ["suite-v1", "suite-v2"])
def test_a_suite_spans_the_families(suite):
    families = {ENVS[case.env].family for case in SUITES[suite]}
    assert families == {"labelling", "trees", "parsing", "alignment", "simplification"}


@pytest.mark.parametrize("suite", BUNDLED)
def test_every_env_has_five_bundled_runs_of_every_agent_that_takes_part(suite):
    runs = bundled_runs(suite)
    assert list(runs) == [label(case.env, case.keywords) for case in SUITES[suite]]
    for case, agents in zip(SUITES[suite], runs.values(), strict=True):
        wanted = [label(*entry) for entry in BUNDLED[suite]]
        assert list(agents) == (wanted[:4] if case.track == "per-episode" else wanted)
        for _, curves in agents.values():
            assert list(curves) == [0, 1, 2, 3, 4]
            ends = [curve[-1] for curve in curves.values()]
            assert all(case.steps <= end.steps < 1.7 * case.steps for end in ends)
            assert all(list(end.scores["test"]) == [case.metric] for end in ends)


def test_no_env_of_the_suite_is_saturated_and_each_tells_its_best_agent_from_its_worst():
    for case, agents in zip(SUITES["suite-v2"], bundled_runs("suite-v2").values(), strict=True):
        values = np.array([finals(curves) for _, curves in agents.values()])
        values = 100 - values if case.metric == "aer" else values
        assert values.max() < 97, case  # Scaling only lowers a score.
        worst, *_, best = sorted(map(scores.mean, values))
        assert worst.high < best.low, case


def test_every_diagnostic_is_solved_at_level_0_and_some_agent_fails_at_level_9():
    for case, agents in zip(
        SUITES["diagnostics"], bundled_runs("diagnostics").values(), strict=True
    ):
        means = [np.mean(finals(curves)) for _, curves in agents.values()]
        assert case.keywords["level"] != 0 or max(means) == 100
        assert case.keywords["level"] != 9 or min(means) < 70


def test_a_new_agent_is_set_beside_the_bundled_runs_in_both_tracks(monkeypatch, spmdp, tmp_path):
    keep_only(monkeypatch, "suite-v2", lambda case: case.env == LETTERS)
    flags = ["--agent", "dagger", "--agent", CONSTANT, "--seeds", 2, "--json", "-o", tmp_path]
    code, out, err = spmdp("compare", "suite", *flags)
    assert code == 0, err
    found = json.loads(out)
    tracks = {
        track: [(row["agent"], row["seeds"], row["bundled"]) for row in rows]
        for track, rows in itertools.groupby(found["scores"], lambda row: row["track"])
    }
    rewarded = [(name, 5, True) for name in ("sarsa", "olpomdp", "rloo", "vine")]
    taught = [(name, 5, True) for name in ("searn", "lols", "laso", "incremental")]
    assert tracks == {
        "per-decision": [("dagger", 2, False), (CONSTANT, 2, False), *rewarded, *taught],
        "per-episode": [(CONSTANT, 2, False), *rewarded],
    }
    # Two seeds of three agents and tracks, and the random policy and the oracle in each track.
    assert len(list((tmp_path / "jobs").iterdir())) == 2 * 3 + 2 * 2
    chances = {row["probability"] for row in found["improvement"] if row["agent"] == CONSTANT}
    assert chances == {0}
    # The run of an agent of ours here is the run that was bundled.
    _, curves = bundled_runs("suite-v2")[f"{LETTERS},reward=per-decision"]["dagger"]
    assert found["scores"][0]["mean"] == pytest.approx(np.mean(finals(curves)[:2]), abs=0.5)
    assert "on suite-v2" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("change", [{"steps": 500}, {"split": "dev"}])
def test_bundled_runs_are_left_out_under_another_budget_or_split(monkeypatch, change):
    keep_only(monkeypatch, "diagnostics", lambda case: case.keywords["level"] == 0)
    found = compare("diagnostics", "lols", seeds=1, **change)
    assert {row["agent"] for row in found.scores} == {"lols"}


def test_reward_chooses_a_track(monkeypatch):
    keep_only(monkeypatch, "suite-v2", lambda case: case.env == LETTERS)
    track = ("suite", {"reward": "per-episode"})
    found = compare([track, track], "vine", seeds=1, steps=300)
    assert [row["env"] for row in found.scores] == [f"{LETTERS},reward=per-episode"]
    with pytest.raises(InputError, match="rewards alone"):
        compare(track, "dagger")
    for name, keywords in ("suite", {"reward": "sparse"}), ("suite-v1", track[1]):
        with pytest.raises(InputError, match="reward"):
            compare((name, keywords), "vine")


def test_the_sweep_names_where_an_agent_fails_and_repeats_the_bundled_runs(spmdp, tmp_path):
    flags = ["--agent", "lols", "--set", "passes=10", "--seeds", 1, "-o", tmp_path]
    code, out, err = spmdp("compare", "diagnostics", *flags)
    assert code == 0, err
    assert len(out.splitlines()) == 1 + 6 + 2
    report = (tmp_path / "report.md").read_text("utf-8")
    sections = {each.partition("\n")[0]: each for each in report.split("\n## ")}
    assert "**lols** solves every level" in sections["Oracle"]
    assert "learn from rewards, the best solve 5: sarsa." in sections["Noise"]
    assert "first falls short at level 1 (steps from a decision" in sections["Lookahead"]
    assert (tmp_path / "report.html").read_text("utf-8").count('src="data:image/png') == 1 + 6
    with (tmp_path / "runs.csv").open() as stream:
        rows = [row for row in csv.DictReader(stream) if row["seed"] == "0"]
    ours, theirs = (
        list({row["env"]: float(row["value"]) for row in rows if row["agent"] == agent}.values())
        for agent in ("lols", "lols (bundled)")
    )
    # Another processor may round differently, which can tip a few runs.
    assert len(ours) == 60 and np.isclose(ours, theirs, atol=0.01).mean() > 0.8


@pytest.mark.full
@pytest.mark.parametrize("agent", [name for name, _ in BUNDLED["suite-v2"]])
def test_the_bundled_runs_are_those_of_todays_agents(agent, monkeypatch):
    keep_only(monkeypatch, "suite-v2", lambda case: case.env == LETTERS)
    for row in compare("suite", agent).scores:
        _, curves = suites.bundled_runs("suite-v2")[row["env"]][row["agent"]]
        _, low, high = scores.mean(finals(curves))
        assert low - 0.2 < row["mean"] < high + 0.2, "Run `make bundled-runs`."
