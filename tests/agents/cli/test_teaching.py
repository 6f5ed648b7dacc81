import io
import json
import os
import signal
import subprocess
import sys

import gymnasium as gym
import pytest
from spmdp_agents import Sarsa, load

from tests.own_data import own_keywords
from tests.own_tasks import EXAMPLE

TASK = f"{EXAMPLE}:WordOrder-v0"
LETTERS = "SeqLabel-Handwritten-v0"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def test_every_command_works_on_a_registered_task(spmdp, monkeypatch, tmp_path):
    trained = json.loads(spmdp("train", TASK, "--out", "m", "--json").out)
    assert trained["test"]["accuracy"] > 98
    for task in (TASK, f"{EXAMPLE}:WordOrder"):
        scored = json.loads(spmdp("evaluate", "m", "--task", task, "--json").out)
        assert scored["test"] == trained["test"]
    assert spmdp("replay", "m", "--task", TASK, "--index", 3, "-o", "p.html").code == 0
    assert "WordOrder-v0 (test), example 3" in (tmp_path / "p.html").read_text("utf-8")
    monkeypatch.setattr("sys.stdin", io.StringIO(":why\n:auto\n"))
    played = spmdp("play", TASK, "--model", "m", "--seed", 1)
    assert played.code == 0 and " before " in played.out and "loss 0," in played.out


def test_a_name_in_a_model_file_is_never_imported(spmdp, tmp_path):
    (tmp_path / "planted.py").write_text("open('imported', 'w')")
    spmdp("train", TASK, "--passes", 1, "--out", "m")
    agent = load("m")
    agent.origin["id"] = "planted:WordOrder-v0"
    agent.save("m")
    for command in (["evaluate", "m"], ["replay", "m", "-o", "p.html"]):
        assert "--task" in spmdp(*command).err
        assert "register_task" in spmdp(*command, "--task", f"{EXAMPLE}:WordOrder").err
    assert not (tmp_path / "imported").exists()


def test_replay_on_own_files(spmdp, tmp_path):
    paths = own_keywords("labelling", tmp_path)
    Sarsa().learn(gym.make("SeqLabel-v1", **paths), 1).save("m")
    assert spmdp("replay", "m", "--test", paths["test"], "-o", "p.html").code == 0
    assert "sarsa on test, example 0" in (tmp_path / "p.html").read_text("utf-8")
    assert '"autoplay":false' in (tmp_path / "p.html").read_text("utf-8")
    assert spmdp("replay", "m", "--test", paths["test"], "-o", "p.html", "--autoplay").code == 0
    assert '"autoplay":true' in (tmp_path / "p.html").read_text("utf-8")
    for flags, message in [
        (["-o", "q.html"], "Pass --test"),
        (["-o", "q.html", "--test", paths["test"], "--index", -1], "outside 0..7"),
        (["-o", "m", "--test", paths["test"]], "overwrite"),
        (["-o", "no/q.html", "--test", paths["test"]], "cannot be written"),
    ]:
        result = spmdp("replay", "m", *flags)
        assert result.code == 2 and message in result.err
    assert not (tmp_path / "q.html").exists()


def test_play_follows_the_models_settings(spmdp, monkeypatch):
    Sarsa().learn(gym.make(LETTERS, order="free"), steps=100).save("m")
    monkeypatch.setattr("sys.stdin", io.StringIO("2: m\n"))
    assert "Played 2: m. Reward: +1" in spmdp("play", LETTERS, "--model", "m", "--index", 0).out
    assert "order=free" in spmdp("play", LETTERS, "--model", "m", "--env", "order=right").err
    assert "is for labelling" in spmdp("play", TASK, "--model", "m").err


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nowhere:A-v0", "no module nowhere"),
        ("no/where.py:A-v0", "no such file"),
        ("..:A-v0", "not the name of a module"),
        ("random:A-v0", "another module random"),
        (f"{EXAMPLE}:Typo-v0", "WordOrder-v0"),
    ],
)
def test_a_wrong_name_is_explained(name, message, spmdp, tmp_path):
    (tmp_path / "random.py").touch()
    result = spmdp("play", name)
    assert result.code == 2 and message in result.err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("interrupt", [False, True])
def test_play_ends_cleanly_in_a_terminal(interrupt):
    keyboard, terminal = os.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "spmdp_agents", "play", TASK],
        stdin=terminal,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.write(keyboard, b"\xff\n")
    assert any(b"No legal action" in line for line in process.stdout)
    if interrupt:
        process.send_signal(signal.SIGINT)
        # Python heeds a signal that lands between the prompt and the read once that read returns.
        os.write(keyboard, b"\n")
    else:
        os.write(keyboard, b"\x04")
    _, errors = process.communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert (process.returncode, errors) == (130 * interrupt, b"")
