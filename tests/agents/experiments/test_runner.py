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

ENV = "SeqLabel-HandwrittenUnseen-v0"
SMALL = {"train": "fit", "scored": ("dev",), "quick": True}
LEARNING = [Job(ENV, name, seed=seed, **SMALL) for name in ("sarsa", "dagger") for seed in (0, 1)]


def constant(**settings):
    return Job(ENV, "tests.agents.experiments.own_agents:Constant", {}, settings, **SMALL)


def scores(results):
    return [results[job.key]["scores"] for job in LEARNING]


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    found = scores(run_jobs(LEARNING, tmp_path_factory.mktemp("serial")))
    assert len(set(map(str, found))) == len(LEARNING)
    return found


def test_parallel_numbers_are_the_serial_ones_though_a_job_kills_its_worker(serial, tmp_path):
    fatal = constant(fault="exit")
    results = run_jobs([fatal, *LEARNING], tmp_path, n_jobs=2)
    assert scores(results) == serial
    assert "worker died" in results[fatal.key]["error"]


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
    assert "scores" in results[stuck.key]
    assert (tmp_path / "log").read_text() == "0\n0\n"


def test_a_second_run_repeats_only_what_failed_or_was_damaged(tmp_path):
    log = tmp_path / "log"
    jobs = [constant(action=k, log=str(log), fault="raise" if k == 0 else None) for k in range(3)]
    first = run_jobs(jobs, tmp_path)
    assert first[jobs[0].key]["error"].startswith("RuntimeError: ")
    (tmp_path / f"{jobs[2].key}.json").write_text('{"resu')
    second = run_jobs(jobs, tmp_path)
    assert log.read_text().split() == ["0", "1", "2", "0", "2"]
    assert second[jobs[1].key] == first[jobs[1].key]


def test_a_key_follows_the_version_the_presets_and_the_users_files(tmp_path, monkeypatch):
    path = tmp_path / "train"
    path.write_text("a A\n")
    job = Job("SeqLabel-v1", "sarsa", {"train": path})
    keys = [job.key, dataclasses.replace(job, seed=1).key]
    path.write_text("a A\nb B\n")
    keys.append(job.key)
    monkeypatch.setattr(spmdp_gym, "__version__", "99")
    keys.append(job.key)
    rows = [*presets._rows(), {"agent": "sarsa", "when": {"family": "trees"}, "set": {"rate": 9}}]
    monkeypatch.setattr(presets, "_rows", lambda: rows)
    assert job.key == keys[-1]
    rows[-1]["when"] = {}
    assert len({*keys, job.key}) == 5
