"""Third-party agents: python -m benchmarks.libraries [memory] [share] [examples] [presets] [dense].

The last three train for minutes, so they run only when named.
"""

import runpy
import sys
import time
from pathlib import Path
from unittest import mock

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from spmdp_agents import evaluate, make_agent
from spmdp_agents.sb3 import CandidatePolicy, NativeVecEnv
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from spmdp_gym.wrappers import DenseObservation, PaddedCandidates

from .timing import peak_megabytes

EXAMPLES = (
    "sb3_ppo",
    "sb3_dqn",
    "maskable_ppo",
    "tianshou_dqn",
    "torchrl_ppo",
    "torch_actor_critic",
)
PRESETS = (
    ("SeqLabel-Handwritten-v0", {"order": "free"}),
    ("SeqLabel-Chunk-v0", {}),
    ("TreeTransform-Shakespeare-v0", {}),
    ("DepParse-English-v0", {}),
)
DENSE = (  # The id, the steps, and the split to score on.
    ("SeqLabel-Handwritten-v0", 500_000, "test"),
    ("SeqLabel-Chunk-v0", 100_000, "dev"),
    ("SeqLabel-POS-v0", 100_000, "dev"),
    ("Simplify-News-v0", 100_000, "dev"),
    ("DepParse-Latin-v0", 100_000, "dev"),
)
FOLDER = Path(__file__).parent.parent / "examples"


class Stopwatch:
    """Adds up the time spent in some methods."""

    def __init__(self):
        self.seconds = 0.0

    def watch(self, owner, *names):
        for name in names:
            setattr(owner, name, self._timed(getattr(owner, name)))
        return owner

    def _timed(self, method):
        def timed(*arguments, **keywords):
            began = time.perf_counter()
            result = method(*arguments, **keywords)
            self.seconds += time.perf_counter() - began
            return result

        return timed


def memory():
    """The memory of one rollout and update. Run it first, since a process's peak never falls."""
    env = PaddedCandidates(gym.make("TreeTransform-Articles-v0"))
    before = peak_megabytes()
    model = MaskablePPO(
        CandidatePolicy, NativeVecEnv(env, 16), n_steps=128, batch_size=256, n_epochs=1, seed=0
    ).learn(2048)
    buffer = model.rollout_buffer
    stored = sum(each.nbytes for each in (*buffer.observations.values(), buffer.action_masks))
    print(
        f"Articles, 2,048 steps: the rollout holds {stored / 1e6:.0f} MB. The process peaks at "
        f"{peak_megabytes():.0f} MB, of which {before:.0f} MB is the libraries and the corpus."
    )


def share():
    """How much of `learn` is spent in our env and wrappers."""
    clock = Stopwatch()

    def dense():
        return DenseObservation(gym.make("SeqLabel-Handwritten-v0"))

    def watched():
        return clock.watch(dense(), "step", "reset")

    def native(env):
        return clock.watch(NativeVecEnv(env, 16), "step_wait", "reset", "action_masks")

    def tuned(envs):
        network = {"net_arch": [256]}
        return PPO(
            "MlpPolicy", envs, n_steps=128, batch_size=256, n_epochs=4, policy_kwargs=network
        )

    scenes = PaddedCandidates(gym.make("TreeTransform-Shakespeare-v0"))
    models = {
        "PPO at its defaults, one Handwritten env": PPO("MlpPolicy", watched()),
        "PPO as in sb3_ppo.py, make_vec_env of 16": tuned(make_vec_env(watched, 16)),
        "PPO as in sb3_ppo.py, NativeVecEnv of 16": tuned(native(dense())),
        "MaskablePPO, NativeVecEnv of 16 on Shakespeare": MaskablePPO(
            CandidatePolicy, native(scenes), n_steps=128, batch_size=256, n_epochs=4
        ),
    }
    for what, model in models.items():
        model.learn(2048)  # Loads the kernels.
        clock.seconds, began = 0.0, time.perf_counter()
        model.learn(8192)
        print(f"{what}: {clock.seconds / (time.perf_counter() - began):.1%} of the time is ours")


def examples():
    """Run each example without `--small`. Its time includes scoring the test split."""
    for name in EXAMPLES:
        print(f"{name}.py", flush=True)
        began = time.process_time()
        runpy.run_path(str(FOLDER / f"{name}.py"))
        print(f"{time.process_time() - began:.0f} CPU seconds", flush=True)


def presets():
    """What `spmdp train ENV --agent ppo` does."""
    for env_id, keywords in PRESETS:
        env = gym.make(env_id, **keywords)
        began = time.process_time()
        agent = make_agent("ppo").learn(env)
        seconds = time.process_time() - began
        scores = evaluate(agent, gym.make(env_id, split="test", **keywords))
        listed = ", ".join(f"{metric} {score:.2f}" for metric, score in scores.items())
        cost = f"{agent.train_steps:,} steps in {seconds:.0f} CPU seconds"
        print(f"ppo on {env_id} {keywords or ''}: {listed}; {cost}", flush=True)


def dense(runs=DENSE):
    """PPO with CleanRL's settings on `dense/` ids, beside the best policy that has one action."""
    for env_id, steps, split in runs:
        print(f"dense/{env_id}, {steps:,} steps, {split}:", flush=True)
        flags = f"--env-id dense/{env_id} --total-timesteps {steps} --split {split}".split()
        began = time.process_time()
        with mock.patch.object(sys, "argv", ["cleanrl_ppo.py", *flags]):
            metric = next(iter(runpy.run_path(str(FOLDER / "cleanrl_ppo.py"))["scores"]))
        seconds = time.process_time() - began
        env = gym.make_vec(env_id, 256, split=split, on_illegal="fallback")
        best = max(
            evaluate(lambda _, action=action: np.full(256, action), env)[metric]
            for action in range(env.single_action_space.n)
        )
        print(f"{seconds:.0f} CPU seconds. The best constant action has {metric} {best:.1f}")


def main(names=()):
    torch.set_num_threads(1)
    parts = {part.__name__: part for part in (memory, share, examples, presets, dense)}
    if set(names) - set(parts):
        sys.exit(f"Choose from: {', '.join(parts)}.")
    for name, part in parts.items():
        if name in (names or ("memory", "share")):
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
