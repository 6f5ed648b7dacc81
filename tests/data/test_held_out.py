"""The files of `dev` and `test` are never learned from."""

import shutil

import gymnasium as gym
import pytest

from spmdp_gym import InputError
from tests import own_data


@pytest.fixture
def corpus(tmp_path):
    (folder := tmp_path / "corpus/more").mkdir(parents=True)
    (folder / "test.conll").write_text("Zed B-X\nran O\n")
    (folder.parent / "a.conll").write_text("Ada B-X\nran O\n")
    return folder.parent


@pytest.mark.parametrize("split", ["dev", "test"])
@pytest.mark.parametrize("way", ["name", "folder", "link", "hard link", "copy"])
def test_a_held_out_file_is_left_out_however_it_is_reached(corpus, split, way, caplog):
    real, other = corpus / "more/test.conll", corpus.with_name("other")
    makers = {"link": other.symlink_to, "hard link": other.hardlink_to}
    makers.get(way, lambda path: shutil.copy(path, other))(real)
    path = {"name": real, "folder": real.parent}.get(way, other)
    env = gym.make("SeqLabel-v1", train=corpus, **{split: path}).unwrapped
    assert env.examples.inputs == [["Ada", "ran"]]
    assert f"also in the {split} data, so left out of training" in caplog.text


def test_a_brat_document_is_held_out_by_either_file_but_not_for_equal_annotations(tmp_path):
    for name in "Ada", "Zed":
        (tmp_path / f"{name}.txt").write_text(f"Al met {name}")
        (tmp_path / f"{name}.ann").write_text("T1\tX 0 2\tAl\n")
    env = gym.make("SeqLabel-v1", train=tmp_path, test=tmp_path / "Zed.txt").unwrapped
    assert env.examples.inputs == [["Al", "met", "Ada"]]


def test_a_converters_test_page_is_left_out(tmp_path):
    own_data.write_documents(tmp_path / "train", 4)
    own_data.write_documents(tmp_path / "test", 1)
    env = gym.make("TreeTransform-v1", train=tmp_path / "train", test=tmp_path / "test")
    assert env.unwrapped.n_examples == 3


def test_what_cannot_be_left_out_is_told(corpus, caplog):
    gym.make("SeqLabel-v1", train=corpus)
    assert "test.conll: is learned from" in caplog.text
    gym.make("SeqLabel-v1", train=corpus / "a.conll", test=corpus / "a.conll")
    assert "says nothing about new data" in caplog.text
    with pytest.raises(InputError, match="no data but the test data"):
        gym.make("SeqLabel-v1", train=corpus / "more", test=corpus / "more/test.conll")
