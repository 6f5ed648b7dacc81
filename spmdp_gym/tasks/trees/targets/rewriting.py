"""`cut=True`: the targets' values that are not a whole leaf of the input.

The decision process stays the paper's. Before an episode, some leaves are cut into *pieces*, each
of which is placed or skipped like any leaf: skipping `Price:` trims `Price: $5`. After it, numbers
and dates are respelled and constants are added.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from ....data.documents.reading import TEXT_ROOT
from ....data.tree import Tree
from ..grammar import LabelPath, label_of, labelled_texts
from ..inputs.leaves import BREAK, Leaf, as_one, normalise
from ..inputs.pieces import MOST_USES, Cut, Cuts, Joins, cut_leaves, fit_cuts, join_leaves
from . import constants
from .alignment import Aligned
from .constants import Constant, Node, fit_constants, with_constants
from .mismatches import splitter
from .origins import Page, mostly, origins
from .respelling import LONGEST_DATE, Excerpt, Respelling, is_date, is_number

_MOST_VALUES = 30  # Of one field in one example. More would show no other way to cut.


@dataclass(frozen=True)
class Rewriting:
    """What the examples show about cutting and respelling. With no field set, nothing changes."""

    cuts: Cuts = field(default_factory=dict)
    respellings: Mapping[LabelPath, tuple[Respelling, Collection[str]]] = field(
        default_factory=dict
    )
    """For a field, its respelling and the kinds of input element that it came from."""
    constants: Mapping[LabelPath, Sequence[Constant]] = field(default_factory=dict)
    joins: Joins = field(default_factory=dict)
    breaks: Mapping[LabelPath, str] = field(default_factory=dict)
    """For a field whose examples have a line for each block, what stands between two."""

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @classmethod
    def fit(
        cls,
        examples: Sequence[Aligned],
        targets: Sequence[Tree],
        numbers: Collection[LabelPath],
        declared: Collection[LabelPath],
    ) -> Rewriting:
        """`targets` are the examples' goals with their empty elements. `numbers` are the fields
        that JSON typed as numbers, and the `declared` ones are constants."""
        pages = [Page(example.leaves) for example in examples]
        fields: defaultdict[LabelPath, list[tuple[Page, str, int | None]]] = defaultdict(list)
        for page, (_, _, goal, sources) in zip(pages, examples, strict=True):
            for (path, text), source in zip(labelled_texts(goal), sources, strict=True):
                if path not in declared:
                    fields[path].append((page, text, source))
        wanted = {path: _not_whole(values, path in numbers) for path, values in fields.items()}
        respellings, joins = dict[LabelPath, Any](), dict[str, str]()
        lists = set[str]()  # The kinds of element that have several values of one field.
        for path, values in filter(lambda item: item[1], wanted.items()):
            finds, respelling = origins(values, path in numbers)
            kind = "number" if mostly(is_number, values) else "date" * mostly(is_date, values)
            if kind and 2 * sum(map(bool, finds)) <= len(finds):
                joined = [(page.joined(kind), text) for page, text in values]
                others, how = origins(joined, path in numbers)
                if sum(map(bool, others)) > sum(map(bool, finds)):
                    values, finds, respelling = joined, others, how
            found = [(page, find) for (page, _), find in zip(values, finds, strict=True) if find]
            for page, find in found:
                page.used[find.leaf].append(find.span)
            shared = Counter((page, find.leaf) for page, find in found)
            lists |= {page.leaves[at].parent.signature for (page, at), n in shared.items() if n > 1}
            kinds = sorted({page.leaves[find.leaf].parent.signature for page, find in found})
            joins |= dict.fromkeys(kinds, kind) if values is not wanted[path] else {}
            respellings |= {path: (respelling, kinds)} if respelling else {}
        pages += [joined for page in pages for joined in page.joins.values()]
        used = [(page.leaves[at], spans) for page in pages for at, spans in page.used.items()]
        return cls(
            fit_cuts(used, lists - {TEXT_ROOT}),
            _settled(respellings),
            fit_constants(targets, declared),
            joins,
        )

    def pieces(self, leaves: Sequence[Leaf], source: str = "input") -> tuple[Leaf, ...]:
        """An input's leaves as the episode gets them."""
        return cut_leaves(join_leaves(leaves, self.joins), self.cuts, source)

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

        def joined(own: Sequence[int], path: LabelPath) -> list[Leaf]:
            """Pieces that were one leaf and are still in order are one again."""
            nonlocal previous
            found = []
            for run in _runs(pieces, own):
                leaf = as_one(pieces[run.start : run.stop])
                found.append(leaf if run.start == previous + 1 else leaf._replace(spacing=BREAK))
                previous = run.stop - 1
            if path in self.respellings or path in self.breaks:
                text, is_read = self.text(path, pieces, own)
                return [found[0]._replace(text=normalise(text), typed=text)] if is_read else found
            return found

        def add(constant: Node) -> Node:
            texts = (text for _, text in labelled_texts(constant))
            leaves.extend(Leaf(text, text, BREAK, pieces[0].parent) for text in texts)
            return constant

        def rewrite(element: Tree, path: LabelPath) -> Tree:
            path, children = (*path, element.label), list[Node]()
            for kind, group in groupby(with_constants(element, self.constants.get(path, ())), type):
                if kind is str:
                    leaves.extend(own := joined([next(placed) for _ in group], path))
                    children += [leaf.text for leaf in own]
                else:
                    children += [rewrite(x, path) if kind is Tree else add(x.node) for x in group]
            return Tree(element.label, tuple(children))

        return rewrite(output, ()), range(len(leaves)), leaves

    def text(self, path: LabelPath, pieces: Sequence[Leaf], own: Sequence[int]) -> tuple[str, bool]:
        """The value that these pieces give, and False if it is a number or a date that cannot be
        read. Then it stays as the page has it."""
        runs, text = _runs(pieces, own), ""
        for before, run in zip([None, *runs], runs, strict=False):
            leaf = as_one(pieces[run.start : run.stop])
            if before:
                begins = any(
                    x.spacing.startswith(BREAK) for x in pieces[before.stop : run.start + 1]
                )
                is_tight = before.stop == run.start and not leaf.spacing
                text += self.breaks.get(path, " ") if begins else " " * (not is_tight)
            text += leaf.text
        if path not in self.respellings:
            return text, True
        how = self.respellings[path][0]
        if how.words and not any(map(str.isdigit, text)):
            return text, True
        respelled = how.apply(Excerpt.at(pieces, runs[0])) if len(runs) == 1 else None
        return respelled or text, respelled is not None

    def report(self) -> list[str]:
        """A few lines for the user."""
        lines = []
        if self.cuts:
            kinds = listed([f"<{kind}>" for kind in self.cuts])
            lines.append(f"Some values are cut out of a longer text, in the inputs' {kinds}.")
        if self.respellings:
            named = (f"{'/'.join(p[1:])} ({how.kind})" for p, (how, _) in self.respellings.items())
            lines.append(f"These are respelled as in the examples: {listed(list(named))}.")
        fixed = [
            "/".join((*path[1:], label_of(node))) + "".join(f"={t!r:.40}" for t in _key(node)[1:2])
            for path, some in self.constants.items()
            for node, _ in some
        ]
        if fixed:
            lines.append(f"Every output gets these as they are: {listed(fixed)}.")
        return lines

    def to_state(self) -> dict[str, Any]:
        return {
            "cuts": {kind: list(map(sorted, uses)) for kind, uses in self.cuts.items()},
            "respellings": [[path, *how] for path, how in self.respellings.items()],
            "constants": [
                [path, [[constants.to_state(node), after] for node, after in some]]
                for path, some in self.constants.items()
            ],
            "joins": dict(self.joins),
            "breaks": list(self.breaks.items()),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Rewriting:
        cuts = {
            kind: [frozenset(Cut(*rule) for rule in rules) for rules in uses]
            for kind, uses in state["cuts"].items()
        }
        respellings = {
            tuple(path): (Respelling(*how), list(kinds))
            for path, how, kinds in state["respellings"]
        }
        fixed = {
            tuple(path): [
                Constant(constants.from_state(node), tuple(after)) for node, after in some
            ]
            for path, some in state["constants"]
        }
        rules = [rule for uses in cuts.values() for use in uses for rule in use]
        if not (
            all(isinstance(rule.token, str) for rule in rules)
            and all(0 < len(uses) <= MOST_USES for uses in cuts.values())
            and all(how.is_known() for how, _ in respellings.values())
        ):
            raise ValueError("the rules for cutting are damaged")
        joins = {str(kind): str(holds) for kind, holds in state["joins"].items()}
        breaks = {tuple(path): str(gap) for path, gap in state["breaks"]}
        return cls(cuts, respellings, fixed, joins, breaks)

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
    firsts = [at for at, piece in enumerate(pieces) if piece.parent.signature in kinds]
    for length in range(1, (LONGEST_DATE if respelling.kind == "date" else 2) + 1):
        for run in (range(first, first + length) for first in firsts):
            texts = [pieces[at].text for at in run]
            has_digits = any(map(str.isdigit, "".join(texts)))
            if has_digits and (value := respelling.apply(Excerpt.at(pieces, run))):
                found.setdefault(value, texts)
        firsts = [
            at for at in firsts if at + length < len(pieces) and pieces[at + length].piece > 1
        ]
    return found


def _settled(found: dict[LabelPath, tuple[Respelling, list[str]]]) -> dict[LabelPath, Any]:
    """What one field's examples leave open, such as a date's order, another's may settle."""
    sources = defaultdict[str, set[str]](set)
    for how, _ in found.values():
        sources[how.kind] |= {how.source} - {""}
    agreed = {kind: own.pop() for kind, own in sources.items() if len(own) == 1}
    return {
        path: (how._replace(source=how.source or agreed.get(how.kind, "")), kinds)
        for path, (how, kinds) in found.items()
    }


def _runs(pieces: Sequence[Leaf], own: Iterable[int]) -> list[range]:
    """These pieces, grouped where they follow each other in one leaf."""
    runs: list[range] = []
    for at in own:
        goes_on = runs and at == runs[-1].stop and pieces[at].piece > 1
        runs.append(range(runs.pop().start if goes_on else at, at + 1))
    return runs


def _key(node: Node) -> tuple[str, ...]:
    """What a constant is known by, with or without its empty elements."""
    return label_of(node), *(text for _, text in labelled_texts(node))


def listed(names: Collection[str]) -> str:
    """The first few, for a line of the report."""
    return ", ".join(list(names)[:8]) + ", ..." * (len(names) > 8)
