import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from envs_registry import ENVS, FAMILIES
from tools import gallery, gallery_data

ROOT = Path(__file__).parents[1]
ALL = [each for family in gallery.ANIMATIONS.values() for each in family]


def test_every_family_has_its_files_and_they_are_small():
    assert list(gallery.ANIMATIONS) == list(FAMILIES)
    for family, animations in gallery.ANIMATIONS.items():
        assert {ENVS[each.env_id].family for each in animations} == {family}
    files = [ROOT / "docs" / each.file for each in ALL]
    assert sorted(files) == sorted((ROOT / "docs/gallery").iterdir())
    for file in files:
        with Image.open(file) as image:
            assert image.size == gallery.SIZE and image.n_frames > 5
    assert sum(file.stat().st_size for file in files) < 600_000


def test_the_table_is_read_without_the_environments():
    code = "import sys, tools.gallery; assert not {'numba', 'torch', 'gymnasium'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_the_command_writes_a_trained_agent_and_holds_the_last_frame(tmp_path, capsys):
    gallery.main(["simplification", "--docs", str(tmp_path)])
    assert "F1 100%" in capsys.readouterr().out
    with Image.open(tmp_path / "gallery/simplification.gif") as image:
        first, pause = np.array(image.convert("RGB")), image.info["duration"]
        assert image.n_frames == 8  # The start, six words, and the end.
        image.seek(7)
        assert (
            image.info["duration"] > 3 * pause and (np.array(image.convert("RGB")) != first).any()
        )
    with pytest.raises(SystemExit):
        gallery.main(["chess"])
    assert "Choose from labelling" in capsys.readouterr().err


def test_no_test_sentence_or_page_is_a_training_one(tmp_path):
    for make in (gallery_data.parses, gallery_data.sentences, gallery_data.pages):
        made = make(tmp_path)
        assert not [example for example in made["test"] if example in made["train"]]


@pytest.mark.full
@pytest.mark.parametrize("animation", ALL, ids=lambda each: Path(each.file).stem)
def test_every_animation_is_made_without_a_corpus(animation, tmp_path, monkeypatch):
    monkeypatch.setenv("SPMDP_GYM_DATA", str(tmp_path))
    frames = gallery.played(animation)
    assert len(gallery.painted(animation, frames)) > 5
    if animation.choice != "sample":
        name, _, score = frames[-1].result.removesuffix("%").rpartition(" ")
        assert (100 - int(score) if name == "error rate" else int(score)) >= 60
