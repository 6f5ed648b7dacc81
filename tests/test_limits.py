"""Past each limit of docs/limits.md, the command refuses quickly, with 2 GB of memory."""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from spmdp_agents import Dagger

from spmdp_gym import InputError
from spmdp_gym.data import limits
from spmdp_gym.tasks.labelling import problem as labelling
from spmdp_gym.tasks.trees import batch as trees
from tests.own_data import tagged

pytest.importorskip("resource")

# One process serves all the cases, since starting takes longer than any of them.
CAPPED = """
import contextlib, io, json, resource, sys, time
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (2_000_000_000, 2_000_000_000))
from spmdp_agents import catalogue, cli, loading
results = {}
for name, command in json.load(sys.stdin).items():
    began, err = time.process_time(), io.StringIO()
    try:
        with contextlib.redirect_stderr(err), contextlib.redirect_stdout(io.StringIO()):
            cli.main(command.split())
    except BaseException as stop:
        results[name] = [repr(stop), err.getvalue(), time.process_time() - began]
print(json.dumps(results))
"""

LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
TAGGER, CONVERTER = "train SeqLabel-v1 --train {}", "predict converter {}"


def bomb(megabytes):
    return gzip.compress(b"a O\nb O\n\n" * 111_112) * megabytes


def words(count):
    return "".join(f"{k}\tw\t_\tX\t_\t_\t{k - 1}\tdep\t_\t_\n" for k in range(1, count + 1))


def entities(value, padding, uses):
    return f'<!DOCTYPE a [<!ENTITY e "{value}">]><a><!--{" " * padding}-->{"&e;" * uses}</a>'


# name: the command, the file's content, and the message.
CASES = {
    "tokens": (TAGGER, lambda: "a O\n" * 2_000_000, "line 1: .* 100,000 tokens. Put a blank"),
    "stream.gz": (
        "predict tagger {}",
        lambda: gzip.compress(b"a\n" * 500_000) * 5000,
        "100,000 tokens",
    ),
    "a.conllu": ("train DepParse-v0 --train {}", lambda: words(100_001), "100,000 tokens"),
    "a.jsonl": ("predict tagger {}", lambda: json.dumps({"tokens": ["a"] * 100_001}), "100,000"),
    "text": ("predict tagger {}", lambda: "a b, " * 100_000, "100,000 tokens.*own line"),
    "line.gz": (
        "predict tagger {}",
        lambda: gzip.compress(b"a " * 500_000) * 5000,
        "line 1: .* 10,000,000 characters",
    ),
    "labels": (
        TAGGER + " --env label_column=2",
        lambda: "".join(f"a y{k}\n\n" for k in range(20_000)),
        "20,000 distinct labels, and the limit is 2,000",
    ),
    "free": (
        TAGGER + " --env order=free",
        lambda: "".join(f"a{k} y{k % 20}\n" for k in range(60_000)),
        "1,200,000 actions in a state, and the limit is 1,000,000",
    ),
    "bomb.gz": (TAGGER, lambda: bomb(5000), "unpacks to more than the limit of 500,000,000"),
    "bomb.xml.gz": (CONVERTER, lambda: bomb(5000), "unpacks to more than the limit of 50,000,000"),
    "leaves.xml": (CONVERTER, lambda: f"<a>{'<b>x</b>' * 900_000}</a>", "limit is 200,000"),
    "deep.html": (CONVERTER, lambda: "<div>" * 1_000_000, "limit of 200 elements"),
    "laughs.xml": (
        CONVERTER,
        lambda: f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><a>&e9;</a>',
        "expand to too much",
    ),
    "square.xml": (CONVERTER, lambda: entities("x" * 100_000, 0, 100_000), "expand to too much"),
    "tags.xml": (
        CONVERTER,
        lambda: entities("&#60;b/>" * 10_000, 9_000_000, 1000),
        "entities hold tags",
    ),
    "names.xml": (
        CONVERTER,
        lambda: f'<a xmlns="urn:{"x" * 1_000_000}">{"<b/>" * 100_000}x</a>',
        "limit of 1,000 characters",
    ),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    Dagger().learn(gym.make("SeqLabel-v1", train=tagged(4)), 1).save(folder / "tagger")
    env = gym.make("TreeTransform-v1", train=[("<a>x</a>", "<t>x</t>")])
    Dagger().learn(env, 1).save(folder / "converter")
    for name, (_, make, _) in CASES.items():
        (folder / name).write_bytes(data if isinstance(data := make(), bytes) else data.encode())
    commands = json.dumps({name: case[0].format(name) for name, case in CASES.items()})
    command = [sys.executable, "-c", CAPPED]
    done = subprocess.run(command, input=commands, cwd=folder, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", CASES)
def test_a_file_past_a_limit_is_refused_quickly_in_one_line(name, refusals):
    stop, err, seconds = refusals[name]
    # These two limits show only after the file has been read, and three lines have said how.
    lines = 1 + 3 * (name in ("labels", "free"))
    assert (stop, len(err.splitlines())) == ("SystemExit(2)", lines), err
    assert re.search(CASES[name][2], err) and seconds < 10


def test_python_inputs_have_the_same_limit():
    long = ["a"] * 100_001
    with pytest.raises(InputError, match=r"train, example 0: .* 100,000 tokens"):
        gym.make("SeqLabel-v1", train=[(long, long)])
    with pytest.raises(InputError, match=r"Input 1: .* 100,000 tokens"):
        Dagger().learn(gym.make("SeqLabel-v1", train=tagged(4)), 1).predict([["a"], long])


def test_a_tree_state_with_too_many_actions_is_refused(monkeypatch):
    monkeypatch.setattr(trees, "MAX_ACTIONS", 20)
    lines = [f"line {k}" for k in range(40)]
    target = f"<t>{''.join(f'<a>{line}</a>' for line in lines)}</t>"
    with pytest.raises(InputError, match=r"the limit is 20\. Lower max_move"):
        Dagger().learn(gym.make("TreeTransform-v1", train=[(lines, target)], max_move=50))


def test_the_docs_state_each_limit():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text("utf-8")
    for module in (limits, labelling, trees):
        for name in filter(lambda name: name.startswith("MAX_"), vars(module)):
            value = getattr(module, name)
            spelled = f"{value / 1e6:g} MB" if "BYTES" in name else f"{value:,}"
            assert re.search(rf"\| {spelled}\b", page), name
