"""Commands whose standard streams are full or closed, and file names that hold escapes."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from spmdp_agents.training.run import Run

from tests.own_data import column_text, tagged

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")

TRAIN = "train SeqLabel-v1 --train train.txt --agent sarsa --passes 2"
ESCAPE = "\x1b]0;title\x07"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, spmdp):
    monkeypatch.chdir(tmp_path)
    Path("train.txt").write_text(column_text(tagged(300)), "utf-8")
    spmdp(*TRAIN.split(), "-o", "model")


def shell(arguments, before="", unbuffered="", **streams):
    command = f"{before} exec {shlex.quote(sys.executable)} -m spmdp_agents {arguments}"
    env = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    streams = streams or {"capture_output": True}
    return subprocess.run(command, shell=True, env=env, text=True, check=False, **streams)


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_a_stderr_that_cannot_be_written_costs_nothing(redirection):
    done = shell(f"{TRAIN} -o m --resume {redirection}")  # With no checkpoint, that has a notice.
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 1)
    assert Path("m").read_bytes() == Path("model").read_bytes()


def test_a_pipe_whose_reader_has_gone_does_not_cost_the_model():
    source, sink = os.pipe()
    os.close(source)
    with os.fdopen(sink, "w") as pipe:
        assert shell(f"{TRAIN} -o m", stdout=pipe, stderr=pipe).returncode == 1
    assert Path("m").read_bytes() == Path("model").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "before", "unbuffered"),
    [
        ("predict model long.txt > out", "ulimit -f 2100;", "1"),
        ("predict model long.txt > out", "ulimit -f 2100;", ""),
        ("predict model train.txt >&-", "", ""),
        ("evaluate model --test train.txt --json > /dev/full", "", ""),
        ("list > /dev/full", "", "1"),
        ("--help > /dev/full", "", ""),
    ],
)
def test_a_stdout_that_cannot_be_written_is_one_line(spmdp, arguments, before, unbuffered):
    spmdp("predict", "model", "train.txt")  # Compiles the kernels while files may still be large.
    text = Path("train.txt").read_text("utf-8") + "\n"
    Path("long.txt").write_text(text * (3_000_000 // len(text)), "utf-8")
    done = shell(arguments, before, unbuffered)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "Standard output cannot be written" in done.stderr


def test_an_eof_error_is_not_taken_for_ctrl_c(spmdp, monkeypatch):
    def start(run):
        raise EOFError("Ran out of input")

    monkeypatch.setattr(Run, "start", start)
    with pytest.raises(EOFError, match="Ran out of input"):
        spmdp(*TRAIN.split())


@pytest.mark.usefixtures("usual_ctrl_c")
def test_a_file_names_escapes_are_spelled_out(spmdp, monkeypatch, tmp_path):
    def step(run, actions, step=Run.step):
        signal.raise_signal(signal.SIGINT)
        return step(run, actions)

    monkeypatch.setenv("SPMDP_GYM_DATA", str(tmp_path / ESCAPE))
    results = [
        spmdp("data"),
        spmdp("data", "files", "all"),
        spmdp("replay", "model", "--test", "train.txt", "-o", f"{ESCAPE}.html"),
        spmdp("evaluate", f"{ESCAPE}missing"),
    ]
    monkeypatch.setattr(Run, "step", step)
    results.append(spmdp(*TRAIN.split(), "-o", f"{ESCAPE}m"))
    for _, out, err in results:
        assert "\x1b" not in out + err and r"\x1b]0;title" in out + err
