"""What is public stays as it is. After a deliberate change, run `make surface`."""

import re
from pathlib import Path

import pytest

from tools import surface

ROOT = Path(__file__).parent.parent


def test_names_signatures_settings_ids_keywords_and_flags_are_as_stored():
    stored = (ROOT / "tests/surface.txt").read_text("utf-8")
    assert surface.listing().splitlines() == stored.splitlines(), "If intended: make surface"


def test_a_public_member_that_is_gone_is_noticed(monkeypatch):
    monkeypatch.setitem(surface.MEMBERS, "spmdp_agents.Agent", "history histories")
    with pytest.raises(AttributeError, match=r"Agent\.histories"):
        surface.listing()


@pytest.mark.parametrize("pattern", ["README.md", "docs/*.md", "examples/*.py", "lessons/*.ipynb"])
def test_what_users_copy_imports_only_public_modules(pattern):
    texts = [path.read_text("utf-8") for path in ROOT.glob(pattern) if path.stem != "contributing"]
    imported = re.findall(r"(?:from|import) (spmdp_[\w.]*\w)", "\n".join(texts))
    assert imported
    assert set(imported) <= set(surface.MODULES)
