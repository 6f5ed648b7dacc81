"""The encoder-decoder: a picture in, and words that do not line up with it out."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
import torch
from spmdp_agents import Recurrent, load
from spmdp_agents.recurrent.encoder import Memory
from spmdp_agents.recurrent.network import _attend
from spmdp_agents.recurrent.pictures import _shifted

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}


def flag(top, bottom):
    picture = np.empty((32, 32, 3), np.uint8)
    picture[:16], picture[16:] = COLOURS[top], COLOURS[bottom]
    return picture, f"{top} over {bottom}"


def test_it_learns_captions_and_keeps_them_in_its_file(tmp_path):
    pairs = [flag(*colours) for colours in itertools.permutations(COLOURS, 2)]
    sizes = {"hidden": 24, "embedding": 24, "input_hidden": 64, "channels": 4}
    blind = {"linear": False, "embed_features": False, "bidirectional": False}
    agent = Recurrent(rate=0.02, dropout=0, shift=1, tied=True, policy_share=0, **sizes, **blind)
    agent.learn(gym.make("Caption-Emoji-v0", train=pairs), 50).save(tmp_path / "model")
    pictures, captions = zip(*pairs, strict=True)
    for beam in (1, 3):
        assert load(tmp_path / "model").predict(pictures, beam=beam) == list(captions)


def test_attention_ignores_padding():
    torch.manual_seed(0)
    vectors, queries = torch.randn(5, 4), torch.randn(2, 3, 4)
    memory = Memory(vectors, np.array([0, 2, 2, 5]))
    found = _attend(queries, *memory.padded(np.array([2, 0, 1])))
    for slot, own in enumerate([vectors[2:], vectors[:2]]):
        wanted = (queries[:, slot] @ own.T / 2).softmax(dim=1) @ own
        assert torch.allclose(found[:, slot], wanted, atol=1e-6)
    assert not found[:, 2].any()


@pytest.mark.parametrize("most", [1, 2])
def test_shifts_reach_as_far_as_asked_both_ways(most):
    torch.manual_seed(0)
    dots = torch.zeros(300, 7, 9, 1)
    dots[:, 3, 4] = 1
    places = {(y - 3, x - 4) for _, y, x, _ in _shifted(dots, most).nonzero().tolist()}
    assert places == set(itertools.product(range(-most, most + 1), repeat=2))
