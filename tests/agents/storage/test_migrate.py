"""Earlier formats' models in today's form."""

from pathlib import Path

import pytest
from spmdp_agents import load
from spmdp_agents.storage.migrate import migrated

from tests import fixtures


def test_a_converter_of_format_2_no_longer_swaps_day_and_month_or_loses_a_sign():
    """It learned from dates such as 25/03/2020 and lights such as 2700K, and gave March 4 and 5."""
    agent = load(Path(fixtures.__path__[0], "day-first-format-2.spmdp"))
    page = "<html><h1>Vase</h1><p class=on>03/04/2020</p><p class=us></p>"
    page += "<i>3000K</i><b>($5.00)</b><p>Shop"
    assert agent.predict([page]) == [
        {"name": "Vase", "on": "2020-04-03", "light": 3000, "price": -5}
    ]


@pytest.mark.parametrize(
    ("stored", "quoted", "order"),
    [
        ("MDY", "03/25/2020", "MDY"),
        ("MDY", "03/04/2020", "MDY"),
        ("MDY", "25.03.2020", "DMY"),
        ("MDY", "25 March 2020", ""),
        ("DMY", "03/04/2020", "DMY"),
    ],
)
def test_the_order_of_a_stored_date_is_kept_only_if_the_examples_showed_it(stored, quoted, order):
    respelling = [["record", "on"], ["date", f"en {stored}", "en", "yyyy-MM-dd"], ["p"]]
    problem = {"facts": [f"after={quoted}"], "rewriting": {"respellings": [respelling]}}
    migrated({"format": 2, "family": "trees", "problem": problem})
    assert respelling[1][:4] == ["date", order, "en", "yyyy-MM-dd"]
