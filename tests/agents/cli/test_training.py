"""`spmdp train` when it is stopped, killed, out of disk, or going on from a model."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from spmdp_agents import Dagger, load
from spmdp_agents.storage import model_file

from tests.fixtures import stored_models
from tests.own_data import column_text, tagged, write_documents

TRAIN = ["train", "SeqLabel-v1", "--train", "train.txt"]
SARSA = [*TRAIN, "--agent", "sarsa", "--set", "batch_size=4", "--passes", "9"]

# A shell's background jobs start with Ctrl-C ignored.
PRELUDE = """
import os, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
from spmdp_agents import cli
from spmdp_agents.training import checkpoints, run

def at_pass(number, action):
    count, actions = run.Run.count, [action]
    def counting(self, steps, losses):
        count(self, steps, losses)
        if self.time >= number and actions:
            actions.pop()()
    run.Run.count = counting
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.txt").write_text(column_text(tagged(30)), "utf-8")


def process(setup, *arguments):
    command = [sys.executable, "-c", f"{PRELUDE}\n{setup}\ncli.main()", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)


def files():
    return sorted(path.name for path in Path().iterdir())


def test_a_run_survives_sigterm_and_a_kill_in_the_middle_of_a_save(spmdp):
    spmdp(*SARSA, "--out", "unbroken")
    stop = process("at_pass(2.5, lambda: os.kill(os.getpid(), signal.SIGTERM))", *SARSA, "-o", "m")
    assert stop.returncode == 130
    assert stop.stderr.endswith("so far is in m. To go on, add --resume to this command.\n")
    model, first = Path("m").read_bytes(), model_file.read(Path("m.checkpoint"))["steps"]
    assert 2.5 <= load("m").history[-1]["passes"] < 3

    setup = (
        "checkpoints.INTERVAL, checkpoints.SHARE = 0, 1e9\n"
        "at_pass(4.5, lambda: setattr(os, 'fsync', lambda _: os.kill(os.getpid(), signal.SIGKILL)))"
    )
    assert process(setup, *SARSA, "--out", "m", "--resume").returncode == -signal.SIGKILL
    assert Path("m").read_bytes() == model
    assert model_file.read(Path("m.checkpoint"))["steps"] > 1.5 * first

    other = spmdp(*SARSA, "--out", "m", "--resume", "--seed", 1)
    assert (other.code, len(other.err.splitlines())) == (2, 1) and "seed was 0, not 1" in other.err
    assert spmdp(*SARSA, "--out", "m", "--resume").code == 0
    assert Path("m").read_bytes() == Path("unbroken").read_bytes()
    assert "m.checkpoint" not in files()


def test_a_disk_that_fills_during_a_save_leaves_the_old_model(spmdp):
    spmdp(*TRAIN, "--out", "m")
    before = Path("m").read_bytes()
    setup = "import resource\n"
    setup += "at_pass(8.9, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)))"
    full = process(setup, *SARSA, "--out", "m")
    assert (full.returncode, "Traceback" in full.stderr) == (2, False)
    assert full.stderr.endswith("m: cannot be written (File too large).\n")
    assert (Path("m").read_bytes(), files()) == (before, ["m", "train.txt"])


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_during_the_last_save_does_not_stop_a_finished_run(spmdp, name):
    spmdp(*SARSA, "--out", "unbroken")
    setup = (
        f"at_pass(9, lambda: setattr(os, 'fsync', lambda _: signal.raise_signal(signal.{name})))"
    )
    assert process(setup, *SARSA, "--out", "m").returncode == 0
    assert Path("m").read_bytes() == Path("unbroken").read_bytes()


def test_resuming_a_finished_run_never_replaces_its_model_with_a_worse_one(spmdp):
    spmdp(*SARSA, "--out", "m")
    finished = Path("m").read_bytes()
    for at in (2, 4):
        setup = f"at_pass({at}, lambda: signal.raise_signal(signal.SIGINT))"
        stop = process(setup, *SARSA, "--out", "m", "--resume")
        assert (stop.returncode, Path("m").read_bytes()) == (130, finished)
        assert "learned for longer" in stop.stderr


def test_ctrl_c_ends_a_solver_that_never_returns_to_python():
    setup = (
        "from spmdp_agents.baselines import classifiers\n"
        "def solve(*_, **__):\n"
        "    os.system(f'(sleep 0.1; kill -INT {os.getpid()}) &')\n"
        "    sum(range(10**12))\n"
        "classifiers.fit_svm = solve"
    )
    stop = process(setup, *TRAIN, "--agent", "svm", "--out", "m")
    assert (stop.returncode, files()) == (-signal.SIGINT, ["train.txt"])


def test_resuming_with_no_checkpoint_starts_and_says_so(spmdp, caplog):
    assert spmdp(*SARSA, "--out", "m", "--resume").code == 0
    assert "no checkpoint" in caplog.text and files() == ["m", "train.txt"]
    assert spmdp(*SARSA, "--out", os.devnull).code == 0


def test_from_goes_on_as_a_second_call_of_learn_does(spmdp):
    spmdp(*TRAIN, "--agent", "dagger", "--passes", 2, "--set", "margin=2", "--out", "m")
    assert spmdp(*TRAIN, "--from", "m", "--set", "rate=0.1", "--out", "more").code == 0
    env = gym.make("SeqLabel-v1", train="train.txt")
    Dagger(margin=2).learn(env, 2).learn(env, 2, rate=0.1).save("wanted")
    assert Path("more").read_bytes() == Path("wanted").read_bytes()


def test_from_takes_another_learner_and_other_data(spmdp, caplog):
    spmdp(*TRAIN, "--agent", "dagger", "--out", "m")
    new = [(["Lima", "left", "Paris"], ["B-PER", "O", "B-LOC"]), (["Zut"], ["B-NEW"])]
    Path("new.txt").write_text(column_text(new * 9), "utf-8")
    flags = ["--from", "m", "--agent", "laso", "--out", "more", "--test", "new.txt", "--json"]
    report = json.loads(spmdp("train", "SeqLabel-v1", "--train", "new.txt", *flags).out)
    assert (report["agent"], report["test"]["accuracy"]) == ("laso", 100)
    assert "gains the labels B-NEW" in caplog.text
    assert load("more").predict([["Ada", "Byron", "loves"]]) == [["B-PER", "I-PER", "O"]]


def test_from_remembers_the_keywords_of_a_built_in_env(spmdp, caplog):
    letters = ["train", "SeqLabel-Handwritten-v0", "--passes", 1, "--env", "split=dev"]
    spmdp(*letters, "--env", "context=1", "--out", "m")
    assert spmdp(*letters, "--from", "m", "--out", "more").code == 0
    assert load("more").origin == load("m").origin and "vocabulary" not in caplog.text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--resume", "needs the --out"),
        ("--resume --out m --agent ppo", "ppo keeps no checkpoints"),
        ("--out -", "needs a file"),
        ("--out .", "is a folder"),
        ("--from words-crf", "crf always starts afresh"),
        ("--from words --agent crf", "crf cannot go on from the weights of laso"),
        ("--from words --env order=free", "order cannot be changed"),
        ("--from words-recurrent --set hidden=9", "change the shape"),
        ("--from parsing", "The model is for parsing"),
    ],
)
def test_a_mistake_is_one_line(spmdp, flags, message):
    if "--from" in flags:
        name = flags.split()[1]
        Path(name).write_bytes((stored_models.FOLDER / f"{name}.spmdp").read_bytes())
    code, out, err = spmdp(*TRAIN, *flags.split())
    assert (code, out, len(err.splitlines())) == (2, "", 1) and message in err


@pytest.mark.parametrize(
    "command",
    [
        "train SeqLabel-v1 --train train.txt --out link",
        "train SeqLabel-v1 --env train=train.txt --out train.txt",
        "train SeqLabel-v1 --train train.txt --from words --out words",
        "train SeqLabel-v1 --train a.checkpoint --out a",
        "train TreeTransform-v1 --train pages --out pages/input/0.html",
        "train mine:Task-v0 --out mine.py",
        "predict words train.txt -o link",
        "predict words train.txt -o words",
        "predict trees pages/target -o pages/target",
        "replay words --test train.txt -o train.txt",
        "replay words --test train.txt -o words",
        "sample text -o text",
        "tune SeqLabel-v1 --train train.txt --agent sarsa --grid rate=0.1 -o train.txt",
    ],
)
def test_no_command_writes_over_its_input(spmdp, command):
    write_documents(Path("pages"), 2)
    Path("link").symlink_to("train.txt")
    Path("mine.py").write_text("")
    Path("a.checkpoint").write_bytes(Path("train.txt").read_bytes())
    for name in ("words", "trees", "text"):
        Path(name).write_bytes((stored_models.FOLDER / f"{name}.spmdp").read_bytes())

    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before, (code, _, err) = contents(), spmdp(*command.split())
    assert (code, contents()) == (2, before)
    assert "overwrite" in err or "cannot be made" in err
