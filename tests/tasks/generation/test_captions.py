import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from spmdp_agents import make_agent

from spmdp_gym import InputError
from spmdp_gym.data import pictures
from spmdp_gym.tasks.generation.captions.env import emoji, emoji_splits, subject
from tests.tasks.generation import generated


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("captions") / "model"
    make_agent("dagger").learn(gym.make("Caption-Emoji-v0", train=generated.pictures(60)), 20).save(
        path
    )
    return path


def test_a_picture_keeps_its_proportions_on_white():
    pixels = pictures.as_pixels(np.zeros((50, 100)))
    assert pixels[:, 0, 0].tolist() == [255] * 8 + [0] * 16 + [255] * 8
    assert pictures.as_pixels(Image.new("RGBA", (9, 9), (0, 0, 0, 0))).min() == 255
    for bad in (np.full((8, 8), 200.0), np.zeros((3, 32, 32), np.uint8), np.zeros((0, 0)), None):
        with pytest.raises(InputError, match="A picture is a path"):
            pictures.as_pixels(bad)


def test_files_are_read_as_a_viewer_shows_them(tmp_path):
    Image.fromarray(np.full((8, 8), 0x8000, np.uint16)).save(tmp_path / "deep.png")
    assert (pictures.as_pixels(tmp_path / "deep.png") == 128).all()
    exif = Image.Exif()
    exif[0x0112] = 6  # The camera was on its side.
    Image.new("RGB", (64, 32)).save(tmp_path / "turned.jpg", exif=exif)
    assert pictures.as_pixels(tmp_path / "turned.jpg")[0, :, 0].tolist().count(255) == 16


def test_a_huge_picture_is_refused_before_it_is_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 99)
    Image.new("RGB", (10, 10)).save(tmp_path / "big.png")
    with pytest.raises(InputError, match=r"big\.png: has over 99 pixels"):
        pictures.read_picture(tmp_path / "big.png")


def test_predict_captions_a_folder_past_a_bad_file_and_evaluate_reads_the_result(
    model, spmdp, tmp_path
):
    (first, one), (second, two) = generated.pictures(2, seed=5)
    Image.fromarray(first).resize((200, 200)).save(tmp_path / "a.JPG")
    Image.fromarray(second).save(tmp_path / "c.png")
    (tmp_path / "b.png").write_text("not a picture")
    (tmp_path / "._a.png").write_text("a resource fork")
    result = spmdp("predict", model, tmp_path, "-o", tmp_path / "captions.tsv")
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert "b.png: is not a PNG or JPEG" in result.err
    assert (tmp_path / "captions.tsv").read_text() == f"a.JPG\t{one}\nc.png\t{two}\n"
    assert spmdp("predict", model, tmp_path / "c.png").out == f"c.png\t{two}\n"
    assert "f1: 100.00" in spmdp("evaluate", model, "--test", tmp_path / "captions.tsv").out
    assert "overwrite" in spmdp("predict", model, tmp_path, "-o", tmp_path / "c.png").err


def test_a_bad_line_of_captions_is_named(tmp_path):
    (tmp_path / "list").write_text("\na.png a cat\n")
    with pytest.raises(InputError, match="list, line 2: needs a picture's path, a tab"):
        gym.make("Caption-Emoji-v0", train=tmp_path / "list")


def test_f1_counts_repeats_and_ignores_order_and_punctuation():
    env = gym.make("Caption-Emoji-v0", train=[(np.zeros((2, 2)), "kiss: man, man")]).unwrapped
    assert env.examples.golds == ["kiss man man"]
    assert env.problem.metrics(["man kiss"], env.examples.golds) == {"f1": 80}


def test_variants_of_one_figure_share_a_subject():
    runners = ["person running", "woman running: dark skin tone", "man running facing right"]
    assert set(map(subject, runners)) == {"running"}
    assert subject("woman and man holding hands") == subject("men holding hands: light skin tone")
    assert subject("flag: Chad") != subject("flag: Peru")


@pytest.mark.corpus("emoji")
def test_no_held_out_picture_or_subject_is_in_training():
    splits, subjects = emoji_splits(), {}
    for each in emoji():
        subjects.setdefault(each.pixels.tobytes(), subject(each.name))
    seen = {subjects[pixels.tobytes()] for pixels in splits.train.inputs}
    for part in (splits.dev, splits.test):
        assert len(part) > 600
        assert not seen & {subjects[pixels.tobytes()] for pixels in part.inputs}
        assert not set(splits.train.golds) & set(part.golds)
