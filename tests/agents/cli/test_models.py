"""`spmdp list`, `train`, `evaluate` and `predict`, as a user runs them."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from spmdp_agents import load

from envs_registry import ENVS
from tests.own_data import column_text, conllu_text, tagged

HANDWRITTEN = "SeqLabel-Handwritten-v0"


@pytest.fixture
def folder(tmp_path, monkeypatch, spmdp):
    """Holds train.txt, test.txt and a model trained on the first."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.txt").write_text(column_text(tagged(40)), "utf-8")
    (tmp_path / "test.txt").write_text(column_text(tagged(9, 1)), "utf-8")
    assert spmdp("train", "SeqLabel-v1", "--train", "train.txt", "--out", "m").code == 0
    return tmp_path


def test_list_names_every_id_and_the_agents(spmdp):
    assert {*ENVS, "sarsa", "oracle"} <= set(spmdp("list").out.split())


def test_json_is_one_object_and_evaluate_repeats_it(spmdp, tmp_path):
    flags = ["--agent", "sarsa", "--passes", 3, "--env", "order=free", "--set", "rate=0.2"]
    report = json.loads(spmdp("train", HANDWRITTEN, *flags, "--out", tmp_path / "m", "--json").out)
    assert list(report) == ["env", "agent", "test", "train_steps", "train_seconds"]
    assert (report["env"], report["agent"], report["train_steps"]) == (
        HANDWRITTEN,
        "sarsa",
        3 * 4617,
    )
    assert json.loads(spmdp("evaluate", tmp_path / "m", "--json").out)["test"] == report["test"]
    model = load(tmp_path / "m")
    assert (model.settings.rate, model.problem.settings.order) == (0.2, "free")


def test_a_model_of_own_data_is_scored_on_a_given_file(spmdp, folder):
    lines = spmdp("evaluate", "m", "--test", "test.txt", "--beam", 2).out.splitlines()
    assert lines[1:3] == ["test accuracy: 100.00", "test span_f1: 100.00"]
    assert lines[3] == "test illegal_actions: 0.00"
    assert lines[5].split() == ["type", "precision", "recall", "f1", "gold", "predicted"]


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("Alan\nleft\nLima\n\n\nNiels", "Alan B-PER\nleft O\nLima B-LOC\n\n\nNiels B-PER\n"),
        (
            "# id = 1\r\nAlan\tX\r\nleft\tX\r\nOslo\tX\r\n",
            "# id = 1\r\nAlan\tX\tB-PER\r\nleft\tX\tO\r\nOslo\tX\tB-LOC\r\n",
        ),
        ("", ""),
    ],
)
def test_predict_keeps_every_line_and_adds_a_column(spmdp, folder, given, wanted):
    (folder / "new.txt").write_bytes(given.encode())
    assert spmdp("predict", "m", "new.txt").out == wanted
    assert spmdp("predict", "m", "new.txt", "-o", "out.txt").out == ""
    assert (folder / "out.txt").read_bytes() == wanted.encode()


def test_predict_changes_only_the_tag_in_conllu(spmdp, folder):
    (folder / "train.conllu").write_text(conllu_text(30), "utf-8")
    spmdp("train", "SeqLabel-v1", "--train", "train.conllu", "--out", "pos")
    wanted = "# text = x\n1-2\tab\t_\t_\t_\t_\t_\t_\t_\t_\n" + conllu_text(2, 1)
    (folder / "new.conllu").write_text(wanted.replace("PROPN", "_").replace("VERB", "X"), "utf-8")
    assert spmdp("predict", "pos", "new.conllu").out == wanted


def test_rows_of_numbers_are_read_as_numbers(spmdp, folder):
    (folder / "rows").write_text("".join(f"{k}.5 -1 up\n-{k}.5 -1 down\n\n" for k in range(9)))
    spmdp("train", "SeqLabel-v1", "--train", "rows", "--env", "context=0", "--out", "n")
    (folder / "new").write_text("-70 -1\n33 -1\n")
    assert spmdp("predict", "n", "new").out == "-70 -1 down\n33 -1 up\n"
    (folder / "new").write_text("-70 -1\n3,3 -1\n")
    assert "new, line 2: column 1 is '3,3'" in spmdp("predict", "n", "new").err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train SeqLabel-Hand-v0", HANDWRITTEN),
        (f"train {HANDWRITTEN} --agent qlearning", "sarsa, olpomdp"),
        (f"train {HANDWRITTEN} --agent sarsa --set gamma=1", "discount"),
        (f"train {HANDWRITTEN} --set rate", "KEY=VALUE"),
        (f"train {HANDWRITTEN} --env split=valid", "train, dev, test, fit"),
        (f"train {HANDWRITTEN} --env colour=red", "order"),
        (f"train {HANDWRITTEN} --passes 0", "at least 1"),
        (f"train {HANDWRITTEN} --passes many", "--passes"),
        (f"train {HANDWRITTEN} --out missing/m", "missing/m: cannot be written"),
        (f"train {HANDWRITTEN} --agent greedy-path", "needs a task with"),
        ("train SeqLabel-v1", "--train PATH"),
        ("train SeqLabel-v1 --train missing.txt", "missing.txt: cannot be read"),
        ("train SeqLabel-v1 --train ragged.txt", "ragged.txt, line 3: 1 column"),
        ("train SeqLabel-v1 --train train.txt --test wide.txt", "wide.txt, line 1: 4 columns"),
        ("train SeqLabel-v1 --train train.txt --out train.txt", "would overwrite"),
        ("predict m test.txt --beam-temperature -1", "beam_temperature must be"),
        ("evaluate m", "--test PATH"),
        ("evaluate train.txt", "train.txt: is damaged, or is not a spmdp model"),
        ("predict m test.txt -o test.txt", "would overwrite"),
        ("predict m wide.txt", "the model reads 1 input column"),
        ("data download nothing", "conll2002"),
    ],
)
def test_a_mistake_exits_2_with_one_line(spmdp, folder, command, message):
    (folder / "ragged.txt").write_text("a O\nb O\nc\n")
    (folder / "wide.txt").write_text("a b c O\n")
    code, out, err = spmdp(*command.split())
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


def test_ctrl_c_saves_what_was_learned(tmp_path):
    code = (
        "import signal\n"  # A shell's background jobs start with Ctrl-C ignored.
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from spmdp_agents import cli\n"
        "from spmdp_agents.training import run\n"
        "record = run.Run._record\n"
        "run.Run._record = lambda self: (record(self), print(flush=True))\n"
        "cli.main()"
    )
    flags = ["--agent", "sarsa", "--passes", "20000", "--out", str(tmp_path / "m")]
    command = [sys.executable, "-c", code, "train", HANDWRITTEN, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert (process.returncode, b"Traceback" in err) == (130, False)
    assert load(tmp_path / "m").theta.any()


def test_a_model_of_a_gymnasium_environment_is_sent_to_python(spmdp):
    model = Path(__file__).parents[2] / "fixtures" / "models" / "gymnasium.spmdp"
    assert "Use it from Python" in spmdp("evaluate", model).err
