"""Static timing: the shortest clock period, and the paths that set it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .cells import EDGES, RISE
from .circuit import Instances, Nets
from .delays import Delays, delays_of
from .netlist import Netlist
from .table import Floats

__all__ = ["Stage", "Timing", "TimingPath", "timing"]

PATHS = 12


@dataclass(frozen=True)
class Stage:
    arrival_ns: float
    cell: str
    signal: str | None
    """The source's name for the cell's output, or for its complement, if it has one."""


@dataclass(frozen=True)
class TimingPath:
    start: str
    end: str
    period_ns: float
    """The last arrival, plus the set-up time at the end."""
    stages: tuple[Stage, ...]

    def __str__(self) -> str:
        lines = [
            f"{s.arrival_ns:7.3f}  {s.cell:<20} {s.signal or ''}".rstrip() for s in self.stages
        ]
        return "\n".join([*lines, f"{self.period_ns:7.3f}  {'set-up':<20} {self.end}"])


@dataclass(frozen=True)
class Timing:
    period_ns: float
    """With the SRAMs' access and set-up times."""
    logic_period_ns: float
    """Without them."""
    paths: tuple[TimingPath, ...]
    """The worst path to each of the slowest registers and ports, the critical one first."""
    logic_paths: tuple[TimingPath, ...]


class _Check(NamedTuple):
    """Nets whose `edge` must come `margin_ns` before the end of the cycle."""

    names: list[str]
    nets: Nets
    edge: int
    margin_ns: Floats | float


def timing(netlist: Netlist, *, wires: float = 1.0) -> Timing:
    """Every path gets one whole cycle, and ports have no delay of their own.

    `wires` scales the estimate of wires; 0 leaves out wires and the clock tree.
    """
    delays = delays_of(netlist, wires)
    paths = logic_paths = _worst_paths(netlist, delays, with_sram=False)
    if netlist.srams:
        paths = _worst_paths(netlist, delays, with_sram=True)
    period, logic_period = (found[0].period_ns if found else 0.0 for found in (paths, logic_paths))
    return Timing(period, logic_period, paths, logic_paths)


def _worst_paths(netlist: Netlist, delays: Delays, *, with_sram: bool) -> tuple[TimingPath, ...]:
    circuit = netlist.circuit
    arrival = np.full((len(EDGES), circuit.nets), -np.inf)
    for nets in circuit.inputs.values():
        arrival[:, nets] = 0
    port_setups = {}
    for sram in netlist.srams if with_sram else ():
        memory = netlist.technology.memory(sram.words)
        arrival[:, netlist.sram_nets(sram, "rdata")] = memory.access_ns
        port_setups[sram.port] = memory.setup_ns

    via = np.full((*arrival.shape, 2), -1)  # the hop that came last, and its source net
    for index, hop in enumerate(delays.hops):
        launched = hop.sources is None
        times = hop.delay_ns + (0 if launched else arrival[hop.source_edge, hop.sources])
        later = times > arrival[hop.edge, hop.nets]
        arrival[hop.edge, hop.nets[later]] = times[later]
        via[hop.edge, hop.nets[later], 0] = index
        via[hop.edge, hop.nets[later], 1] = -1 if hop.sources is None else hop.sources[later]

    def trace(period: float, end: str, edge: int, net: int) -> TimingPath:
        stages = []
        while net >= 0:
            index, source = via[edge, net].tolist()
            cell = delays.hops[index].cell if index >= 0 else "input"
            stages.insert(0, Stage(float(arrival[edge, net]), cell, netlist.names.get(net)))
            edge, net = delays.hops[index].source_edge if index >= 0 else edge, source
        return TimingPath(stages[0].signal or stages[0].cell, end, period, tuple(stages))

    ends = []
    for check in (*_cell_checks(netlist, delays), *_port_checks(netlist, port_setups)):
        periods = (arrival[check.edge, check.nets] + check.margin_ns).tolist()
        ends += zip(periods, check.names, [check.edge] * len(periods), check.nets, strict=True)
    worst: dict[str, TimingPath] = {}
    for period, name, edge, net in sorted(ends, reverse=True):
        signal = re.sub(r"\[\d+\]", "", name)
        if signal not in worst and len(worst) < PATHS and period > -np.inf:
            worst[signal] = trace(period, name, edge, int(net))
    return tuple(worst.values())


def _port_checks(netlist: Netlist, sram_setups_ns: dict[str, float]) -> Iterator[_Check]:
    for port, nets in netlist.circuit.outputs.items():
        names = [f"{port}[{bit}]" for bit in range(len(nets))] if len(nets) > 1 else [port]
        for edge in EDGES:
            yield _Check(names, nets, edge, sram_setups_ns.get(port.rpartition("__")[0], 0.0))


def _cell_checks(netlist: Netlist, delays: Delays) -> Iterator[_Check]:
    clocked: dict[int, str] = {}
    for group in (*netlist.circuit.storage, *(g for g in netlist.circuit.groups if g.cell.gate)):
        outputs = zip(*(group.nets[pin].tolist() for pin in group.cell.outputs), strict=True)
        if group.cell.gate:
            names = [f"clock gate of {clocked.get(nets[0], 'nothing')}" for nets in outputs]
        else:
            names = [netlist.register_name(nets) for nets in outputs]
            clocked |= zip(group.nets[group.cell.clock_pins[0]].tolist(), names, strict=True)
        lead = _clock_lead_ns(group, delays)
        for pin, checked in group.cell.inputs.items():
            nets = group.nets[pin]
            for edge, table in (item for s in checked.setups for item in s.margin_ns.items()):
                margin = table(delays.slew_ns[edge, nets], delays.loads.clock_slew_ns)
                yield _Check(names, nets, edge, margin + lead)


def _clock_lead_ns(group: Instances, delays: Delays) -> Floats | float:
    """The tree is balanced at the flip-flops, so a gate sees each edge before they do."""
    gate, loads = group.cell.gate, delays.loads
    if not (gate and loads.tree):
        return 0.0
    nets = group.nets[gate.output]
    table = next(arc.delay_ns[RISE] for arc in group.cell.output.arcs if RISE in arc.delay_ns)
    own = table(loads.clock_slew_ns, loads.driven_pf[RISE, nets])
    return own + loads.tree.stages[nets] * loads.tree.stage_delay_ns
