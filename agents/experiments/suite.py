"""`suite`: a fixed set of envs across the families, for comparing agents."""

from typing import NamedTuple


class Budget(NamedTuple):
    """The size of one run. None is no limit."""

    steps: int | None = None  # How many decisions it learns from.
    scored: int | None = None  # It is scored on a fixed sample of this many examples.


# A released version never changes. To change the suite, add a version, and make it the latest.
SUITES = {
    "suite-v1": {
        "SeqLabel-Handwritten-v0": Budget(300_000, 1000),
        "SeqLabel-Chunk-v0": Budget(500_000, 500),
        "TreeTransform-Listings-v0": Budget(200_000, 100),
        "TreeTransform-Shakespeare-v0": Budget(100_000, 20),
        "DepParse-English-v0": Budget(400_000, 500),
        "Align-Hansards-v0": Budget(10_000, 50),
        "Simplify-News-v0": Budget(50_000, 300),
    },
}
LATEST = "suite-v1"
SUITES["suite"] = SUITES[LATEST]
