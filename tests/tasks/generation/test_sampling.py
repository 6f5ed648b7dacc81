"""`spmdp sample`, and `predict` on primes."""

import gymnasium as gym
import numpy as np
import pytest
from lxml import etree
from PIL import Image
from spmdp_agents import load, make_agent

from tests.tasks.generation import generated


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("models"), generated.keywords()
    # A third of the sentences then have an unknown animal.
    data["Generate-Text-v0"]["max_vocabulary"] = 12
    for env_id, keywords in data.items():
        agent = make_agent("dagger").learn(gym.make(env_id, **keywords), 30)
        agent.save(folder / agent.problem.family)
    return folder


def test_samples_follow_the_seed_vary_and_never_show_an_unknown_word(models, spmdp):
    first = spmdp("sample", models / "text", "-n", 60)
    assert (first.code, first.err, len(first.out.splitlines())) == (0, "", 60)
    assert len(set(first.out.splitlines())) > 3
    assert "<unk>" not in first.out
    assert first == spmdp("sample", models / "text", "-n", 60, "-o", "-")
    assert first != spmdp("sample", models / "text", "-n", 60, "--seed", 1)
    assert len(set(spmdp("sample", models / "text", "--temperature", 0).out.splitlines())) == 1


def test_a_prime_is_continued(models, spmdp, tmp_path):
    flags = ["--prime", "The dog barks at night", "-n", 1, "--temperature", 0]
    assert spmdp("sample", models / "text", *flags, "-o", tmp_path / "out").out == ""
    assert (tmp_path / "out").read_text() == "The dog barks at night.\n"
    (tmp_path / "primes").write_text("The dog barks at\r\nA dog barks all")
    result = spmdp("predict", models / "text", tmp_path / "primes")
    assert result.out == "The dog barks at night.\nA dog barks all day!\n"


def test_a_prime_with_unknown_words_works_and_says_so_once(models, spmdp, caplog):
    result = spmdp("sample", models / "text", "--prime", "The yak \x1bsings at", "-n", 3)
    assert result.code == 0
    assert [line[:21] for line in result.out.splitlines()] == ["The yak \\x1bsings at "] * 3
    assert [m for m in caplog.messages if "vocabulary" in m] == [
        "Not in the model's vocabulary, so read as an unknown word: 'yak', '\\x1bsings'."
    ]


def test_the_three_kinds_of_sheet_hold_the_models_drawings(models, spmdp, tmp_path):
    drawings = load(models / "kanji").sample([None] * 12)
    for name in ("a.svg", "a.PNG"):
        assert spmdp("sample", models / "kanji", "-n", 12, "-o", tmp_path / name).code == 0
    paths = etree.parse(tmp_path / "a.svg").findall(".//{*}path")
    assert [path.get("d").count("M") for path in paths] == list(map(len, drawings))
    cells = np.array(Image.open(tmp_path / "a.PNG")).reshape(2, 96, 10, 96).min(axis=(1, 3))
    inked = [any(len(stroke) > 1 for stroke in drawing) for drawing in drawings]
    assert (cells < 128).ravel().tolist() == inked + [False] * 8
    assert any("\u2800" < c <= "\u28ff" for c in spmdp("sample", models / "kanji").out)


@pytest.mark.parametrize(
    ("family", "flags", "message"),
    [
        ("captions", [], "needs an input. Use spmdp predict"),
        ("kanji", ["--prime", "a"], "--prime is for models of text"),
        ("kanji", ["-o", "a.txt"], "a .svg or a .png"),
        ("text", ["-o", "a.png"], "writes text, not pictures"),
        ("text", ["-o", "text"], "overwrite"),
        ("text", ["-n", 0], "-n must be at least 1"),
        ("text", ["--temperature", -1], "temperature must be at least 0"),
        ("text", ["--prime", "a " * 1001], "The limit is 1,000"),
    ],
)
def test_a_mistake_gets_one_line(models, spmdp, monkeypatch, family, flags, message):
    monkeypatch.chdir(models)
    result = spmdp("sample", family, *flags)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
