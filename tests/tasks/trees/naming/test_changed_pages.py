"""Fields follow what names them. Where nothing does, a value is left out, and never wrong."""

import json
from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spmdp_agents import Oracle, load, replay

from spmdp_gym import InputError
from tests import fixtures
from tests.tasks.trees.converters import converted, site, trained

LINES = Path(fixtures.__path__[0], "converter.jsonl").read_text("utf-8").splitlines()
CASES = {case["name"]: case for case in map(json.loads, LINES)}


@pytest.mark.parametrize("name", CASES)
def test_a_known_hard_page_is_right_or_says_that_it_is_not(name, caplog, tmp_path):
    case = CASES[name]
    if case.get("may_refuse"):
        with pytest.raises(InputError, match=r"'Oak Dsek'.*'Oak desk'|'in_stock' has 'true'"):
            trained(case["train"])
        return
    trained(case["train"]).save(tmp_path / "model")
    output, right = converted(load(tmp_path / "model"), case["page"]), case["right"]
    for field in case.get("may_omit", ()):
        if field not in output:
            assert f"'{field}' may be" in caplog.text
            right = {key: value for key, value in right.items() if key != field}
    assert output == right


LAYOUTS = {
    "th": ("<table>{}</table>", "<tr><th>{}</th><td>{}</td></tr>"),
    "td": ("<table>{}</table>", "<tr><td>{}</td><td>{}</td></tr>"),
    "dl": ("<dl>{}</dl>", "<dt>{}</dt><dd>{}</dd>"),
    "div": (
        "<div class=specs>{}</div>",
        "<div><span class=k>{}</span><span class=v>{}</span></div>",
    ),
    "bold": ("<ul>{}</ul>", "<li><b>{}:</b> {}</li>"),
    "br": ("<p>{}</p>", "<b>{}:</b> {}<br>"),
    "one text": ("<ul class=facts>{}</ul>", "<li>{}: {}</li>"),
    "heading": ("<main>{}</main>", "<section><h3>{}</h3><p>{}</p></section>"),
}
KEYS = {"Colour": "a", "Maker": "b", "Made in": "c"}
WORDS = ["red", "Acme", "Peru", "blue", "Bolt", "Chad", "green", "Crux", "Iran"]


def rows_page(layout, title, rows):
    outer, row = LAYOUTS[layout]
    return site(f"<h1>{title}</h1>" + outer.format("".join(row.format(*each) for each in rows)))


@pytest.fixture(scope="module", params=[(k, n) for k in LAYOUTS for n in (1, 3)], ids=str)
def rows_model(request):
    layout, count = request.param
    values = [WORDS[3 * n : 3 * n + 3] for n in range(count)]
    return layout, trained(
        (
            rows_page(layout, f"Lamp {own[0]}", zip(KEYS, own, strict=True)),
            {"title": f"Lamp {own[0]}", **dict(zip(KEYS.values(), own, strict=True))},
        )
        for own in values
    )


@settings(max_examples=40, deadline=None)
@given(
    st.permutations([*KEYS, "Height", "Style"]),
    st.integers(3, 5),
    st.sets(st.sampled_from([*KEYS])),
)
def test_rows_may_be_added_missing_empty_or_in_any_order(rows_model, keys, count, empty):
    layout, agent = rows_model
    rows = [(key, "" if key in empty else f"new{key[-2:]}") for key in keys[:count]]
    right = {"title": "Vase"} | {KEYS[key]: value for key, value in rows if key in KEYS and value}
    assert converted(agent, rows_page(layout, "Vase", rows)) == right


def table(header, rows):
    cells = ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    head = "".join(f"<th>{name}</th>" for name in header)
    return site(f"<table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>")


def team_rows(count):
    return [(f"Team {n}x", f"Town {n}y", f"Coach {n}z") for n in range(count)]


def as_records(rows):
    keys = ("team", "town", "coach")
    return {"rows": [{k: v for k, v in zip(keys, row, strict=True) if v} for row in rows]}


HEADER = ("Team", "Town", "Coach")


@pytest.fixture(scope="module", params=["dagger", "sarsa", "olpomdp", "vine", "laso", "searn"])
def table_model(request):
    return trained([(table(HEADER, team_rows(4)), as_records(team_rows(4)))], request.param)


def test_every_learner_follows_a_column_by_its_header(table_model):
    page = table(("Rank", "Team", "Coach", "Won", "Town"), [(1, "Owls", "Al", 7, "Oslo")] * 2)
    assert converted(table_model, page) == as_records([("Owls", "Oslo", "Al")] * 2)


def test_a_cell_stays_in_its_row_whichever_cells_are_empty(table_model):
    rows = [
        ("Owls", "", ""),
        ("", "Bern", "Bo"),
        ("Cats", "", "Cy"),
        ("", "", "Di"),
        ("Bees", "Rome", ""),
    ]
    assert converted(table_model, table(HEADER, rows)) == as_records(rows)


def test_a_row_of_totals_that_the_example_passed_over_is_passed_over():
    total = [("Total", "all", "all")]
    agent = trained([(table(HEADER, team_rows(12) + total), as_records(team_rows(12)))])
    assert converted(agent, table(HEADER, team_rows(5) + total)) == as_records(team_rows(5))


def test_a_second_item_under_a_label_is_not_lost():
    def page(*names):
        return site(f"<dl><dt>By</dt><dd>{' and '.join(f'<a>{n}</a>' for n in names)}</dd></dl>")

    agent = trained((page(name), {"by": name}) for name in ("Al Roy", "Bo Lee"))
    assert converted(agent, page("Cy Ng", "Di Fox")) == {"by": ["Cy Ng", "Di Fox"]}
    agent = trained((page(name), f"<r><by>{name}</by></r>") for name in ("Al Roy", "Bo Lee"))
    assert converted(agent, page("Cy Ng", "Di Fox")) == "<r><by>Cy Ng</by><by>Di Fox</by></r>"


def test_where_only_its_position_names_a_value_a_new_sibling_leaves_it_out(caplog):
    def page(*texts):
        return site(f"<h1>Lamp</h1><div>{''.join(f'<p>{text}</p>' for text in texts)}</div>")

    agent = trained((page(a, b), {"t": "Lamp", "a": a, "b": b}) for a, b in ["ab", "cd", "ef"])
    assert "Only its position singles out 'a', 'b'" in caplog.text
    assert converted(agent, page("x", "y")) == {"t": "Lamp", "a": "x", "b": "y"}
    output = converted(agent, page("new", "x", "y"))
    assert output.items() <= {"t": "Lamp", "a": "x", "b": "y"}.items() and "left out" in caplog.text


def test_a_new_element_of_xml_takes_no_fields_place():
    def order(*pairs):
        return f"<order>{''.join(f'<{tag}>{text}</{tag}>' for tag, text in pairs)}</order>"

    agent = trained(
        (order(("ref", f"R{n}"), ("to", f"Al {n}")), {"id": f"R{n}", "buyer": f"Al {n}"})
        for n in range(3)
    )
    page = order(("to", "Bo 7"), ("note", "R9"), ("ref", "R7"))
    assert converted(agent, page) == {"id": "R7", "buyer": "Bo 7"}


@pytest.mark.parametrize(
    "new",
    [
        "<p class='new by'>Written by Cy Ng</p>",
        "<div class=by>Written by Cy Ng</div>",
        "<p class=by><span>Written by Cy Ng</span></p>",
        "<p class=by>Written by <a>Cy</a> Ng<sup>[1]</sup></p>",
    ],
)
def test_a_value_is_still_cut_out_of_an_element_that_has_changed(new):
    agent = trained(
        (site(f"<h1>T {n}</h1><p class=by>Written by {n}</p>"), {"t": f"T {n}", "by": n})
        for n in ("Al Roy", "Bo", "Ed de Wit")
    )
    assert converted(agent, site(f"<h1>Up</h1>{new}")) == {"t": "Up", "by": "Cy Ng"}


def test_a_class_is_known_again_when_its_hash_changes():
    def page(stamp, name, town):
        return site(f"<i class=name_{stamp}>{name}</i><i class=town_{stamp}>{town}</i>")

    agent = trained([(page("x7Kq2", "Al", "Oslo"), {"n": "Al", "t": "Oslo"})])
    assert converted(agent, page("b4Zr9", "Bo", "Rome")) == {"n": "Bo", "t": "Rome"}


def test_the_oracle_takes_a_value_that_is_shown_twice_from_the_named_place():
    pairs = [(site(f"<a>{n}</a><h1>{n}</h1>", f"<title>{n}</title>"), {"title": n}) for n in "AB"]
    env = gym.make("TreeTransform-v1", train=pairs)
    assert replay(Oracle().learn(env), env, index=0).loss == 0
    assert converted(trained(pairs), site("<a>Lamps</a><h1>C</h1>", "<title>Shop</title>")) == {
        "title": "C"
    }


def test_a_title_before_a_subtitle_is_not_taken_for_a_label():
    agent = trained([(site("<h2>Emma<i class=sub> (Paperback)</i></h2>"), {"title": "Emma"})])
    assert converted(agent, site("<h2>Ubik<i class=sub>: A Novel</i></h2>")) == {"title": "Ubik"}


@pytest.mark.parametrize(
    "item", ["<li><b>{}</b> {}", "<li>{} {}", "<li><i class='fa fa-{1}'> </i> <span>{0}</span>"]
)
def test_a_number_is_named_by_the_word_after_it_or_by_its_icon(item):
    def page(**counts):
        return site(
            f"<h1>Flat</h1><ul>{''.join(item.format(n, k) for k, n in counts.items())}</ul>"
        )

    agent = trained((page(beds=n, baths=n + 4), {"beds": n, "baths": n + 4}) for n in (2, 3, 5))
    assert converted(agent, page(cars=9, baths=7, beds=6)) == {"beds": 6, "baths": 7}
    assert converted(agent, page(cars=9, baths=7)) == {"baths": 7}


def test_a_value_of_signs_alone_may_end_the_page():
    agent = trained([("<html><p>Rating</p><b>***</b>", {"stars": "***"})])
    assert converted(agent, "<html><p>Rating</p><b>**</b>") == {"stars": "**"}
