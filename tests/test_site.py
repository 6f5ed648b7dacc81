"""The docs site, built as `make docs` builds it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import lxml.html
import pytest

from envs_registry import ENVS
from tools import gallery, lessons, surface

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "-d", folder]
    env = os.environ | {"SPMDP_RUN_LESSONS": "1"}  # test_lessons.py runs the rest.
    built = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
    return folder


def article(path):
    return lxml.html.parse(path).find(".//article")


def test_each_id_has_a_page_with_gymnasiums_headings(site):
    wanted = ["Description", "Actions", "Observation", "Reward", "Episode end", "Arguments", "Data"]
    for env_id, entry in ENVS.items():
        page = article(site / f"envs/{entry.family}.html")
        assert env_id in page.text_content()
        assert [heading.text for heading in page.iter("h2")][:8] == [*wanted, "Keywords"]


def test_each_ids_page_opens_with_an_animation_and_the_front_page_links_to_them_all(site):
    front = article(site / "index.html")
    for family, animations in gallery.ANIMATIONS.items():
        page, files = article(site / f"envs/{family}.html"), [each.file for each in animations]
        assert page.xpath("h1/following-sibling::*[1]/img/@src") == [f"../{files[0]}"]
        assert page.xpath(".//img/@src") == [f"../{file}" for file in files]
        assert front.xpath(f".//a[@href='envs/{family}.html']/img/@src") == files


@pytest.mark.parametrize("module", surface.MODULES)
def test_the_reference_shows_what_is_public_and_nothing_else(site, module):
    wanted = set()
    for path in surface.exported(module):
        name = path.rpartition(".")[2]
        wanted |= {name, *(f"{name}.{each}" for each in surface.MEMBERS.get(path, "").split())}
    page = article(site / f"api/{module}.html")
    shown = {each.get("id").split(".")[-1] for each in page.iter("h2")}
    shown |= {".".join(each.get("id").split(".")[-2:]) for each in page.iter("h3")}
    assert shown == wanted


def test_nothing_is_loaded_from_another_host(site):
    for page in site.rglob("*.html"):
        loaded = lxml.html.parse(page).xpath("//@src | //link/@href")
        assert loaded
        assert [each for each in loaded if re.match(r"https?:|//", each)] == [], page
    for sheet in site.rglob("*.css"):
        assert not re.search(r"(url\(|@import )[\"']?(https?:)?//", sheet.read_text("utf-8"))


def test_formulas_and_comments_in_the_source_reach_the_reference(site):
    assert "<theta, phi(s, a)>" in article(site / "api/spmdp_gym.html").text_content()
    assert "Time spent learning" in article(site / "api/spmdp_agents.html").text_content()


def test_a_lesson_has_its_outputs_its_formulas_and_its_notebook(site):
    page = article(site / "lessons/1_prediction_as_an_mdp.html")
    assert "total reward 8.0, final loss 1.0" in page.text_content()
    assert len(page.xpath(".//img[starts-with(@src, 'data:image/png')]")) >= 5
    assert page.xpath(".//iframe") and page.xpath(".//button[text()='Undo']")
    assert page.xpath(".//td//math") and "$" not in page.text_content()
    assert (site / "lessons" / page.xpath(".//a[contains(@href, '.ipynb')]/@href")[0]).is_file()


def test_every_lesson_is_on_the_site_and_no_solution_is(site):
    everything = " ".join((site / "search/search_index.json").read_text("utf-8").split())
    for path in lessons.LESSONS:
        assert "LESSONPART" not in article(site / f"lessons/{path.stem}.html").text_content()
        for _, why in lessons.solutions(path).values():
            assert " ".join(why.split()[:8]) not in everything
