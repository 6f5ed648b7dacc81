"""The sequence labelling environments."""

import functools
import os
from pathlib import Path
from typing import Any

from ...core.env import StructuredEnv
from ...core.problem import Examples
from ...core.settings import check_count, parse_settings
from ...core.splits import SPLITS, Splits
from ...core.vector import vector_entry_point
from ...errors import InputError, check_choice
from . import corpora
from .files import Layout, read_labelled
from .lists import check_sequences, from_lists
from .problem import LabellingProblem, Settings


class SeqLabelEnv(StructuredEnv):
    """
    ## Description

    Give every element of a sequence a label, one element a step (the paper's section 5).

    ## Actions

    With L labels: the label's number, for the next position in `order`. Where the order is free,
    position * L + label, for any position that has no label yet.

    ## Observation

    `Candidates`. Each action has the content features of its element and the structural features
    of the labels around it, all paired with its label.

    ## Reward

    `per-decision`: 1 for a right label and 0 for a wrong one. `per-episode`: minus the number of
    wrong labels, at the last step.

    ## Episode end

    When every element has a label.

    ## Arguments

    `split`, `order`, `features`, `context` (how many labels a decision sees: all on the labelled
    side, or half on each side where the order is free), and the keywords of every environment.
    On text, `encoder` names a Hugging Face model or its folder, whose `encoder_layer` adds a vector
    to each token's features.

    ## Data

    A built-in `corpus`, or `train`, `dev` and `test`: paths of column files or CoNLL-U files,
    or lists of `(sequence, labels)` pairs. `label_column` is a number from 1, a name in the header
    row, or a CoNLL-U field; by default the last column, or UPOS.
    """

    def __init__(
        self,
        corpus: str | None = None,
        *,
        train: Any = None,
        dev: Any = None,
        test: Any = None,
        split: str = "train",
        order: str = "left-to-right",
        features: str | None = None,
        context: int | None = None,
        encoder: str | os.PathLike[str] | None = None,
        encoder_layer: int | None = None,
        label_column: int | str | None = None,
        max_actions: int | None = None,
        **options: Any,
    ) -> None:
        check_choice("split", split, SPLITS)
        optional = {"features": features, "context": context, "label_column": label_column}
        given: dict[str, Any] = {"order": order}
        given |= {key: value for key, value in optional.items() if value is not None}
        if corpus is None:
            settings = parse_settings(Settings, given)
            splits = _own_splits({"train": train, "dev": dev, "test": test}, settings)
            problem = LabellingProblem.fit(splits.fitted_on(split), settings)
        else:
            check_choice("corpus", corpus, corpora.CORPORA)
            if any(each is not None for each in (train, dev, test, label_column)):
                raise InputError(f"{corpus} has its own data. For yours, use SeqLabel-v0.")
            known = corpora.CORPORA[corpus]
            defaults = {"features": known.features, "context": known.context}
            settings = parse_settings(Settings, defaults | given)
            splits, problem = corpora.load(corpus), _fitted(corpus, settings, split == "fit")
        if encoder_layer is not None and encoder is None:
            raise InputError("encoder_layer needs an encoder.")
        if encoder is not None:
            layer = None if encoder_layer is None else check_count("encoder_layer", encoder_layer)
            problem = problem.with_encoder(str(encoder), layer, splits.fitted_on(split))
        if max_actions is None:
            positions = max(map(len, splits.inputs())) if order == "free" else 1
            max_actions = positions * len(problem.labels)
        super().__init__(
            problem, splits.examples(split), corpus, max_actions=max_actions, **options
        )
        if problem.encoder:
            check_sequences(self.examples.inputs)
            problem.encoder.prepare(self.examples.inputs)


make_vector = vector_entry_point(SeqLabelEnv)


@functools.lru_cache(maxsize=2)
def _fitted(corpus: str, settings: Settings, tuning: bool) -> LabellingProblem:
    examples = corpora.load(corpus).fitted_on("fit" if tuning else "train")
    words_only = corpora.CORPORA[corpus].words_only and settings.features == "paper"
    return LabellingProblem.fit(examples, settings, words_only)


def _own_splits(given: dict[str, Any], settings: Settings) -> Splits:
    if given["train"] is None:
        raise InputError("SeqLabel-v0 needs your data: pass train=..., or --train PATH.")
    found: dict[str, Examples] = {}
    for name, data in given.items():
        if isinstance(data, str | os.PathLike):
            layout = Layout.of(found["train"].inputs[0][0]) if found else None
            found[name] = read_labelled(Path(data), settings.label_column, layout)
        elif data is not None:
            found[name] = from_lists(data, name)
    return Splits(**found)
