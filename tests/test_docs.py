"""Runs each page's blocks of Python and shell in order, in a folder of its own.

A block with a `title` is also saved as that file, as a reader would save it.
"""

import io
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from spmdp_agents.experiments import suites

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]

# What makes a command small. The last of a repeated flag counts.
SMALL = {
    r"train SeqLabel-Handwritten.*--steps": "--steps 500",
    r"train SeqLabel-Handwritten": "--passes 1",
    r"compare": "--seeds 1 --steps 100 --jobs 1",
    r"tune": "--passes 1",
    r"reproduce": "--quick --seeds 1 --jobs 1",
}


class Block(NamedTuple):
    language: str
    title: str
    text: str


def blocks(page):
    fence = r'^```(\w*)(?: title="([^"]*)")?\n(.*?)^```'
    return [Block(*each) for each in re.findall(fence, page.read_text("utf-8"), re.S | re.M)]


def run_command(command, piped, spmdp, monkeypatch):
    """Gives what one command of a pipeline prints."""
    program, *arguments = shlex.split(command, comments=True)
    if program == "echo":
        return " ".join(arguments) + "\n"
    if program == "make":  # These targets run the demo and the tests, so only see that they exist.
        return subprocess.check_output(["make", "--dry-run", *arguments], cwd=ROOT, text=True)
    if program == "source":
        assert arguments == [".venv/bin/activate"]
        return ""
    assert program == "spmdp", f"The test cannot run {program}."
    small = next((SMALL[key] for key in SMALL if re.match(key, " ".join(arguments))), "")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
    code, out, err = spmdp(*arguments, *small.split())
    assert code == 0, f"{command}\n{err}"
    return out


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_code_on_a_page_runs(page, spmdp, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name in (suites.LATEST, suites.SWEEP):  # One env of each track, which needs no download.
        offline = [c for c in suites.SUITES[name] if re.search("Handwritten|Diagnostic", c.env)]
        monkeypatch.setitem(suites.SUITES, name, list({c.track: c for c in offline[::-1]}.values()))
    module = type(sys)("page")
    monkeypatch.setitem(sys.modules, "page", module)
    for number, (language, title, text) in enumerate(blocks(page), 1):
        assert language in ("python", "sh", "json", "text"), f"Block {number} would not be run."
        if title and Path(title).exists():
            assert Path(title).read_text("utf-8") == text
        elif title:
            Path(title).write_text(text, "utf-8")
            monkeypatch.delitem(sys.modules, Path(title).stem, raising=False)
        if language == "python":
            exec(compile(text, f"{page.name}, block {number}", "exec"), module.__dict__)
        if language == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                piped = ""
                for command in line.split(" | "):
                    piped = run_command(command, piped, spmdp, monkeypatch)


def test_the_example_shop_converts_as_the_manual_says(spmdp, tmp_path):
    shop, model = ROOT / "examples/shop", tmp_path / "shop.spmdp"
    assert spmdp("train", "TreeTransform-v1", "--train", shop, "--out", model).code == 0
    assert spmdp("predict", model, shop / "new", "--to", "jsonl").out.splitlines() == [
        '{"file": "clock.html", "name": "Wall clock", "price": 75.0, '
        '"tags": ["wood", "metal", "old"]}',
        '{"file": "rug.html", "name": "Wool rug", "price": 2150.0, "tags": ["large"]}',
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
