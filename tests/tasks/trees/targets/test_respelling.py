"""Numbers and dates are right, or left out."""

import datetime
from decimal import Decimal

import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym.tasks.trees.targets.respelling import Excerpt, Respelling
from tests.tasks.trees.converters import converted, site, trained


def shown(text, language=""):
    return Excerpt(text, (0, len(text)), (0, len(text)), language)


NUMBERS = {"-$5.00": "-5", "$-5": "-5", "\N{MINUS SIGN} 5": "-5", "\N{EN DASH}5.5": "-5.5"}
NUMBERS |= {"($5.00)": "-5", "ISBN-13": "13", "1 299,50 kr": "1299.5", "$.99": "0.99", "5,- €": "5"}
NUMBERS |= {"1.125": "1.125", "1,5": "1.5", "1.2M": "1200000", "€3 bn": "3000000000", "12 m": "12"}
NUMBERS |= {"2,5 Mio. €": "2500000", "3万": "30000", "5 kg": "5", "4MB": "4", "1'250.5": "1250.5"}
NUMBERS |= dict.fromkeys(["$5 - $9", "free", "(12)", "12m", "5 K", "- 5", "5.00-", "1.2.3", "1e5"])


@pytest.mark.parametrize("text", NUMBERS)
def test_a_number_is_read_whole_or_not_at_all(text):
    assert Respelling("number", "en", "en", "0").apply(shown(text)) == NUMBERS[text]


@given(st.decimals(-(10**7), 10**7, places=3), st.sampled_from(["en", "de", "fr", "de_CH", "sv"]))
def test_a_number_in_any_language_is_never_misread(number, language):
    text, how = format_decimal(number, locale=language), Respelling("number", "", "en", "0")
    text = " ".join(text.split())
    assert Decimal(how.apply(shown(text, language))) == number
    assert Decimal(how.apply(shown(text)) or number) == number


DATES = {"3 May 2010": "2010-05-03", "May 3rd, 2010": "2010-05-03", "Mon, 3 May 10": "2010-05-03"}
DATES |= {
    "2010-05-03T23:30-08:00": "2010-05-03",
    "20100503": "2010-05-03",
    "5/5/2010": "2010-05-05",
}
DATES |= {"25.03.2010 14:05": "2010-03-25", "3 May 2010 at 10:15": "2010-05-03"}
DATES |= dict.fromkeys(["2 days ago", "12", "3 May", "soon", "May 2010", "31 February 2010"])
DATES |= dict.fromkeys(["03/04/2010", "31/02/2010", "3 May 55", "1 January", "January 2001"])


@pytest.mark.parametrize("text", DATES)
def test_no_part_of_a_date_is_made_up(text):
    assert Respelling("date", "", "en", "yyyy-MM-dd").apply(shown(text)) == DATES[text]


@given(
    st.dates(datetime.date(1975, 1, 1), datetime.date(2030, 1, 1)),
    st.sampled_from(
        [("DMY", "%d/%m/%Y"), ("DMY", "%d.%m.%y"), ("MDY", "%m-%d-%y"), ("YMD", "%y/%m/%d")]
    ),
)
def test_a_date_in_digits_is_right_or_left_out(date, spelling):
    order, text = spelling[0], shown(date.strftime(spelling[1]))
    assert Respelling("date", order, "en", "yyyy-MM-dd").apply(text) == str(date)
    assert Respelling("date", "", "en", "yyyy-MM-dd").apply(text) in (str(date), None)


def page(line, lang=""):
    return site(f"<h1>Lamp</h1><p class=x>{line}</p>", lang=lang)


MAY, JUNE = "2010-05-01", "2011-06-04"


@pytest.mark.parametrize(
    ("examples", "new", "lang", "wanted"),
    [
        ({"950 €": 950, "80 €": 80}, "1.200 €", "", None),
        ({"950 €": 950, "80 €": 80}, "1.200 €", "de-AT", 1200),
        ({"950 €": 950, "8,50 €": 8.5}, "1.200 €", "", 1200),
        ({"1,950 kg": 1950, "80 kg": 80}, "1.200 kg", "", 1.2),
        ({"950 views": 950, "80 views": 80}, "1.2k views", "", 1200),
        ({"1.5M": 1500000, "80": 80}, "2K", "", 2000),
        ({"4000K": 4000, "2700K": 2700}, "3000K", "", 3000),
        ({"(12)": 12, "(7)": 7}, "(30)", "", 30),
        ({"(12)": -12, "7": 7}, "(30)", "", -30),
        ({"$12.50": 12.5, "$3.25": 3.25}, "free", "", None),
        ({"$12.50": 12.5, "$3.25": 3.25}, "<span>-</span>$5.00", "", None),
        ({"$12.50": 12.5, "$3.25": 3.25}, "$5<sup>99</sup>", "", None),
        ({"$12.50": "12.50", "$3.25": "3.25"}, "$1.2M", "", None),
        ({"1 May 2010": MAY, "4 June 2011": JUNE}, "July 2012", "", None),
        ({"1 May 2010": MAY, "4 June 2011": JUNE}, "03/04/2012", "en", None),
        ({"1 May 2010": MAY, "4 June 2011": JUNE}, "03/04/2012", "en-GB", "2012-04-03"),
        ({"1 May 2010": MAY, "4 June 2011": JUNE}, "03/04/2012", "en-US", "2012-03-04"),
        ({"05/05/2010": "2010-05-05"}, "03/04/2012", "", None),
        ({"05/05/2010": "2010-05-05", "04/06/2011": JUNE}, "03/04/2012", "en-US", "2012-04-03"),
        ({"2010年5月1日": MAY, "2011年6月4日": JUNE}, "2012年3月4日", "", "2012-03-04"),
        ({"1. Mai 2010": MAY, "4. Juni 2011": JUNE}, "3. März 2012", "", "2012-03-03"),
        ({"1 août 2010": "2010-08-01", "4 juin 2011": JUNE}, "8 sept. 2022", "", "2022-09-08"),
        ({"May 2010": MAY, "June 2011": "2011-06-01"}, "July 2012", "", "2012-07-01"),
        (
            {f"<time datetime='{day}T10:00Z'>then</time>": day for day in (MAY, JUNE)},
            "<time datetime='2022-11-07T09:30Z'>then</time>",
            "",
            "2022-11-07",
        ),
    ],
)
def test_a_value_is_never_guessed_beyond_the_examples(examples, new, lang, wanted, caplog):
    agent = trained((page(x, lang), {"t": "Lamp", "v": v}) for x, v in examples.items())
    assert converted(agent, page(new, lang)).get("v") == wanted
    assert ("'v' may be" in caplog.text) == (wanted is None)


def test_one_fields_examples_settle_the_order_for_another():
    def both(start, end):
        return site(f"<p class=start>{start}</p><p class=end>{end}</p>")

    agent = trained([(both("05/05/2010", "25/06/2010"), {"a": "2010-05-05", "b": "2010-06-25"})])
    assert converted(agent, both("01/02/2012", "03/04/2012")) == {
        "a": "2012-02-01",
        "b": "2012-04-03",
    }


def test_a_page_in_another_language_than_the_examples_is_read_in_its_own():
    agent = trained([(page("1,950.5 kg", "en"), {"v": 1950.5})])
    assert converted(agent, page("1.200 kg", "de")) == {"v": 1200}
