"""MkDocs hooks. They add the README, the reference, the lessons, and the files that pages link to.

The lessons are run to get their outputs. `SPMDP_RUN_LESSONS=1,3` runs only those two, and an
empty value runs none.
"""

import os
import posixpath
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import markdown
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))  # MkDocs loads this file by its path.

from tools import lesson_pages, lessons, reference  # noqa: E402

_LINK = re.compile(r"(?<=\]\()(?!\w+:|#)[^)#\s]+")
_TABLE_CODE = re.compile(r"`[^`\n]*`(?=.*\|$)", re.MULTILINE)
_LANGUAGES = {".py": "python", ".jsonl": "json"}

_AT_THE_TOP = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}
_GENERATED = {"Ids": reference.environment_pages(), "API": reference.api_pages()}
_MADE_FROM = {page.source: page.path for pages in _GENERATED.values() for page in pages}
_sources = tempfile.TemporaryDirectory()
_lessons: dict[str, lesson_pages.LessonPage] = {}  # By their paths in the site.


class _NoInlineHtml(markdown.Extension):
    """Docstrings write a dot product as <theta, phi>, which a browser would take for a tag."""

    def extendMarkdown(self, md: markdown.Markdown) -> None:
        md.inlinePatterns.deregister("html")


@event_priority(100)
def on_config(config: Any) -> None:
    """List the generated pages, and show mkdocstrings `agents/` under its installed name."""
    for section in config.nav:
        for title in section.keys() & _GENERATED.keys():
            section[title] += [{page.title: page.path} for page in _GENERATED[title]]
        if "Lessons" in section:
            section["Lessons"] += [_place(f"lessons/{path.name}") for path in lessons.LESSONS]
    config.markdown_extensions.append(_NoInlineHtml())
    skipped = shutil.ignore_patterns("__pycache__")
    copy = Path(_sources.name, "spmdp_agents")
    shutil.copytree(ROOT / "agents", copy, ignore=skipped, dirs_exist_ok=True)
    config.plugins["mkdocstrings"].config.handlers["python"]["paths"] = [_sources.name, str(ROOT)]


def on_files(files: Files, config: Any) -> Files:
    """Links are written to work in a checkout. Here they are pointed at the site's own pages."""
    wanted: set[str] = set()
    for file in files.documentation_pages():
        # In a table's code spans, GitHub needs a backslash before each bar, and MkDocs shows it.
        text = _TABLE_CODE.sub(lambda code: code[0].replace(r"\|", "|"), file.content_string)
        file.content_string = _relinked(text, f"docs/{file.src_uri}", wanted)
    added = {
        place: _relinked((ROOT / name).read_text("utf-8"), name, wanted)
        for name, place in _AT_THE_TOP.items()
    }
    for page in (page for pages in _GENERATED.values() for page in pages):
        added[page.path] = f"# {page.title}\n\n{page.body}\n"
    for source in lessons.LESSONS:
        path, notebook = f"lessons/{source.name}", lessons.read(source)
        number = str(lessons.number(source))
        if number in os.environ.get("SPMDP_RUN_LESSONS", number).split(","):
            lesson_pages.run(notebook)
        _lessons[_place(path)] = lesson_pages.page(notebook, source)
        added[_place(path)] = _lessons[_place(path)].markdown
        files.append(File.generated(config, path, abs_src_path=str(source)))
    for path in sorted(wanted):
        source = ROOT / path
        language, text = _LANGUAGES.get(source.suffix, "text"), source.read_text("utf-8")
        added[_place(path)] = f"# `{path}`\n\n`````{language}\n{text}\n`````\n"
    for path, text in added.items():
        files.append(File.generated(config, path, content=text))
    return files


def on_page_content(html: str, page: Any, **_: Any) -> str:
    """Put a lesson's formulas and outputs into its page."""
    lesson = _lessons.get(page.file.src_uri)
    return lesson.filled(html) if lesson else html


def _relinked(text: str, page: str, wanted: set[str]) -> str:
    """`text` with its links as the site needs them. Files outside `docs/` go into `wanted`."""

    def relink(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), link[0]))
        if not (ROOT / target).is_file():
            return link[0]
        if _place(target).startswith("source/"):
            wanted.add(target)
        return posixpath.relpath(_place(target), posixpath.dirname(_place(page)) or ".")

    return _LINK.sub(relink, text)


def _place(path: str) -> str:
    """Where the site has a file of the checkout."""
    if place := _AT_THE_TOP.get(path) or _MADE_FROM.get(path):
        return place
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    if path.endswith(".ipynb"):
        return path.removesuffix(".ipynb") + ".md"
    return f"source/{path.lstrip('.')}.md"
