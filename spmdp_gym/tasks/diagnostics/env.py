"""The diagnostic environments, and what is shown of them."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from ...core.envs.seals import sealed_by
from ...core.envs.single import StructuredEnv
from ...core.envs.vector import vector_entry_point
from ...core.problem import Splits
from ...language.text_task import Decision
from ...render import scenes
from ...render.scenes import Word, Words, looks
from .problem import Cues, DiagnosticProblem, Progress, letter

_DECISIONS = {"train": 20_000, "dev": 2_000, "test": 2_000}  # About how many cues each split has.


class DiagnosticEnv(StructuredEnv):
    """
    ## Description

    Give each *cue* of a sequence its label, from left to right. There are 20 cues, and a fixed
    table, which the agent must learn, gives each its label. An input has 8 cues, and there are 4
    labels, except where the table below says otherwise. Each id adds one difficulty, which grows
    with `level`.

    | Id | The difficulty | From level 0 to 9 |
    |---|---|---|
    | `Credit` | All of an episode's decisions share one reward, at its end. | 1 to 512 cues |
    | `Actions` | There are many labels to choose from. | 2 to 1,024 labels |
    | `Exposure` | A mistake disguises the next cues, so an agent that only ever followed the oracle has not seen them. Two of the 40 cues are hidden, so mistakes do happen, but those two labels are not scored. | 0 to 18 disguised cues |
    | `Lookahead` | Each of 16 cues is shown only some steps after its label, 0 or 1, was chosen. | 0 to 9 steps late |
    | `Oracle` | For some cues, the oracle always advises the same wrong label. | 0 to 18 of the 20 cues |
    | `Noise` | Each reward has Gaussian noise. | A standard deviation of 0 to 12 |

    ## Actions

    The labels. In `Lookahead` the last steps have one action, `wait`, while the last cues arrive.

    ## Observation

    `Candidates`. An action has one feature, which pairs it with the cue that is shown. In
    `Lookahead` that feature also has the label that was chosen for this cue.

    ## Reward

    `per-decision`: 1 for a right label, else 0. `per-episode`: minus the number of wrong labels, at
    the last step. `unwrapped.best_return` is the return of a perfect output. In `Lookahead`, only a
    search can earn it. In `Noise`, `info["loss"]` has the noise too, and the same actions on the
    same input meet the same noise. The metric, `accuracy`, has none.

    In a search through `for_inputs`, no mistake starts a disguise, which would give it away.

    ## Episode end

    After the last cue.

    ## Arguments

    - `level=0`: from 0 to 9. `unwrapped.difficulty` is its value in the table's last column.
    - `reward`: `"per-episode"` in `Credit`, and `"per-decision"` in the others.
    - `split`, `on_illegal`, `max_actions`, `render_mode`: as in every environment.

    ## Data

    Generated, and always the same: about 20,000 cues in `train`, and 2,000 in `dev` and in `test`.
    """  # noqa: E501

    problem: DiagnosticProblem

    @sealed_by(())  # It takes the split's examples, and shows no gold output.
    def __init__(
        self,
        corpus: str,
        *,
        level: int = 0,
        split: str = "train",
        reward: str | None = None,
        max_actions: int | None = None,
        **options: Any,
    ) -> None:
        problem = DiagnosticProblem(corpus, level)
        self.splits, self.split = _splits(corpus, problem.level), split
        if reward is None:
            reward = "per-episode" if corpus == "Credit" else "per-decision"
        options["max_actions"] = problem.rules.labels if max_actions is None else max_actions
        super().__init__(problem, self.splits.examples(split), corpus, reward=reward, **options)

    @property
    def difficulty(self) -> float:
        """What this level stands for, such as the number of labels in `Actions`."""
        return self.problem.difficulty

    @property
    def best_return(self) -> float:
        """The return of a perfect output, or its mean where rewards have noise."""
        return 0.0 if self.per_episode else float(self.problem.rules.scored)


make_vector = vector_entry_point(DiagnosticEnv)


@functools.lru_cache(maxsize=4)
def _splits(name: str, level: int) -> Splits:
    draw, sizes = DiagnosticProblem(name, level).drawn, enumerate(_DECISIONS.items())
    return Splits(**{split: draw(size, seed) for seed, (split, size) in sizes})


def scene(x: Cues, state: Progress, gold: Sequence[int | None] | None = None) -> Words:
    """Each cue above its label. A cue that the agent has not been shown is a `?`, and a
    disguised one is in lower case."""
    words, focus = [], len(state.labels) if len(state.labels) < len(x.cues) else None
    for k in range(len(x.cues)):
        label = state.labels[k] if k < len(state.labels) else None
        wrong = gold is not None and label is not None and gold[k] not in (label, None)
        text, note = state.shown.get(k, "?"), "·" if label is None else str(label)
        words.append(Word(text, note, looks(focus=k == focus, wrong=wrong)))
    return Words(words, focus)


def describe(problem: DiagnosticProblem, x: Cues, state: Progress) -> Decision:
    """A state in words, for `TextObservation`."""
    task = "Give each cue its label. A fixed table, which you are not told, gives each cue's label."
    labels = " ".join(map(str, state.labels)) or "none"
    return Decision(task, f"The labels so far: {labels}", f"You see: {state.seen}. What is next?")


class Review(scenes.Review):
    """A step is wrong if its label is."""

    complete = True

    def mistakes(self, states: Iterable[Progress]) -> dict[int, str]:
        pairs = enumerate(zip(self.final.labels, self.gold, strict=False))
        wrong = ((k, gold) for k, (label, gold) in pairs if gold not in (label, None))
        return {k: f"The gold label is {gold}." for k, gold in wrong}

    def right(self, step: int, actions: Sequence[int], name: Any) -> list[int]:
        gold = self.gold[step] if step < len(self.gold) else None
        return list(actions) if gold is None else [gold]

    def scene(self, state: Progress) -> Words:
        return scene(self.x, state, self.gold)

    def gold_scene(self) -> Words:
        return scene(self.x, Progress(self.gold, dict(enumerate(map(letter, self.x.cues))), ""))
