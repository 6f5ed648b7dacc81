"""Label bias: a locally normalised beam cannot use evidence that comes after a decision.

Two words, "rib" and "rob", begin alike. The first decision picks a word, and from then on only
that word's next letter is legal. Local normalisation takes a softmax at each step, so a forced
step has probability 1 whatever the input says, and no beam can undo a wrong guess. Global
normalisation adds up raw scores, so a second letter that does not fit lowers that word's score.
"""

from spmdp_agents import Dagger, Laso, evaluate

from spmdp_gym import TaskEnv


class RibOrRob:
    """The output is a path of (word, position) states. Features see the current letter only."""

    def initial(self, letters):
        return ()

    def actions(self, letters, path):
        if not path:
            return [("rib", 0), ("rob", 0)]
        return [(path[0][0], len(path))] if len(path) < len(letters) else []

    def apply(self, letters, path, state):
        return (*path, state)

    def features(self, letters, path, state):
        return {f"{letters[len(path)]} in {state}": 1.0}

    def loss(self, path, word):
        return float(bool(path) and path[0][0] != word)

    def oracle_costs(self, letters, path, word):
        return [state[0] != word for state in self.actions(letters, path)]

    def metrics(self, paths, words):
        return {"accuracy": 100 - 100 * sum(map(self.loss, paths, words)) / len(words)}


def compare():
    """For each normalisation, the accuracy of a beam that is wide enough to hold both words."""
    env = TaskEnv(
        RibOrRob(), [(word, word) for word in ("rib", "rib", "rib", "rob")], max_actions=2
    )
    agents = {
        "local": Dagger(beam=2, beam_norm="local"),
        "global": Laso(beam=2, beam_norm="global"),
    }
    return {name: evaluate(agent.learn(env, 20), env)["accuracy"] for name, agent in agents.items()}


if __name__ == "__main__":
    for norm, accuracy in compare().items():
        print(f"{norm} normalisation: {accuracy:.0f}% of the words")
