"""A seeded episode in words, for comparing with a stored one."""

import numpy as np


def playthrough(env):
    """Every third action is random, and the rest are the oracle's."""
    env = env.unwrapped
    observation, _ = env.reset(options={"index": 0})
    rng, lines = np.random.RandomState(0), []
    while observation:
        k = rng.randint(len(observation)) if len(lines) % 3 == 2 else env.oracle_costs().argmin()
        action, view = observation.actions[k], env.render()
        named = list(env.named_features(action))
        line = f"{len(observation)} actions; {env.action_name(action)}; {len(named)} features"
        observation, reward, *_ = env.step(action)
        lines.append(f"{line}, the last {named[-2:]}; reward {reward}")
    return "\n".join([*lines, "", "Before the last step:", view, "", "After:", env.render(), ""])
