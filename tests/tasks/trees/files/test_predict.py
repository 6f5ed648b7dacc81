"""`spmdp predict` on pages that differ from the examples: confidence, other kinds, the report."""

import json
import re

import lxml.html
import pytest

from spmdp_gym import InputError
from tests.tasks.trees.converters import converted, site, trained


def product(name, price="$9.50", maker="Acme"):
    rows = f"<tr><th>Price</th><td>{price}</td></tr><tr><th>Maker</th><td>{maker}</td></tr>"
    return site(f"<h1 class=title>{name}</h1><table>{rows}</table>")


EXAMPLES = [
    (product(name, f"${n}.25", maker), {"name": name, "price": n + 0.25, "maker": maker})
    for n, name, maker in [(3, "Lamp", "Acme"), (14, "Desk", "Bolt"), (5, "Rug", "Crux")]
]
TWO_TITLES = product("Vase").replace("<h1", "<h1 class=title>Sale</h1><h1")
OTHERS = {
    "error": site("<h1 class=title>Page not found</h1>"),
    "site": "<html><body><h1 class=x>Soup</h1><ul class=y><li><b>Price:</b> $3.00</ul>",
}


@pytest.fixture(scope="module")
def agent():
    return trained(EXAMPLES)


@pytest.fixture
def model(agent, tmp_path):
    agent.save(tmp_path / "model")
    return tmp_path / "model"


def folder_of(tmp_path, **pages):
    (folder := tmp_path / "pages").mkdir()
    for name, page in pages.items():
        (folder / f"{name}.html").write_text(page, "utf-8")
    return folder


def test_min_confidence_decides_what_is_left_out(agent, caplog):
    assert converted(agent, TWO_TITLES) == {"price": 9.5, "maker": "Acme"}
    assert re.search(
        r"input 0: 'name' may be '\w+', but is left out.*confidence 0\.\d\d", caplog.text
    )
    assert "name" in converted(agent, TWO_TITLES, min_confidence=0)
    assert "maker" not in converted(agent, product("Vase", maker="<i>Acme 3</i>"), min_confidence=1)
    for bad in (-0.1, 50, "high", float("nan")):
        with pytest.raises(InputError, match="min_confidence"):
            agent.predict([TWO_TITLES], min_confidence=bad)


def test_where_nothing_names_a_value_its_confidence_is_the_models():
    lines = {"Al wrote": "<r><n>Al wrote</n></r>", "1999": "<r><y>1999</y></r>"}
    agent = trained([([line], target) for line, target in lines.items()] * 3)
    assert converted(agent, ["1999"], min_confidence=0.9) == "<r><y>1999</y></r>"
    assert converted(agent, ["?"], min_confidence=0.9) == "<r/>" != converted(agent, ["?"])


@pytest.mark.parametrize("kind", OTHERS)
def test_a_page_of_another_kind_gives_nothing(kind, agent, spmdp, model, tmp_path, caplog):
    assert converted(agent, OTHERS[kind]) == {} and "not of the examples' kind" in caplog.text
    pages = folder_of(tmp_path, good=product("Vase"), other=OTHERS[kind])
    assert spmdp("predict", model, pages / "other.html")[:2] == (2, "")
    code, out, err = spmdp("predict", model, pages, "--to", "jsonl")
    assert (code, json.loads(out)["file"]) == (2, "good.html") and "other.html: is not" in err


def test_constants_are_not_written_for_a_page_of_another_kind():
    agent = trained([(page, x | {"unit": "kg"}) for page, x in EXAMPLES], constants=["unit"])
    assert converted(agent, OTHERS["error"]) == {}


def test_strict_fails_a_value_that_is_left_out_and_a_file_that_is_passed_over(
    spmdp, model, tmp_path
):
    pages = folder_of(tmp_path, good=product("Vase"), unsure=TWO_TITLES)
    assert spmdp("predict", model, pages, "--to", "csv").code == 0
    assert spmdp("predict", model, pages, "--to", "csv", "--strict").code == 2
    (pages / "unsure.html").rename(pages / "saved.php")
    assert spmdp("predict", model, pages, "--to", "csv").code == 0
    code, out, err = spmdp("predict", model, pages, "--to", "csv", "--strict")
    assert code == 2 and "saved.php" in err and "Vase" in out


def test_a_run_in_which_every_file_fails_keeps_the_earlier_table(spmdp, model, tmp_path):
    (table := tmp_path / "all.csv").write_text("earlier")
    code, _, err = spmdp("predict", model, folder_of(tmp_path, **OTHERS), "-o", table)
    assert (code, table.read_text()) == (2, "earlier") and "no file could be converted" in err


@pytest.mark.parametrize("to", ["csv", "jsonl", "json", "xml"])
def test_no_control_character_reaches_the_terminal(to, spmdp, model, tmp_path):
    pages = folder_of(tmp_path, a=product("Va&#27;[2Jse\x9b31m&#7;"))
    out = spmdp("predict", model, pages / "a.html", "--to", to).out
    assert "[2Jse" in out and not re.search(r"[\x00-\x09\x0b\x0c\x0e-\x1f\x7f-\x9f]", out)


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_report_has_the_least_sure_pages_first_and_their_text_as_text(
    jobs, spmdp, model, tmp_path
):
    attack = "&lt;script&gt;alert(1)&lt;/script&gt;&lt;img src=x&gt;"
    good = {f"good{n:02}": product(attack) for n in range(40)}
    pages, path = (
        folder_of(tmp_path, **good, unsure=TWO_TITLES, wrong=OTHERS["error"]),
        tmp_path / "r.html",
    )
    assert spmdp("predict", model, pages, "--to", "csv", "--report", path, "--jobs", jobs).code == 2
    report = lxml.html.fromstring(path.read_bytes())
    names = [code.text.rpartition("/")[2] for code in report.xpath("//summary/code")]
    assert sorted(names[:2]) == ["unsure.html", "wrong.html"] and len(names) == 42
    assert not report.xpath("//script | //img")
    marks = report.xpath("//details[@class='page'][last()]//pre/mark/text()")
    assert marks == ["<script>alert(1)</script><img src=x>", "$9.50", "Acme"]


def test_the_report_replaces_no_other_file(spmdp, model, tmp_path):
    page = folder_of(tmp_path, a=product("Vase")) / "a.html"
    for path in (page, model, tmp_path / "out.json"):
        assert (
            spmdp("predict", model, page, "-o", tmp_path / "out.json", "--report", path).code == 2
        )
    assert "Vase" in page.read_text() and not (tmp_path / "out.json").exists()


def test_a_sarsa_converter_goes_on_learning_from_other_pages(spmdp, tmp_path):
    trained(EXAMPLES[:2], "sarsa").save(first := tmp_path / "first")
    (tmp_path / "input").mkdir()
    (tmp_path / "input" / "a.html").write_text(EXAMPLES[2][0])
    (tmp_path / "targets.jsonl").write_text(json.dumps({"file": "a"} | EXAMPLES[2][1]))
    arguments = "--train", tmp_path, "--test", tmp_path, "--from", first, "--json"
    assert json.loads(spmdp("train", "TreeTransform-v1", *arguments).out)["test"]["f_path"] == 100


def test_a_model_keeps_the_sites_own_texts_only_if_its_features_quote_them(agent):
    assert agent.problem.state()["template"] == []
    assert "Example Shop" in trained(EXAMPLES, names=False).problem.state()["template"]
