"""Evaluates a circuit on many cycles at once: a row of 64-bit words for each net."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .circuit import ONE, ZERO, Circuit, Instances, Nets

__all__ = ["LANES", "Planes", "blank", "ones", "settle", "transpose"]

Planes = NDArray[np.uint64]

LANES = 64
WORKING_WORDS = 1 << 14
"""The size of an operand, such that an expression's temporaries stay in the processor's cache."""


def blank(circuit: Circuit, words: int) -> Planes:
    """Planes in which only the constants are set."""
    planes = np.zeros((circuit.nets, words), np.uint64)
    planes[ONE] = ~planes[ZERO]
    return planes


def settle(circuit: Circuit, planes: Planes) -> Iterator[tuple[Nets, Planes]]:
    """Fills in what logic and clock gates drive, yielding each part while it is still in cache.

    A clock net is high in the cycles that end with an edge of it.
    """
    step = max(1, WORKING_WORDS // planes.shape[1])
    for group in circuit.ordered:
        for start in range(0, len(group), step):
            part = group[start : start + step]
            pins = {pin: planes.take(part.nets[pin], axis=0) for pin in part.cell.inputs}
            for pin in part.cell.outputs:
                planes[part.nets[pin]] = values = _output(part, pin, pins)
                yield part.nets[pin], values


def _output(part: Instances, pin: str, pins: dict[str, Planes]) -> Any:
    if gate := part.cell.gate:
        return pins[gate.clock] & pins[gate.enable]
    function = part.cell.outputs[pin].function
    assert function, "synthesis uses only cells whose function is known"
    return function(pins)


def ones(planes: Planes) -> NDArray[np.uint32]:
    """How many bits are set in each row."""
    return np.bitwise_count(planes).sum(axis=1, dtype=np.uint32)


def transpose(words: Planes) -> None:
    """In place, swaps the first axis, of length 64, with the bits of each word."""
    for half in (32, 16, 8, 4, 2, 1):
        low_bits = np.uint64((1 << LANES) // ((1 << half) + 1))
        pairs = words.reshape(LANES // (2 * half), 2, -1)
        low, high = pairs[:, 0], pairs[:, 1]
        differing = low >> np.uint64(half)
        differing ^= high
        differing &= low_bits
        high ^= differing
        differing <<= np.uint64(half)
        low ^= differing
