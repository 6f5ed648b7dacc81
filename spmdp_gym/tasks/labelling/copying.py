"""Copying and comparing labelling states, for beams and roll-outs."""

import numpy as np

from ...features.jit import kernel
from .rules import DONE, FORWARDS, FREE, LENGTH, Slots

Array = np.ndarray


@kernel
def copied_places(slots: Slots, chosen: Array) -> Array:
    """The chosen slots' rows of `places`, copying only what their sequences use."""
    places = np.empty((len(chosen), slots.places.shape[1]), np.int16)
    for i, slot in enumerate(chosen):
        for place in range(slots.cursor[slot, LENGTH] + 2 * slots.margin):
            places[i, place] = slots.places[slot, place]
    return places


@kernel
def keys(slots: Slots) -> Array:
    """FNV-1a of each slot's output."""
    out = np.full(len(slots.cursor), 0xCBF29CE484222325, np.uint64)
    for slot in range(len(out)):
        for position in range(slots.cursor[slot, LENGTH]):
            label = np.uint64(slots.places[slot, slots.margin + position])
            out[slot] = (out[slot] ^ label) * np.uint64(0x100000001B3)
    return out


@kernel
def overwrite(slots: Slots, targets: Array, sources: Array, steps: Array) -> None:
    """Copy the labels of the last `steps`. In a free order those may be anywhere."""
    cursor, places, order, margin = slots.cursor, slots.places, slots.order, slots.margin
    for i, target in enumerate(targets):
        length, done = cursor[sources[i], LENGTH], cursor[sources[i], DONE]
        low, high = (0, length) if order == FREE else (max(0, done - steps[i]), done)
        for step in range(low, high):
            place = margin + (step if order == FORWARDS else length - 1 - step)
            places[target, place] = places[sources[i], place]
