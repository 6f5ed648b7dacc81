"""Classes such as users bring. Only `Delegate` imports anything of ours."""

import numpy as np
from spmdp_agents import Sarsa


class Bandit:
    """Plays at random on the env itself, and learns each action's immediate reward."""

    def __init__(self, rate=0.02, episodes=40):
        self.rate, self.episodes, self.steps, self.theta = rate, episodes, 0, None

    def learn(self, env, seed):
        if self.theta is None:
            self.theta = np.zeros(env.get_wrapper_attr("n_features"))
        rng = np.random.default_rng(seed)
        env.reset(seed=seed)
        for _ in range(self.episodes):
            (obs, _), over = env.reset(), False
            while not over:
                played = obs.actions == (action := rng.choice(obs.actions))
                try:
                    following, reward, ended, cut, _ = env.step(action)
                except Exception:  # A careless handler must not stop the budget from ending it.
                    continue
                obs.add_features(self.theta, self.rate * played * (reward - obs.scores(self.theta)))
                obs, over, self.steps = following, ended or cut, self.steps + 1

    def scores(self, candidates):
        return candidates.scores(self.theta)

    def weights(self):
        return {"theta": self.theta}

    def restore(self, weights):
        self.theta = weights["theta"]


class Delegate:
    """Has exactly the weights that the bundled SARSA learns."""

    def __init__(self, passes=3, rate=0.3):
        self.sarsa = Sarsa(passes=passes, rate=rate)

    def learn(self, env, seed):
        self.theta = self.sarsa.learn(env, seed=seed).theta

    def weights(self):
        return {"theta": self.theta}

    def restore(self, weights):
        self.theta = weights["theta"]


class Scores(Delegate):
    def scores(self, candidates):
        return candidates.scores(self.theta)


class Acts(Delegate):
    scores = "not callable, so it does not count"

    def act(self, obs):
        return obs.actions[obs.scores(self.theta).argmax()]


class Contrary(Scores):
    def act(self, obs):
        return obs.actions[self.scores(obs).argmin()]


class Subclass(Sarsa):
    pass
