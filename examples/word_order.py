"""A task of your own: put English adjectives in their natural order.

Run this file, or: spmdp train examples/word_order.py:WordOrder-v0
"""

import random

import spmdp_gym

KINDS = ["lovely ugly odd", "big tiny huge", "old new", "red green blue", "French Thai", "silk tin"]


class WordOrder:
    """x is a bag of words, and y is the words placed so far. An action places one more."""

    all_actions = sorted(" ".join(KINDS).split())
    oracle_is_optimal = True

    def initial(self, x):
        return ()

    def actions(self, x, y):
        return [word for word in x if word not in y]

    def apply(self, x, y, word):
        return (*y, word)

    def features(self, x, y, word):
        return {f"{word} before {other}": 1.0 for other in self.actions(x, y) if other != word}

    def loss(self, y, gold):  # The pairs of words that are not yet known to be in the right order.
        rank = {word: y.index(word) if word in y else len(y) for word in gold}
        return sum(rank[a] >= rank[b] for i, a in enumerate(gold) for b in gold[i + 1 :])

    def oracle_costs(self, x, y, gold):  # How many of the words left should have come first.
        return {word: i for i, word in enumerate(word for word in gold if word not in y)}


rng = random.Random(0)
picks = [sorted(rng.sample(range(len(KINDS)), rng.randint(3, 5))) for _ in range(600)]
phrases = [tuple(rng.choice(KINDS[kind].split()) for kind in kinds) for kinds in picks]
pairs = [(sorted(phrase), phrase) for phrase in dict.fromkeys(phrases)]
spmdp_gym.register_task("WordOrder-v0", WordOrder(), train=pairs[100:], test=pairs[:100])


if __name__ == "__main__":
    import sys

    import gymnasium as gym
    from spmdp_agents import Sarsa, evaluate

    print(spmdp_gym.check_task(WordOrder(), pairs))
    agent = Sarsa().learn(gym.make("WordOrder-v0"), passes=3 if "--small" in sys.argv else 20)
    print(evaluate(agent, gym.make("WordOrder-v0", split="test")))
    print(*agent.predict([["French", "big", "lovely", "old", "red"]])[0])
