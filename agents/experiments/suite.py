"""`suite`: a fixed set of envs across the families, for comparing agents."""

# Each version lists its ids, with the number of decisions that a run learns from. A released
# version never changes. To change the suite, add a version, and make it the latest.
SUITES = {
    "suite-v1": {
        "SeqLabel-Handwritten-v0": 300_000,
        "SeqLabel-Chunk-v0": 500_000,
        "TreeTransform-Listings-v0": 200_000,
        "TreeTransform-Shakespeare-v0": 100_000,
        "DepParse-English-v0": 400_000,
        "Align-Hansards-v0": 10_000,
        "Simplify-News-v0": 50_000,
    },
}
LATEST = "suite-v1"
SUITES["suite"] = SUITES[LATEST]
