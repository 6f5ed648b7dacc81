import dataclasses
import os
import signal
import threading
import time

import pytest
from distributed import LocalCluster
from spmdp_agents import presets
from spmdp_agents.experiments.jobs import Job
from spmdp_agents.experiments.runner import run_jobs

import spmdp_gym
from spmdp_gym import InputError
from tests.own_data import column_text, tagged

ENV = "SeqLabel-HandwrittenUnseen-v0"
CONSTANT = "tests.agents.experiments.own_agents:Constant"
SMALL = {"train": "fit", "scored": ("dev",), "quick": True}
LEARNING = [Job(ENV, name, seed=seed, **SMALL) for name in ("sarsa", "dagger") for seed in (0, 1)]


def constant(**settings):
    return Job(ENV, CONSTANT, {}, settings, **SMALL)


def scores(results):
    return [results.done[job].scores("dev") for job in LEARNING]


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    found = scores(run_jobs(LEARNING, tmp_path_factory.mktemp("serial")))
    assert len(set(map(str, found))) == len(LEARNING)
    return found


def test_parallel_numbers_are_the_serial_ones_though_a_job_kills_its_worker(serial, tmp_path):
    fatal = constant(fault="exit")
    results = run_jobs([fatal, *LEARNING], tmp_path, n_jobs=2)
    assert scores(results) == serial
    assert "worker died" in results.errors[fatal]


def test_dask_numbers_are_the_serial_ones_though_a_worker_is_killed_midway(serial, tmp_path):
    stuck, pid = constant(fault="hang once", log=str(tmp_path / "log")), tmp_path / "log.pid"

    def kill():
        deadline = time.monotonic() + 100
        while not (pid.exists() and pid.read_text()) and time.monotonic() < deadline:
            time.sleep(0.05)
        os.kill(int(pid.read_text()), signal.SIGKILL)

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, local_directory=str(tmp_path), **local) as cluster:
        threading.Thread(target=kill, daemon=True).start()
        results = run_jobs([stuck, *LEARNING], tmp_path, scheduler=cluster.scheduler_address)
    assert scores(results) == serial
    assert stuck in results.done
    assert (tmp_path / "log").read_text() == "0\n0\n"


def test_a_second_run_repeats_only_what_failed_or_was_damaged(tmp_path):
    log = tmp_path / "log"
    jobs = [constant(action=k, log=str(log), fault="raise" if k == 0 else None) for k in range(3)]
    first = run_jobs(jobs, tmp_path)
    assert first.errors[jobs[0]].startswith("RuntimeError: ")
    (damaged,) = [f for f in (tmp_path / "jobs").iterdir() if '"action": 2' in f.read_text()]
    damaged.write_text('{"resu')
    second = run_jobs(jobs, tmp_path)
    assert log.read_text().split() == ["0", "1", "2", "0", "2"]
    assert second.done[jobs[1]] == first.done[jobs[1]]


def test_a_result_follows_the_version_the_presets_and_the_users_files(tmp_path, monkeypatch):
    def stored_after(job):
        assert not run_jobs([job], tmp_path).errors
        return len(list((tmp_path / "jobs").iterdir()))

    path = tmp_path / "train"
    path.write_text(column_text(tagged(4)), "utf-8")
    job = Job("SeqLabel-v1", "random", {"train": path}, **SMALL)
    assert (stored_after(job), stored_after(job)) == (1, 1)
    assert stored_after(dataclasses.replace(job, seed=1)) == 2
    path.write_text(column_text(tagged(5)), "utf-8")
    assert stored_after(job) == 3
    monkeypatch.setattr(spmdp_gym, "__version__", "99")
    assert stored_after(job) == 4
    rows = [*presets._rows(), {"agent": "random", "when": {"family": "trees"}, "set": {}}]
    monkeypatch.setattr(presets, "_rows", lambda: rows)
    assert stored_after(job) == 4
    rows[-1]["when"] = {}
    assert stored_after(job) == 5


@pytest.fixture
def data(tmp_path):
    """A folder of training data, with a link to a folder of notes."""
    for name in ("data", "notes"):
        (tmp_path / name).mkdir()
    (tmp_path / "data" / "a.conll").write_text(column_text(tagged(8)), "utf-8")
    (tmp_path / "data" / "linked").symlink_to(tmp_path / "notes")
    return tmp_path / "data"


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_data_that_changes_stops_the_run_and_leaves_no_result_of_it(data, tmp_path, n_jobs):
    log = {"log": str(tmp_path / "notes" / "log")}  # Each job adds to it.
    jobs = [Job("SeqLabel-v1", CONSTANT, {"train": data}, log, seed=k, **SMALL) for k in range(6)]
    with pytest.raises(InputError, match="linked/log: changed during the run"):
        run_jobs(jobs, tmp_path / "out", n_jobs)
    assert not list((tmp_path / "out" / "jobs").iterdir())


@pytest.mark.parametrize("inside", [".", "results"])
@pytest.mark.parametrize("command", [["compare", "--split", "dev"], ["tune"]])
def test_results_may_not_go_among_the_data(spmdp, data, command, inside):
    flags = ["--train", data, "--agent", "dagger", "--out", data / inside]
    code, _, err = spmdp(*command, "SeqLabel-v1", *flags)
    assert code == 2 and "is inside the data" in err
    assert sorted(path.name for path in data.iterdir()) == ["a.conll", "linked"]
