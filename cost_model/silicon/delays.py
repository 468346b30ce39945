"""The slew of every net and the delay of every arc, from the cells' tables."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .cells import EDGES
from .circuit import Circuit, Nets
from .netlist import Netlist
from .table import Floats
from .wires import Loads, estimate_loads

__all__ = ["Delays", "Hop", "calculate_delays", "delays_of"]


class Hop(NamedTuple):
    """One arc of some instances of a cell, for one edge at each end."""

    cell: str
    source_edge: int
    sources: Nets | None
    """None where a clock edge launches the output."""
    edge: int
    nets: Nets
    delay_ns: Floats


@dataclass(frozen=True, eq=False)
class Delays:
    loads: Loads
    slew_ns: Floats
    """The worst over all arcs, by edge and net."""
    hops: list[Hop]
    """In an order in which arrival times can be worked out."""


@lru_cache(maxsize=4)
def delays_of(netlist: Netlist, wires: float) -> Delays:
    circuit = netlist.circuit
    return calculate_delays(circuit, estimate_loads(circuit, netlist.technology, wires))


def calculate_delays(circuit: Circuit, loads: Loads) -> Delays:
    slew = np.zeros((len(EDGES), circuit.nets))
    for nets in (*circuit.inputs.values(), circuit.clocks):
        slew[:, nets] = loads.clock_slew_ns
    hops = []
    for group in (*circuit.storage, *circuit.ordered):
        for pin, output in group.cell.outputs.items():
            nets = group.nets[pin]
            data = ~circuit.clocks[nets]
            # A latch is timed like a flip-flop, from its clock alone.
            for arc in (arc for arc in output.arcs if arc.clocked or not group.cell.clock_pins):
                sources = group.nets[arc.source]
                for source_edge, edge in arc.edges():
                    at = slew[source_edge, sources], loads.driven_pf[edge, nets]
                    slew[edge, nets] = np.maximum(slew[edge, nets], arc.slew_ns[edge](*at) * data)
                    start, delay = None if arc.clocked else sources, arc.delay_ns[edge](*at)
                    hops.append(Hop(group.cell.name, source_edge, start, edge, nets, delay))
    return Delays(loads, slew, hops)
