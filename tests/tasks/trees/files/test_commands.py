"""The command line on a user's folders."""

import json
import re
import shutil

import pytest
from lxml import etree
from spmdp_agents import Sarsa, load

from spmdp_gym import InputError
from spmdp_gym.data.limits import MAX_LEAVES
from spmdp_gym.tasks.trees.env import TreeTransformEnv
from spmdp_gym.tasks.trees.grammar import TEXT
from tests.own_data import write_documents

PAGE = "<p>Menu</p><h1>Zoë &amp; &lt;Co&gt;</h1><ul><li>Bern<li>Kyōto</ul>"
XML = """<?xml version="1.0" encoding="UTF-8"?>
<trip>
  <who>Zoë &amp; &lt;Co&gt;</who>
  <route>
    <stop>Bern</stop>
    <stop>Kyōto</stop>
  </route>
</trip>
"""


@pytest.fixture
def folder(tmp_path):
    write_documents(tmp_path / "train", 12)
    return tmp_path / "train"


@pytest.fixture
def model(spmdp, folder, tmp_path):
    path = tmp_path / "trips.spmdp"
    assert spmdp("train", "TreeTransform-v1", "--train", folder, "--out", path).code == 0
    shutil.rmtree(folder)
    return path


def test_a_file_is_converted_to_standard_output_or_to_a_file(spmdp, model, tmp_path):
    page = tmp_path / "page.htm"
    page.write_text(PAGE, "utf-8")
    assert spmdp("predict", model, page).out == XML
    assert spmdp("predict", model, page, "-o", tmp_path).code == 0
    assert (tmp_path / "page.xml").read_text("utf-8") == XML
    outputs = load(model).predict([page, str(page), f"<html>{PAGE}", etree.HTML(PAGE)])
    assert [output.to_xml() for output in outputs] == [XML.split("\n", 1)[1].strip()] * 4


def test_bad_files_in_a_folder_are_reported_and_the_others_converted(spmdp, model, tmp_path):
    source, out = tmp_path / "new", tmp_path / "out" / "xml"
    source.mkdir()
    files = {"a.html": PAGE, "b.xml": "<a>\n<b></a>", "c.html": "<html lang=en>", "d.HTML": PAGE}
    for name, content in (files | {".DS_Store": ""}).items():
        (source / name).write_text(content, "utf-8")
    result = spmdp("predict", model, source, "-o", out)
    assert result.code != 0
    assert "b.xml, line 2" in result.err and "c.html: holds no text" in result.err
    assert {p.name: p.read_text("utf-8") for p in out.iterdir()} == {"a.xml": XML, "d.xml": XML}


def test_an_input_is_never_overwritten(spmdp, model, tmp_path):
    source = tmp_path / "new"
    source.mkdir()
    (source / "a.xml").write_text("<a>x</a>")
    for given, out in [(source, source), (source / "a.xml", source), (source / "a.xml",) * 2]:
        result = spmdp("predict", model, given, "-o", out)
        assert result.code == 2 and "overwrite" in result.err
    assert "with -o" in spmdp("predict", model, source).err
    assert (source / "a.xml").read_text() == "<a>x</a>"


def test_a_gold_target_is_never_overwritten(spmdp, model, tmp_path):
    write_documents(tmp_path / "data", 1)
    pages, gold = tmp_path / "data" / "input", tmp_path / "data" / "target" / "0.xml"
    before = gold.read_bytes()
    for given, out in [
        (pages, gold.parent),
        (pages / "0.html", gold.parent),
        (pages / "0.html", gold),
    ]:
        result = spmdp("predict", model, given, "-o", out)
        assert result.code == 2 and "overwrite an example" in result.err
    assert gold.read_bytes() == before


def test_a_model_is_scored_on_a_folder(spmdp, model, tmp_path):
    write_documents(tmp_path / "test", 4, seed=1)
    result = spmdp("evaluate", model, "--test", tmp_path / "test", "--json")
    assert json.loads(result.out)["test"] == {"f_structure": 100, "f_path": 100, "f_content": 100}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("target/3.xml", "<tour><who>x</who></tour>", "3.xml: its root is <tour>, but other"),
        ("target/3.xml", "<trip>\n<who></trip>", "3.xml, line 2: malformed XML"),
        ("input/3.html", "<script>x</script>", "3.html: holds no text"),
        ("input/new.html", "<p>x", "new.html: has no partner"),
    ],
)
def test_a_bad_example_stops_training_with_one_line(spmdp, folder, name, content, message):
    (folder / name).write_text(content)
    result = spmdp("train", "TreeTransform-v1", "--train", folder)
    assert result.code == 2 and message in result.err and result.err.count("\n") == 1


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"train": None}, "needs your data"),
        ({"train": []}, "no examples"),
        ({"train": ["<a/>"]}, "not an .input, target. pair"),
        ({"train": [(3, "<a/>")]}, "not int"),
        ({"train": [("<a>x</a>", "<t/>")]}, "hold no text"),
        ({"train": [("<a>x</a>", "<t>y</t>")]}, "'y', which is not in the input"),
        ({"train": [("<a>x</a>", "<t>y</t>")], "cut": False}, "None of the targets' text"),
        ({"train": [("gone.html", "<t>y</t>")]}, "gone.html: cannot be read"),
        ({"max_move": -1}, "max_move must be at least 0"),
        ({"skip": "no"}, "skip must be true or false"),
        ({"context": 3}, "context must be"),
        ({"features": "best"}, "Choose from: paper, rich"),
        ({"order": "free"}, "Unknown environment setting"),
        ({"corpus": "Listings"}, "has its own data"),
    ],
)
def test_bad_settings_are_named(keywords, message):
    with pytest.raises(InputError, match=message):
        TreeTransformEnv(**{"train": [("<a>x</a>", "<t>x</t>")]} | keywords)


def test_settings_are_inferred_unless_given():
    def inferred(lines, **given):
        problem = TreeTransformEnv(train=[(lines, "<t><a>x</a><b>y</b></t>")], **given).problem
        return problem.max_move, sorted(problem.grammar.move_bounds or ()), problem.skip

    a, b = ("t", "a"), ("t", "b")
    assert inferred(["x", "y"]) == (0, [], False)
    assert inferred(["y", "x"]) == (MAX_LEAVES, [a], False)
    # Among clutter, either field may come before a false one.
    assert inferred(["x", "menu", "y"]) == (MAX_LEAVES, [a, (*a, TEXT), b, (*b, TEXT)], True)
    assert inferred(["y", "x"], max_move=0, skip=True) == (0, [], True)


def test_a_saved_problem_has_the_same_features(folder, tmp_path):
    env = TreeTransformEnv(train=folder)
    Sarsa().learn(env, passes=1).save(tmp_path / "model")
    assert load(tmp_path / "model").problem.space == env.problem.space


def test_training_names_a_field_that_it_could_not_learn(spmdp, folder, tmp_path):
    assert "own examples" not in spmdp("train", "TreeTransform-v1", "--train", folder).err
    (inputs := tmp_path / "mixed" / "input").mkdir(parents=True)
    for name in "abcd":
        (inputs / f"{name}.html").write_text("<h1>Lamp</h1><p>Oslo</p><p>Bern</p>")
    rows = "file,name,town\na,Lamp,Oslo\nb,Lamp,Bern\nc,Lamp,Oslo\nd,Lamp,Bern\n"
    (inputs.parent / "targets.csv").write_text(rows)
    result = spmdp("train", "TreeTransform-v1", "--train", inputs.parent)
    assert result.code == 0
    assert re.search(r"On its own examples, the model often misses 'town' \(F1 \d+\)\.", result.err)
