"""Tree transformation episodes, stepped together by the compiled rules."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ...core.batch import Batch, illegal_action, indices
from ...core.candidates import CandidateBatch
from ...data.tree import Tree
from ...errors import InputError, check_choice
from ...features.factors import Factors, ones
from ...features.jit import in_place
from ...features.terms import terms_of
from .confidence import Draft
from .features.triplets import feature_name
from .features.wording import feature_in_words
from .inputs.leaves import Leaf
from .kernels import lookahead, rules
from .kernels.arrays import MOVE, NODE, NONE, ROOT, SLOT, TEXT_LABEL, Episodes, FeatureRows
from .kernels.candidates import describe
from .kernels.embedding import bind, mark_right
from .kernels.encoding import Encoded, KernelTables
from .kernels.gaps import decode, survey
from .kernels.lookahead import gains
from .metrics import METRICS
from .plain import Partial, Triplet, action_name
from .settings import Settings

MAX_ACTIONS = 200_000
"""The most actions that one state may have."""

# With `template`, the oracle charges this much more for skipping a wanted leaf. From few examples
# a model sees many leaves to skip and few to place, and would skip whatever looks a little new.
_MISSED = 5


class Progress(NamedTuple):
    """What the views show of a slot."""

    leaves: Sequence[Leaf]
    partial: Partial


class TreeBatch(Batch):
    """`size` episodes on encoded examples. `to_output` turns what one built into its output.

    `parts_per_leaf` is the mean number of subtrees that an input leaf gave in training. With it,
    gains in F_structure are scaled so that a good decision is worth about 1.
    """

    # Neither oracle looks ahead, so neither is optimal.
    oracle_is_optimal = False

    def __init__(
        self,
        tables: KernelTables,
        to_output: Callable[[Draft], Any],
        encoded: Encoded,
        size: int,
        parts_per_leaf: float,
        settings: Settings,
    ) -> None:
        super().__init__(size, len(encoded.leaves))
        self._tables, self._to_output, self._settings = tables, to_output, settings
        self._rules, self._docs, self._leaves = tables.rules, encoded.documents, encoded.leaves
        self._matches, self._certainty = encoded.matches, np.ones(0)
        if encoded.drafts:
            self._to_output, self._certainty = lambda draft: draft, np.ones(len(self._docs.leaves))
            self.on_scores = None if tables.names_decide_all else self._note_certainty
        examples = self._docs.examples
        self._scales = np.maximum(self.lengths() * parts_per_leaf, 1.0)
        self._deepest = int(self._rules.paths["depth"].max())
        widest = int((examples["stop_part"] - examples["first_part"]).max(initial=1))
        nodes = np.zeros((size, 64 + self._deepest), NODE)
        lacking = np.zeros((size, widest), np.int32)
        largest = int((examples["stop_gold"] - examples["first_gold"]).max(initial=1))
        bound = np.zeros((size, largest), np.bool_)
        slots, hashes = np.zeros(size, SLOT), np.zeros(self._deepest + 1, np.uint64)
        self._episodes = Episodes(slots, nodes, lacking, bound, self.active, self.loss, hashes)

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        rules.begin(self._rules, self._docs, self._episodes, slots, examples)
        survey(self._rules, self._episodes.slots, self._episodes.nodes, slots)
        if not self._rules.counts_parts:
            self.reward_scale[slots] = self._scales[examples]

    def advance(self, actions: np.ndarray) -> None:
        (chosen,), (slots, nodes) = self.active.nonzero(), self._episodes[:2]
        moves = np.empty(len(chosen), MOVE)
        if (at := decode(self._rules, slots, nodes, chosen, actions[chosen], moves)) >= 0:
            raise illegal_action(actions[chosen[at]], chosen[at])
        rules.advance(self._rules, self._docs, self._episodes, chosen, moves)
        if self._settings.oracle == "embedding":
            bind(self._rules, self._docs, self._episodes, chosen, moves)
        most_nodes, most_actions = survey(self._rules, slots, nodes, chosen)
        if most_nodes + self._deepest > nodes.shape[1]:
            roomier = np.zeros((self.size, most_nodes * 3 // 2 + self._deepest), NODE)
            _words(roomier)[:, : _words(nodes).shape[1]] = _words(nodes)
            self._episodes = self._episodes._replace(nodes=roomier)
        if most_actions > MAX_ACTIONS:
            raise InputError(
                f"A state has {most_actions:,} actions, and the limit is {MAX_ACTIONS:,}. "
                "Lower max_move, or raise min_path_count."
            )

    def _moves(self, chosen: np.ndarray, actions: Any) -> np.ndarray:
        moves, actions = np.empty(len(chosen), MOVE), np.ascontiguousarray(actions, np.int64)
        decode(self._rules, self._episodes.slots, self._episodes.nodes, chosen, actions, moves)
        return moves

    def candidates(self) -> CandidateBatch:
        return CandidateBatch(*self._snapshot(self._tables.features), self._tables.space)

    def _snapshot(self, features: FeatureRows) -> tuple[Factors, np.ndarray]:
        rows, *structure, actions = describe(self._rules, features, self._docs, self._episodes)
        return Factors(rows, ones(len(rows)), *structure), actions

    def lengths(self) -> np.ndarray:
        return self._docs.examples["stop_leaf"] - self._docs.examples["first_leaf"]

    def gains(self, metric: str) -> np.ndarray:
        """How much every candidate would raise `metric` at once, flat."""
        check_choice("metric", metric, METRICS)
        out = np.zeros(self._episodes.slots["n_actions"].sum())
        places = np.empty(self._deepest + 1, np.int64)
        gains(self._rules, self._docs, self._episodes, METRICS.index(metric), places, out)
        return out

    def oracle_costs(self) -> np.ndarray:
        """How much less each candidate gains than its state's best. A mistake costs about 1."""
        counts = self._episodes.slots["n_actions"]
        if self._settings.oracle == "embedding":
            gained = np.zeros(counts.sum())
            mark_right(self._rules, self._docs, self._episodes, gained)
        else:
            scales = self._scales[self._episodes.slots["example"]]
            gained = self.gains("f_structure") * np.repeat(scales, counts)
        counts = counts[counts > 0]
        if not len(counts):
            return gained
        stops = np.cumsum(counts)
        costs = np.repeat(np.maximum.reduceat(gained, stops - counts), counts) - gained
        if self._settings.template and self._settings.skip:
            costs[stops - 1] *= _MISSED
        return costs

    def fork(self, slots: Any) -> Self:
        (twin, slots), old = self.forked(slots), self._episodes
        nodes = _words(old.nodes)[slots].view(NODE)
        rows = old.slots[slots], nodes, old.lacking[slots], old.bound[slots]
        twin._episodes = Episodes(*rows, twin.active, twin.loss, old.hashes.copy())
        return twin

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        """Rows have room for the corpus's largest document, so only the parts in use are copied."""
        (targets, sources), episodes = self.overwritten(targets, sources), self._episodes
        copied = episodes.slots[sources]
        examples = self._docs.examples[copied["example"]]
        episodes.slots[targets] = copied
        for rows, used in (
            (_words(episodes.nodes), copied["n_nodes"] * (NODE.itemsize // 8)),
            (episodes.lacking, examples["stop_part"] - examples["first_part"]),
            (episodes.bound, examples["stop_gold"] - examples["first_gold"]),
        ):
            width = used.max(initial=0)
            rows[targets, :width] = rows[sources, :width]

    def keys(self) -> np.ndarray:
        """The output's hash, and how far the input has been read."""
        read = self._episodes.slots["leaf"].astype(np.uint64)
        return self._episodes.nodes["hash"][:, ROOT] + read * np.uint64(0xD1342543DE82EF95)

    def keys_after(self, slots: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The output's hash. All of a beam's hypotheses have read equally far."""
        slots = indices(slots, self.size)
        moves, found = self._moves(slots, actions), np.empty(len(slots), np.uint64)
        lookahead.hashes_after(self._rules, self._docs, self._episodes, slots, moves, found)
        return found

    def overwrite(self, targets: np.ndarray, sources: np.ndarray, steps: np.ndarray) -> None:
        (targets, sources), episodes = self.overwritten(targets, sources), self._episodes
        lookahead.overwrite(episodes, targets, sources, steps)
        # Without gold outputs, as in prediction, these rows are next to empty.
        for rows in episodes.lacking, episodes.bound:
            rows[targets] = rows[sources]

    def output(self, slot: int) -> Any:
        leaves, (tree, order, _) = self.partial(slot)
        example = self._episodes.slots["example"][slot]
        certainty = self._certainty[self._docs.examples["first_leaf"][example] :][: len(leaves)]
        matches = self._matches[example] if self._matches else None
        return self._to_output(Draft(tree, order, leaves, matches, certainty))

    def _note_certainty(self, candidates: CandidateBatch, scores: np.ndarray) -> None:
        _best_of_two(scores, candidates.factors.offsets, self._episodes.slots, self._certainty)

    def partial(self, slot: int) -> Progress:
        state = self._episodes.slots[slot]
        leaves, labels = self._leaves[state["example"]], self._tables.labels
        first = int(self._docs.examples[state["example"]]["first_leaf"])
        nodes = self._episodes.nodes[slot, : state["n_nodes"]]
        label, left, last, latest = (nodes[f].tolist() for f in ("label", "left", "last", "latest"))
        backwards: list[int] = []

        def build(node: int) -> Tree:
            children: list[Tree | str] = []
            child = last[node]
            while child != NONE:
                if label[child] == TEXT_LABEL:
                    backwards.append(latest[child] - first)
                    children.append(leaves[backwards[-1]].text)
                else:
                    children.append(build(child))
                child = left[child]
            return Tree(labels[label[node]], tuple(children[::-1]))

        tree = build(ROOT)
        return Progress(leaves, Partial(tree, tuple(backwards[::-1]), int(state["leaf"]) - first))

    def action_name(self, slot: int, action: int) -> str:
        nodes, labels = self._episodes.nodes[slot], self._tables.labels
        node, left, _, end = self._moves(np.array([slot], np.int64), [action]).item()
        if end == NONE:
            return action_name(())
        way: list[Triplet] = []
        while node != NONE:
            way.insert(0, Triplet(labels[nodes[node]["label"]], nodes[node]["position"] + 1, False))
            node = nodes[node]["parent"]
        first, *below = self._tables.prefixes[end][len(way) :]
        way.append(Triplet(first, 1 if left == NONE else nodes[left]["position"] + 2, True))
        return action_name((*way, *(Triplet(label, 1, True) for label in below[:-1])))

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        return self._described(slot, action, feature_name)

    def describe_in_words(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        """The same features, with names for people."""
        return self._described(slot, action, feature_in_words)

    def _described(
        self, slot: int, action: int, name: Callable[[str, str], str]
    ) -> list[tuple[str, int, float]]:
        """Runs the same kernel with the facts' numbers in place of their rows."""
        tables = self._tables
        factors, _ = self._snapshot(tables.numbered)
        terms = list(terms_of(factors, slot, factors.offsets[slot] + action))
        rows = tables.features.rows
        return [
            (name(tables.kinds[offset], tables.facts[fact]), rows.item(fact) + offset, 1.0)
            for start, stop, offset in reversed(terms)
            for fact in factors.rows[start:stop].tolist()
        ]


@in_place
def _best_of_two(scores: np.ndarray, offsets: np.ndarray, slots: Any, out: np.ndarray) -> None:
    """For each slot's leaf, the Gibbs probability of the best action among the best two."""
    for index in range(len(slots)):
        best = second = -np.inf
        for k in range(offsets[index], offsets[index + 1]):
            score = np.float64(scores[k])
            best, second = max(best, score), max(second, min(best, score))
        if best > -np.inf:
            out[slots[index].leaf] = 1 / (1 + np.exp(second - best))


def _words(nodes: np.ndarray) -> np.ndarray:
    """NumPy copies records field by field, and plain numbers many times faster."""
    return nodes.view(np.uint64)
