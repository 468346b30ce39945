"""The energy that a netlist and its SRAMs use over recorded cycles."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...sim.recorder import Recording
from .activity import Activity, measure_activity
from .cells import RISE
from .circuit import Instances
from .delays import Delays, delays_of
from .netlist import Netlist
from .power import input_toggle_pj, leakage_nw, output_toggle_pj

__all__ = ["Energy", "energy", "energy_of"]

PJ_PER_NW_NS = 1e-6


@dataclass(frozen=True)
class Energy:
    cycles: int
    clock_pj: float
    """Clock nets, buffers and gates, and the flip-flops' clock pins."""
    switching_pj: float
    """Charging all other nets."""
    internal_pj: float
    """Inside the cells, when data changes."""
    sram_pj: float
    leakage_pj: float
    """Of cells and SRAMs."""
    sram_reads: int
    sram_writes: int

    @property
    def total_pj(self) -> float:
        return self.clock_pj + self.switching_pj + self.internal_pj + self.sram_pj + self.leakage_pj


def energy(
    netlist: Netlist, recordings: Iterable[Recording], period_ns: float, *, wires: float = 1.0
) -> Energy:
    """Raises `CheckFailed` if the netlist does not behave as the recorded RTL did.

    `wires` scales the estimate of wires; 0 leaves out wires and the clock tree.
    """
    activity = measure_activity(netlist, recordings)
    return energy_of(netlist, activity, period_ns, delays_of(netlist, wires))


def energy_of(netlist: Netlist, activity: Activity, period_ns: float, delays: Delays) -> Energy:
    circuit, toggles = netlist.circuit, activity.toggles
    # Whoever drives a net pays for it, so an input port is free unless an SRAM or the tree does.
    volts = np.zeros(circuit.nets)
    own = [netlist.sram_nets(sram, "rdata") for sram in netlist.srams]
    for nets in [*own, circuit.clocks] if delays.loads.tree else own:
        volts[nets] = netlist.technology.inverter.volts
    internal = np.zeros(circuit.nets)  # by the net whose toggles cause it
    leaking_nw = 0.0
    for group in circuit.groups:
        _add_internal(internal, group, activity, delays)
        leaking_nw += _total(leakage_nw(group.cell, duty=group.at_pins(activity.duty)), group)
        for pin in group.cell.outputs:
            volts[group.nets[pin]] = group.cell.volts
    switching = toggles / 2 * delays.loads.total_pf[RISE] * volts**2  # the supply pays for rises

    if tree := delays.loads.tree:
        slews = dict.fromkeys(tree.buffer.inputs, delays.loads.clock_slew_ns)
        output = next(iter(tree.buffer.outputs))
        each = output_toggle_pj(
            tree.buffer, output, duty={}, slew_ns=slews, toggles={}, load_pf=tree.stage_load_pf
        )
        internal += toggles * tree.buffers * each
        leaking_nw += float(np.sum(tree.buffers * leakage_nw(tree.buffer, duty={})))

    sram_pj = 0.0
    for sram in netlist.srams:
        memory = netlist.technology.memory(sram.words)
        sram_pj += activity.sram_reads[sram.port] * memory.read_pj
        sram_pj += activity.sram_writes[sram.port] * memory.write_pj
        leaking_nw += memory.leakage_nw

    return Energy(
        cycles=activity.cycles,
        clock_pj=float((switching + internal)[circuit.clocks].sum()),
        switching_pj=float(switching[~circuit.clocks].sum()),
        internal_pj=float(internal[~circuit.clocks].sum()),
        sram_pj=sram_pj,
        leakage_pj=leaking_nw * activity.cycles * period_ns * PJ_PER_NW_NS,
        sram_reads=sum(activity.sram_reads.values()),
        sram_writes=sum(activity.sram_writes.values()),
    )


def _add_internal(by_net: np.ndarray, group: Instances, activity: Activity, delays: Delays) -> None:
    cell, toggles = group.cell, group.at_pins(activity.toggles)
    duty, slew_ns = group.at_pins(activity.duty), group.at_pins(delays.slew_ns.mean(axis=0))
    for pin, nets in group.nets.items():
        if pin in cell.inputs:
            each = input_toggle_pj(cell, pin, duty=duty, slew_ns=slew_ns)
        else:
            load_pf = delays.loads.driven_pf[:, nets].mean(axis=0)
            each = output_toggle_pj(
                cell, pin, duty=duty, slew_ns=slew_ns, toggles=toggles, load_pf=load_pf
            )
        np.add.at(by_net, nets, each * toggles[pin])


def _total(each: np.ndarray, group: Instances) -> float:
    return float(np.broadcast_to(each, len(group)).sum())
