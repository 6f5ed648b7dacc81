"""How a record (a JSON object or list) becomes a target `Tree`, and how an output becomes a record.

    {"title": "Emma", "authors": ["Austen"], "list price": 9.5}
    <record><title>Emma</title><authors>Austen</authors><list_price>9.5</list_price></record>

A key becomes an element, and a list becomes one such element for each item. The tree does not say
that `authors` is a list, that 9.5 is a number, or how the last key was spelled. The schema does.
"""

from __future__ import annotations

import copy
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, cached_property
from itertools import count
from typing import Any

from ....data.documents.records import MAX_NESTING, Record, checked_record, is_record
from ....data.tree import Tree
from ..grammar import LabelPath

ROOT = "record"
ITEM = "item"
"""The label of an item whose list has no key: the list is the record, or an item of another."""

_Key = str | None  # None stands for the items of a list that has no key.

_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
# A part of what XML allows in a name: letters of the common scripts, digits, `_`, `.` and `-`.
_NOT_IN_NAME = re.compile(
    r"(?:[^\w.-]|[^\x00-\x7f\xc0-\u02ff\u0386-\u1fff\u3041-\ud7a3])+",
)
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "float"}


@dataclass
class Field:
    """What the examples had under one key, at one place in the record."""

    label: str
    types: frozenset[str] = frozenset()
    """Of the values with text that are neither lists nor objects. See `_TYPES`."""
    lists_one: bool = False
    """Whether a single value is written as a list of one."""
    has_lines: bool = False
    """Whether a value had line breaks. If none had, outputs get single spaces."""
    blank: list[Any] = field(default_factory=list)
    """What to write when there is no value, such as `[None]`. If empty, the key is left out."""
    children: dict[_Key, Field] = field(default_factory=dict)

    @property
    def is_number(self) -> bool:
        return bool(self.types & {"integer", "float"})

    def value(self, text: str) -> Any:
        """The text as a value of the examples' type, or as a string if it cannot be one."""
        text = text.strip() if self.has_lines else " ".join(text.split())
        if "boolean" in self.types and text in ("true", "false"):
            return text == "true"
        if not (self.is_number and _NUMBER.fullmatch(text) and math.isfinite(float(text))):
            return text
        if "string" in self.types and re.match(r"\+|0[0-9]", text):  # A code, such as "007".
            return text
        exact = Decimal(text)
        return int(exact) if "integer" in self.types and exact == int(exact) else float(text)

    def text(self, value: Any) -> str:
        """A number is spelled as `value` would give it, so that 129 and 129.0 score as equal."""
        if isinstance(value, str) and "string" in self.types:
            return value
        text = value if isinstance(value, str) else json.dumps(value)
        return json.dumps(self.value(text)) if self.is_number and _NUMBER.fullmatch(text) else text


@dataclass(frozen=True)
class Schema:
    """The keys, lists and types of the training records."""

    root: Field

    @classmethod
    def fit(cls, records: Sequence[Record]) -> Schema:
        # A key that has a list in one place and a single value in another gets two labels, because
        # the grammar learns which labels may repeat, whatever their parents are.
        taken = {ROOT}
        root = _fit_field(ROOT, records, cache(lambda key, repeats: _new_name(key, taken)))
        blanks = [record for record in records if not has_text(record)]
        empty = [] if isinstance(records[0], list) else _object(root, defaultdict(list))
        root.blank = _commonest(blanks) or [empty]
        return cls(root)

    @cached_property
    def fields(self) -> dict[LabelPath, tuple[str, Field]]:
        """Every field by its label path, with the name that messages give it, as `seller.name`."""

        def below(node: Field, path: LabelPath, name: str) -> Iterator[Any]:
            yield path, (name, node)
            for key, child in node.children.items():
                step = "[]" if key is None else "." * bool(name) + key
                yield from below(child, (*path, child.label), name + step)

        return dict(below(self.root, (ROOT,), ""))

    @cached_property
    def number_paths(self) -> frozenset[LabelPath]:
        """The label paths, from the root's label on, where the examples have numbers."""
        return frozenset(path for path, (_, node) in self.fields.items() if node.is_number)

    def lacking_type(self, path: LabelPath, text: str) -> str | None:
        """What the examples had at `path`, such as "a number", if `text` is not that."""
        _, node = self.fields.get(path, ("", None))
        if node is None or "string" in node.types or not isinstance(node.value(text), str):
            return None
        return "a number" if node.is_number else "true or false"

    def to_tree(self, record: Any) -> Tree:
        """Keys come in the schema's order. A value with no text, such as null, has no element."""
        return _element(self.root, record)

    def to_record(self, document: Tree) -> Record:
        """The record that an output stands for."""
        values = _values(self.root, [document]) or copy.deepcopy(self.root.blank)
        record: Record = values[0]
        return record

    def to_state(self) -> dict[str, Any]:
        def state(node: Field) -> dict[str, Any]:
            children = [[key, state(child)] for key, child in node.children.items()]
            # As JSON text, because a model file does not keep the order of a dictionary's keys.
            blank = json.dumps(node.blank)
            return vars(node) | {"types": sorted(node.types), "blank": blank, "children": children}

        return state(self.root)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Schema:
        def read(state: Mapping[str, Any], depth: int) -> Field:
            if depth > MAX_NESTING or not isinstance(state["label"], str):
                raise ValueError("the schema is damaged")
            Tree(state["label"]).to_xml()
            children = {key: read(child, depth + 1) for key, child in state["children"]}
            checked_record({key: None for key in children if key is not None}, "the schema")
            blank = list(json.loads(state["blank"]))
            parsed = {"types": frozenset(state["types"]), "blank": blank, "children": children}
            return Field(**{**state, **parsed})

        root = read(state, 0)
        if root.label != ROOT or not (root.blank and is_record(root.blank[0])):
            raise ValueError("the schema is damaged")
        return cls(root)


def field_name(path: LabelPath, schema: Schema | None) -> str:
    """What the user calls a field: `seller.name` in a record, and `seller/name` in XML."""
    if schema and path in schema.fields:
        return schema.fields[path][0]
    return ("." if schema else "/").join(path[1:] or path)


def has_text(value: Any) -> bool:
    """False for null, a blank string, and a list or object that holds nothing else."""
    if is_record(value):
        return any(map(has_text, value.values() if isinstance(value, Mapping) else value))
    return bool(value.strip()) if isinstance(value, str) else value is not None


def blank_items(value: Any) -> int:
    """How many items of lists have no text. No step can produce those."""
    if isinstance(value, Mapping):
        return sum(map(blank_items, value.values()))
    return sum(blank_items(x) if has_text(x) else 1 for x in value) if is_record(value) else 0


def _new_name(key: _Key, taken: set[str]) -> str:
    """An XML name for a key, which is added to those that are `taken`."""
    name = ITEM if key is None else _NOT_IN_NAME.sub("_", key[:100])
    name = name if re.match(r"[^\W\d]", name) else "_" + name
    numbered = (f"{name}_{number}" for number in count(2))
    taken.add(name := name if name not in taken else next(n for n in numbered if n not in taken))
    return name


def _members(value: Any) -> Mapping[Any, Any]:
    """An object's values by key. A list that has no key is treated as an object with one list."""
    return value if isinstance(value, Mapping) else {None: value}


def _items(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _fit_field(label: str, values: Sequence[Any], label_of: Callable[[_Key, bool], str]) -> Field:
    """`values` has one entry for each element that will have this label path."""
    plain = [value for value in values if not is_record(value) and has_text(value)]
    types = frozenset(next(n for t, n in _TYPES.items() if isinstance(v, t)) for v in plain)
    node = Field(label, types, has_lines=any("\n" in str(value).strip() for value in plain))
    objects = [_members(value) for value in values if is_record(value)]
    by_key: defaultdict[_Key, list[Any]] = defaultdict(list)
    for members in objects:
        for key, value in members.items():
            by_key[key].append(value)
    for key in _merged_order(objects):
        found = by_key[key]
        lists = [value for value in found if isinstance(value, list | tuple)]
        items = [item for value in found for item in _items(value)]
        child = node.children[key] = _fit_field(label_of(key, bool(lists)), items, label_of)
        singles = sum(has_text(value) for value in found if not isinstance(value, list | tuple))
        child.lists_one = bool(lists) and sum(len(each) == 1 for each in lists) >= singles
        blanks = [value for value in found if not has_text(value)]
        absent = len(objects) - len(found)
        if blanks and len(blanks) >= absent:
            child.blank = _commonest(blanks)
        elif lists and not absent:
            child.blank = [[]]
    return node


def _merged_order(objects: Sequence[Mapping[Any, Any]]) -> list[_Key]:
    """The first object's keys in its order. A new key goes after the key that it followed."""
    start = object()
    after: dict[Any, Any] = {start: start}  # A linked list, closed into a ring.
    for members in objects:
        previous = start
        for key in members:
            if key not in after:
                after[key], after[previous] = after[previous], key
            previous = key
    order, key = [], after[start]
    while key is not start:
        order.append(key)
        key = after[key]
    return order


def _commonest(values: Sequence[Any]) -> list[Any]:
    return [json.loads(text) for text, _ in Counter(map(json.dumps, values)).most_common(1)]


def _element(node: Field, value: Any) -> Tree:
    if not is_record(value):
        return Tree(node.label, (node.text(value),))
    members, fields = _members(value), node.children
    if unknown := members.keys() - fields.keys():  # Only a test example has such keys.
        taken = {child.label for child in fields.values()}
        fields = fields | {key: Field(_new_name(key, taken)) for key in sorted(unknown, key=str)}
    items = ((child, item) for key, child in fields.items() for item in _items(members.get(key)))
    return Tree(node.label, tuple(_element(child, item) for child, item in items if has_text(item)))


def _values(node: Field, elements: Iterable[Tree]) -> list[Any]:
    """The value of each of these elements that holds text."""
    values: list[Any] = []
    for element in elements:
        by_label: defaultdict[str, list[Tree]] = defaultdict(list)
        for part in element.children:
            if isinstance(part, Tree):
                by_label[part.label].append(part)
        found = {key: _values(child, by_label[child.label]) for key, child in node.children.items()}
        if found.get(None):
            values.append(found[None])
        elif any(found.values()):
            values.append(_object(node, found))
        elif node.types and (text := "".join(element.texts())).strip():
            values.append(node.value(text))
    return values


def _object(node: Field, found: Mapping[_Key, list[Any]]) -> dict[str, Any]:
    members = {}
    for key, child in node.children.items():
        values = found[key]
        # Several values where the examples had one stay a list, so that none is lost.
        if key is not None and (len(values) > 1 or (values and child.lists_one)):
            members[key] = values
        elif key is not None and (values or child.blank):
            members[key] = (values or copy.deepcopy(child.blank))[0]
    return members
