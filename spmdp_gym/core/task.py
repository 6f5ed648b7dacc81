"""`Task`: the paper's section 3.1 in plain Python."""

from collections.abc import Mapping, Sequence
from typing import Protocol, TypeVar

X = TypeVar("X", contravariant=True)
Y = TypeVar("Y")
A = TypeVar("A")


class Task(Protocol[X, Y, A]):
    """Builds an output `y` for an input `x`, one action at a time.

    These are optional:

    - `oracle_costs(x, y, gold)`: a cost for each of `actions(x, y)`, as a sequence in that order
      or as a mapping from the action. Imitation learners need it. Set the attribute
      `oracle_is_optimal = True` if a cost is exactly the loss that the action makes unavoidable,
      and `False` if the oracle's favourite is not always a best action.
    - `output(x, y)`: the prediction, where it is not `y` itself. It takes partial outputs too.
    - `all_actions`: a sequence of every action. An action's id is then its place there; otherwise
      it is its place in `actions(x, y)`.
    - `metrics(outputs, golds)`: named percentages. The default is the share of exact matches.
    - `input_loss(x, y)`: takes the place of `loss` where many outputs are good and the input says
      how good, as for a tour. Examples are then `(x, None)`, and the score is the mean `loss`. If
      the task has an `output`, this `y` is what that gives.
    - `show(x, y)`: the state as text.
    """

    def initial(self, x: X) -> Y:
        """The empty output."""

    def actions(self, x: X, y: Y) -> Sequence[A]:
        """The legal actions: none once `y` is complete."""

    def apply(self, x: X, y: Y, action: A) -> Y:
        """The output after `action`. It must leave `y` as it was."""

    def features(self, x: X, y: Y, action: A) -> Mapping[str, float]:
        """phi(s, a), by name."""

    def loss(self, y: Y, gold: Y) -> float:
        """0 for the gold output. It is defined on partial outputs too."""
