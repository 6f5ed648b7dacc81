"""Models that earlier versions saved open, and answer as they did. If one fails, fix the code."""

import sys

import gymnasium as gym
import pytest
from spmdp_agents import evaluate
from spmdp_agents.catalogue import AGENTS
from spmdp_agents.storage import model_file
from spmdp_agents.storage.migrate import migrated

from envs_registry import FAMILIES
from tests import own_data
from tests.fixtures import stored_models as models


@pytest.mark.parametrize("name", models.names())
def test_a_stored_model_gives_its_stored_answers(name, tmp_path, monkeypatch):
    monkeypatch.setenv("SPMDP_GYM_CACHE", str(tmp_path))
    wanted = models.stored(name)
    found = models.answers(models.opened(name), wanted["inputs"])
    assert found["outputs"] == wanted["outputs"]
    # An encoder's vectors are rounded to 16 bits, so another processor can move them further.
    tolerance = 1e-2 if "encoder" in name else 1e-4
    assert found.get("scores", []) == pytest.approx(wanted.get("scores", []), tolerance, tolerance)


@pytest.mark.parametrize("number", [1, 2])
def test_each_release_has_a_stored_model_of_every_family_and_agent(number):
    files = [model_file.read(path) for path in models.FOLDER.glob("*.spmdp")]
    files = [each for each in files if each["format"] == number]
    assert {each["family"] for each in files} ^ {*FAMILIES, "task", "gymnasium"} == {"diagnostics"}
    assert set(AGENTS) - {each["agent"] for each in files} == {"rloo", "vine"}  # All came later.


@pytest.mark.parametrize("release", ["", "@0.2.0"])
@pytest.mark.parametrize("name", ["words-oracle", "trees-greedy-path", "trees-greedy-structure"])
def test_a_stored_policy_that_reads_the_gold_output_scores_as_it_did(name, release, tmp_path):
    own_data.write_documents(tmp_path, 12)
    if name.startswith("words"):
        env, metric, score = gym.make("SeqLabel-v1", train=own_data.tagged(12)), "accuracy", 100
    else:
        env, metric, score = gym.make("TreeTransform-v1", train=tmp_path), "f_structure", 56.139
    assert evaluate(models.opened(name + release), env)[metric] == pytest.approx(score, 1e-4)


def negative_columns(problem):
    problem["columns"] = problem["content"]["columns"] = -1


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("letters", negative_columns),
        ("letters", lambda problem: problem["content"].update(columns=-1)),
        ("words", lambda problem: problem.update(columns=0)),
        ("words", lambda problem: problem.update(columns="1")),
        ("words-paper", lambda problem: problem["labels"].__setitem__(0, ["B"])),
        ("trees", lambda problem: problem.update(parts_per_leaf=10**30)),
        ("trees", lambda problem: problem["signatures"].__setitem__(0, ["p"])),
    ],
)
def test_a_family_refuses_a_state_that_would_fail_later(name, change):
    state = migrated(model_file.read(models.FOLDER / f"{name}.spmdp"))["problem"]
    change(state)
    with pytest.raises(ValueError, match=r"columns|labels|parts_per_leaf|vocabulary"):
        type(models.opened(name).problem).from_state(state)


@pytest.mark.skipif(sys.platform == "win32", reason="its limits are POSIX's")
def test_mutated_models_predict_or_are_refused():
    from benchmarks.fuzz_models import fuzz

    assert (
        fuzz(300, seed=1, only=["letters", "words", "words-svm", "trees", "trees-names", "parsing"])
        == []
    )
