"""The base of every built-in env: it chooses the data and the split, and fits the problem."""

import os
from collections.abc import Callable, Collection, Mapping
from typing import Any, ClassVar, NamedTuple

from ...data.held_out import HeldOut
from ...errors import InputError, check_choice
from ..problem import SPLITS, Examples, Problem, Splits
from .seals import sealed_by
from .single import StructuredEnv


class Data(NamedTuple):
    """What an env was asked to play."""

    corpus: str | None  # None for the user's own data.
    splits: Splits
    split: str

    @property
    def fitted(self) -> Examples:
        """The examples to fit the problem on."""
        return self.splits.fitted_on(self.split)


class CorpusEnv(StructuredEnv):
    """Plays one split of a built-in corpus, or of the user's `train`, `dev` and `test`.

    A family passes three functions. `load(corpus)` gives a built-in corpus, `read(value, split)`
    reads one of the user's splits, and `fit(data)` makes the problem. `own_only` has the family's
    keywords that only apply to the user's data, with None for those that were not given.
    """

    corpora: ClassVar[Collection[str]]  # The names that `load` takes.
    # The id for the user's data. In a family without one, that data replaces the corpus.
    own_id: ClassVar[str | None] = None
    splits: Splits

    @sealed_by(())  # Fitting reads gold outputs, and shows none.
    def __init__(
        self,
        corpus: str | None,
        load: Callable[[str], Splits],
        read: Callable[[Any, str], Examples],
        fit: Callable[[Data], Problem],
        own_only: Mapping[str, Any],
        /,
        *,
        train: Any = None,
        dev: Any = None,
        test: Any = None,
        split: str = "train",
        vocabulary: str | None = None,
        max_actions: int | None = None,
        **options: Any,
    ) -> None:
        check_choice("split", split, SPLITS)
        check_choice("vocabulary", vocabulary, (None, "train", "fit"))
        if corpus is not None:
            check_choice("corpus", corpus, self.corpora)
        own = {"train": train, "dev": dev, "test": test}
        given = [name for name, value in {**own, **own_only}.items() if value is not None]
        if corpus and not given:
            self.splits = load(corpus)
        elif corpus and self.own_id:
            raise InputError(
                f"{corpus} has its own data, so it takes no {given[0]}. Use {self.own_id}."
            )
        elif train is None:
            needer = f"{given[0]}=" if corpus else self.own_id or "This environment"
            raise InputError(f"{needer} needs your data: pass train=..., or --train PATH.")
        else:
            corpus, parts = None, {}
            HeldOut(own).check_file(train)
            for name, value in own.items():
                if value is not None:
                    part = read(value, name)
                    parts[name] = part if isinstance(value, str | os.PathLike) else part.copied()
            self.splits = Splits(**parts)
        self.split, self._vocabulary = split, vocabulary or ("fit" if split == "fit" else "train")
        problem = fit(Data(corpus, self.splits, vocabulary or split))
        if max_actions is None:
            max_actions = problem.most_actions(self.splits.inputs())
        examples = self.splits.examples(split)
        super().__init__(problem, examples, corpus, max_actions=max_actions, **options)

    def split_keywords(self, name: str) -> dict[str, Any]:
        return {"split": name, "vocabulary": self._vocabulary}
