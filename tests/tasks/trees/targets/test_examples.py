"""Examples as people type them: the start of a list, an article's body, mistakes and constants."""

import json
import random

import gymnasium as gym
import pytest

from spmdp_gym import InputError
from tests.tasks.trees.converters import converted, site, trained

LISTS = {
    "items": ("<ul>{}</ul>", "<li><b>{}</b><i>{}</i></li>"),
    "cards": (
        "<div class=grid>{}</div>",
        "<div class=card><h3><a>{}</a></h3><p class=p>{}</p></div>",
    ),
    "rows": ("<table><tr><th>Name<th>Price</tr>{}</table>", "<tr><td>{}<td>{}</tr>"),
}


def goods(word, count):
    return [{"name": f"{word} {n}", "price": 10.5 + n} for n in range(count)]


def listing(layout, items):
    outer, item = LISTS[layout]
    return site(outer.format("".join(item.format(x["name"], f"${x['price']}0") for x in items)))


@pytest.mark.parametrize("typed", [1, 2, 3])
@pytest.mark.parametrize("layout", LISTS)
def test_the_first_items_of_a_list_teach_all_of_it(layout, typed, caplog):
    agent = trained([(listing(layout, goods("Desk", 40)), {"items": goods("Desk", typed)})])
    assert f"has the first {typed} of 'items', and the page has {40 - typed} more" in caplog.text
    assert converted(agent, listing(layout, goods("Lamp", 55))) == {"items": goods("Lamp", 55)}


def test_a_list_that_goes_on_under_another_heading_is_no_start(caplog):
    def page(ours, theirs):
        lists = ("".join(f"<li>{name}</li>" for name in names) for names in (ours, theirs))
        return site("<h2>Cast</h2><ul>{}</ul><h2>Crew</h2><ul>{}</ul>".format(*lists))

    agent = trained([(page("AB", "CDEFG"), {"cast": ["A", "B"]})])
    assert "has the first" not in caplog.text
    assert converted(agent, page("HIJ", "KL")) == {"cast": ["H", "I", "J"]}


def article(seed, extras=()):
    """A page, and its body's paragraphs."""
    rng, parts, paragraphs = random.Random(seed), [], []
    for number in range(rng.randint(4, 8)):
        words = [
            f"{rng.choice(['mill', 'oak', 'town', 'the'])}{rng.randrange(30)}" for _ in range(12)
        ]
        paragraphs.append(" ".join(words) + ".")
        inline = rng.choice(["a", "em", *["strong", "span"] * bool(extras)])
        words[-1 if number % 2 else 3] = f"<{inline}>{words[-1 if number % 2 else 3]}</{inline}>"
        tag = rng.choice(["p", *extras])
        parts.append(f"<{tag}>{' '.join(words[:6])}\n   {' '.join(words[6:])}.</{tag}>")
        parts += [f"<div class=ad><p>Buy now {seed}</p></div>"] * (number % 3 == 1)
        parts += ["<figure><figcaption>A mill.</figcaption></figure>"] * (
            bool(extras) and number == 2
        )
    body = f"<h1>News {seed}</h1><div class=story>{''.join(parts)}</div>"
    return site(f"{body}<div class=comments><p>I like the mill {seed}.</p></div>"), paragraphs


@pytest.mark.parametrize("gap", [" ", "\n", "\n\n"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_body_is_one_value_across_paragraphs_markup_and_adverts(gap, count):
    examples = {seed: article(seed) for seed in range(count)}
    agent = trained((p, {"t": f"News {n}", "body": gap.join(x)}) for n, (p, x) in examples.items())
    for seed in range(10, 20):
        page, paragraphs = article(seed, ["blockquote", "h2"] * (seed % 2))
        assert converted(agent, page) == {"t": f"News {seed}", "body": gap.join(paragraphs)}


def test_a_mistake_in_a_long_text_is_shown_where_it_is():
    page, paragraphs = article(0)
    word = paragraphs[3].split()[5]
    paragraphs[3] = paragraphs[3].replace(word, "typo", 1)
    with pytest.raises(InputError, match=rf"'body' has '[^']*typo[^']*'.*nearest text.*{word}"):
        trained([(page, {"body": " ".join(paragraphs)})])


@pytest.mark.parametrize(
    "spans",
    [
        "<span>{}</span><span>,</span><span>{}</span><span>€</span>",
        "<span>$</span>\n<span>{}<span>.</span></span>\n<span>{}</span>",
        "<sup>$</sup>{}<sup>{}</sup>",
    ],
)
def test_a_price_may_be_split_over_elements(spans):
    def page(*parts):
        return site(f"<h1>Lamp</h1><p class=price>{spans.format(*parts)}</p>")

    agent = trained((page(n, 95), {"t": "Lamp", "price": n + 0.95}) for n in (41, 7))
    assert converted(agent, page(118, "05")) == {"t": "Lamp", "price": 118.05}


def test_json_ld_gives_lists_dates_and_numbers_that_the_page_does_not_show():
    def page(n, kind, *authors):
        story = {"@type": kind, "author": [{"@type": "Person", "name": name} for name in authors]}
        story |= {"datePublished": f"2020-0{n}-1{n}T10:00:00+02:00", "wordCount": 900 + n}
        data = json.dumps({"@graph": [{"@type": "Organization", "name": "Daily"}, story]})
        scripts = "".join(f"<script type='application/ld+json'>{x}</script>" for x in ("{", data))
        return site(f"<h1>News {n}</h1>", scripts)

    def record(n, *authors):
        return {"t": f"News {n}", "by": [*authors], "on": f"2020-0{n}-1{n}", "words": 900 + n}

    agent = trained([(page(1, "NewsArticle", "Al Roy"), record(1, "Al Roy"))])
    assert converted(agent, page(2, "BlogPosting", "Bo &amp; Co", "Cy")) == record(
        2, "Bo & Co", "Cy"
    )


def priced(name, target):
    return site(f"<h1>{name}</h1>"), target


@pytest.mark.parametrize("constants", [["offer.currency"], "currency", ["offer"]])
def test_a_declared_constant_is_written_whatever_the_page_says(constants):
    pairs = [priced(n, {"n": n, "offer": {"currency": "USD"}}) for n in ("Lamp", "Desk")]
    agent = trained(pairs, constants=constants)
    assert converted(agent, site("<h1>Rug</h1><p>EUR</p>")) == {
        "n": "Rug",
        "offer": {"currency": "USD"},
    }


@pytest.mark.parametrize(
    ("target", "name"),
    [({"n": "Lamp", "unit": "kg"}, "unit"), ('<r v="x"><n>Lamp</n></r>', "@v")],
)
@pytest.mark.parametrize("count", [1, 3])
def test_an_undeclared_value_that_the_page_lacks_stops_training(target, name, count):
    pairs = [priced("Lamp", target)] * count
    with pytest.raises(
        InputError, match=rf"train\[0\]\[1\].*not in the input.*--env constants={name}\."
    ):
        trained(pairs)
    assert "Rug" in str(converted(trained(pairs, constants=[name]), site("<h1>Rug</h1>")))


def test_fixed_structure_needs_no_declaring():
    pairs = [priced(n, f'<r version="2"><n type="main">{n}</n><end/></r>') for n in ("A", "B")]
    assert (
        converted(trained(pairs), site("<h1>C</h1>"))
        == '<r version="2"><n type="main">C</n><end/></r>'
    )


@pytest.mark.parametrize(
    ("constants", "message"),
    [
        (["m"], "Unknown field.*Choose from: n"),
        (["n"], "'n' is declared constant, but is 'B'"),
        (3, "a list"),
    ],
)
def test_constants_that_cannot_be_are_refused(constants, message):
    with pytest.raises(InputError, match=message):
        gym.make("TreeTransform-v1", train=[priced(n, {"n": n}) for n in "AB"], constants=constants)


def test_drop_missing_keeps_the_values_that_can_be_cut_out():
    pairs = [
        (site(f"<h1>A{n}</h1><b>Now ${n}.50</b>"), {"n": f"A{n}", "p": n + 0.5, "x": "no!"})
        for n in (3, 4)
    ]
    agent = trained(pairs, drop_missing=True)
    assert converted(agent, site("<h1>C</h1><b>Now $9.25</b>")) == {"n": "C", "p": 9.25, "x": None}


def test_one_paragraph_and_one_tag_in_the_example_may_be_several():
    def example(paragraphs, *tags):
        text = "".join(f"<p>{each}</p>" for each in paragraphs)
        links = " & ".join(f"<a>{tag}</a>" for tag in tags)
        page = site(f"<h1>A <i>B</i></h1><div class=text>{text}</div><p class=tags>{links}</p>")
        return page, {"title": "A B", "text": " ".join(paragraphs), "tags": [*tags]}

    agent = trained([example(["The mill was built in a year by nine men."], "oak")])
    page, right = example(["It is new.", "It cuts elm."], "elm", "ash")
    assert converted(agent, page) == right


def test_an_item_may_be_several_elements_of_which_some_are_empty():
    def example(*items):
        item = "<li><span class=n>{}</span> <span class=unit>{}</span> <span class=food>{}</span>"
        page = site(f"<ul class=needs>{''.join(item.format(*each) for each in items)}</ul>")
        return page, {"needs": [" ".join(filter(None, each)) for each in items]}

    agent = trained([example(("1", "cup", "leek"), ("2", "l", "water"))])
    page, right = example(("3", "", "eggs"), ("200", "g", "flour"), ("", "", "salt"))
    assert converted(agent, page) == right


def test_two_items_between_commas_teach_any_number():
    agent = trained([(site("<p class=t>Tags: red, oak wood</p>"), {"tags": ["red", "oak wood"]})])
    tags = ["one", "two three", "four", "five"]
    assert converted(agent, site(f"<p class=t>Tags: {', '.join(tags)}</p>")) == {"tags": tags}


def test_mistyped_values_are_listed_together_and_a_list_in_one_text_gets_its_own_cure():
    page = site("<h1>Clerk</h1><ul><li>Excel<li>First aid</ul><p>Leeds</p>")
    with pytest.raises(InputError) as caught:
        trained([(page, {"job": "Clerc", "skills": "Excel, First aid", "town": "Leeds"})])
    assert "'Clerc', which is not in the input. The nearest text there is 'Clerk'." in str(
        caught.value
    )
    assert 'If it is a list, write ["Excel", "First aid"].' in str(caught.value)


def test_a_key_that_one_example_has_in_place_of_a_like_one_is_queried(caplog):
    def book(name, key):
        return site(f"<h1>{name}</h1><p>{name} Press</p>"), {"title": name, key: f"{name} Press"}

    trained([book("Oak", "publisher"), book("Elm", "publisher"), book("Ash", "imprint")])
    assert "Did you mean" not in caplog.text
    trained([book("Oak", "publisher"), book("Elm", "pubisher"), book("Ash", "publisher")])
    assert "[1][1]: no other example has 'pubisher'. Did you mean 'publisher'?" in caplog.text
