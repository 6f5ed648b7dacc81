"""Outputs are valid against whatever the targets are valid against."""

import io

import gymnasium as gym
import pytest
from lxml import etree
from spmdp_agents import load, make_agent

MATHML = "http://www.w3.org/1998/Math/MathML"
XS = "http://www.w3.org/2001/XMLSchema"
DOCTYPE = '<!DOCTYPE doc PUBLIC "-//Ours//EN" "doc.dtd" [<!ENTITY shop "é">]>'


@pytest.fixture
def convert(tmp_path):
    def convert(target, env_id="TreeTransform-v1"):
        """What a stored model writes for 1999, having learned `target` for three other years."""
        train = [(f"<in><y>{year}</y></in>", target.format(year)) for year in (2001, 2002, 2003)]
        make_agent("dagger").learn(gym.make(env_id, train=train)).save(tmp_path / "m.spmdp")
        return load(tmp_path / "m.spmdp").predict(["<in><y>1999</y></in>"])[0].to_xml()

    return convert


def test_v1_repeats_the_doctype_and_v0_does_not(convert):
    target = f"<?xml version='1.0'?><!-- <!DOCTYPE no> -->{DOCTYPE}<doc><year>{{}}</year></doc>"
    bare = "<doc>\n  <year>1999</year>\n</doc>"
    assert convert(target) == f"{DOCTYPE}\n{bare}"
    assert convert(target, "TreeTransform-v1") == bare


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


@pytest.mark.parametrize("env_id", ["TreeTransform-v1", "TreeTransform-v1"])
@pytest.mark.parametrize(
    "year",
    [f'<d:year xmlns:xs="{XS}" xsi:type="xs:gYear">', f'<d:year xmlns="{XS}" xsi:type="gYear">'],
)
def test_the_namespace_of_an_attributes_value_is_kept(year, env_id, convert):
    schema = f"""<schema xmlns="{XS}" targetNamespace="urn:d" elementFormDefault="qualified">
        <element name="doc"><complexType><sequence><element name="year"/></sequence></complexType>
        </element></schema>"""
    target = f'<d:doc xmlns:d="urn:d" xmlns:xsi="{XS}-instance">{year}{{}}</d:year></d:doc>'
    output = etree.fromstring(convert(target, env_id))
    etree.XMLSchema(etree.fromstring(schema)).assertValid(output)
    assert output[0].get(f"{{{XS}-instance}}type").endswith("gYear")
