"""A result of one version of a user's code is never taken for one of another."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from distributed import LocalCluster
from spmdp_agents import compare, evaluate

from spmdp_gym import InputError
from tests.own_data import column_text, tagged

MINE = """
from mine_helper import ACTION

class Mine:
    def learn(self, env, seed):
        with open({log!r}, "a") as log:
            log.write("x")

    def act(self, obs):
        return ACTION + {shift}
"""


WORDS = ("SeqLabel-v1", {"train": "train", "test": "test"})


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    Path("train").write_text(column_text(tagged(12)), "utf-8")
    Path("test").write_text(column_text(tagged(8, 1)), "utf-8")
    yield
    for name in ("mine", "mine_helper"):
        sys.modules.pop(name, None)


def write(action, shift=0):
    """A class, and the module that it imports."""
    Path("mine_helper.py").write_text(f"ACTION = {action}\n")
    Path("mine.py").write_text(MINE.format(log=str(Path("log").resolve()), shift=shift))
    importlib.invalidate_caches()


def command(*flags):
    """Runs `compare` in a new process."""
    arguments = ["compare", WORDS[0], "--train", "train", "--test", "test", "--seeds", "1"]
    arguments += ["--agent", "mine.py:Mine", "--out", "out", "--json", *flags]
    python = [sys.executable, "-m", "spmdp_agents"]
    return subprocess.run([*python, *arguments], capture_output=True, text=True, check=False)


def score_and_runs():
    return json.loads(command().stdout)["scores"][0]["mean"], len(Path("log").read_text())


def score_of(action):
    return evaluate(lambda obs: action, gym.make(WORDS[0], **WORDS[1], split="test"))["accuracy"]


def test_a_result_is_reused_until_the_class_or_its_imports_are_edited():
    assert len({score_of(0), score_of(2), score_of(4)}) == 3
    write(0)
    assert score_and_runs() == score_and_runs() == (score_of(0), 1)
    write(2)
    assert score_and_runs() == (score_of(2), 2)
    write(2, shift=2)
    assert score_and_runs() == (score_of(4), 3)


def test_a_process_that_has_the_old_code_says_so():
    write(0)
    assert compare(WORDS, "mine:Mine", seeds=1, out="out").failures == []
    write(2)
    for agent in ("mine:Mine", sys.modules["mine"].Mine):
        with pytest.raises(InputError, match=r"mine_helper\.py: was edited after Python imported"):
            compare(WORDS, agent, seeds=1, out="out")


def test_an_edit_between_the_users_import_and_compare_leaves_nothing_stale():
    write(0)
    old = importlib.import_module("mine").Mine
    write(2)
    later = Path("mine_helper.py").stat().st_mtime + 2  # Python's bytecode counts whole seconds.
    os.utime("mine_helper.py", (later, later))
    assert compare(WORDS, old, seeds=1, out="out").scores[0]["mean"] == score_of(0)
    assert score_and_runs() == (score_of(2), 2)


def test_a_dask_worker_that_has_the_old_code_says_so(tmp_path):
    # Two threads, since with one joblib would run the jobs in this process.
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with LocalCluster(n_workers=1, local_directory=str(tmp_path), **local) as cluster:
        write(2)
        found = compare(WORDS, "mine:Mine", seeds=1, scheduler=cluster.scheduler_address)
        assert found.scores[0]["mean"] == score_of(2)
        write(4)
        done = command("--scheduler", cluster.scheduler_address)
    assert done.returncode == 1 and "restart Python, and any Dask workers" in done.stderr
