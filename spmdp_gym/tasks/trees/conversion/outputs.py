"""An output in the form that `--to` asks for, whether the model learned from XML or records."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from lxml import etree

from ....data.documents.records import Record, to_json
from ....data.tree import C1_CONTROL, Tree
from ..grammar import TEXT
from ..inputs.leaves import holds_text
from ..problem import TreeProblem

TABLES = ("jsonl", "csv")
"""The formats that hold many documents in one file."""
FORMATS = ("xml", "json", *TABLES)

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def rendered(problem: TreeProblem, output: Any, to: str) -> str | Record:
    """The text of a file, or for a table, the record that will be a row."""
    if to == "xml":
        xml = C1_CONTROL.sub(lambda found: f"&#{ord(found[0])};", _as_xml(problem, output))
        return f"{_DECLARATION}{xml}\n"
    record = output if problem.schema else _as_record(output, _repeated(problem))
    return record if to in TABLES else to_json(record, indent=2) + "\n"


def blank_record(problem: TreeProblem) -> Record:
    """A record with the model's top-level keys. They are a table's columns, even if empty."""
    if problem.schema:
        keys = problem.schema.root.children
        return [] if list(keys) == [None] else {key: None for key in keys if key is not None}
    grammar = problem.grammar
    labels = sorted({path[1] for path in grammar.paths})
    order = sorted(labels, key=lambda b: sum((a, b) in grammar.follows for a in labels if a != b))
    return {_key_of(problem, label): None for label in order}


def _as_xml(problem: TreeProblem, output: Any) -> str:
    if problem.schema is None:
        return str(output.to_xml())
    root = etree.fromstring(problem.schema.to_tree(output).to_xml())
    etree.indent(root)
    return str(etree.tostring(root, encoding="unicode"))


def _key_of(problem: TreeProblem, label: str) -> str:
    """The key that `_as_record` gives to a label of the grammar."""
    if label == TEXT:
        return TEXT
    name, _ = problem.conventions.spellings[label]
    return "@" * label.startswith("@") + Tree(name).name


def _repeated(problem: TreeProblem) -> set[str]:
    """The elements that a target had several of under one parent. They are always lists."""
    pairs = ((_key_of(problem, a), _key_of(problem, b)) for a, b in problem.grammar.follows)
    names = problem.vocabulary.sight.names
    single = {
        _key_of(problem, f.path[-1]) for f in (names.fields if names else ()) if f.holds == "one"
    }
    return {left for left, right in pairs if left == right} - {TEXT, *single}


def _as_record(element: Tree, repeated: Collection[str]) -> dict[str, Any]:
    """Attributes are `@name`. Running text is one string, `#text`, without its inline markup."""
    values: defaultdict[str, list[Any]] = defaultdict(list)
    for name, value in element.attributes:
        values["@" + Tree(name).name].append(value)
    if holds_text(element):
        values[TEXT].append(" ".join("".join(element.texts()).split()))
    else:
        for child in element.children:
            if isinstance(child, Tree):
                record = _as_record(child, repeated)
                values[child.name].append(
                    record[TEXT] if list(record) == [TEXT] else record or None
                )
    return {key: each if key in repeated or each[1:] else each[0] for key, each in values.items()}
