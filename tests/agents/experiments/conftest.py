import gymnasium as gym
import pytest

from spmdp_gym import register_task
from tests.own_tasks import GuidedCopy, copies


class Erring(GuidedCopy):
    """Nothing in these names tells their directions. Random play never copies a word exactly."""

    def metrics(self, outputs, golds):
        letters = [
            a == b for y, g in zip(outputs, golds, strict=True) for a, b in zip(y, g, strict=True)
        ]
        right = 100 * sum(letters) / len(letters)
        exact = 100 * sum(y == g for y, g in zip(outputs, golds, strict=True)) / len(golds)
        return {"cer": 100 - right, "hits": right, "ser": 100 - exact, "exact": exact}


@pytest.fixture
def erring_task():
    """The id of a task with metrics of both directions."""
    words = copies("abcabcabcabcabc", "cabbacabbacabba", "bbacbbacbbacbba", "cacbcacbcacbcac")
    register_task("Erring-v0", Erring(), train=words, test=words, max_actions=3)
    yield "Erring-v0"
    del gym.registry["Erring-v0"]
