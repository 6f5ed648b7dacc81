import copy
import itertools

import numpy as np
import pytest

from spmdp_gym import InputError, check_task
from spmdp_gym.tasks.labelling.plain import PlainLabelling
from tests.own_data import tagged
from tests.own_tasks import Copy, GuidedCopy, copies, guide


class AppendsInPlace(Copy):
    def initial(self, x):
        return []

    def apply(self, x, y, action):
        y.append(action)
        return y


class CopiesShallowly(Copy):
    def initial(self, x):
        return {"letters": []}

    def actions(self, x, y):
        return super().actions(x, y["letters"])

    def features(self, x, y, action):
        return super().features(x, y["letters"], action)

    def loss(self, y, gold):
        return super().loss(y["letters"], gold)

    def apply(self, x, y, action):
        y = dict(y)
        y["letters"].append(action)
        return y


class WritesToAnArray(Copy):
    def initial(self, x):
        return np.array([], "U1")

    def apply(self, x, y, action):
        y[:-1] = "z"
        return np.append(y, action)


class SortsTheInput(Copy):
    def actions(self, x, y):
        x.sort()
        return super().actions(x, y)


class KeepsStateOnItself(Copy):
    def initial(self, x):
        self.x = x
        return ()

    def features(self, x, y, action):
        return {f"{self.x[0]} {action}": 1.0}


class NeverZero(Copy):
    def loss(self, y, gold):
        return super().loss(y, gold) + 1


class NeverZeroThroughOutput(NeverZero):
    def output(self, x, y):
        return list(y)


class NeverZeroNorReached(NeverZero):
    def actions(self, x, y):
        return "yz" if len(y) < len(x) else ""


class ScoresInstead(Copy):
    def loss(self, y, gold):
        return super().loss(y, gold) - len(gold)


class OnlyWholeOutputs(Copy):
    def loss(self, y, gold):
        return sum(y[k] != gold[k] for k in range(len(gold)))


class MayWaitForEver(Copy):
    def actions(self, x, y):
        return [*super().actions(x, y), "wait"] if len(y) < len(x) else []

    def apply(self, x, y, action):
        return y if action == "wait" else (*y, action)


class ForgetsToReturn(Copy):
    def apply(self, x, y, action):
        pass


class IgnoresTheAction(Copy):
    def features(self, x, y, action):
        return {f"letter={x[len(y)]}": 1.0}


class TextValues(Copy):
    def features(self, x, y, action):
        return {"action": action}


class YieldsActions(Copy):
    def actions(self, x, y):
        yield from super().actions(x, y)


class Inverted(Copy):
    def oracle_costs(self, x, y, gold):
        return [action == gold[len(y)] for action in self.actions(x, y)]


class InvertedButModest(Inverted):
    oracle_is_optimal = False


class WrongAtTheEnd(Copy):
    def oracle_costs(self, x, y, gold):
        return [action != gold[len(y) % (len(x) - 1)] for action in self.actions(x, y)]


class WrongAtTheEndButModest(WrongAtTheEnd):
    oracle_is_optimal = False


class Doubled(Copy):
    def oracle_costs(self, x, y, gold):
        return [2 * (action != gold[len(y)]) for action in self.actions(x, y)]


class DoubledButCalledExact(Doubled):
    oracle_is_optimal = True


class TooFewCosts(Copy):
    def oracle_costs(self, x, y, gold):
        return [0]


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (AppendsInPlace, "apply mutated its argument y"),
        (CopiesShallowly, "apply mutated its argument y"),
        (WritesToAnArray, "apply mutated its argument y"),
        (SortsTheInput, "actions mutated its argument x"),
        (KeepsStateOnItself, "features gave two answers"),
        (NeverZero, "loss of the gold output is 1"),
        (NeverZeroThroughOutput, "loss of the gold output is 1"),
        (NeverZeroNorReached, "loss of the gold output is 1"),
        (ScoresInstead, "never below"),
        (OnlyWholeOutputs, "IndexError.*partial outputs"),
        (MayWaitForEver, "has not ended after 2000 steps"),
        (ForgetsToReturn, "apply gave None"),
        (IgnoresTheAction, "same features"),
        (TextValues, "finite number"),
        (YieldsActions, "must give a list"),
        (Inverted, "oracle disagrees with the loss"),
        (InvertedButModest, "oracle disagrees with the loss"),
        (WrongAtTheEnd, "oracle disagrees with the loss"),
        (DoubledButCalledExact, "oracle disagrees with the loss"),
        (TooFewCosts, "for each of the 3 actions"),
    ],
)
def test_a_fault_is_named_on_one_line_and_the_data_is_unharmed(task, message):
    examples = [(list(word), gold) for word, gold in copies("cab", "abcb", "bca")]
    before = copy.deepcopy(examples)
    with pytest.raises(InputError, match=message) as caught:
        check_task(task(), examples)
    assert "\n" not in str(caught.value)
    assert examples == before


@pytest.mark.parametrize("task", [Copy, GuidedCopy, Doubled, WrongAtTheEndButModest])
def test_a_sound_task_passes(task, caplog):
    words = map("".join, itertools.permutations("abcd"))
    assert check_task(task(), copies(*words), max_examples=8) == (8, 4, 4)
    assert not caplog.records


def test_the_guides_task_and_the_labelling_twin_pass():
    assert check_task(guide()["WordOrder"](), guide()["pairs"]).most_actions == 5
    pairs = tagged(2)
    labels = sorted({label for _, gold in pairs for label in gold})
    assert check_task(PlainLabelling(labels, "free", 2, rich=False), pairs).examples == 2


def test_it_says_when_it_never_saw_the_gold_output(caplog):
    check_task(Copy(), [("ab", "ab")])
    assert "could not check" in caplog.text
