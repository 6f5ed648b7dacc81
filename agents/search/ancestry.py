"""Which hypothesis came from which, so that a beam copies only what two of them do not share."""

import numpy as np

from spmdp_gym.features.jit import kernel


class Ancestry:
    """Each generation's hypotheses, as their parents' numbers in the generation before."""

    def __init__(self) -> None:
        self._parents, self._count = np.zeros((0, 0), np.int32), 0

    def add(self, parents: np.ndarray) -> None:
        """Record a generation."""
        length, width = self._parents.shape
        if self._count == length or len(parents) > width:
            roomier = np.zeros((2 * self._count + 64, max(width, len(parents))), np.int32)
            roomier[: self._count, :width] = self._parents[: self._count]
            self._parents = roomier
        self._parents[self._count, : len(parents)] = parents
        self._count += 1

    def inherit(self, slots: np.ndarray, parents: np.ndarray) -> tuple[np.ndarray, ...]:
        """Share the last generation's `slots` among as many children of these `parents`.

        A parent's first child keeps its slot, and the others take those of childless hypotheses of
        the same example. Gives each child's slot, and then the arguments for `overwrite`.
        """
        return _inherit(self._parents[: self._count], slots, parents)


@kernel
def _inherit(history: np.ndarray, slots: np.ndarray, parents: np.ndarray) -> tuple[np.ndarray, ...]:
    heirs = np.full(len(slots), -1)
    for child in range(len(parents) - 1, -1, -1):
        heirs[parents[child]] = child
    childless = np.flatnonzero(heirs < 0)
    found, (sources, steps), at = slots[parents], np.zeros((2, len(childless)), np.int64), 0
    for child, parent in enumerate(parents):
        if heirs[parent] != child:
            one, other = parent, childless[at]
            found[child], sources[at] = slots[other], slots[one]
            while one != other:
                steps[at] += 1
                generation = history[len(history) - steps[at]]
                one, other = generation[one], generation[other]
            at += 1
    return found, slots[childless], sources, steps
