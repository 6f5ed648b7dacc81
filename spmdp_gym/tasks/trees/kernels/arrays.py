"""The arrays that the kernels share. Each one's shape and meaning is stated here, once."""

from typing import NamedTuple

import numpy as np

NONE = -1
ROOT = 0  # The first label path, and each slot's first node.
TEXT_LABEL = 0
SKIP_OFFSET = 0
STRUCTURE, PATH, CONTENT = range(3)  # As in `metrics.METRICS`.


def _record(ints: str, *others: tuple) -> np.dtype:
    return np.dtype([*others, *((name, np.int32) for name in ints.split())], align=True)


# A node of the trie of label paths. They lie in preorder, so a subtree is a range of them, and so
# are its `ends` (the paths that end in text) and its links in `FeatureRows.links`.
LABEL_PATH = _record(
    "label depth parent stop first_end n_ends first_link n_links"
    " kept created"  # Its offsets as an existing node and as a new one.
    " first_offset n_offsets"  # The range that holds its children's `created` offsets.
    " list max_right max_left"  # `Grammar.lists` of its label, and its `MoveBound`.
    " reserved",  # Whether all its ends are for named leaves alone.
    ("hash", np.uint64),
)

# A node of a partial output. `last` is its last child, `position` counts from 0, and `latest` is
# the input leaf that was last put below it. It is bound to the node `gold`, or to NONE, and its
# right siblings can only be bound to gold nodes from `floor` on.
NODE = _record(
    "path label parent left right last position latest gold floor"
    " head length",  # If moves are learned: the first node of its list, which keeps the length.
    ("hash", np.uint64),
)

# An episode. `leaf` is the current one, in `Documents.leaves`. `matched` counts, for each metric,
# the parts shared with the gold output.
SLOT = _record(
    "example leaf stop n_nodes n_texts"
    " n_actions n_gaps n_links ordered"  # The current state's actions, as `gaps.survey` found.
    " named fresh",  # The current leaf's.
    ("matched", np.int32, (3,)),
)

# A decoded action: the node that gets a child, that child's siblings, and the new leaf's path.
MOVE = _record("parent left right end")

# An input leaf: its text's number, its range of `Documents.facts`, and its parent in `elements`.
# It may supply its range of `Documents.twins`, and is `spare` if later leaves can supply them all.
# It can only go to the end that it is `named` for, unless that is ROOT. It must create at least
# `fresh` elements above its text.
LEAF = _record("text first_fact stop_fact element first_twin stop_twin spare named fresh")

# A node of a gold output, which numbers its own in preorder. `stop` is the end of its subtree.
GOLD = _record("path parent stop")

# An input element. `kin` is its number in `FeatureRows.kin`, or NONE.
ELEMENT = _record("parent first_leaf kin")

# An example: its ranges of `leaves`, `parts` and `gold`, and how many of the last are texts.
EXAMPLE = _record("first_leaf stop_leaf first_part stop_part first_gold stop_gold n_texts")


class Rules(NamedTuple):
    """The constraints, and the loss."""

    paths: np.ndarray  # [label paths] LABEL_PATH.
    ends: np.ndarray  # [ends] The label paths that end in text.
    follows: np.ndarray  # [labels, labels] Whether a left label may have this right one.
    max_move: int
    skip: bool
    learned: bool  # Whether the label paths' bounds on moves apply.
    furthest: int  # The largest bound of any label path, and at least 0.
    counts_parts: bool  # Whether the loss is `parts`, and not the paper's.


class Documents(NamedTuple):
    """Encoded examples."""

    examples: np.ndarray  # [examples] EXAMPLE.
    leaves: np.ndarray  # [leaves] LEAF.
    elements: np.ndarray  # [input elements] ELEMENT.
    facts: np.ndarray  # [facts] The numbers of the leaves' input facts.
    parts: np.ndarray  # [parts] uint64. A hash table an example, of its gold parts. 0 is free.
    counts: np.ndarray  # [parts] How often each occurs in the gold output.
    gold: np.ndarray  # [gold nodes] GOLD.
    twins: np.ndarray  # [gold leaves] Those that an action can make. Each leaf's are in order.


class Episodes(NamedTuple):
    """The state of N slots."""

    slots: np.ndarray  # [N] SLOT.
    nodes: np.ndarray  # [N, capacity] NODE.
    lacking: np.ndarray  # [N, largest table] `Documents.counts`, less the partial output's.
    bound: np.ndarray  # [N, largest gold output] Whether a node stands for each gold node.
    active: np.ndarray  # [N] `Batch.active`.
    loss: np.ndarray  # [N] `Batch.loss`.
    hashes: np.ndarray  # [depth] uint64. Scratch, for the hashes along one action.


class FeatureRows(NamedTuple):
    """Where features lie. Facts are numbered, and `rows` places the numbers.

    Every state begins alike: one run of the input facts over all offsets, then the runs of the
    nodes below a new one, whose facts follow from the label path alone.
    """

    rows: np.ndarray  # [facts] Each fact's id at offset 0.
    fixed: np.ndarray  # [entries] The rows of those first runs, but for the input's.
    runs: np.ndarray  # [runs, 5] Those runs.
    links: np.ndarray  # [links + SLACK, 2] Two links for each label path, as if all were new.
    end_links: np.ndarray  # [ends + SLACK] The last of them for each end.
    ancestors: np.ndarray  # [label paths, height] The facts about a child's ancestors, or NONE.
    siblings: np.ndarray  # [2, distance, labels + 1] The fact about a left or a right sibling.
    latest: np.ndarray  # [3, or 0 unless `rich`] `latest_fact`: left sibling, node, right sibling.
    kin: np.ndarray  # [3, kinds of input element] The same for `kin_fact`.
