"""The dependency parsing environments."""

from typing import Any

from ...core.env import StructuredEnv
from ...core.splits import SPLITS, Splits
from ...core.vector import vector_entry_point
from ...errors import InputError, check_choice
from . import treebanks
from .problem import ParsingProblem


class DepParseEnv(StructuredEnv):
    """
    ## Description

    Give every word a head and a label, with the stack and buffer of the arc-hybrid system.

    ## Actions

    With L labels: 0 shifts the buffer's first word onto the stack. 1 to L pop the top word and
    attach it to the buffer's first (`left`), and L + 1 to 2L attach it to the word under it
    (`right`). The ids after those make the last word left the root.

    ## Observation

    `Candidates`. Each action has hashed features of the words around the stack's top and the
    buffer's front, and of their children so far. Only forms and UPOS tags are read.

    ## Reward

    `per-decision`: minus the number of labelled gold arcs that the action rules out.
    `per-episode`: minus the number of words with a wrong head or label, at the last step.

    ## Episode end

    After two steps for each word, with a projective tree that has a single root.

    ## Arguments

    `split`, `bits` (features are hashed to `2**bits` ids; by default it grows with the training
    data), and the keywords of every environment.

    ## Data

    A built-in `corpus`, or `train`, `dev` and `test`: paths of CoNLL-U files, or lists of
    `([(form, tag), ...], [(head, label), ...])` pairs. Non-projective trees are kept.
    """

    def __init__(
        self,
        corpus: str | None = None,
        *,
        train: Any = None,
        dev: Any = None,
        test: Any = None,
        split: str = "train",
        bits: int | None = None,
        max_actions: int | None = None,
        **options: Any,
    ) -> None:
        check_choice("split", split, SPLITS)
        paths = {"train": train, "dev": dev, "test": test}
        given = {name: data for name, data in paths.items() if data is not None}
        if corpus is not None:
            check_choice("corpus", corpus, treebanks.CORPORA)
            if given:
                raise InputError(f"{corpus} has its own data. For yours, use DepParse-v0.")
            splits = treebanks.load(corpus)
        elif train is None:
            raise InputError("DepParse-v0 needs your data: pass train=..., or --train PATH.")
        else:
            splits = Splits(**{name: treebanks.own(data, name) for name, data in given.items()})
        problem = ParsingProblem.fit(splits.fitted_on(split), bits)
        max_actions = problem.n_actions if max_actions is None else max_actions
        super().__init__(
            problem, splits.examples(split), corpus, max_actions=max_actions, **options
        )


make_vector = vector_entry_point(DepParseEnv)
