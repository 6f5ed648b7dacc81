"""What the six diagnostics ask, and the kernels that play them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...features.intrinsics import mix
from ...features.jit import inner, unchecked

Array = np.ndarray

N_CUES, LEVELS = 20, range(10)

# The kinds of feature row. Each kind has a row for each cue, and `LATE` one for each label too.
PLAIN, HIDDEN, DISGUISED, LATE = range(4)


class Rules(NamedTuple):
    """The defaults make an easy task. A diagnostic turns up one of them."""

    length: int = 8  # How many cues an input has.
    labels: int = 4
    # If above 0, every so many cues from the first are hidden, so that mistakes do happen. Their
    # labels are not scored.
    blind: int = 0
    detour: int = 0  # A mistake disguises this many of the following cues.
    delay: int = 0  # A cue is shown this many steps after its label was chosen.
    misled: int = 0  # For this many cues, the oracle advises a wrong label.
    noise: float = 0.0  # The standard deviation of what is added to each step's reward.

    @property
    def unscored(self) -> range:
        """The positions whose labels do not count."""
        return range(0, self.length, self.blind) if self.blind else range(0)

    @property
    def scored(self) -> int:
        """How many of an output's labels count."""
        return self.length - len(self.unscored)


# Each diagnostic's rules, the one that grows, and its value at each level. These never change:
# other rules need other ids.
DIAGNOSTICS: dict[str, tuple[Rules, str, Sequence[Any]]] = {
    "Credit": (Rules(), "length", [2**level for level in LEVELS]),
    "Actions": (Rules(), "labels", [2 ** (level + 1) for level in LEVELS]),
    "Exposure": (Rules(length=40, blind=20), "detour", range(0, 20, 2)),
    "Lookahead": (Rules(length=16, labels=2), "delay", LEVELS),
    "Oracle": (Rules(), "misled", range(0, 20, 2)),
    "Noise": (Rules(), "noise", (0, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12)),
}


class Answers(NamedTuple):
    """Encoded examples, and the table that the agent must learn."""

    cues: Array  # [examples, length]
    golds: Array  # [examples, length] NaN where the label is not scored, or not known.
    table: Array  # [cues] Each one's label.


class Episodes(NamedTuple):
    """The state of N slots. An episode has length + delay steps."""

    example: Array  # [N]
    steps: Array  # [N] How many are taken.
    labels: Array  # [N, steps] int16. The actions.
    rows: Array  # [N, steps] int32. Each state's one feature: kind * N_CUES + the cue shown.
    detour: Array  # [N] How many more cues will be disguised.
    key: Array  # [N] uint64. A hash of the input and of the actions so far.
    active: Array  # [N] `Batch.active`.
    loss: Array  # [N] `Batch.loss`.


@unchecked
def begin(rules: Rules, answers: Answers, state: Episodes, slots: Array, examples: Array) -> None:
    """Start `examples[i]` in `slots[i]`, but for its loss."""
    for k in range(len(slots)):
        slot, key, power = slots[k], np.uint64(0), np.uint64(1)
        for cue in answers.cues[examples[k]]:
            power *= np.uint64(N_CUES + 1)
            key += np.uint64(cue) * power
        state.example[slot], state.key[slot], state.active[slot] = examples[k], mix(key), True
        state.steps[slot] = state.detour[slot] = 0
        _show(rules, answers, state, slot)


@unchecked
def advance(rules: Rules, answers: Answers, state: Episodes, actions: Array, hushed: bool) -> int:
    """Play each active slot's action. Gives -1, or a slot whose action is illegal, and then it
    plays none. If `hushed`, mistakes start no detour, which would give them away."""
    for slot in range(len(actions)):
        width = rules.labels if state.steps[slot] < rules.length else 1
        if state.active[slot] and not 0 <= actions[slot] < width:
            return slot
    for slot in range(len(actions)):
        if not state.active[slot]:
            continue
        example, step, action = state.example[slot], state.steps[slot], actions[slot]
        state.labels[slot, step], state.steps[slot] = action, step + 1
        state.key[slot] = mix(state.key[slot] + np.uint64(action))
        if step < rules.length:
            state.loss[slot] -= action == answers.golds[example, step]
            if state.detour[slot]:
                state.detour[slot] -= 1
            elif not hushed and action != answers.table[answers.cues[example, step]]:
                state.detour[slot] = rules.detour
        if rules.noise:
            state.loss[slot] -= rules.noise * _normal(state.key[slot])
        state.active[slot] = step + 1 < rules.length + rules.delay
        if state.active[slot]:
            _show(rules, answers, state, slot)
    return -1


@inner
def _show(rules: Rules, answers: Answers, state: Episodes, slot: int) -> None:
    """Note the feature of a slot's current state."""
    step = state.steps[slot]
    shown = step - rules.delay
    if shown < 0 or (rules.blind and step % rules.blind == 0):
        state.rows[slot, step] = HIDDEN * N_CUES
        return
    kind = DISGUISED if state.detour[slot] else PLAIN
    if rules.delay:
        kind = LATE + state.labels[slot, shown]
    state.rows[slot, step] = kind * N_CUES + answers.cues[state.example[slot], shown]


@inner
def _normal(key: np.uint64) -> float:
    """A standard normal number for a hash, by the Box-Muller transform.

    Noise that follows from the state lets a fork, a restored state and a resumed run go on alike.
    """
    high, low = key >> np.uint64(32), key & np.uint64(2**32 - 1)
    return np.sqrt(-2 * np.log((high + 1.0) / 2**32)) * np.cos(2 * np.pi * low / 2**32)
