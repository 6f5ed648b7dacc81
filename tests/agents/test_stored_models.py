"""Models that earlier versions saved open, and answer as they did. If one fails, fix the code."""

import pytest
from spmdp_agents import model_file

from envs_registry import FAMILIES
from tests.fixtures import stored_models as models


@pytest.mark.parametrize("name", models.names())
def test_a_stored_model_gives_its_stored_answers(name, tmp_path, monkeypatch):
    monkeypatch.setenv("SPMDP_GYM_CACHE", str(tmp_path))
    wanted = models.stored(name)
    found = models.answers(models.opened(name), wanted["inputs"])
    assert found["outputs"] == wanted["outputs"]
    # An encoder's vectors are rounded to 16 bits, so another processor can move them further.
    tolerance = 1e-2 if "encoder" in name else 1e-4
    assert found.get("scores", []) == pytest.approx(wanted.get("scores", []), tolerance, tolerance)


def test_every_family_has_a_stored_model():
    paths = models.FOLDER.glob("*.spmdp")
    assert {model_file.read(path)["family"] for path in paths} == {*FAMILIES, "task", "gymnasium"}
