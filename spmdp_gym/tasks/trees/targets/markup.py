"""How documents become the paper's bare labelled trees, and how those become documents again.

An attribute is a child `@name` whose value is a leaf. One that is constant, or that tells fields
apart, joins its element's label. Which is which is read off the training examples.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any

from ....data.tree import Declarations, Tree
from ..inputs.leaves import (
    BREAK,
    AttributeKey,
    InputReading,
    Leaf,
    content_elements,
    holds_text,
    is_page,
    leaves_of,
    normalise,
    plain_name,
)
from .respelling import may_hold

Attributes = tuple[tuple[str, str], ...]
_XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace"
_MAX_KINDS = 64
"""An attribute with more values than this is data, not a kind of field."""
_STYLING = frozenset({"class", "id", "style"})
_STRUCTURE = frozenset({"class", "rel", "role", "type", "version"})
_NAMING = re.compile(
    r"itemprop|property|name|headers|data-(?:test|qa|cy|field|stat|label|title|col|name|key|prop|"
    r"attr|role|automation|component|hook)(?:-?id|umn|erty|ibute)?"
)
"""The attributes of a page's elements that say what they hold."""
_OPENERS = "([{\N{LEFT DOUBLE QUOTATION MARK}\N{LEFT SINGLE QUOTATION MARK}"
_CLOSERS = ".,;:!?)]}\N{RIGHT DOUBLE QUOTATION MARK}"


@dataclass(frozen=True)
class MarkupRules:
    """What was inferred about the inputs' and the targets' markup."""

    reading: InputReading
    label_attributes: frozenset[AttributeKey]
    """Target attributes that join the label."""
    lost_attributes: frozenset[AttributeKey]
    """Target attributes that neither come from the input nor tell fields apart."""
    running_text: frozenset[str]
    """Target elements that hold text, and so are never indented."""
    prefixes: dict[str, str]
    """The prefix of each of the targets' namespaces."""
    spellings: dict[str, tuple[str, Attributes]]
    """The element or attribute that each label stands for."""
    declarations: Declarations
    """The targets' DOCTYPE, and the namespaces that their attribute values use."""

    @classmethod
    def fit(
        cls, examples: Sequence[tuple[Tree, Tree]], cut: bool, strict: bool, names: bool
    ) -> MarkupRules:
        """Fit on (input, target) pairs. `cut` and `names` are the env's settings.

        If `strict`, a target's attribute that the inputs lack is a value like any other, which
        training will refuse. Otherwise it is dropped.
        """
        reading = _fit_reading(examples, cut, names)
        labelling, lost = _fit_target_attributes(examples, reading, cut, strict)
        targets = [target for _, target in examples]
        elements = [element for target in targets for element in target.elements()]
        running = frozenset(element.label for element in elements if holds_text(element))
        prefixes, declared = _fit_prefixes(targets), _fit_declarations(targets)
        markup = cls(reading, labelling, lost, running, prefixes, {}, declared)
        for element in elements:
            joined = markup._joined(element)
            markup.spellings[markup._label(element)] = (element.label, joined)
            for name, _ in markup._as_children(element):
                markup.spellings["@" + markup.short(name)] = (name, ())
        return markup

    def to_bare(self, target: Tree, keep_empty: bool = False) -> Tree:
        """A target as a bare tree, by default without the elements that have no text."""
        children: list[Tree | str] = [
            Tree("@" + self.short(name), (normalise(value),))
            for name, value in self._as_children(target)
        ]
        for child in target.children:
            if isinstance(child, str):
                if text := normalise(child):
                    children.append(text)
            elif (output := self.to_bare(child, keep_empty)).children or keep_empty:
                children.append(output)
        return Tree(self._label(target), tuple(children))

    def lost(self) -> list[str]:
        """The target attributes that cannot be produced, as `element/@name`."""
        return sorted(f"{self.short(e)}/@{self.short(a)}" for e, a in self.lost_attributes)

    def check_spellings(self, labels: Iterable[str]) -> None:
        """Raise unless each of these labels can be written as XML."""
        prefixes = tuple((prefix, uri) for uri, prefix in self.prefixes.items())
        for name, attributes in map(self.spellings.__getitem__, labels):
            Tree(name, (), attributes, prefixes, self.declarations).to_xml()

    def _label(self, element: Tree) -> str:
        joined = (f"[{self.short(name)}={value!r}]" for name, value in self._joined(element))
        return self.short(element.label) + "".join(joined)

    def _joined(self, element: Tree) -> Attributes:
        pairs = sorted(element.attributes)
        return tuple(pair for pair in pairs if (element.label, pair[0]) in self.label_attributes)

    def _as_children(self, element: Tree) -> Iterator[tuple[str, str]]:
        for name, value in sorted(element.attributes):
            key = (element.label, name)
            if value.strip() and not (key in self.label_attributes or key in self.lost_attributes):
                yield name, value

    def short(self, name: str) -> str:
        """A name with its prefix in place of its namespace."""
        uri, _, local = name[1:].rpartition("}")
        prefix = "xml" if uri == _XML_NAMESPACE else self.prefixes.get(uri)
        if prefix is None:
            return name
        return f"{prefix}:{local}" if prefix else local

    def to_state(self) -> dict[str, Any]:
        return {
            "reading": [sorted(part) for part in self.reading],
            "label_attributes": sorted(self.label_attributes),
            "lost_attributes": sorted(self.lost_attributes),
            "running_text": sorted(self.running_text),
            "prefixes": sorted(self.prefixes.items()),
            "spellings": sorted(self.spellings.items()),
            "declarations": self.declarations[:3],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> MarkupRules:
        def keys(pairs: Iterable[Sequence[str]]) -> frozenset[AttributeKey]:
            return frozenset((element, name) for element, name in pairs)

        leaves, labels, running = state["reading"]
        doctype, values, inner = state["declarations"]
        value_prefixes = tuple((prefix, uri) for prefix, uri in values)
        return cls(
            InputReading(keys(leaves), keys(labels), frozenset(running)),
            keys(state["label_attributes"]),
            keys(state["lost_attributes"]),
            frozenset(state["running_text"]),
            dict(state["prefixes"]),
            {
                label: (name, tuple((key, value) for key, value in joined))
                for label, (name, joined) in state["spellings"]
            },
            Declarations(doctype, value_prefixes, tuple(inner), bool(doctype)),
        )


class _Values:
    """The values that one attribute takes over the examples."""

    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.documents: defaultdict[str, set[int]] = defaultdict(set)
        self.matched = 0

    def add(self, value: str, document: int, matched: bool) -> None:
        self.counts[value] += 1
        self.documents[value].add(document)
        self.matched += matched

    def name_kinds(self, n_documents: int) -> bool:
        """Whether there are few values, and nearly all come back in other documents."""
        recurring = sum(
            count
            for value, count in self.counts.items()
            if len(self.documents[value]) >= min(2, n_documents)
        )
        return len(self.counts) <= _MAX_KINDS and recurring >= 0.9 * self.counts.total()


def _fit_reading(examples: Sequence[tuple[Tree, Tree]], cut: bool, names: bool) -> InputReading:
    """An input attribute is a leaf if it supplies what the targets need and the text lacks.

    With `cut`, it may hold more than that, as `datetime="2020-05-01T10:00Z"` does.
    """
    values: defaultdict[AttributeKey, _Values] = defaultdict(_Values)
    styling, running = set(), set()
    kinds = {key for key, seen in _target_values(examples).items() if len(seen.counts) == 1}
    kinds = set(filter(_is_structure, kinds)) if cut else kinds
    for index, (source, target) in enumerate(examples):
        page = is_page(source)
        elements = list(content_elements(source))
        needed = Counter(map(normalise, target.texts()))
        for element in target.elements():
            needed.update(
                normalise(value)
                for name, value in element.attributes
                if len(examples) == 1 or (element.label, name) not in kinds
            )
        needed -= Counter(normalise(c) for e in elements for c in e.children if isinstance(c, str))
        parts = _absent(needed.keys(), elements) if cut else None
        for element in elements:
            name = plain_name(element.label)
            if not page and holds_text(element):
                running.add(name)
            for attribute, typed in element.attributes:
                key, value = (name, plain_name(attribute)), normalise(typed)
                inside = bool(parts and key[1] not in _STYLING and parts.search(value))
                values[key].add(value, index, bool(value) and (value in needed or inside))
                if page and key[1] in _STYLING:
                    styling.add(key)
    # A rare match, such as width="1" with a quantity of 1, is chance.
    leaves = {
        key
        for key, seen in values.items()
        if seen.matched >= max(min(0.2 * len(examples), 0.5 * seen.counts.total()), 1)
    }
    labels = {
        key
        for key, seen in values.items()
        if key not in styling and len(seen.counts) > 1 and seen.name_kinds(len(examples))
    }
    if names and all(is_page(source) for source, _ in examples):
        labels = {key for key in values if _NAMING.fullmatch(key[1])}
    return InputReading(frozenset(leaves), frozenset(labels - leaves), frozenset(running))


def _absent(values: Set[str], elements: Sequence[Tree]) -> re.Pattern[str] | None:
    """Finds those values that no text holds. Numbers are compared without their separators."""
    texts = (c for element in elements for c in element.children if isinstance(c, str))
    whole = re.sub("[.,]", "", normalise(" ".join(texts)))
    long = sorted(value for value in values if len(value) > 3)[:_MAX_KINDS]
    absent = [v for v in long if re.sub(r"[.,]0*$|[.,]", "", v) not in whole]
    either = "|".join(map(re.escape, absent))
    return re.compile(rf"(?<![^\W_])(?:{either})(?![1-9])") if absent else None


def _target_values(
    examples: Sequence[tuple[Tree, Tree]], reading: InputReading | None = None, cut: bool = False
) -> dict[AttributeKey, _Values]:
    """Each target attribute's values and, given a reading, how many of them the inputs hold."""
    values: defaultdict[AttributeKey, _Values] = defaultdict(_Values)
    for index, (source, target) in enumerate(examples):
        found = [(e.label, *pair) for e in target.elements() for pair in e.attributes]
        texts = {leaf.text for leaf in leaves_of(source, reading)} if found and reading else ()
        whole = "\n".join(texts)
        for element, name, typed in found:
            value = normalise(typed)
            supplied = value in texts or bool(cut and value and may_hold(whole, value))
            values[element, name].add(value, index, supplied)
    return values


def _fit_target_attributes(
    examples: Sequence[tuple[Tree, Tree]], reading: InputReading, cut: bool, strict: bool
) -> tuple[frozenset[AttributeKey], frozenset[AttributeKey]]:
    """The target attributes that join the label, and those that cannot be produced."""
    labels, lost = set(), set()
    roots = [target for _, target in examples]
    for key, seen in _target_values(examples, reading, cut).items():
        copied = seen.matched / seen.counts.total()
        kinds = seen.name_kinds(len(examples))
        if key[0] == roots[0].label:
            # The root is there before the first action, so its label cannot vary.
            kinds = kinds and len({dict(root.attributes).get(key[1]) for root in roots}) == 1
        constant = len(seen.counts) == 1 and len(examples) > 1
        is_value = cut and len(seen.counts) == 1 and not _is_structure(key)
        if is_value and (strict or copied == 1):
            continue
        if kinds and (constant or copied < 0.95):
            labels.add(key)
        elif copied < 0.5 and not strict:
            lost.add(key)
    return frozenset(labels), frozenset(lost)


def _is_structure(key: AttributeKey) -> bool:
    """Whether a target's attribute says what an element is, rather than something of the page."""
    return key[1].startswith("{") or key[1].lower() in _STRUCTURE


def _fit_prefixes(targets: Sequence[Tree]) -> dict[str, str]:
    """The first prefix seen for each namespace, made unique."""
    names = {element.label for target in targets for element in target.elements()}
    attributes = {n for target in targets for e in target.elements() for n, _ in e.attributes}
    spelled = {uri: prefix for target in reversed(targets) for prefix, uri in target.prefixes}
    prefixes: dict[str, str] = {}
    # A bare label must not stand for two names, and an attribute has no default namespace.
    bare = {name for name in names if not name.startswith("{")}
    for name in sorted(names | attributes):
        uri = name[1:].rpartition("}")[0] if name.startswith("{") else ""
        if uri and uri != _XML_NAMESPACE and uri not in prefixes:
            prefix = spelled.get(uri, "")
            clash = any(f"{{{uri}}}{local}" in names for local in bare) or any(
                attribute.startswith(f"{{{uri}}}") for attribute in attributes
            )
            while prefix in prefixes.values() or (clash and not prefix):
                prefix = f"{prefix or 'ns'}{len(prefixes)}"
            prefixes[uri] = prefix
    return prefixes


def _fit_declarations(targets: Iterable[Tree]) -> Declarations:
    """The commonest DOCTYPE, and every prefix that an attribute's value uses.

    Outputs repeat these, to be valid against the same schema as the targets.
    """
    found = [target.declarations for target in targets]
    doctypes = Counter(each.doctype for each in found if each.doctype)
    doctype = max(doctypes, key=doctypes.__getitem__, default="")
    values = dict(pair for each in reversed(found) for pair in each.value_prefixes)
    inner = {uri for each in found if each.doctype == doctype for uri in each.inner_namespaces}
    return Declarations(doctype, tuple(sorted(values.items())), tuple(sorted(inner)), bool(doctype))


def to_document(
    output: Tree, order: Iterable[int], leaves: Sequence[Leaf], markup: MarkupRules
) -> Tree:
    """A bare tree as a document: with its attributes, its text as typed, and its spacing.

    `order` gives the index in `leaves` of each of the output's leaves, from left to right.
    Running text keeps the input's spacing. Elements outside it are indented.
    """
    placed, previous = iter(order), -1

    def text() -> tuple[str, str]:
        """The next leaf, and the spacing before it."""
        nonlocal previous
        before, previous = previous, next(placed)
        return "" if before < 0 else _spacing(leaves, before, previous), leaves[previous].typed

    def element(output: Tree, depth: int, inline: bool) -> tuple[str, Tree]:
        """The element, and the spacing before it, which belongs to an ancestor."""
        name, joined = markup.spellings[output.label]
        inline = inline or name in markup.running_text
        attributes = dict(joined)
        parts: list[tuple[str, Tree | str]] = []
        for child in output.children:
            if isinstance(child, str):
                parts.append(text())
            elif child.label.startswith("@"):
                key = markup.spellings[child.label][0]
                values = [attributes[key]] if key in attributes else []
                values += [leaves[next(placed)].typed for _ in child.children]
                attributes[key] = " ".join(values)
            else:
                parts.append(element(child, depth + 1, inline))
        children: list[Tree | str] = []
        for index, (spacing, part) in enumerate(parts):
            before = "\n" + "  " * (depth + 1) if not inline else spacing if index else ""
            children += [before, part] if before else [part]
        if parts and not inline:
            children.append("\n" + "  " * depth)
        return parts[0][0] if parts else "", Tree(name, tuple(children), tuple(attributes.items()))

    _, root = element(output, 0, inline=False)
    prefixes = tuple((prefix, uri) for uri, prefix in markup.prefixes.items())
    return Tree(root.label, root.children, root.attributes, prefixes, markup.declarations)


def _spacing(leaves: Sequence[Leaf], left: int, right: int) -> str:
    """What stands between two leaves that follow each other in an output."""
    neighbours = left < right and all(leaves[at].is_attribute for at in range(left + 1, right))
    if neighbours and not leaves[right].spacing.startswith(BREAK):
        return leaves[right].spacing
    # The input does not say, so space the two as prose would.
    return "" if leaves[right].typed[0] in _CLOSERS or leaves[left].typed[-1] in _OPENERS else " "
