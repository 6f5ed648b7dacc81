"""A document gives the same leaves in whichever form it arrives."""

import io
import json

import gymnasium as gym
import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from spmdp_agents import load, make_agent, replay

from spmdp_gym.tasks.trees.inputs.leaves import InputReading, leaves_of, plain_name
from spmdp_gym.tasks.trees.inputs.reading import as_document, as_leaves

NAMES = (
    "div p b i a span pre br img table tr td li script style template iframe noscript svg math "
    "foreignObject select option textarea title body html o:p a{{x}}"
)
KEYS = ["class", "id", "href", "ALIGN", "viewBox", "{{x}}class"]
TEXTS = [
    "word",
    " ",
    "\n ",
    " a\tb ",
    "\x0c",
    "\0\x01",
    "e\u0301\u00a0",
    "<",
    "&#32;",
    "<!--c-->",
    "<?pi?>",
]


def tag_soup(rng):
    """A careless page, and a choice of the attributes that are leaves or that join labels."""
    names, page = rng.sample(NAMES.split(), 6), "<html>"
    for _ in range(40):
        values = ["", '=""', "=k", '=" k  l"']
        attributes = "".join(
            f" {key}{rng.choice(values)}" for key in rng.sample(KEYS, rng.randrange(4))
        )
        name = rng.choice(names)
        page += rng.choice([f"<{name}{attributes}>", f"</{name}>", *rng.sample(TEXTS, 2)])
    pairs = [(name.lower(), plain_name(key)) for name in names for key in KEYS]
    return page, InputReading(set(rng.sample(pairs, 2)), set(rng.sample(pairs, 10)))


def described(leaves):
    """Every field of every leaf and ancestor, and which ancestors are the same object."""
    numbers = {}
    return [
        (
            leaf._replace(parent=None),
            [
                (
                    numbers.setdefault(a, len(numbers)),
                    a.name,
                    a.label,
                    a.marks,
                    a.signature,
                    a.depth,
                    a.position,
                    a.icon,
                )
                for a in leaf.parent.lineage()
            ],
        )
        for leaf in leaves
    ]


@settings(max_examples=1000)
@given(st.randoms(use_true_random=True).map(tag_soup))
def test_the_fast_route_gives_the_leaves_of_the_tree(soup):
    page, reading = soup
    expected = leaves_of(as_document(page, "page"), reading)
    assert described(as_leaves(page, "page", reading, "html5")) == described(expected)


PAGE = (
    '<html><head><title></title><script src="a.js"></script></head><body><a id="top"></a>'
    '<table><tr><td class="k">Ca<!-- c -->fé<br><a href="a b/é">x &lt; y</a></td></tr></table>'
    "<pre>a\n b</pre></body></html>"
)


def test_a_path_a_string_a_tree_and_lxml_elements_give_the_same_leaves(tmp_path):
    (tmp_path / "a.html").write_text(PAGE, "utf-8")
    reading = InputReading(leaf_attributes={("a", "href")})
    expected = as_leaves(PAGE, "page", reading, "html5")
    assert [leaf.typed for leaf in expected] == ["Café", "a b/é", "x < y", "a\n b"]
    assert [a.name for a in expected[0].parent.lineage()][:3] == ["td", "tr", "tbody"]
    for form in (
        tmp_path / "a.html",
        str(tmp_path / "a.html"),
        as_document(PAGE, "page"),
        lxml.html.fromstring(PAGE),
        lxml.html.parse(io.StringIO(PAGE)),
        etree.fromstring(PAGE.replace("<br>", "<br/>")),
    ):
        assert described(as_leaves(form, "page", reading, "html5")) == described(expected)


def test_part_of_an_lxml_page_is_read_as_html():
    part = lxml.html.fromstring("<html><div {% if %}><p>a<wbr>b<br>c<script>1<2</script></div>no")
    assert [leaf.text for leaf in as_leaves(part[0][0], "", InputReading(), "html5")] == list("abc")


def page(name):
    """libxml2 loses all that follows the template."""
    return f"<html><h1>Shop</h1><template><tr><td>x</template><p>{name}</p></html>"


@pytest.fixture
def examples(tmp_path):
    for side in ("input", "target"):
        (tmp_path / side).mkdir()
    for name in ("Lamp", "Desk", "Sofa"):
        (tmp_path / "input" / f"{name}.html").write_text(page(name))
        (tmp_path / "target" / f"{name}.xml").write_text(
            f"<item><shop>Shop</shop><name>{name}</name></item>"
        )
    return tmp_path


@pytest.mark.parametrize(
    ("keywords", "expected"), [({}, ["Shop", "Rug"]), ({"html": "libxml2"}, ["Shop"])]
)
def test_a_stored_model_keeps_its_parser(keywords, expected, examples, spmdp, monkeypatch):
    # With `cut`, training would stop at the names that libxml2 loses.
    env = gym.make("TreeTransform-v1", train=examples, cut=False, **keywords)
    model = examples / "model.spmdp"
    make_agent("dagger").learn(env).save(model)
    agent = load(model)
    assert "".join(agent.predict([page("Rug")])[0].texts()).split() == expected
    assert len(replay(agent, env).steps) == len(expected)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(page("Rug").encode())))
    _, out, _ = spmdp("predict", model, "-")
    assert "".join(etree.fromstring(out.encode()).itertext()).split() == expected
    _, out, _ = spmdp("evaluate", model, "--test", examples, "--json")
    assert (json.loads(out)["test"]["f_content"] > 99) == (len(expected) == 2)
