"""Every family and every command, briefly, with no extra and no corpus.

`tools/check_wheel.py` runs this against base installs of the wheel.
"""

import io
import json
import sys

import gymnasium as gym
import pytest
from spmdp_agents import Dagger, evaluate, load

import spmdp_gym
from envs_registry import ENVS, FAMILIES
from tests.own_data import own_keywords
from tests.tasks.alignment import test_env as alignment
from tests.tasks.generation import generated
from tests.tasks.simplification import test_env as simplification

LETTERS = "SeqLabel-Handwritten-v0"
IDS = {entry.family: env_id for env_id, entry in ENVS.items()}  # The last, for own data if any.
GENERATED = generated.keywords()


@pytest.fixture(autouse=True)
def _base_install(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPMDP_GYM_DATA", str(tmp_path / "no corpora"))
    for module in ("torch", "transformers", "sklearn", "pycrfsuite", "distributed"):
        if module not in sys.modules:
            monkeypatch.setitem(sys.modules, module, None)


def file_flags(family, folder):
    """The flags of `train` for a family's own files, which are written into `folder`."""
    if family not in ("alignment", "simplification"):
        paths = own_keywords(family, folder)
        return ["--train", paths["train"], "--test", paths["test"]]
    made_up = (alignment if family == "alignment" else simplification).made_up
    for seed, (name, count) in enumerate({"train": 40, "test": 8, "bitext": 200}.items()):
        (folder / name).write_text("".join(made_up(count, seed)), "utf-8")
    bitext = ["--env", "bitext=bitext"] * (family == "alignment")
    return ["--env", "corpus=none", *bitext, "--train", "train", "--test", "test"]


WITH_FILES = [name for name in FAMILIES if IDS[name] not in GENERATED and name != "diagnostics"]


@pytest.mark.parametrize("family", WITH_FILES)
def test_a_family_trains_scores_predicts_and_replays_on_files(family, spmdp, tmp_path):
    flags = file_flags(family, tmp_path)
    trained = spmdp("train", IDS[family], *flags, "--out", "model", "--json")
    assert trained.code == 0, trained.err
    scores, test = json.loads(trained.out)["test"], flags[-1]
    assert scores["aer"] < 10 if family == "alignment" else min(scores.values()) > 90
    assert json.loads(spmdp("evaluate", "model", "--test", test, "--json").out)["test"] == scores
    predicted = spmdp("predict", "model", "test/input/0.html" if family == "trees" else test)
    assert (predicted.code, bool(predicted.out)) == (0, True), predicted.err
    assert spmdp("replay", "model", "--test", test, "-o", "page.html").code == 0
    assert "example 0" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("env_id", GENERATED)
def test_a_generator_learns_and_loads(env_id):
    train, test = (gym.make(env_id, split=s, **GENERATED[env_id]) for s in ("train", "test"))
    agent = Dagger().learn(train, passes=10)
    agent.save("model")
    scores = evaluate(load("model"), test)
    assert scores == evaluate(agent, test)
    assert scores["f1"] > 70 if "Caption" in env_id else scores["perplexity"] < 3


def test_sample_prints_text_and_draws_kanji(spmdp, tmp_path):
    for name, env_id in {"text": "Generate-Text-v0", "kanji": "Generate-Kanji-v0"}.items():
        Dagger().learn(gym.make(env_id, **GENERATED[env_id]), passes=10).save(name)
    assert spmdp("sample", "text", "--prime", "The cat", "-n", 2).out.count("The cat") == 2
    assert spmdp("sample", "kanji", "-n", 4, "-o", "sheet.png").code == 0
    assert (tmp_path / "sheet.png").read_bytes().startswith(b"\x89PNG")


def test_the_commands_that_inform(spmdp):
    assert spmdp("--version").out == f"spmdp-gym {spmdp_gym.__version__}\n"
    assert "reproduce" in spmdp("--help").out
    assert "--passes" in spmdp("train", "--help").out
    assert all(env_id in spmdp("list").out for env_id in IDS.values())
    assert "ocr-letters (bundled)" in spmdp("data").out
    assert "conll2002.zip\thttps://" in spmdp("data", "files", "conll2002").out
    assert "bundled" in spmdp("data", "download", LETTERS).out
    assert "ready" in spmdp("data", "prepare", LETTERS).out


@pytest.mark.parametrize("command", ["train", "train Nothing-v0", f"train {LETTERS} --passes x"])
def test_a_mistake_is_one_line(command, spmdp):
    code, out, err = spmdp(*command.split())
    assert (code, out, len(err.splitlines())) == (2, "", 1)


def test_play_with_the_oracle(spmdp, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(":hint\n:auto\n"))
    assert "loss 0," in spmdp("play", LETTERS, "--index", 0).out


def test_tune_finds_the_better_rate(spmdp):
    flags = ["--agent", "sarsa", "--passes", 3, "--grid", "rate=0.001,0.3", "--json"]
    assert json.loads(spmdp("tune", LETTERS, *flags).out)["trials"][0]["settings"]["rate"] == 0.3


@pytest.mark.full
def test_reproduce_writes_a_report_with_its_figure(spmdp, tmp_path):
    assert spmdp("reproduce", "figure4", "--quick", "--out", "out").code == 0
    assert "Figure 4" in (tmp_path / "out/report.html").read_text("utf-8")
    assert (tmp_path / "out/figures/figure4.png").read_bytes().startswith(b"\x89PNG")
