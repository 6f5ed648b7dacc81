"""All that `cut=True` learns about a set of examples, and its use before and after an episode."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from ....data.tree import Tree
from ..documents.alignment import Sources, splitter
from ..documents.leaves import BREAK, Leaf, normalise
from ..grammar import LabelPath, label_of
from . import constants
from .constants import Constant, Node, fit_constants, labelled_texts
from .pieces import MOST_USES, Cut, Cuts, fit_cuts
from .respelling import LONGEST_DATE, Respelling
from .spans import Page, origins

_MOST_VALUES = 30  # Of one field in one example. More would show no other way to cut.


@dataclass(frozen=True)
class Rewriting:
    """With no field set, it changes nothing."""

    cuts: Cuts = field(default_factory=dict)
    respellings: Mapping[LabelPath, tuple[Respelling, Collection[str]]] = field(
        default_factory=dict
    )
    """For a field, its respelling and the kinds of input element that it came from."""
    constants: Mapping[LabelPath, Sequence[Constant]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.cuts or self.respellings or self.constants)

    @classmethod
    def fit(
        cls,
        inputs: Sequence[Sequence[Leaf]],
        targets: Sequence[Tree],
        aligned: Sequence[Sources],
        numbers: Collection[LabelPath],
    ) -> Rewriting:
        """`targets` are bare but keep their empty elements. `aligned` says which of their texts
        are whole leaves, and `numbers` are the fields that JSON typed as numbers."""
        pages = [Page(leaves) for leaves in inputs]
        fields: defaultdict[LabelPath, list[tuple[Page, str, int | None]]] = defaultdict(list)
        for page, target, sources in zip(pages, targets, aligned, strict=True):
            for (path, text), source in zip(labelled_texts(target), sources, strict=True):
                fields[path].append((page, text, source))
        wanted = {path: _not_whole(values, path in numbers) for path, values in fields.items()}
        respellings, lacking = {}, set()
        for path, values in filter(lambda item: item[1], wanted.items()):
            finds = origins(values, path in numbers)
            missed = {text for (_, text), find in zip(values, finds, strict=True) if not find}
            lacking |= {(path, text) for text in missed}
            if missed and len({text for _, text, _ in fields[path]}) == 1:
                continue  # A constant, which some page holds by chance.
            found = [(page, find) for (page, _), find in zip(values, finds, strict=True) if find]
            for page, find in found:
                page.used[find.leaf].append(find.span)
            if found and (respelling := found[0][1].respelling):
                kinds = {page.leaves[find.leaf].parent.signature for page, find in found}
                respellings[path] = (respelling, sorted(kinds))
        used = [(page.leaves[at], spans) for page in pages for at, spans in page.used.items()]
        return cls(fit_cuts(used), respellings, fit_constants(targets, lacking) if used else {})

    def goal(self, target: Tree, pieces: Sequence[Leaf]) -> Tree:
        """A bare target as the episode should build it: from pieces, and with no constants."""
        if not self:
            return target
        split = splitter([piece.text for piece in pieces])
        spelled = {path: _spellings(*how, pieces) for path, how in self.respellings.items()}

        def rewrite(element: Tree, path: LabelPath) -> Tree:
            path = (*path, element.label)
            fixed = Counter(_key(constant.node) for constant in self.constants.get(path, ()))
            children: list[Node] = []
            for child in element.children:
                if fixed and fixed[_key(child)]:
                    fixed[_key(child)] -= 1
                elif isinstance(child, str):
                    children += spelled.get(path, {}).get(child) or split(child)
                elif (below := rewrite(child, path)).children:
                    children.append(below)
            return Tree(element.label, tuple(children))

        return rewrite(target, ())

    def finish(
        self, output: Tree, order: Sequence[int], pieces: Sequence[Leaf]
    ) -> tuple[Tree, Sequence[int], Sequence[Leaf]]:
        """The reverse of `goal`, on the arguments of `to_document`. Each value becomes one leaf."""
        if not (self and pieces):
            return output, order, pieces
        placed, leaves = iter(order), list[Leaf]()
        previous = -2

        def runs(count: int) -> Iterator[Leaf]:
            """The next pieces. Those that were one leaf and are still in order are one again."""
            nonlocal previous
            run: list[Leaf] = []
            for index in (next(placed) for _ in range(count)):
                piece, follows, previous = pieces[index], index == previous + 1, index
                if run and not (follows and piece.piece > 1):
                    yield _joined(run)
                    run = []
                run.append(piece if follows else piece._replace(spacing=BREAK))
            yield _joined(run)

        def add(node: Node, path: LabelPath) -> Node:
            if isinstance(node, str):
                leaves.append(Leaf(node, node, BREAK, pieces[0].parent))
                return node
            return Tree(node.label, tuple(add(child, path) for child in node.children))

        def rewrite(element: Tree, path: LabelPath) -> Tree:
            path, children = (*path, element.label), list[Node]()
            labels = list(map(label_of, element.children))
            waiting = [
                (max((n + 1 for n, label in enumerate(labels) if label in c.after), default=0), c)
                for c in self.constants.get(path, ())
            ]
            done = 0
            for is_text, group in groupby(element.children, lambda child: isinstance(child, str)):
                for chunk in [list(group)] if is_text else ([child] for child in group):
                    while waiting and waiting[0][0] <= done:
                        children.append(add(waiting.pop(0)[1].node, path))
                    done += len(chunk)
                    if isinstance(chunk[0], Tree):
                        children.append(rewrite(chunk[0], path))
                        continue
                    for leaf in runs(len(chunk)):
                        leaves.append(self._respelled(leaf, path))
                        children.append(leaves[-1].text)
            children += [add(constant.node, path) for _, constant in waiting]
            return Tree(element.label, tuple(children))

        return rewrite(output, ()), range(len(leaves)), leaves

    def _respelled(self, leaf: Leaf, path: LabelPath) -> Leaf:
        """Text that cannot be read as a number or a date stays as it is."""
        text = path in self.respellings and self.respellings[path][0].apply(leaf.text)
        return leaf._replace(text=text, typed=text) if text else leaf

    def report(self) -> list[str]:
        """A few lines for the user."""
        lines = []
        if self.cuts:
            lines.append(f"Some values are cut out of the text of: {_listed(self.cuts)}.")
        if self.respellings:
            named = (f"{'/'.join(p[1:])} ({how.kind})" for p, (how, _) in self.respellings.items())
            lines.append(f"These are respelled as in the examples: {_listed(list(named))}.")
        fixed = [
            "/".join((*path[1:], label_of(node))) + "".join(f"={t!r:.40}" for t in _key(node)[1:2])
            for path, some in self.constants.items()
            for node, _ in some
        ]
        if fixed:
            lines.append(
                f"These are in no input, so every output gets them as they are: {_listed(fixed)}."
            )
        return lines

    def to_state(self) -> dict[str, Any]:
        return {
            "cuts": {kind: list(map(sorted, uses)) for kind, uses in self.cuts.items()},
            "respellings": [[path, *how] for path, how in self.respellings.items()],
            "constants": [
                [path, [[constants.to_state(node), after] for node, after in some]]
                for path, some in self.constants.items()
            ],
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Rewriting:
        cuts = {
            kind: [frozenset(Cut(*rule) for rule in rules) for rules in uses]
            for kind, uses in state.get("cuts", {}).items()
        }
        respellings = {
            tuple(path): (Respelling(*how), list(kinds))
            for path, how, kinds in state.get("respellings", ())
        }
        fixed = {
            tuple(path): [
                Constant(constants.from_state(node), tuple(after)) for node, after in some
            ]
            for path, some in state.get("constants", ())
        }
        rules = [rule for uses in cuts.values() for use in uses for rule in use]
        if not (
            all(isinstance(rule.token, str) for rule in rules)
            and all(0 < len(uses) <= MOST_USES for uses in cuts.values())
            and all(how.is_known() for how, _ in respellings.values())
        ):
            raise ValueError("the rules for cutting are damaged")
        return cls(cuts, respellings, fixed)

    def labels(self) -> set[str]:
        """Those that the constants write."""
        nodes = (node for some in self.constants.values() for node, _ in some)
        return {e.label for node in nodes if isinstance(node, Tree) for e in node.elements()}


def _not_whole(
    values: Sequence[tuple[Page, str, int | None]], typed: bool
) -> list[tuple[Page, str]]:
    """The values of a field to look for inside leaves. The others' leaves are marked as used.

    Where many values are no whole leaf, those that are may be so by chance.
    """
    doubtful = typed or 10 * sum(source is None for _, _, source in values) > len(values)
    counts, wanted = Counter[Page](), []
    for page, text, source in values:
        if source is not None and not doubtful:
            page.used[source].append((0, len(text)))
        elif counts[page] < _MOST_VALUES:
            counts[page] += 1
            wanted.append((page, text))
    return wanted


def _spellings(
    respelling: Respelling, kinds: Collection[str], pieces: Sequence[Leaf]
) -> dict[str, list[str]]:
    """For each value that a field could get from this input, the fewest pieces that give it."""
    found: dict[str, list[str]] = {}
    for length in range(1, (LONGEST_DATE if respelling.kind == "date" else 2) + 1):
        for first in range(len(pieces) - length + 1):
            run = pieces[first : first + length]
            fits = run[0].parent.signature in kinds and all(piece.piece > 1 for piece in run[1:])
            if fits and (value := respelling.apply(_joined(run).text)):
                found.setdefault(value, [piece.text for piece in run])
    return found


def _joined(run: Sequence[Leaf]) -> Leaf:
    typed = run[0].typed + "".join(piece.spacing + piece.typed for piece in run[1:])
    return run[0]._replace(text=normalise(typed), typed=typed)


def _key(node: Node) -> tuple[str, ...]:
    """What a constant is known by, with or without its empty elements."""
    return label_of(node), *(text for _, text in labelled_texts(node))


def _listed(names: Collection[str]) -> str:
    return ", ".join(list(names)[:8]) + ", ..." * (len(names) > 8)
