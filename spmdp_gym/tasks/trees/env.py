"""The `TreeTransform-*` environments."""

import dataclasses
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...core.envs.corpus import CorpusEnv, Data
from ...core.envs.vector import vector_entry_point
from ...core.problem import Examples
from ...data.documents.folders import list_examples
from ...data.held_out import HeldOut
from ...errors import notice
from .corpora import CORPORA, load
from .fitting import fit_problem
from .problem import TreeProblem
from .settings import Settings
from .targets.examples import read_examples


class TreeTransformEnv(CorpusEnv):
    """
    ## Description

    Convert HTML, XML or text to XML or a JSON record, as in section 6 of Maes, Denoyer and
    Gallinari, "Structured Prediction with Reinforcement Learning". A *leaf* is a run of the input's
    text. The output starts as a bare root, and each step places the next leaf in it, or skips it.

    ## Actions

    0..k-1, where k changes with the state. The rightmost place comes first, and Skip last. An
    action is a sequence of (label, position, create) triplets from the root down. In its name, `+`
    marks a new node: `car[1]/+contact[2]/+name[1]` makes `contact/name` the second child of `car`,
    and puts the text there.

    An action is legal if the training targets have its label path and its order of siblings, and it
    does not move the leaf too far. With `names`, a leaf that a label or a class names can only go
    to that field, or be skipped. If no action is left and `skip` is off, the rules on order and
    names are waived, so that no text is lost.

    A leaf *moves* when it is placed to the left of earlier ones. `max_move` is the paper's bound on
    that. Without it, each label path learns its own: if it moves in the examples, it may pass whole
    lists, and go twice as far into one as the examples did.

    ## Observation

    `Candidates`. Each triplet has features of the leaf's words, its path in the input, and the
    node's ancestors and siblings in the output. Unlike in the paper's appendix, a fact that
    training shows only once is dropped, only the first missing sibling on each side is marked, and
    Skip is described like a new last child of the root.

    With `names`, a named leaf's only features are its field and whether it begins an item, which
    leaves little to learn. **To study a learner on your own pages, pass `names=False`.**

    ## Reward

    `per-decision` gives each step's drop in the loss, and `per-episode` minus the final loss.

    - `loss="f_structure"`, the paper's, is 1 - F_structure. On a page of 300 leaves of which 5 are
      wanted, it hardly moves, so a learner has nothing to follow.
    - `loss="parts"` counts mistakes: 1 for each (label path, text) pair, and 0.3 for each subtree,
      that only one of the output and the target has.

    Each metric is an F1 between the output's parts and the target's, averaged over documents. The
    parts are whole subtrees for `f_structure`, (label path, text) pairs for `f_path`, and (parent
    label, text) pairs for `f_content`.

    Neither oracle is optimal. `greedy-structure` sees one step ahead, so it cannot tell where a
    moved leaf belongs, but it teaches better on long running text. `embedding` keeps the output an
    ordered part of the target, which suits moved fields and clutter.

    From rewards alone, a longer page takes more episodes. On pages of well over 1,500 leaves, raise
    `passes` if a field is never found.

    ## Episode end

    After the last leaf. `info["prediction"]` is a `Tree`, whose `to_xml()` gives the document. If
    the targets are records, such as dictionaries or JSON files, it is a record too.

    ## Arguments

    - `loss`: `f_structure` or `parts`. Learning from rewards needs `parts` on cluttered pages.
    - `features`: `paper`, or `rich`, which adds the neighbouring leaves, classes, ids and headings.
    - `positions`: whether the features also say where a leaf stands, such as in which column.
    - `template`: whether the features also say which texts are the site's own, such as headings,
      and include facts that training shows only once. It helps when there are few examples.
    - `cut`: whether a value may be a part of a leaf, a second use of one, or a number or date in
      another spelling. Where the examples need it, leaves are then cut into pieces. A value that is
      not in its input is then an error.
    - `constants`: with `cut`, the fields that have the same value whatever the input says.
    - `names`: whether to learn what names each field, such as a label or a class. The features then
      say which field a leaf is named for, and `predict` checks each value against that.
    - `context`: how many words, input ancestors, output ancestors and siblings the features see.
    - `max_move`: how many placed leaves may lie to the right of a new one. `inf` is no limit.
      Without it, each label path may go to the kinds of place that the examples show for it.
    - `skip`: whether a leaf may be left out.
    - `min_path_count`: how often a label path must occur in training.
    - `align`: how to find the input leaf that a target's text came from: by its `text` alone, or
      also by its `place` in the page. The bound on moves and the `embedding` oracle use it.
    - `oracle`: the reference policy, `greedy-structure` or `embedding`, which copes with moves.
    - `train`, `dev`, `test`: your own data, as folders or as (input, target) pairs.
    - `drop_missing`: whether to remove from your targets the text that their inputs lack.
    - `html`: how pages are parsed. `html5` reads them as browsers do. `libxml2` is the older parser
      that the corpora in the paper's setting use.
    - `encoding`: the encoding of your files, whatever they declare.

    ## Data

    `TreeTransform-v1` reads your own examples. A document is a path, a string, a list of lines, an
    lxml element or a `Tree`. It has `features="rich"`, `loss="parts"`, `align="place"`,
    `oracle="embedding"` and `html="html5"`, and `positions`, `template`, `cut` and `names` are on.
    It infers `skip` and the bounds on moves. `context` is `[6, 0, 5, 6]` for text, and `[2, 6, 6,
    4]` for markup.

    `Cameras` has the same without `template`, `cut` and `names`, and trains on 30 pages of each of
    two shops. The other corpora train on 100 random documents, in the paper's setting and with the
    values of its Table 5. Each tests on its other documents. Only `Shakespeare` is the paper's
    corpus: the rest stand in for corpora that cannot be had, so their scores are not comparable.
    Their targets have no attributes, and nor have the inputs of `RefPages`, where those would leak
    the labels.

    ### Attributes

    An attribute is a child `@name` whose value is a leaf. In an input it counts only if it supplies
    text that a target needs, as `href` may, and so does a value of the page's JSON-LD. One with a
    few recurring values becomes part of its element's label, and so does a target's constant
    `class`, `rel`, `role`, `type`, `version` or namespaced attribute. With `cut`, any other
    attribute of a target must be in the input, or in `constants`.

    ### Values that are not whole leaves

    With `cut`, leaves are cut into *pieces* where the examples need it, by rules such as "at the
    first colon", and never inside a word or a number. Each piece is a step. A leaf may also be used
    up to ten times, or joined from up to six short elements. A target's text may join several
    leaves, and pass over others if it has six words or more. An empty element is produced only if
    every example has it.

    ### The older HTML parser

    `html="libxml2"` repairs tags by its own rules, so an unclosed row in a `template` hides the
    rest of the page. It reads the content of `iframe`, `noscript` and CDATA as text, ignores
    JSON-LD, and refuses bytes that do not fit the encoding.
    """

    problem: TreeProblem
    corpora = CORPORA
    own_id = "TreeTransform-v1"

    def __init__(
        self,
        corpus: str | None = None,
        *,
        features: str | None = None,
        max_move: float | None = None,
        skip: bool | None = None,
        min_path_count: int | None = None,
        context: Sequence[int] | None = None,
        oracle: str | None = None,
        drop_missing: bool | None = None,
        loss: Any = None,
        align: str | None = None,
        positions: bool | None = None,
        html: str | None = None,
        template: bool | None = None,
        cut: bool | None = None,
        names: bool | None = None,
        constants: str | Sequence[str] | None = None,
        encoding: str | None = None,
        **options: Any,
    ) -> None:
        loss = self.named_loss(loss, "f_structure", "parts")
        passed = locals()  # Each setting is a keyword of the same name.
        keys = (field.name for field in dataclasses.fields(Settings))
        given = {key: passed[key] for key in keys if passed[key] is not None}
        settings = Settings.parse(CORPORA[corpus].settings | given if corpus in CORPORA else given)
        held_out, root = HeldOut(options), None

        def read(data: Any, split: str) -> Examples:
            """The targets of all the splits must have the root of the first."""
            nonlocal root
            if split == "train" and isinstance(data, str | os.PathLike):
                listed = functools.partial(list_examples, encoding=encoding)
                data = held_out.removed_from(Path(data), listed, lambda pair: [pair[0]])
            examples = read_examples(
                data, split, root, encoding, settings.html, settings.drop_missing, settings.cut
            )
            root = examples.root
            return examples

        def fit(data: Data) -> TreeProblem:
            if data.corpus:
                return _fit_corpus(data.corpus, data.split == "fit", settings)
            problem, inputs, report = fit_problem(fitted := data.fitted, settings, constants)
            # The training pages have lost the items that nobody typed.
            pruned = dict(zip(map(id, fitted.inputs), inputs, strict=True))
            inputs = [pruned.get(id(x), x) for x in self.splits.train.inputs]
            train = dataclasses.replace(self.splits.train, inputs=inputs)
            self.splits = dataclasses.replace(self.splits, train=train)
            for line in report if data.split in ("train", "fit") else ():
                notice(line)
            return problem

        own_only = {
            "drop_missing": drop_missing or None,
            "encoding": encoding,
            "constants": constants,
        }
        read_corpus = functools.partial(load, html=settings.html)
        super().__init__(corpus, read_corpus, read, fit, own_only, **options)

    @property
    def traits(self) -> dict[str, Any]:
        """Also whether nearly all decisions should be Skip, which the gold outputs tell."""
        examples = self.encoded.documents.examples
        steps = int((examples["stop_leaf"] - examples["first_leaf"]).sum())
        wanted = int(examples["n_texts"].sum())
        return super().traits | {"sparse": wanted < steps / 10}


@functools.lru_cache(maxsize=2)
def _fit_corpus(corpus: str, part: bool, settings: Settings) -> TreeProblem:
    examples = load(corpus, settings.html).fitted_on("fit" if part else "train")
    return fit_problem(examples, settings)[0]


make_vector = vector_entry_point(TreeTransformEnv)
