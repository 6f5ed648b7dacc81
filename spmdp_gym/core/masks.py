"""The vector env's action masks. In NumPy they would take as long as the rest of a step."""

import numpy as np

from ..features.jit import kernel

Array = np.ndarray


@kernel
def fill(masks: Array, actions: Array, offsets: Array) -> int:
    """Mark each slot's legal actions in its row of zeros, or action 0 if it has none.

    Gives the highest id. If that does not fit in a row, the masks are incomplete.
    """
    highest = 0
    for slot in range(len(masks)):
        low, high = offsets[slot], offsets[slot + 1]
        if low == high:
            masks[slot, 0] = 1
            continue
        highest = max(highest, actions[high - 1])
        if highest < masks.shape[1]:
            for k in range(low, high):
                masks[slot, np.uint32(actions[k])] = 1
    return highest


@kernel
def legalise(masks: Array, active: Array, actions: Array, illegal: Array) -> int:
    """Replace each active slot's illegal action by its lowest legal one, and mark it in `illegal`.

    Gives how many there were, or -1 if an id is outside the masks. An idle slot may have the id -1.
    """
    count = 0
    for slot in range(len(masks)):
        if not (0 if active[slot] else -1) <= actions[slot] < masks.shape[1]:
            return -1
        if active[slot] and not masks[slot, actions[slot]]:
            lowest = 0
            while not masks[slot, lowest]:
                lowest += 1
            actions[slot], illegal[slot] = lowest, True
            count += 1
    return count
