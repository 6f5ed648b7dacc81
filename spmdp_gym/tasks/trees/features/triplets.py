"""The names of the features (the paper's section 6.2 and appendix).

A feature is a *fact* about the state, joined with one triplet's depth, label and creation flag.
The facts about the output are named here, and those about the input in `input_facts`.
"""

from typing import NamedTuple

from ..naming.matching import Names

ABSENT = "N/A"
SKIP = "Skip"


class Context(NamedTuple):
    """How far each of the four kinds of feature looks (the paper's Table 5)."""

    content: int  # Words at each end of the input leaf.
    input_path: int  # Its ancestors.
    output_path: int  # A triplet's ancestors.
    siblings: int  # A triplet's siblings on each side.


class FeatureSet(NamedTuple):
    """Which facts are features: the env's `context`, `features="rich"`, and so on."""

    context: Context
    rich: bool
    positions: bool
    template: frozenset[str] | None  # With `template`, the texts that are the site's own.
    names: Names | None = None  # With `names`, what names each field.


def ancestor_fact(height: int, label: str) -> str:
    """A prediction path feature."""
    return f"parent[{height}]={label}"


def sibling_fact(distance: int, label: str) -> str:
    """A prediction neighbourhood feature. The first sibling missing on a side is `ABSENT`."""
    return f"sibling[{distance:+d}]={label}"


def latest_fact(distance: int) -> str:
    """`rich`: this node (0) or a sibling next to it holds the leaf that was placed last."""
    return f"sibling[{distance:+d}].latest"


def kin_fact(distance: int, signature: str) -> str:
    """`rich`: the lowest input element above both the current leaf and that node's latest."""
    return f"sibling[{distance:+d}].shares={signature}"


def triplet_kind(depth: int, label: str, create: bool) -> str:
    """What a fact is joined with."""
    return f"{depth + 1}:{'new ' if create else ''}{label}"


def feature_name(kind: str, fact: str) -> str:
    return f"{kind} & {fact}"
