"""The sequence labelling environments."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ...core.envs.corpus import CorpusEnv, Data
from ...core.envs.vector import vector_entry_point
from ...core.problem import Examples
from ...core.settings import check_count, is_sequence, parse_settings
from ...data.held_out import HeldOut
from ...data.spans.annotations import ENDS
from ...data.tokens.column_shape import parse_roles
from ...errors import InputError, check_choice
from .corpora import CORPORA, load
from .data_form import DataForm, spelled_as_trained
from .files.reading import Reader
from .problem import LabellingProblem, Settings, choose_order


class SeqLabelEnv(CorpusEnv):
    """
    ## Description

    Give every element of a sequence a label, one element a step (the paper's section 5).

    ## Actions

    In a fixed `order`, an action is a label's number, and labels the next element. With
    `order="free"` and L labels, action `position * L + label` labels any unlabelled element.

    With `transitions="valid"`, a label is legal only if the sequence can still be finished validly,
    in the span scheme that most of the training data follows. Training sequences that break the
    scheme are mended, with a notice. One wrong label can then force others, so the oracle is no
    longer optimal.

    ## Observation

    `Candidates`. Each action has the content features of its element and the structural features of
    the labels around it, all paired with its label.

    An element may be a string, or a tuple of strings such as `("Paris", "NNP")`, whose first gets
    the text features. It may also be a dictionary of features as in sklearn-crfsuite, a list of
    feature strings as in CRFsuite, or a row of numbers. Numbers are not rescaled, so keep them on
    similar scales. Features that training never saw are left out.

    - `features="paper"`: for the word and the two on each side, the word itself, its first and last
      1 to 3 letters, and any later columns. Also each label in the context, with its distance.
    - `features="rich"` adds lower-case forms, the pattern of capitals and digits, longer affixes,
      n-grams, pairs of labels, and a bias.

    ### Encoders

    `encoder=NAME` adds a frozen model's vector for each token's first subword, standardised and
    scaled to count about as much as the other features. It needs the extra `neural`. BERT, RoBERTa,
    GPT-2, XLNet and T5 are known to work, and code that comes with a model is never run. A long
    sentence is read in overlapping windows, so no text is dropped.

    Vectors are cached, at 1.5 KB a token for a model of BERT-base's size, and take twice that in
    memory. `predict` never adds to the cache. A model file holds the encoder's name, commit and
    checksum, and refuses another encoder. One in a folder is looked for at the same path, and then
    in the working directory.

    ## Reward

    `per-decision`: 1 for a right label and 0 for a wrong one. `per-episode`: minus the number of
    wrong labels, at the last step. With `loss="span_f1"`, both follow from 1 minus the F1 of the
    sequence's spans instead.

    Each open position is then read as its gold label, so the loss rises at the step that breaks a
    span. The oracle is not optimal for it, and the presets were tuned for `hamming`, which learns
    better.

    The metrics are `accuracy` and, where labels mark spans, `span_f1` as conlleval and seqeval
    count it. A gold label that training never saw counts as a mistake.

    ## Episode end

    When every element has a label.

    ## Arguments

    - `order`: `left-to-right`, `right-to-left`, or `free`, where the agent picks the position too.
      The default is `left-to-right`, or `right-to-left` where names are labelled by character and
      end in their type, as in Japanese.
    - `features`: `paper`, or `rich`, which adds more features of the words, and pairs of labels.
    - `context`: how many nearby labels the features see. In a free order, half are on each side.
    - `loss`: `hamming`, the default, counts wrong labels. `span_f1` is for labels such as `B-PER`.
    - `transitions`: with `valid`, a label is illegal if it would make an impossible sequence, such
      as `I-PER` after `O`. That is the default of `SeqLabel-v1`. With `any`, all labels are legal.
    - `encoder`: a Hugging Face model's name or folder. Its vector for each token is added to the
      token's features. `encoder_layer` says which layer gives the vectors.
    - `label_column`: where your files have their labels: a column's number from 1, a name in the
      header, a CoNLL-U field or a JSON key. The default is the last column, UPOS or `tags`.
      `misc:Tag` names a key in CoNLL-U's MISC.
    - `columns`: each column's role, such as `word,_,label`. The roles are `word`, `feature`,
      `label`, `sentence`, `document`, and `_` to leave a column out.
    - `labels`: the names of the integer labels 0, 1, 2 and so on, such as `["O", "B-PER"]`.
    - `text_column`: for texts with spans, the key that holds the text, if that is in doubt.
    - `ends`: `inclusive` if a span's end is its last character, or `exclusive` as in Python. It is
      needed only where that is in doubt.
    - `like`: how a saved model read its files. `spmdp train --from` passes this.
    - `encoding`: the encoding of your files, if the detected one is wrong.

    ## Data

    `SeqLabel-v1` takes your own `train`, `dev` and `test`. Other ids have a corpus. Each is a file
    or a folder of labelled tokens or of texts with spans, or else a list of `(sequence, labels)` or
    `(text, spans)` pairs.

    | Corpus | Train | Dev | Test | `context` |
    |---|---|---|---|--:|
    | `Handwritten` | Fold 0 | | The other nine folds | 10 |
    | `HandwrittenLarge` | The other nine | | Fold 0 | 10 |
    | `HandwrittenUnseen` | 33 of the 55 distinct words | 11 others | 11 others | 1 |
    | `NERSmall` | 300 sentences of `esp.testa` | | `esp.train` | 2 |
    | `NERLarge` | `esp.train` | `esp.testa` | `esp.testb` | 2 |
    | `Chunk` | CoNLL-2000's | | CoNLL-2000's | 6 |
    | `POS` | The EWT treebank's | Its own | Its own | 2 |

    `POS` and `SeqLabel-v1` have `features="rich"`, and the latter `context=2`. The others have the
    paper's features, which leave out the NER corpora's parts of speech. Every fold of handwriting
    has all 55 words, so a wide context can partly memorise them.
    """

    corpora = CORPORA
    own_id = "SeqLabel-v1"
    problem: LabellingProblem

    def __init__(
        self,
        corpus: str | None = None,
        *,
        order: str | None = None,
        features: str | None = None,
        context: int | None = None,
        loss: Any = None,
        transitions: str | None = None,
        encoder: str | os.PathLike[str] | None = None,
        encoder_layer: int | None = None,
        label_column: int | str | None = None,
        columns: str | Sequence[str] | None = None,
        labels: str | Sequence[str] | None = None,
        text_column: str | None = None,
        ends: str | None = None,
        like: Any = None,
        encoding: str | None = None,
        **options: Any,
    ) -> None:
        optional = {"features": features, "context": context, "label_column": label_column}
        given: dict[str, Any] = {"order": order or "left-to-right"}
        given["transitions"] = transitions or ("any" if corpus else "valid")
        optional["loss"] = self.named_loss(loss, "hamming", "span_f1")
        given |= {key: value for key, value in optional.items() if value is not None}
        settings = parse_settings(Settings, given)
        if encoder_layer is not None and encoder is None:
            raise InputError("encoder_layer needs an encoder.")
        layer = None if encoder_layer is None else check_count("encoder_layer", encoder_layer)

        check_choice("ends", ends, (None, *ENDS))
        text_key = None if text_column is None else str(text_column)
        form = _data_form(columns, labels, label_column)._replace(text_key=text_key, ends=ends)
        expected = None
        if like:
            earlier_column, earlier, expected = like
            if label_column is None and columns is None:
                settings = dataclasses.replace(settings, label_column=earlier_column)
            else:
                earlier = earlier._replace(roles=())
            form = earlier._replace(**{k: value for k, value in form._asdict().items() if value})
        reader = Reader(settings.label_column, form, expected, encoding, HeldOut(options))
        known = set[Any]()

        def read(data: Any, split: str) -> Examples:
            """`train` is read as it comes, and the other splits in the same way."""
            examples = reader.read(data, split)
            if not known:
                known.update(itertools.chain.from_iterable(examples.golds or ()))
            elif isinstance(data, str | os.PathLike):
                spelled_as_trained(examples, list(known))
            return examples

        def fit(data: Data) -> LabellingProblem:
            if data.corpus is None:
                chosen = settings if order else choose_order(data.fitted, settings, reader.form)
                problem = LabellingProblem.fit(data.fitted, chosen, form=reader.form)
            else:
                built_in = CORPORA[data.corpus]
                defaults = {"features": built_in.features, "context": built_in.context}
                chosen = parse_settings(Settings, defaults | given)
                problem = _fitted(data.corpus, chosen, data.split == "fit")
            if encoder is None:
                return problem
            return problem.with_encoder(str(encoder), layer, data.fitted)

        own_only: dict[str, Any] = {"label_column": label_column, "encoding": encoding}
        own_only |= {"columns": columns, "labels": labels, "text_column": text_column, "ends": ends}
        super().__init__(corpus, load, read, fit, own_only, **options)
        if self.problem.encoder:
            self.problem.encoder.prepare(self.examples.inputs)


make_vector = vector_entry_point(SeqLabelEnv)


@functools.lru_cache(maxsize=2)
def _fitted(corpus: str, settings: Settings, tuning: bool) -> LabellingProblem:
    examples = load(corpus).fitted_on("fit" if tuning else "train")
    words_only = CORPORA[corpus].words_only and settings.features == "paper"
    return LabellingProblem.fit(examples, settings, words_only)


def _data_form(columns: Any, labels: Any, label_column: Any) -> DataForm:
    if columns is not None and label_column is not None:
        raise InputError("columns already says where the label is. Remove label_column.")
    names = [name.strip() for name in labels.split(",")] if isinstance(labels, str) else labels
    if isinstance(names, Mapping) and set(names) == set(range(len(names))):  # As `id2label`.
        names = [names[number] for number in range(len(names))]
    if names is not None and not (
        is_sequence(names) and all(isinstance(y, str) and y for y in names)
    ):
        raise InputError(
            f"labels must name 0, 1, 2 and so on, as O,B-PER,I-PER does. It is {labels!r:.60}."
        )
    roles = () if columns is None else parse_roles(columns)
    return DataForm(roles, () if names is None else tuple(map(str, names)))
