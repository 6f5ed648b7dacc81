"""The single-file PPO on parsing, against the same script with scores through `to_csr()`."""

import runpy
import sys
import time
from pathlib import Path
from unittest import mock

import torch
from spmdp_agents import nn

SCRIPT = str(Path(__file__).parent.parent / "examples" / "cleanrl_ppo.py")
ENV, STEPS = "DepParse-Latin-v0", 3 * 4096


class ExpandingScorer(nn.CandidateScorer):
    """The same linear scores, from each candidate's whole feature vector."""

    def forward(self, states):
        matrix = states.to_csr()
        ids, starts, values = map(torch.as_tensor, (matrix.indices, matrix.indptr, matrix.data))
        return torch.nn.EmbeddingBag.forward(self.linear, ids, starts, values)[:, 0]


def seconds(scorer, steps):
    """The CPU time of the script, from making its scorer until it would evaluate."""
    marks = []

    def mark(result):
        marks.append(time.process_time())
        return result

    with (
        mock.patch.object(sys, "argv", [SCRIPT, "--env-id", ENV, "--total-timesteps", str(steps)]),
        mock.patch.object(nn, "CandidateScorer", lambda *sizes: mark(scorer(*sizes))),
        mock.patch("spmdp_agents.evaluate", lambda *_: mark({})),
    ):
        runpy.run_path(SCRIPT)
    return marks[1] - marks[0]


def main():
    """Print both rates and their ratio."""
    seconds(nn.CandidateScorer, 1)  # Loads the kernels.
    ours, theirs = (STEPS / seconds(each, STEPS) for each in (nn.CandidateScorer, ExpandingScorer))
    print(f"PPO on {ENV}: {ours:,.0f} steps a second, {ours / theirs:.1f} times to_csr()'s")


if __name__ == "__main__":
    main()
