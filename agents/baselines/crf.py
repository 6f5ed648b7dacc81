"""The linear-chain CRF: trained by CRFsuite, then kept as arrays that predict without it."""

import dataclasses
import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from spmdp_gym.core.resolved import ResolvedEnv
from spmdp_gym.core.settings import bounded
from spmdp_gym.data.files import reporting, temporary_folder
from spmdp_gym.errors import import_extra

from ..training.plan import Plan
from .baseline import Solving
from .chain import Sequences, Weights, label_all
from .chain_model import ChainModel

# CRFsuite has no bias and no edges at a sequence's ends. These attributes stand in for them.
_BIAS, _FIRST, _LAST = "bias", "first", "last"


@dataclasses.dataclass(frozen=True)
class CrfSettings:
    """It minimises the log loss, plus `l1` * |w|_1 + `l2` * |w|^2."""

    # The weight of the L1 penalty. Above 0, many weights become exactly 0.
    l1: float = bounded(0.0)
    # The weight of the L2 penalty. Lower fits the training data more closely.
    l2: float = bounded(0.3)
    # The most iterations that L-BFGS may take.
    passes: int = bounded(100, 1, 10**6)


class Crf(ChainModel):
    """A linear-chain CRF. A feature has a weight only for the labels that it occurs with."""

    name = "crf"
    Settings = CrfSettings

    def train(self, env: ResolvedEnv, sequences: Sequences, scales: np.ndarray, plan: Plan) -> None:
        crfsuite, chain = import_extra("pycrfsuite", "baselines"), self.zeros()
        with (
            self.solving(plan, len(sequences.gold)) as solving,
            temporary_folder() as folder,
        ):
            trainer, path = self._trainer(crfsuite, solving), str(folder / "model")
            for items, labels in _items(sequences, len(scales)):
                trainer.append(items, labels)
            trainer.train(path)
            # CRFsuite says nothing of a full disk, and cuts its file short.
            with reporting(folder):
                (folder / "probe").write_bytes(bytes(4096))
            with crfsuite.Tagger().open(path) as tagger:
                _export(tagger.info(), chain)
            solving.loss = sequences.errors(label_all(chain, sequences))
            self.chain = Weights(chain.features * scales[:, None], chain.edges)

    def _trainer(self, crfsuite: Any, solving: Solving) -> Any:
        class Trainer(crfsuite.BaseTrainer):
            def message(self, message: str) -> None:
                if message.startswith("***** Iteration"):
                    solving.used += 1
                    solving.show(solving.used / solving.passes)

        # Its stochastic solvers shuffle with C's rand(), which cannot be seeded from here.
        options = {"c1": self.settings.l1, "c2": self.settings.l2, "max_iterations": solving.passes}
        # By default it drops every feature whose values sum to less than 0.
        options |= {"feature.minfreq": -math.inf, "feature.possible_transitions": True}
        return Trainer("lbfgs", options)


def _items(sequences: Sequences, n_rows: int) -> Iterator[tuple[list[Any], list[str]]]:
    """Each sequence as CRFsuite takes it. Features and labels are named by their numbers."""
    names = np.array([b"%d" % row for row in range(n_rows)], object)
    binary = bool((sequences.values == 1).all())
    for first, stop in pairwise(sequences.firsts.tolist()):
        items: list[Any] = []
        for t, (start, end) in enumerate(pairwise(sequences.starts[first : stop + 1].tolist())):
            extra = [_BIAS] + [_FIRST] * (t == 0) + [_LAST] * (first + t == stop - 1)
            present = names[sequences.rows[start:end]].tolist() + extra
            if binary:
                items.append(present)
            else:
                values = sequences.values[start:end].tolist() + [1.0] * len(extra)
                items.append(dict(zip(present, values, strict=True)))
        yield items, list(map(str, sequences.gold[first:stop].tolist()))


def _export(model: Any, chain: Weights) -> None:
    """Copy a parsed CRFsuite model into zero weights."""
    features, edges = chain
    for (before, label), weight in model.transitions.items():
        edges[int(before), int(label)] = weight
    for (attribute, label), weight in model.state_features.items():
        if attribute == _BIAS:
            edges[:, int(label)] += weight
        elif attribute == _FIRST:
            edges[-1, int(label)] += weight
        elif attribute == _LAST:
            edges[int(label), -1] += weight
        else:
            features[int(attribute), int(label)] = weight
