"""What saved models depend on, but the stored ones are too small to reach. These never change."""

import numpy as np
import torch
from spmdp_agents.recurrent.encoder import Bags, SparseEmbedding

from spmdp_gym.encoders import pretrained
from spmdp_gym.features.ids import FeatureSpace, stable_hash


def test_rows_beyond_the_exact_ids_hash_as_in_format_1():
    space = FeatureSpace.of_rows(10**7, 9, "")
    assert space[:3] == (2**24, 16, False)
    assert space.place(np.array([0, 1, 9_999_999])).tolist() == [3639275, 7272662, 3356147]
    assert stable_hash("123456789") == 0xCBF43926  # CRC-32's check value.


def test_a_neural_tables_rows_are_shared_as_in_format_1():
    table = SparseEmbedding(10**6, 1)
    table.vectors = np.arange(table.shape[0], dtype=np.float32)[:, None]
    bags = Bags(np.array([1]), np.array([999_999]), np.ones(1, np.float32))
    assert table.embed(bags, torch.device("cpu")).item() == 999_999 - 3 * 262_139


def test_an_encoders_windows_are_those_of_format_1():
    windows = pretrained.cover(np.arange(1000), 1000, 510)
    assert [(start, places[0]) for start, places in windows] == [(0, 0), (255, 382), (490, 627)]
    assert pretrained._LONGEST_WINDOW == 512
