"""Models of records, in Python and on the command line."""

import csv
import io
import json
import sys

import gymnasium as gym
import pytest
import spmdp_agents

from spmdp_gym import InputError
from spmdp_gym.data.documents.records import csv_lines, json_lines
from tests.own_data import write_documents


def page(n, price=None, authors=None):
    authors = [f"Writer {n} {k}" for k in range(1 + n % 3)] if authors is None else authors
    items = "".join(f"<li class='by'>{name}</li>" for name in authors)
    return (
        f"<html><body><p>Welcome</p><h1>Book\n  <i>{n}</i></h1><ul>{items}</ul>"
        f"<b class='price'>{price or n + 0.5}</b><u>{100 + n}</u><em>Shop {n}</em></body></html>"
    )


def record(n):
    return {
        "the title": f"Book {n}",
        "@by": [f"Writer {n} {k}" for k in range(1 + n % 3)],
        "offer": {"price": n + 0.5, "#text": f"Shop {n}"},
        "pages": 100 + n,
        "tags": [],
        "note": None,
    }


def make(pairs, **keywords):
    return gym.make("TreeTransform-v1", train=pairs, **keywords)


@pytest.fixture(scope="module")
def env():
    return make([(page(n), record(n)) for n in range(8)], test=[(page(20), record(20))])


@pytest.fixture(scope="module")
def agent(env):
    return spmdp_agents.make_agent("dagger").learn(env, seed=0)


def test_dictionaries_go_in_and_come_out(agent, tmp_path):
    agent.save(tmp_path / "model")
    for each in (agent, spmdp_agents.load(tmp_path / "model")):
        found = each.predict([page(30), page(31)])
        assert repr(found) == repr([record(30), record(31)])  # With the types and the keys' order.


def test_the_last_step_gives_a_dictionary(agent, env):
    observation, _ = env.reset(options={"index": 2})
    ended = False
    while not ended:
        observation, _, ended, _, info = env.step(agent.act(observation))
    assert info["prediction"] == record(2)


def test_records_are_scored(agent, env):
    assert spmdp_agents.evaluate(agent, env.unwrapped.for_split("test"))["f_structure"] == 100


def test_records_and_xml_do_not_mix():
    with pytest.raises(InputError, match=r"train\[1\]\[1\]: is XML, but other targets are records"):
        make([(page(0), record(0)), (page(1), "<book>Book 1</book>")])


def test_a_record_may_be_a_list():
    names = [[f"Writer {n} {k}" for k in range(1 + n % 3)] for n in range(9)]
    pairs = [(page(n), [{"name": name} for name in each]) for n, each in enumerate(names)]
    agent = spmdp_agents.make_agent("dagger").learn(make(pairs), seed=0)
    assert agent.predict([page(9), page(9, authors=[])]) == [[{"name": "Writer 9 0"}], []]


def test_training_reports_the_empty_items_of_lists(caplog):
    make([(page(1), {"by": ["Writer 1 0", None, ""], "tags": [], "note": None})])
    assert "Null or empty items of lists cannot be produced, and are dropped: 2." in caplog.messages


def test_drop_missing_removes_the_values_that_a_page_lacks():
    target = {"title": "Book 1", "by": ["Writer 1 0", "Nobody"], "year": 1816}
    golds = make([(page(1), target)], drop_missing=True).unwrapped.examples.golds
    assert golds == [{"title": "Book 1", "by": ["Writer 1 0"], "year": None}]


def test_predict_gives_notices_of_missing_fields_odd_numbers_and_markup(agent, tmp_path, caplog):
    agent.predict([page(30)])
    assert not caplog.messages
    found = agent.predict([page(30, price="free"), page(30, authors=[])])
    assert found[0]["offer"] == {"#text": "Shop 30"}
    assert caplog.messages[0].startswith("input 0: 'offer.price' may be 'free', but is left out")
    assert caplog.messages[1].startswith("input 1: found no '@by', which every example had")
    (tmp_path / "a.txt").write_text(page(30))
    agent.predict([tmp_path / "a.txt"])
    assert "a.txt: is read as plain text, but it holds markup" in caplog.messages[2]
    assert agent.predict([page(30, price="free")], min_confidence=0)[0]["offer"]["price"] == "free"
    assert "'offer.price' is 'free', not a number" in caplog.messages[-1]


def write_examples(folder, form, numbers=range(8)):
    (folder / "input").mkdir(parents=True)
    for n in numbers:
        (folder / "input" / f"{n}.html").write_text(page(n))
    rows = [(f"{n}.html", record(n)) for n in numbers]
    if form == "json":
        (folder / "target").mkdir()
        for n in numbers:
            (folder / "target" / f"{n}.json").write_text(json.dumps(record(n)))
    else:
        lines = csv_lines(rows, {}) if form == "csv" else json_lines(rows)
        (folder / f"targets.{form}").write_text("".join(lines), newline="")
    return folder


@pytest.fixture
def model(agent, tmp_path):
    agent.save(tmp_path / "books.spmdp")
    return tmp_path / "books.spmdp"


@pytest.mark.parametrize("form", ["json", "jsonl", "csv"])
def test_predict_writes_what_the_targets_were(spmdp, tmp_path, form):
    train, model = write_examples(tmp_path / "train", form), tmp_path / "model"
    new, out = write_examples(tmp_path / "new", form, [30, 31]), tmp_path / "out"
    assert spmdp("train", "TreeTransform-v1", "--train", train, "--out", model).code == 0
    assert spmdp("predict", model, new / "input", "-o", out).code == 0
    if form == "json":
        assert json.loads((out / "31.json").read_text()) == record(31)
    else:
        assert (out / f"predictions.{form}").read_bytes() == (new / f"targets.{form}").read_bytes()
    gold = new / ("target" if form == "json" else f"targets.{form}")
    result = spmdp("predict", model, new / "input", "-o", gold)
    assert result.code == 2 and "overwrite an example" in result.err
    gold = gold / "30.json" if form == "json" else gold
    assert "overwrite" in spmdp("train", "TreeTransform-v1", "--train", new, "--out", gold).err


def test_to_or_the_name_of_the_output_picks_another_format(spmdp, model, tmp_path):
    pages = write_examples(tmp_path / "new", "json", [30]) / "input"
    assert spmdp("predict", model, pages / "30.html", "--to", "xml").out.splitlines()[1:4] == [
        "<record>",
        "  <the_title>Book 30</the_title>",
        "  <_by>Writer 30 0</_by>",
    ]
    line = spmdp("predict", model, pages, "--to", "jsonl").out
    assert json.loads(line) == {"file": "30.html"} | record(30)
    assert spmdp("predict", model, pages, "-o", tmp_path / "all.csv").code == 0
    assert (tmp_path / "all.csv").read_text().startswith("file,the title,'@by,offer,pages,")
    assert "--to jsonl" in spmdp("predict", model, pages, "-o", tmp_path / "all.json").err
    assert "Choose from: xml, json" in spmdp("predict", model, pages, "--to", "xls").err
    result = spmdp("predict", model, pages, "--to", "xml", "-o", pages.with_name("target"))
    assert "overwrite an example" in result.err


def test_a_model_of_xml_writes_records_and_misses_fields_too(spmdp, tmp_path, caplog):
    write_documents(tmp_path / "train", 12)
    model, new = tmp_path / "model", tmp_path / "new.html"
    spmdp("train", "TreeTransform-v1", "--train", tmp_path / "train", "--out", model)
    new.write_text("<p>Menu</p><h1>=Zoe</h1><ul><li>Bern</ul>")
    found = json.loads(spmdp("predict", model, new, "--to", "json").out)
    assert found == {"who": "=Zoe", "route": {"stop": ["Bern"]}}
    rows = list(csv.reader(io.StringIO(spmdp("predict", model, new, "--to", "csv").out)))
    assert rows == [["file", "who", "route"], ["new.html", "'=Zoe", '{"stop": ["Bern"]}']]
    new.write_text("<p>Menu</p><h1>Zoe</h1>")
    result = spmdp("predict", model, new, "--strict")
    assert (result.code, result.out) == (2, "") and "new.html: found no 'route/stop'" in result.err


def test_strict_leaves_out_a_file_that_lacks_a_field(spmdp, model, tmp_path, caplog):
    pages = write_examples(tmp_path / "new", "json", [30]) / "input"
    (pages / "changed.html").write_text(page(31, authors=[]))
    result = spmdp("predict", model, pages, "--to", "jsonl")
    assert (result.code, result.out.count("\n")) == (0, 2)
    assert [line.split(",")[0] for line in caplog.messages] == [
        f"{pages}/changed.html: found no '@by'"
    ]
    result = spmdp("predict", model, pages, "--to", "jsonl", "--strict")
    assert (result.code, result.out.count("\n")) == (2, 1) and caplog.messages[0] in result.err


def test_evaluate_scores_each_field_and_names_mistakes(spmdp, model, tmp_path):
    test = write_examples(tmp_path / "test", "json", [30, 31])
    (test / "target" / "31.json").write_text(json.dumps(record(31) | {"pages": 7}))
    found = json.loads(spmdp("evaluate", model, "--test", test, "--json").out)["breakdown"]
    recalls = {row["field"]: row["recall"] for row in found["rows"]}
    assert (recalls["the title"], recalls["offer.#text"], recalls["pages"]) == (100, 100, 50)
    assert found["notes"] == [f"{test}/target/31.json: for 'pages', expected '7', but got '131'."]


def test_replay_shows_a_record(spmdp, model, tmp_path):
    test = write_examples(tmp_path / "test", "json", [30])
    (test / "target" / "30.json").write_text(json.dumps(record(30) | {"pages": 7}))  # Out of reach.
    assert spmdp("replay", model, "--test", test, "-o", tmp_path / "a.html").code == 0
    assert "the title" in (tmp_path / "a.html").read_text("utf-8")


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])  # Which forks, and which does not.
def test_two_jobs_give_the_bytes_and_messages_of_one(
    spmdp, model, tmp_path, caplog, monkeypatch, platform
):
    pages = write_examples(tmp_path / "new", "json", range(70)) / "input"
    (pages / "10.html").write_text("<html>")
    (pages / "50.html").write_text(page(50, authors=[]))
    (pages / "9.html").rename(pages / "9.txt")
    monkeypatch.setattr(
        "spmdp_gym.tasks.trees.files.converter.sys",
        type("sys", (), {"platform": platform, "modules": sys.modules}),
    )
    runs = []
    for jobs in (1, 2):
        caplog.clear()
        runs.append(
            (spmdp("predict", model, pages, "--to", "csv", "--jobs", jobs), caplog.messages)
        )
    (code, out, err), notices = runs[0]
    assert runs[1] == runs[0] and code == 2 and out.count("\n") == 69
    assert "10.html: holds no text" in err and "9.txt: is not of the examples' kind" in err
    assert "50.html: found no" in notices[0] and "--format html" in notices[1]


def test_a_spreadsheets_name_is_not_filled_with_json(spmdp, model, tmp_path):
    pages = write_examples(tmp_path / "new", "json", [30]) / "input"
    code, _, err = spmdp("predict", model, pages, "-o", tmp_path / "all.xlsx")
    assert code == 2 and ".csv or .jsonl" in err
