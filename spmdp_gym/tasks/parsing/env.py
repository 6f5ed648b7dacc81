"""The dependency parsing environments."""

import functools
from typing import Any

from ...core.corpus_env import CorpusEnv, Data
from ...core.vector import vector_entry_point
from . import treebanks
from .problem import ParsingProblem


class DepParseEnv(CorpusEnv):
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
    `encoding` names the files' encoding.
    """

    corpora = treebanks.CORPORA
    own_id = "DepParse-v0"

    def __init__(
        self,
        corpus: str | None = None,
        *,
        bits: int | None = None,
        encoding: str | None = None,
        **options: Any,
    ) -> None:
        def fit(data: Data) -> ParsingProblem:
            return ParsingProblem.fit(data.fitted, bits)

        read = functools.partial(treebanks.own, encoding=encoding)
        super().__init__(corpus, treebanks.load, read, fit, {"encoding": encoding}, **options)


make_vector = vector_entry_point(DepParseEnv)
