import numpy as np
import pytest

from spmdp_gym import InputError
from spmdp_gym.data.corpora import kanji


@pytest.mark.corpus("kanji")
def test_each_character_is_rows_of_three_numbers():
    splits = kanji.characters()
    assert [len(splits[name]) for name in ("train", "dev", "test")] == [10_000, 600, 500]
    assert {rows.shape[1] for rows in splits["dev"]} == {3}


def test_a_file_that_changed_after_its_download_is_not_unpickled(tmp_path, monkeypatch):
    objects = np.array([None], object)
    np.savez(tmp_path / "short_kanji.npz", train=objects, valid=objects, test=objects)
    monkeypatch.setattr(kanji, "fetch", lambda _: tmp_path)
    with pytest.raises(InputError, match="wrong checksum"):
        kanji.characters()
