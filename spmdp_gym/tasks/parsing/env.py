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

    Give every word of a sentence a head and a label. The parser is arc-hybrid: words wait in a
    buffer, move onto a stack, and get their head when they leave the stack.

    ## Actions

    With L labels: 0 shifts the buffer's first word onto the stack. 1 to L pop the top word and
    attach it to the buffer's first (`left`), and L + 1 to 2L attach it to the word under it
    (`right`). The higher ids make the last remaining word the root.

    ## Observation

    `Candidates`. Each action has hashed features of the words around the stack's top and the
    buffer's front, and of their children so far. Only forms and UPOS tags are read.

    ## Reward

    `per-decision`: minus the number of labelled gold arcs that the action rules out.
    `per-episode`: minus the number of words with a wrong head or label, at the last step.

    ## Episode end

    After two steps for each word, with a projective tree that has a single root.

    ## Arguments

    - `bits`: features are hashed to `2**bits` ids. The default grows with the training data.
    - `encoding`: the encoding of your files, if the detected one is wrong.
    - `split`, `reward`, `on_illegal`, `max_actions`, `render_mode`: as in every environment.

    ## Data

    A built-in treebank, or for `DepParse-v0` your own `train`, `dev` and `test`. Each is a CoNLL-U
    file, or a list of `([(form, tag), ...], [(head, label), ...])` pairs. Trees with crossing arcs
    are kept, although the parser cannot build them exactly.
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
