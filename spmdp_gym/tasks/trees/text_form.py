"""Tree transformation in words: the answer is the XML document, or the record in JSON."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from xml.sax.saxutils import quoteattr

from lxml import etree

from ...core.envs.single import StructuredEnv
from ...data.documents.libxml2 import to_tree
from ...data.documents.records import checked_record, to_json
from ...data.tree import Tree
from ...errors import InputError
from ...language import chat
from ...language.chat import one_line
from ...language.text_task import AnswerForm, Decision
from .batch import Progress
from .inputs.leaves import Leaf
from .plain import SKIP
from .problem import TreeProblem
from .targets.markup import MarkupRules
from .targets.mismatches import splitter
from .targets.schema import Field

_INPUT = "The input has a line for each piece of text, after the element that holds it."
_WINDOW = 10  # A decision shows this many leaves on each side.
_MOST_ROWS = 100  # And at most this many of the output's last elements and texts.
_MOST_TRIES = 8  # Of places where the root might begin.


def describe(problem: TreeProblem, x: Any, state: Progress) -> Decision:
    """Elements are numbered among their parent's children, as the actions number them."""
    leaves, (tree, _, step) = state
    task = (
        "Convert the document to a tree, by placing one piece of its text at a time. An action is "
        "the path from the root to the element that gets the text. [n] is an element's place in "
        "its parent, and + creates it."
    ) + f" {SKIP} leaves the text out." * problem.skip
    first = max(step - _WINDOW, 0)
    near = enumerate(leaves[first : step + _WINDOW + 1], first + 1)
    rows = list(_outline_rows(tree, 1, 0))
    rows = rows if len(rows) <= _MOST_ROWS else ["…", *rows[-_MOST_ROWS:]]
    shown = [f"The input, in {len(leaves)} pieces:", *(f"{k} {_line(leaf)}" for k, leaf in near)]
    text = one_line(leaves[step].text) if step < len(leaves) else ""
    question = f'Where does piece {step + 1}, "{text}", go?'
    return Decision(task, "\n".join([*shown, "", "The output so far:", *rows]), question)


def answer_form(env: Any) -> AnswerForm:
    """Targets from JSON or CSV are records, and are answered in JSON."""
    return RecordForm(env) if env.problem.schema else XmlForm(env)


class _DocumentForm(AnswerForm):
    metric = "f_structure"
    task: str

    def prompt(self, index: int) -> str:
        return "\n".join([self.task, _INPUT, "", *map(_line, self._leaves(index))])

    def _leaves(self, index: int) -> Sequence[Leaf]:
        """Whole runs of text, even where the env cuts them."""
        return self.problem.read(self.inputs[index], f"input {index}")


class RecordForm(_DocumentForm):
    """The prompt shows a record with the training targets' keys, and types in place of values."""

    def __init__(self, env: StructuredEnv) -> None:
        super().__init__(env)
        self.task = (
            "Extract a record from the document. Copy its texts exactly, and leave out the keys "
            "that it has no value for.\nAnswer with JSON of this form: "
            + to_json(_shape(self.problem.schema.root))
        )

    def answer(self, index: int) -> str:
        return to_json(self.golds[index])

    def blank(self, index: int) -> Any:
        return {}

    def read(self, index: int, text: str) -> Any:
        record = chat.json_in(text, dict if isinstance(self.golds[index], dict) else list)
        try:
            return None if record is None else checked_record(record, "The answer")
        except InputError:
            return None


class XmlForm(_DocumentForm):
    """The prompt lists what each element of the training targets holds."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        markup: MarkupRules = self.problem.markup
        targets = map(self.problem.bare, env.splits.fitted_on(env.split).golds)
        declared = [
            f"xmlns{':' * bool(prefix)}{prefix}={quoteattr(uri)}"
            for uri, prefix in markup.prefixes.items()
        ]
        self.task = "\n".join(
            [
                "Convert the document to XML. Copy its texts exactly, and leave out those that "
                "have no place. Answer with one XML document, whose root is the first of these "
                "elements. A * marks what may repeat.",
                *_contents(targets, markup),
                *[f"The root declares {' '.join(declared)}"] * bool(declared),
            ]
        )
        self._root = Tree(markup.spellings[self.problem.grammar.root][0])
        name = rf"(?:[\w.-]{{1,100}}:)?{re.escape(self._root.name)}"
        self._opening = re.compile(rf"<{name}(?=[\s/>])")
        self._closing = re.compile(rf"</{name}\s*>|<{name}(?:\s[^<>]*)?/>")

    def answer(self, index: int) -> str:
        return str(self.golds[index].to_xml())

    def blank(self, index: int) -> Tree:
        return self._root

    def read(self, index: int, text: str) -> Tree | None:
        """The document runs from its root's tag, so a DOCTYPE and its entities are never read."""
        starts = [m.start() for m in itertools.islice(self._opening.finditer(text), _MOST_TRIES)]
        stops = [m.end() for m in self._closing.finditer(text)][-_MOST_TRIES:]
        parser = etree.XMLParser(remove_comments=True, remove_pis=True, collect_ids=False)
        for start, stop in itertools.product(starts, reversed(stops)):
            try:
                root = etree.fromstring(text[start:stop].encode(errors="replace"), parser)
                return self._in_runs(index, to_tree(root, "The answer"))
            except (etree.XMLSyntaxError, InputError):
                continue
        return None

    def _in_runs(self, index: int, document: Tree) -> Tree:
        """Scores compare runs of text, but XML cannot show where two runs in a row meet.

        So a text is cut as the gold's same text is, or else into the input's leaves that it joins.
        """
        known: defaultdict[str, list[list[str]]] = defaultdict(list)
        for runs in _adjacent_runs(self.golds[index]):
            known["".join("".join(runs).split())].append(runs)
        split = splitter([leaf.text for leaf in self._leaves(index)])

        def cut(run: str) -> Sequence[str]:
            same = known["".join(run.split())]
            if same and (len(runs := same.pop(0) if same[1:] else same[0]) > 1):
                return runs
            return (run,) if same or not run.strip() else split(run)

        return document.with_texts(cut)


def _adjacent_runs(element: Tree) -> Iterator[list[str]]:
    """Each group of runs that no element parts, in document order."""
    for is_text, group in itertools.groupby(element.children, lambda x: isinstance(x, str)):
        members: list[Any] = list(group)
        if is_text:
            yield members
        else:
            yield from itertools.chain.from_iterable(map(_adjacent_runs, members))


def _contents(targets: Iterable[Tree], markup: MarkupRules) -> list[str]:
    """A line for each element of these bare trees, such as `<route>: <stop>*`."""
    most: dict[str, dict[str | None, int]] = {}  # How often it holds each label. None is text.
    for element in (each for target in targets for each in target.elements()):
        if not element.label.startswith("@"):
            held = most.setdefault(element.label, {})
            labels = (None if isinstance(x, str) else x.label for x in element.children)
            for label, count in Counter(labels).items():
                held[label] = max(held.get(label, 0), count)

    def tag(label: str, attributes: Iterable[str] = ()) -> str:
        _, joined = markup.spellings.get(label, ("", ()))
        fixed = [f"{markup.short(key)}={quoteattr(value)}" for key, value in joined]
        free = [f'{key[1:]}="…"' for key in attributes]
        return f"<{' '.join([label.partition('[')[0], *fixed, *free])}>"

    lines = []
    for label, held in most.items():
        attributes = [key for key in held if key and key.startswith("@")]
        parts = [
            "text" if key is None else tag(key) + "*" * (count > 1)
            for key, count in held.items()
            if key not in attributes
        ]
        lines.append(f"{tag(label, attributes)}: {' '.join(parts) or 'nothing'}")
    return lines


def _shape(field: Field) -> Any:
    """A value with this field's keys, and the names of the types where its values would be."""
    if None in field.children:
        return [_shape(field.children[None])]
    if field.children:
        shapes = {key: (_shape(child), child.lists_one) for key, child in field.children.items()}
        return {key: [shape] if listed else shape for key, (shape, listed) in shapes.items()}
    return "number" if field.is_number else "true or false" if "boolean" in field.types else "text"


def _line(leaf: Leaf) -> str:
    holder = f"{one_line(leaf.parent.signature)}: " if leaf.parent.depth else ""
    return holder + one_line(leaf.text)


def _outline_rows(node: Tree | str, place: int, depth: int) -> Iterator[str]:
    if isinstance(node, str):
        yield f'{"  " * depth}"{one_line(node)}"'
        return
    yield f"{'  ' * depth}{one_line(node.label)}[{place}]"
    for number, child in enumerate(node.children, 1):
        yield from _outline_rows(child, number, depth + 1)
