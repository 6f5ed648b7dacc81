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
    """Convert HTML, XML or text to XML, one input leaf at a time.

    ## Description
    Section 6 of Maes, Denoyer and Gallinari, "Structured Prediction with Reinforcement Learning".
    The output starts as a bare root. Each step puts the next leaf's text somewhere in it.

    ## Actions
    0..k-1, where k changes with the state. An action is a sequence of (label, position, create)
    triplets from the root to the new leaf, or Skip, which comes last. It must follow a label path
    and an order of siblings that the training targets have. With `names`, a leaf that a label or a
    class names can only go to that field, or be skipped.

    ## Observation
    `Candidates`. Each triplet has features of the leaf's words, its path in the input, and the
    node's ancestors and siblings in the output.

    ## Reward
    `per-decision` gives each step's drop in the loss, and `per-episode` gives minus the final loss.
    With `loss="f_structure"`, the paper's, it is 1 - F_structure. With `loss="parts"` it counts
    mistakes: 1 for each (label path, text) pair and 0.3 for each subtree that only one of the
    output and the target has.

    ## Episode end
    After the last leaf. `info["prediction"]` is a `Tree`, whose `to_xml()` gives the document.
    If the targets are records, such as dictionaries or JSON files, it is a record too.

    ## Arguments
    - `split`, `reward`, `on_illegal`, `max_actions`, `render_mode`: as in every environment.
    - `loss`: `f_structure` or `parts`. Learning from rewards needs `parts` on cluttered pages.
    - `features`: `paper`, or `rich`, which adds the neighbouring leaves, classes, ids and headings.
    - `positions`: whether the features also say where a leaf stands, such as in which column.
    - `template`: whether the features also say which texts are the site's own, such as headings,
      and include facts that training shows only once. It helps when there are few examples.
    - `cut`: whether a value may be a part of a leaf, a second use of one, or a number or date in
      another spelling. Where the examples need it, leaves are then cut into pieces. A value that
      is not in its input is then an error.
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
    `TreeTransform-v1` reads your own examples, and infers `skip` and the bounds on moves. It has
    `features="rich"`, `loss="parts"`, `align="place"` and `oracle="embedding"`, and `positions`,
    `template`, `cut` and `names` are on. `Cameras` has the last three off, and trains on 30 pages
    of each of two shops. The other corpora train on 100 random documents, in the paper's setting
    and with the values of its Table 5. Each tests on its other documents.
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
