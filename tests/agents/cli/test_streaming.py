"""`spmdp predict` works a part at a time, and a late error loses nothing."""

import gzip
import io
import json
import sys
import tracemalloc
from pathlib import Path

import gymnasium as gym
import pytest
from spmdp_agents import Dagger, load

from spmdp_gym.data import text
from spmdp_gym.task_files import Job, convert
from spmdp_gym.tasks.labelling.files import writing
from tests.own_data import column_text, conllu_text, tagged

PAIRS = tagged(30, 1)
# A format's text, and a line that it cannot have.
FORMS = {
    "columns": (column_text(PAIRS), "a b c\n"),
    "conllu": (conllu_text(30), "1\tshort\n"),
    "jsonl": ("".join(json.dumps({"tokens": x}) + "\n" for x, _ in PAIRS), "{\n"),
    "text": ("".join(" ".join(x) + "\n" for x, _ in PAIRS), "a \0\n"),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("streaming") / "model"
    Dagger().learn(gym.make("SeqLabel-v1", train=tagged(40), features="paper")).save(path)
    return path


def in_parts(monkeypatch, size):
    monkeypatch.setattr(writing, "CHUNK", size)
    monkeypatch.setattr(text, "BLOCK", size)


@pytest.mark.parametrize("form", FORMS)
def test_a_late_error_keeps_what_was_printed_and_leaves_the_output_file(
    form, model, spmdp, tmp_path, monkeypatch
):
    good, bad = FORMS[form]
    source, target = tmp_path / "in", tmp_path / "out"
    source.write_text(good, "utf-8")
    whole = spmdp("predict", model, source).out
    in_parts(monkeypatch, 200)
    assert spmdp("predict", model, source).out == whole

    source.write_text(good + bad, "utf-8")
    code, out, err = spmdp("predict", model, source)
    assert code == 2 and f"line {len(good.splitlines()) + 1}" in err
    assert whole.startswith(out) and len(out) > len(whole) / 2

    target.write_text("old")
    assert spmdp("predict", model, source, "-o", target).code == 2
    assert (target.read_text(), sorted(tmp_path.iterdir())) == ("old", [source, target])


@pytest.mark.parametrize("form", FORMS)
def test_memory_does_not_grow_with_a_packed_file_on_standard_input(
    form, model, tmp_path, monkeypatch
):
    problem = load(model).problem
    in_parts(monkeypatch, 2000)

    def peak(copies):
        data = gzip.compress(FORMS[form][0].encode() * copies)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        source, target = Path("-"), tmp_path / "out"
        tracemalloc.start()
        convert(problem, Job(lambda xs: [["O"] * len(x) for x in xs], source, target, None, None))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert target.stat().st_size > len(FORMS[form][0]) * copies / 2
        return most

    assert peak(150) < peak(15) + 100_000  # The larger file alone has more bytes than that.


def test_a_file_is_not_written_while_it_is_read(model, spmdp, tmp_path, monkeypatch):
    path = tmp_path / "in"
    path.write_text("Alan\n")
    with path.open() as stdin, path.open("a") as stdout, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", stdin)
        assert "would overwrite" in spmdp("predict", model, "-", "-o", path).err
        patch.setattr(sys, "stdout", stdout)
        assert "goes to one of the inputs" in spmdp("predict", model, path).err
    assert path.read_text() == "Alan\n"
