"""The dependency parsing environments."""

import functools
import os
from collections.abc import Sequence
from typing import Any

from ...core.envs.corpus import CorpusEnv, Data
from ...core.envs.vector import vector_entry_point
from ...core.settings import check_count
from ...encoders.encoder import Encoder
from ...errors import InputError
from . import treebanks
from .lexicon import checked_reads, has_morphology
from .problem import ParsingProblem


class DepParseEnv(CorpusEnv):
    """
    ## Description

    Give every word of a sentence a head and a label. The parser is arc-hybrid: words wait in a
    buffer, move onto a stack, and get their head when they leave the stack.

    ## Actions

    With L labels: 0 shifts the buffer's first word onto the stack. 1 to L pop the top word and
    attach it to the buffer's first (`left`), and L + 1 to 2L attach it to the word under it
    (`right`). The higher ids make the last remaining word the root. With `projective=False`, the
    last id puts the top word back into the buffer, behind its first (`swap`).

    Without swaps, no two arcs cross. Swaps follow de Lhoneux, Stymne and Nivre (2017), and help
    only where lemmas or features are read.

    ## Observation

    `Candidates`. Each action has hashed features of the words around the stack's top and the
    buffer's front, and of their children so far. By default only forms and UPOS tags are read.

    The default agent predicts with a beam of 5. `beam=1` is several times faster, and a little less
    accurate.

    ## Reward

    `per-decision`: minus the number of labelled gold arcs that the action rules out. `per-episode`:
    minus the number of words with a wrong head or label, at the last step.

    The oracle is exact where the gold tree has one root and no crossing arcs, and the parser cannot
    swap.

    `uas` is the percentage of words with the right head, and `las` with the right head and label.
    Punctuation counts, and so do subtypes such as `nsubj:pass`. `las_conll18` ignores subtypes, so
    compare that one with published scores.

    ## Episode end

    After two steps for each word, and two more for each swap, with a tree that has a single root.

    ## Arguments

    - `projective`: with `False`, the parser may swap words, and so build trees whose arcs cross.
    - `reads`: the CoNLL-U columns to read beside the form, from `upos`, `lemma` and `feats`, such
      as `"upos,lemma,feats"`. `"form"` is the words alone.
    - `encoder`: a Hugging Face model's name or folder. Its vectors for the words that a decision is
      about are added to the features. `encoder_layer` says which layer gives the vectors.
    - `bits`: features are hashed to `2**bits` ids. The default grows with the training data.
    - `encoding`: the encoding of your files, if the detected one is wrong.

    ## Data

    A built-in treebank, or for `DepParse-v0` your own `train`, `dev` and `test`. Each is a CoNLL-U
    file, or a list of `([(form, tag), ...], [(head, label), ...])` pairs. A word may also be
    `(form, tag, lemma, features)`. Trees with crossing arcs are kept, although a projective parser
    cannot build them exactly.

    Words are numbered from 1, and the root's head is 0. The parser reads FORM and the columns in
    `reads`, and writes HEAD and DEPREL. It reads no other column, so gold annotation in a file
    cannot raise a score. Without UPOS in training, it learns from the words alone. A cycle or a
    head out of range is an error, and several roots get a notice.
    """

    corpora = treebanks.CORPORA
    own_id = "DepParse-v0"
    problem: ParsingProblem

    def __init__(
        self,
        corpus: str | None = None,
        *,
        projective: bool = True,
        reads: str | Sequence[str] = "upos",
        encoder: str | os.PathLike[str] | None = None,
        encoder_layer: int | None = None,
        bits: int | None = None,
        encoding: str | None = None,
        **options: Any,
    ) -> None:
        columns = checked_reads(reads)
        if encoder_layer is not None and encoder is None:
            raise InputError("encoder_layer needs an encoder.")
        layer = None if encoder_layer is None else check_count("encoder_layer", encoder_layer)

        def fit(data: Data) -> ParsingProblem:
            fitted = (
                None if encoder is None else Encoder.fit(str(encoder), layer, data.fitted.inputs)
            )
            return ParsingProblem.fit(data.fitted, bits, projective, columns, fitted)

        load = functools.partial(
            treebanks.load, morphology=has_morphology(columns), reads_tags="upos" in columns
        )
        read = functools.partial(treebanks.own, encoding=encoding, **load.keywords)
        super().__init__(corpus, load, read, fit, {"encoding": encoding}, **options)
        if self.problem.encoder:
            self.problem.encoder.prepare(self.examples.inputs)


make_vector = vector_entry_point(DepParseEnv)
