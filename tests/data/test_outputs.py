"""No command costs the user an input or labelled data."""

import errno
import gzip
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spmdp_agents import Dagger

from spmdp_gym import InputError
from spmdp_gym.data.outputs import Outputs
from tests import own_data

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("original")
    (root / "train.conll").write_text(own_data.column_text(own_data.tagged(6)), "utf-8")
    (root / "bank.conllu").write_text(own_data.conllu_text(4), "utf-8")
    own_data.write_documents(root / "pages", 2)
    for folder in "gold", "mail", "links":
        (root / folder).mkdir()
    for n in 1, 2:
        (root / f"gold/{n}.txt").write_text(f"Ada saw Rome {n} times.\n")
        (root / f"gold/{n}.ann").write_text("T1\tPER 0 3\tAda\n")
        (root / f"mail/msg.{n}").write_text(f"Ada wrote {n} lines.\n")
    for name, env_id, train in [
        ("spans", "SeqLabel-v1", "gold"),
        ("parser", "DepParse-v0", "bank.conllu"),
        ("converter", "TreeTransform-v1", "pages"),
    ]:
        Dagger().learn(gym.make(env_id, train=root / train)).save(root / name)
    shutil.copy(FIXTURES / "models/text.spmdp", root / "writer")
    return root


@pytest.fixture
def here(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "here"))


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


# Each command, with what it reads beyond the labelled data, which no command may change.
COMMANDS = {
    "predict spans gold -o {0}": "spans",
    "predict spans gold/1.txt -o {0}": "spans",
    "predict spans mail -o {0}": "spans mail/msg.1 mail/msg.2",
    "predict spans mail/msg.1 --to html -o {0}": "spans mail/msg.1",
    "predict parser bank.conllu -o {0}": "parser",
    "predict converter pages/input -o {0}": "converter",
    "predict converter pages/input --to csv -o {0} --report {1}": "converter",
    "predict converter pages/input/0.html -o {0} --report {1}": "converter",
    "train SeqLabel-v1 --train gold --passes 1 -o {0}": "",
    "train SeqLabel-v1 --train gold --passes 1 --from spans -o {0}": "spans",
    "train TreeTransform-v1 --train pages --passes 1 -o {0}": "",
    "replay spans --test gold -o {0}": "spans",
    "sample writer -n 1 -o {0}": "writer",
    "tune SeqLabel-v1 --train gold --agent dagger --grid rate=1 --passes 1 -o {0}": "",
    "compare SeqLabel-v1 --train train.conll --split dev --agent random --seeds 1 -o {0}": "",
}
LABELLED = [
    "train.conll",
    "bank.conllu",
    "gold/1.txt",
    "gold/1.ann",
    "gold/2.ann",
    "pages/input/0.html",
]
LABELLED += ["pages/target/0.xml"]
PLACES = [*LABELLED, "gold", "mail", "pages/input", "pages/target", ".", "new", "new.html"]
PLACES += ["spans", "parser", "converter", "writer", "mail/msg.1"]
INSIDE = ["1.ann", "1.txt", "msg.1.txt", "0.xml", "runs.csv", "report.html", "predictions.csv"]


@pytest.mark.parametrize("command", COMMANDS)
@settings(max_examples=20)
@given(data=st.data())
def test_no_byte_of_an_input_changes(command, original, spmdp, tmp_path, monkeypatch, data):
    monkeypatch.chdir(shutil.copytree(original, Path(tempfile.mkdtemp(dir=tmp_path), "here")))
    kept = {Path(name) for name in [*LABELLED, *COMMANDS[command].split()]}
    before, names = {path: path.read_bytes() for path in kept}, []
    for number in range(2):
        place = Path(data.draw(st.sampled_from(PLACES))).absolute()
        way = data.draw(st.sampled_from(["name", "dots", "link", "hard", "inside", "same"]))
        name = Path(f"links/{number}{place.suffix}")
        if way == "link":
            name.symlink_to(place)
        elif way == "hard" and place.is_file():
            name.hardlink_to(place)
        elif way == "inside":
            (name := Path(f"links/{number}")).mkdir()
            (name / data.draw(st.sampled_from(INSIDE))).symlink_to(place)
        else:
            name = Path("links/..", os.path.relpath(place)) if way == "dots" else place
        names.append(names[0] if names and way == "same" else name)
    result = spmdp(*(word.format(*names) for word in command.split()))
    assert result.code in (0, 2) and not list(Path().rglob("*.part"))
    assert {path: path.read_bytes() for path in kept} == before


def test_a_result_is_replaced_until_somebody_corrects_it(here, spmdp):
    for _ in range(2):
        assert spmdp("predict", "spans", "mail", "-o", "out").code == 0
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "msg.1.ann",
        "msg.1.txt",
        "msg.2.ann",
        "msg.2.txt",
    ]
    Path("out/msg.2.ann").write_text("T1\tORG 0 3\tAda\n\n")
    Path("out/msg.1.ann").unlink()
    before = contents()
    assert "may hold labelled data" in spmdp("predict", "spans", "mail", "-o", "out").err
    assert contents() == before


@pytest.mark.parametrize("name", ["pages.csv", "pages.jsonl"])
def test_a_converters_table_is_replaced_until_somebody_corrects_it(name, here, spmdp):
    command = "predict", "converter", "pages/input", "--to", name.partition(".")[2], "-o"
    for _ in range(2):
        assert spmdp(*command, name).code == 0
    corrected = Path(name).read_text("utf-8").replace("1.html", "01.html")
    for path in name, f"from elsewhere {name}":
        Path(path).write_text(corrected, "utf-8")
    assert "may hold labelled data" in spmdp(*command, name).err
    assert Path(name).read_text("utf-8") == corrected
    if name.endswith(".csv"):  # In JSON, a list looks like labels wherever it was written.
        assert spmdp(*command, f"from elsewhere {name}").code == 0


def test_two_inputs_with_one_output_stop_the_run_before_it_writes(here, spmdp):
    Path("mail/msg.1.gz").write_bytes(gzip.compress(b"Ada left.\n"))
    assert "two outputs" in spmdp("predict", "spans", "mail", "-o", "out").err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "path",
    [p for p in (FIXTURES / "tagging").rglob("*.*") if p.name != "new.txt"],
    ids=lambda p: p.name,
)
def test_labelled_data_of_every_form_is_kept(path, tmp_path):
    forms = {path.name: path.read_bytes(), "packed": gzip.compress(path.read_bytes())}
    forms["wide"] = path.read_text("utf-8", "replace").encode("utf-16")
    for name, data in forms.items():
        (tmp_path / name).write_bytes(data)
        with pytest.raises(InputError, match="labelled data"):
            Outputs().claim(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        '{"text": "' + "long " * 20_000 + '", "label": [[0, 4, "X"]]}',
        '{"body": "Ada", "mentions": [{"span": [0, 3], "type": "PER"}]}',
        "file,Word,Tag\na.xml,Ada,B-PER\n",
        '<doc id="1">\tO\nAda\tB-PER\n',
    ],
    ids=range(4),
)
def test_labelled_data_that_begins_like_a_result_is_kept(text, tmp_path):
    (tmp_path / "a").write_text(text)
    with pytest.raises(InputError, match="labelled data"):
        Outputs().claim(tmp_path / "a")


@pytest.mark.parametrize("target", ["gold/out", "gold/out.jsonl"])
def test_results_inside_the_folder_of_inputs_are_not_read_next_time(target, here, spmdp):
    spmdp("predict", "spans", "gold", "-o", target)
    before = contents()
    assert spmdp("predict", "spans", "gold", "-o", target).code == 0 and contents() == before


@pytest.mark.parametrize("command", ["spans mail", "converter pages/input"])
def test_a_full_disk_leaves_every_earlier_result(command, here, spmdp, monkeypatch):
    spmdp("predict", *command.split(), "-o", "out")
    times, calls = {path: path.stat().st_ino for path in Path("out").iterdir()}, iter([None])

    def sync(_):
        if next(calls, True):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    result = spmdp("predict", *command.split(), "-o", "out")
    assert (result.code, result.err.count("No space left")) == (2, 1)
    assert {path: path.stat().st_ino for path in Path("out").iterdir()} == times


def test_a_temporary_folder_that_fails_is_named(here, spmdp, monkeypatch):
    Path("long.txt").write_text("Ada saw Rome.\n" * 40_000)
    monkeypatch.setattr(tempfile, "tempdir", "missing")
    result = spmdp("predict", "spans", "long.txt")
    assert result.code == 2 and "TMPDIR" in result.err


def test_entities_go_beside_the_tags_of_conllu(here, spmdp):
    Path("a.conllu").write_text("1\tAda\t_\tPROPN\t_\t_\t0\troot\t_\tSpaceAfter=No\n\n")
    out = spmdp("predict", "spans", "a.conllu").out
    assert out == "1\tAda\t_\tPROPN\t_\t_\t0\troot\t_\tSpaceAfter=No|NER=B-PER\n\n"


def test_a_console_that_lacks_a_character_spells_it_out(here):
    Path("a.conll").write_text("東京\tB-地名\nへ\tO\n", "utf-8")
    Dagger().learn(gym.make("SeqLabel-v1", train="a.conll")).save("m")
    command = [sys.executable, "-m", "spmdp_agents", "evaluate", "m", "--test", "a.conll"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.returncode == 0 and rb"\u5730\u540d" in done.stdout


@pytest.mark.parametrize(("name", "unpack"), [("a.gz", gzip.decompress), ("a.xz", lzma.decompress)])
def test_an_output_is_compressed_as_its_name_says(name, unpack, tmp_path):
    Outputs().write(tmp_path / name, ["caf", "é\n"])
    assert unpack((tmp_path / name).read_bytes()) == "café\n".encode()
