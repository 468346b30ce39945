"""Internal energy and leakage of a cell, from how often its pins toggle and are high.

Every argument maps a pin's name to a number, or to an array with an entry for each instance.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .cells import Cell, InternalEnergy

__all__ = ["input_toggle_pj", "leakage_nw", "output_toggle_pj"]

ByPin = Mapping[str, Any]

TIE_BREAK = 1e-9
"""Keeps the weights of an output's tables from being all zero."""


def input_toggle_pj(cell: Cell, pin: str, *, duty: ByPin, slew_ns: ByPin) -> Any:
    """The mean energy of an edge of an input, apart from any change of an output."""
    states = _states(cell.inputs[pin].energies, duty)
    return sum(chance * _edge_pj(energies, slew_ns[pin], 0) for chance, energies in states)


def output_toggle_pj(
    cell: Cell, pin: str, *, duty: ByPin, slew_ns: ByPin, toggles: ByPin, load_pf: Any
) -> Any:
    """The mean energy of an edge of an output.

    Each input's tables are weighted by how often that input can be the cause: how often it
    toggles, times how often the other inputs let the change through.
    """
    output = cell.outputs[pin]
    total = weights = 0
    for source in dict.fromkeys(energy.source for energy in output.energies):
        passes = 1
        if output.function and source in output.function.inputs:
            passes = output.function.sensitivity(source, duty)
        own = (energy for energy in output.energies if energy.source == source)
        for chance, energies in _states(own, duty, total=passes):
            weight = toggles.get(source or "", 0) * chance + TIE_BREAK
            total += weight * _edge_pj(energies, slew_ns.get(source or "", 0), load_pf)
            weights += weight
    return total / weights if output.energies else 0


def leakage_nw(cell: Cell, *, duty: ByPin) -> Any:
    chances = {when: when.probability(duty) for when in cell.leakage_nw_when}
    listed = sum(chance * cell.leakage_nw_when[when] for when, chance in chances.items())
    return listed + np.maximum(1 - sum(chances.values()), 0) * cell.leakage_nw


def _states(
    energies: Iterable[InternalEnergy], duty: ByPin, *, total: Any = 1
) -> Iterator[tuple[Any, list[InternalEnergy]]]:
    """Each condition's chance and tables. Tables with no condition take the rest of `total`."""
    by_condition = defaultdict(list)  # a condition may have a table for each supply
    for energy in energies:
        by_condition[energy.when].append(energy)
    default = by_condition.pop(None, [])
    for when, tables in by_condition.items():
        chance = when.probability(duty)
        total = total - chance
        yield chance, tables
    if default:
        yield np.maximum(total, 0), default


def _edge_pj(energies: Iterable[InternalEnergy], slew_ns: Any, load_pf: Any) -> Any:
    """Half of all toggles rise, and half fall."""
    return sum(table(slew_ns, load_pf) for e in energies for table in e.energy_pj.values()) / 2
