"""From documents to bare trees and back: attributes, namespaces, spacing and the DOCTYPE."""

import io

import gymnasium as gym
import pytest
from lxml import etree
from spmdp_agents import load, make_agent
from spmdp_agents.baselines.policies import Oracle

from spmdp_gym.tasks.trees.env import TreeTransformEnv


def converted(source, target, **keywords):
    """The env of three examples from these templates, and the best output for the first."""
    pairs = [(source.replace("#", n), target.replace("#", n)) for n in "123"]
    env = TreeTransformEnv(train=pairs, **keywords)
    (output,) = Oracle().learn(env).decode(env.problem, env.examples.take([0]))
    return env, output.to_xml()


def canonical(xml):
    return etree.canonicalize(xml, strip_text=True, rewrite_prefixes=True)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("<html><p>A <b>big#</b>ger <i>dog</i>, <i>or</i> <b>two</b>.",
         "<t>A <s>big#</s>ger <e>dog</e>, <e>or</e> <s>two</s>.</t>"),
        ("<html><p>H<sub>#</sub>O  is &lt;wet&gt; &amp;  cold",
         "<t>H<lo>#</lo>O  is &lt;wet&gt; &amp;  cold</t>"),
        ("<html><p>Drop <b>this#</b>, <i>keep</i>ing text.", "<t>Drop this#, keeping text.</t>"),
        ("<html><p>One#<br>two<p>three", "<t>One# two three</t>"),
        ("<html><p>See <a href='u#'>it</a>s page", "<t>See <l to=\"u#\">it</l>s page</t>"),
        ("<html><p>10&nbsp;<b>kg#</b> e\u0301", "<t>10\u00a0<u>kg#</u> e\u0301</t>"),
        ("<html><pre>  if <b>x#</b>:\n    <b>y</b>\n</pre>",
         "<t>  if <v>x#</v>:\n    <v>y</v></t>"),
        ("a line#\n\nand the next\n", "<t>a line# and the next</t>"),
        ("<d><p>x <i>un#</i><b>done</b></p></d>", "<t>x <a>un#</a><b>done</b></t>"),
    ],
)  # fmt: skip
def test_running_text_keeps_its_spacing(source, target):
    assert converted(source, target)[1] == target.replace("#", "1")


def test_elements_outside_running_text_are_indented():
    _, xml = converted(
        "<d><a>x#</a><p>y <i>z</i></p></d>", "<t><g><a>x#</a></g><p>y <i>z</i></p></t>"
    )
    assert xml == "<t>\n  <g>\n    <a>x1</a>\n  </g>\n  <p>y <i>z</i></p>\n</t>"


def test_attributes_become_leaves_or_join_labels():
    source = (
        "<html><meta name=by content='Ann#'><meta name=size content=big>"
        "<img alt='Cat#' width=9><p>5#<p>6#"
    )
    target = (
        '<t by="Ann#" v="2"><pic text="Cat#"/>'
        '<field name="low" unit="cm">5#</field><field name="high" unit="cm">6#</field></t>'
    )
    env, xml = converted(source, target, cut=False)  # With it, `v` and `unit` would be values.
    assert canonical(xml) == canonical(target.replace("#", "1"))
    leaves = env.problem.leaves(source.replace("#", "1"))
    assert [leaf.text for leaf in leaves] == ["Ann1", "big", "Cat1", "51", "61"]
    assert leaves[0].parent.parent.label == "meta[name=by]"
    labels = [child.label for child in env.problem.bare(xml).children]
    assert labels == ["@by", "pic", "field[name='low'][unit='cm']", "field[name='high'][unit='cm']"]


def test_namespaces_survive_and_prefixes_do_not_matter():
    target = (
        '<t xmlns="urn:t" xmlns:k="urn:k" xml:lang="en"><k:a k:ref="r#">x#</k:a>'
        '<a>y</a><b xmlns="">z</b></t>'
    )
    env, xml = converted("<d><r>r#</r><p>x#</p><q>y</q><s>z</s></d>", target)
    assert canonical(xml) == canonical(target.replace("#", "1"))
    assert '<k:a k:ref="r1">' in xml
    respelled = target.replace("k:", "j:").replace("xmlns:k", "xmlns:j")
    assert env.problem.bare(respelled) == env.problem.bare(target)


def test_what_cannot_be_produced_is_reported_before_training(caplog):
    source, target = "<d><p>x#</p><p>Cost: 5#</p></d>", '<t><a id="n#">x#</a><hr/><c>5#</c></t>'
    _, xml = converted(source, target, cut=False)
    assert canonical(xml) == canonical("<t><a>x1</a></t>")
    for expected in ("50% of the targets' text: 3 of 6", "train[0][1]: '51'", "<hr> (3)", "a/@id"):
        assert expected in caplog.text


MATHML = "http://www.w3.org/1998/Math/MathML"
XS = "http://www.w3.org/2001/XMLSchema"
DOCTYPE = '<!DOCTYPE doc PUBLIC "-//Ours//EN" "doc.dtd" [<!ENTITY shop "é">]>'


@pytest.fixture
def convert(tmp_path):
    def convert(target):
        """What a stored model writes for 1999, having learned `target` for three other years."""
        train = [(f"<in><y>{year}</y></in>", target.format(year)) for year in (2001, 2002, 2003)]
        make_agent("dagger").learn(gym.make("TreeTransform-v1", train=train)).save(
            tmp_path / "m.spmdp"
        )
        return load(tmp_path / "m.spmdp").predict(["<in><y>1999</y></in>"])[0].to_xml()

    return convert


def test_an_output_repeats_the_targets_doctype(convert):
    target = f"<?xml version='1.0'?><!-- <!DOCTYPE no> -->{DOCTYPE}<doc><year>{{}}</year></doc>"
    bare = "<doc>\n  <year>1999</year>\n</doc>"
    assert convert(target) == f"{DOCTYPE}\n{bare}"


@pytest.mark.parametrize(
    ("on_root", "on_math", "owner"),
    [
        ("", "", "mml:mn"),
        ("", f'xmlns:mml="{MATHML}"', "mml:mn"),
        (f'xmlns:mml="{MATHML}"', "", "doc"),
    ],
)
def test_a_namespace_is_declared_where_the_dtd_allows_it(on_root, on_math, owner, convert):
    dtd = (
        "<!ELEMENT doc (mml:mn)><!ELEMENT mml:mn (#PCDATA)>"
        f'<!ATTLIST {owner} xmlns:mml CDATA #FIXED "{MATHML}">'
    )
    output = convert(f"{DOCTYPE}<doc {on_root}><mml:mn {on_math}>{{}}</mml:mn></doc>")
    etree.DTD(io.StringIO(dtd)).assertValid(etree.fromstring(output))
    assert etree.fromstring(output).findtext(f"{{{MATHML}}}mn") == "1999"


def test_a_prefix_that_only_the_dtd_knows_is_left_to_it(convert):
    output = convert(f"{DOCTYPE}<doc><my:year>{{}}</my:year></doc>")
    assert output == f"{DOCTYPE}\n<doc>\n  <my:year>1999</my:year>\n</doc>"


@pytest.mark.parametrize(
    "year",
    [f'<d:year xmlns:xs="{XS}" xsi:type="xs:gYear">', f'<d:year xmlns="{XS}" xsi:type="gYear">'],
)
def test_the_namespace_of_an_attributes_value_is_kept(year, convert):
    schema = f"""<schema xmlns="{XS}" targetNamespace="urn:d" elementFormDefault="qualified">
        <element name="doc"><complexType><sequence><element name="year"/></sequence></complexType>
        </element></schema>"""
    target = f'<d:doc xmlns:d="urn:d" xmlns:xsi="{XS}-instance">{year}{{}}</d:year></d:doc>'
    output = etree.fromstring(convert(target))
    etree.XMLSchema(etree.fromstring(schema)).assertValid(output)
    assert output[0].get(f"{{{XS}-instance}}type").endswith("gYear")
