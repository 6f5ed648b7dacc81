"""What the paper says in words, checked against the runs behind the tables and figures."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from . import paper
from .jobs import Job
from .sections import Average, Cell, Claim, Claims

Found = Mapping[Any, Sequence[Average]]  # The values of a claim's groups of cells.
Verdict = tuple[bool, str]  # Whether it holds, and the evidence.


def claims() -> Claims:
    """Every claim."""
    speed, beta = (panel.curves for panel in paper.figure_4().panels)
    betas = {name: beta[name] for name in ("per-episode, test", "per-decision, test")}
    curves = {(p.title, a): cells for p in paper.figure_5().panels for a, cells in p.curves.items()}
    orders = {
        (f"{corpus} {agent}", is_free): [
            Cell(paper.labelling_job(corpus, agent, paper.FREE if is_free else {}), "accuracy")
        ]
        for corpus in ("Handwritten", "HandwrittenLarge")
        for agent in ("sarsa", "olpomdp")
        for is_free in (True, False)
    }
    learners = dict.fromkeys(("Listings", "GeoRecords", "Movies"), ("sarsa", "olpomdp"))
    policies = {
        (corpus, learns): [Cell(paper.tree_job(corpus, agent), "f_structure") for agent in agents]
        for corpus, learned in [*learners.items(), ("RefPages", ("sarsa",))]
        for learns, agents in ((True, learned), (False, ("greedy-structure", "greedy-path")))
    }
    sarsa, crf = (paper.labelling_job("NERLarge", agent) for agent in ("sarsa", "crf"))
    pcfg, within = paper.SAME_SCENES
    times = {
        corpus: [Cell(paper.tree_job(corpus, "sarsa"), m) for m in ("predict_seconds", "examples")]
        for corpus in paper.STAND_INS
    }
    return Claims(
        "The paper's claims",
        "Times are CPU seconds from raw inputs to outputs, features included. Every model here is "
        "compiled, which the paper's comparisons were not designed around.",
        [
            Claim("Per-episode rewards need more passes.", speed, _more_passes),
            Claim("Per-episode rewards need a beta near 1.", betas, _beta_near_one),
            Claim("RL needs 10 to 100 times SEARN's passes.", curves, _searn_is_faster),
            Claim("Order-free labelling helps on handwriting.", orders, _gains),
            Claim(
                "Learned policies beat the greedy ones in F_structure where leaves move.",
                policies,
                _gains,
            ),
            _speed_up("Greedy inference is orders faster than a global model's.", sarsa, crf, 100),
            _speed_up("Greedy inference is about 50 times as fast as PCFG+ME.", within, pcfg, 25),
            Claim("Converting a document takes under a second.", times, _under_a_second),
        ],
    )


def _reaching(curve: Sequence[Average], level: float) -> float:
    """The fewest passes that reach `level`."""
    return min((each.settings["passes"] for each in curve if each.mean >= level), default=math.inf)


def _passes(count: float) -> str:
    return "more passes than were run" if count == math.inf else f"{count:g} passes"


def _best(values: Sequence[Average]) -> Average:
    return max(values, key=lambda each: each.mean)


def _more_passes(found: Found) -> Verdict:
    decision, episode = (_reaching(curve, 80) for curve in found.values())
    evidence = f"Train accuracy 80 takes {_passes(episode)}, against {_passes(decision)}."
    return episode > decision, evidence


def _beta_near_one(found: Found) -> Verdict:
    high, low = (_best(curve).settings["beta"] for curve in found.values())
    return high >= 0.8, f"The best beta is {high:g}, against {low:g} for per-decision rewards."


def _searn_is_faster(found: Found) -> Verdict:
    ratios, parts = [], []
    for corpus in dict.fromkeys(corpus for corpus, _ in found):
        level = _best(found[corpus, "searn"]).mean - 1
        needs = {a: _reaching(found[corpus, a], level) for a in ("sarsa", "olpomdp", "searn")}
        ratios += [needs[agent] / needs["searn"] for agent in ("sarsa", "olpomdp")]
        parts.append(f"{corpus}: {', '.join(f'{a} {_passes(n)}' for a, n in needs.items())}.")
    evidence = f"To come within 1.0 of SEARN's best. {' '.join(parts)}"
    return all(10 <= ratio <= 100 for ratio in ratios), evidence


def _gains(found: Found) -> Verdict:
    """Holds if, for every name, the best of `(name, True)` is above the best of `(name, False)`."""
    gains = {n: _best(found[n, True]).mean - _best(found[n, False]).mean for n, _ in found}
    listed = "; ".join(f"{name} {gain:+.1f}" for name, gain in gains.items())
    return min(gains.values()) > 0, f"Gains: {listed}."


def _speed_up(statement: str, greedy: Job, other: Job, least: float) -> Claim:
    def judge(found: Found) -> Verdict:
        ratio = found[other][0].mean / max(found[greedy][0].mean, 1e-9)
        where = f"{other.agent} on {other.env}"
        return ratio >= least, f"SARSA is {ratio:.2g} times as fast as {where} ({least} needed)."

    return Claim(statement, {job: [Cell(job, "predict_seconds")] for job in (greedy, other)}, judge)


def _under_a_second(found: Found) -> Verdict:
    each = {corpus: seconds.mean / count.mean for corpus, (seconds, count) in found.items()}
    slowest = max(each, key=each.__getitem__)
    return each[slowest] < 1, f"The slowest corpus, {slowest}, takes {each[slowest]:.2g} s each."
