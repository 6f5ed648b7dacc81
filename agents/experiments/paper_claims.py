"""What the paper says in words, checked against the runs behind the tables and figures."""

import math
from collections.abc import Sequence

from . import paper
from .sections import Cell, Claim, Claims, Numbers, Points

Verdict = tuple[bool, str]


def claims() -> Claims:
    """Every claim."""
    return Claims(
        "The paper's claims",
        "Times are CPU seconds from raw inputs to outputs, features included. Every model here is "
        "compiled, which the paper's comparisons were not designed around.",
        [
            _more_passes(),
            _beta_near_one(),
            _searn_is_faster(),
            _order_free_helps(),
            _learned_beats_greedy(),
            _orders_faster(),
            _faster_than_pcfg(),
            _under_a_second(),
        ],
    )


def _mean(numbers: Numbers, cell: Cell) -> float:
    average = numbers.average(cell)
    assert average is not None
    return average.mean


def _cells(*curves: Points) -> list[Cell]:
    return [cell for points in curves for _, cell in points]


def _reaching(numbers: Numbers, points: Points, level: float) -> float:
    """The fewest passes that reach `level`."""
    return min((x for x, value in numbers.curve(points) if value.mean >= level), default=math.inf)


def _passes(count: float) -> str:
    return "more passes than were run" if count == math.inf else f"{count:g} passes"


def _more_passes() -> Claim:
    curves = paper.figure_4().panels[0].curves

    def check(numbers: Numbers) -> Verdict:
        decision, episode = (_reaching(numbers, points, 80) for points in curves.values())
        evidence = f"Train accuracy 80 takes {_passes(episode)}, against {_passes(decision)}."
        return episode > decision, evidence

    return Claim("Per-episode rewards need more passes.", _cells(*curves.values()), check)


def _beta_near_one() -> Claim:
    curves = paper.figure_4().panels[1].curves
    episode, decision = curves["per-episode, test"], curves["per-decision, test"]

    def check(numbers: Numbers) -> Verdict:
        high, low = (max(numbers.curve(c), key=lambda p: p[1].mean)[0] for c in (episode, decision))
        return high >= 0.8, f"The best beta is {high:g}, against {low:g} for per-decision rewards."

    return Claim("Per-episode rewards need a beta near 1.", _cells(episode, decision), check)


def _searn_is_faster() -> Claim:
    panels = paper.figure_5().panels

    def check(numbers: Numbers) -> Verdict:
        ratios, parts = [], []
        for panel in panels:
            level = max(value.mean for _, value in numbers.curve(panel.curves["searn"])) - 1
            needs = {name: _reaching(numbers, c, level) for name, c in panel.curves.items()}
            ratios += [needs[name] / needs["searn"] for name in ("sarsa", "olpomdp")]
            parts.append(
                f"{panel.title}: {', '.join(f'{n} {_passes(p)}' for n, p in needs.items())}."
            )
        evidence = f"To come within 1.0 of SEARN's best. {' '.join(parts)}"
        return all(10 <= ratio <= 100 for ratio in ratios), evidence

    cells = _cells(*(points for panel in panels for points in panel.curves.values()))
    return Claim("RL needs 10 to 100 times SEARN's passes.", cells, check)


def _gains(statement: str, pairs: dict[str, tuple[Sequence[Cell], Sequence[Cell]]]) -> Claim:
    """Holds if, in every pair, the best of the first cells is above the best of the second."""

    def check(numbers: Numbers) -> Verdict:
        gains = {
            name: max(_mean(numbers, c) for c in ours) - max(_mean(numbers, c) for c in theirs)
            for name, (ours, theirs) in pairs.items()
        }
        listed = "; ".join(f"{name} {gain:+.1f}" for name, gain in gains.items())
        return min(gains.values()) > 0, f"Gains: {listed}."

    return Claim(statement, [cell for a, b in pairs.values() for cell in (*a, *b)], check)


def _order_free_helps() -> Claim:
    def cell(corpus: str, agent: str, keywords: dict[str, str]) -> list[Cell]:
        return [Cell(paper.labelling_job(corpus, agent, keywords), "accuracy")]

    pairs: dict[str, tuple[Sequence[Cell], Sequence[Cell]]] = {
        f"{corpus} {agent}": (cell(corpus, agent, paper.FREE), cell(corpus, agent, {}))
        for corpus in ("Handwritten", "HandwrittenLarge")
        for agent in ("sarsa", "olpomdp")
    }
    return _gains("Order-free labelling helps on handwriting.", pairs)


def _learned_beats_greedy() -> Claim:
    def cells(corpus: str, *agents: str) -> list[Cell]:
        return [Cell(paper.tree_job(corpus, agent), "f_structure") for agent in agents]

    learners = dict.fromkeys(("Listings", "GeoRecords", "Movies"), ("sarsa", "olpomdp"))
    pairs: dict[str, tuple[Sequence[Cell], Sequence[Cell]]] = {
        corpus: (cells(corpus, *agents), cells(corpus, "greedy-structure", "greedy-path"))
        for corpus, agents in [*learners.items(), ("RefPages", ("sarsa",))]
    }
    return _gains("Learned policies beat the greedy ones in F_structure where leaves move.", pairs)


def _speed_up(statement: str, greedy: Cell, other: Cell, least: float) -> Claim:
    def check(numbers: Numbers) -> Verdict:
        ratio = _mean(numbers, other) / max(_mean(numbers, greedy), 1e-9)
        where = f"{other.job.agent} on {other.job.env}"
        return ratio >= least, f"SARSA is {ratio:.2g} times as fast as {where} ({least} needed)."

    return Claim(statement, [greedy, other], check)


def _orders_faster() -> Claim:
    greedy, crf = (
        Cell(paper.labelling_job("NERLarge", a), "predict_seconds") for a in ("sarsa", "crf")
    )
    return _speed_up("Greedy inference is orders faster than a global model's.", greedy, crf, 100)


def _faster_than_pcfg() -> Claim:
    pcfg, greedy = (cells[-1] for _, cells in paper.same_scenes().rows)
    assert pcfg and greedy
    return _speed_up("Greedy inference is about 50 times as fast as PCFG+ME.", greedy, pcfg, 25)


def _under_a_second() -> Claim:
    runs = {corpus: paper.tree_job(corpus, "sarsa") for corpus in paper.STAND_INS}
    cells = {c: (Cell(run, "predict_seconds"), Cell(run, "examples")) for c, run in runs.items()}

    def check(numbers: Numbers) -> Verdict:
        each = {name: _mean(numbers, s) / _mean(numbers, n) for name, (s, n) in cells.items()}
        slowest = max(each, key=each.__getitem__)
        evidence = f"The slowest corpus, {slowest}, takes {each[slowest]:.2g} s each."
        return each[slowest] < 1, evidence

    flat = [cell for pair in cells.values() for cell in pair]
    return Claim("Converting a document takes under a second.", flat, check)
