"""Replays recorded cycles on a netlist: counts each net's toggles, and checks what it computes.

A recording gives every flip-flop and input in every cycle, so cycles do not depend on each other,
and the logic is evaluated for 64 of them in each machine word.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...sim.recorder import Recording
from ...toolchain.errors import CheckFailed, InputError
from .bitplanes import LANES, Evaluator, Planes, ones, pack, slices
from .circuit import ONE, Instances, Nets, joined
from .netlist import Netlist
from .table import Floats
from .taps import Rows, Taps, state_outputs

__all__ = ["Activity", "measure_activity"]

BLOCK_WORDS = 512, 256, 128, 64, 32
PLANE_BYTES = 256 << 20
"""Long blocks spread numpy's overheads, so a circuit gets the longest that fits in this."""


@dataclass(frozen=True, eq=False)
class Activity:
    cycles: int
    toggles: Floats
    """By net, between the values that it settles to: glitches are not seen."""
    duty: Floats
    """By net, the share of the time for which it is high."""
    sram_reads: Mapping[str, int]
    sram_writes: Mapping[str, int]
    """By port."""


def measure_activity(netlist: Netlist, recordings: Iterable[Recording]) -> Activity:
    """Raises `CheckFailed` if an output or a next state ever differs from the recorded one."""
    replay = _Replay(netlist)
    taps = before = end = None
    for recording in recordings:
        if not taps or taps.layout is not recording.layout:
            taps = Taps(netlist, recording.layout)
        if recording.first_cycle != end:
            before = None
        for start in range(0, len(recording), replay.block_cycles):
            rows = recording.rows[start : start + replay.block_cycles]
            replay.add(taps, rows, before, recording.first_cycle + start)
            before = rows[-1]
        end = recording.first_cycle + len(recording)
    return replay.activity()


class _Fault(NamedTuple):
    """Ordered so that the least is the likeliest cause of the others."""

    cycle: int
    at_output: bool
    signal: str


class _Replay:
    def __init__(self, netlist: Netlist) -> None:
        self._netlist = netlist
        self._clock = _root_clock(netlist)
        self._evaluator = Evaluator(netlist.circuit)
        self._planes = self._evaluator.blank(0)
        fitting = (n for n in BLOCK_WORDS if 8 * n * self._evaluator.rows <= PLANE_BYTES)
        self.block_cycles = LANES * next(fitting, BLOCK_WORDS[-1])
        self._cycles = 0
        self._toggles, self._high = np.zeros((2, self._evaluator.rows))
        self._reads = {sram.port: 0 for sram in netlist.srams}
        self._writes = dict(self._reads)

    def add(self, taps: Taps, rows: Rows, before: Rows | None, first_cycle: int) -> None:
        """`before` is the row of the cycle before these, unless they open a window."""
        words, row = -(-len(rows) // LANES), self._evaluator.row
        if self._planes.shape[1] != words + 1:
            self._planes = self._evaluator.blank(words + 1)
        planes = self._planes
        recorded = taps.read(rows, rows[0] if before is None else before, words)
        planes[row[taps.nets[: taps.sources]]] = recorded[: taps.sources]
        planes[row[self._clock]] = planes[ONE]
        self._evaluator.settle(planes)

        cycle = np.arange(LANES * words).reshape(LANES, words)
        real = pack(cycle < len(rows))
        self._count(real, padded=len(rows) < cycle.size)
        self._count_accesses(real)
        self._cycles += len(rows)

        checked = real & pack(cycle >= (before is None))
        faults = chain(self._output_faults(recorded[taps.sources :]), self._state_faults(checked))
        if fault := min(faults, default=None):
            raise CheckFailed(
                f"the netlist of {self._netlist.top} does not behave as its RTL: "
                f"{fault.signal} differs in cycle {first_cycle + fault.cycle}"
            )

    def activity(self) -> Activity:
        if not self._cycles:
            raise InputError("no cycle was recorded, so there is no activity to measure")
        clocks, row = self._netlist.circuit.clocks, self._evaluator.row
        toggles = np.where(clocks, 2 * self._high[row], self._toggles[row])
        duty = self._high[row] / np.where(clocks, 2 * self._cycles, self._cycles)
        return Activity(self._cycles, toggles, duty, self._reads, self._writes)

    def _at(self, nets: Nets) -> Planes:
        return self._planes.take(self._evaluator.row[nets], axis=0)

    def _count(self, real: Planes, *, padded: bool) -> None:
        for part in slices(*self._planes.shape):
            before, now = self._planes[part, :-1], self._planes[part, 1:]
            self._toggles[part] += ones(before ^ now)  # padding repeats a cycle, so adds none
            self._high[part] += ones(now & real if padded else now)

    def _count_accesses(self, real: Planes) -> None:
        for sram in self._netlist.srams:
            en, we = (self._at(self._netlist.sram_nets(sram, pin))[:, 1:] for pin in ("en", "we"))
            writing = np.bitwise_or.reduce(we)
            self._reads[sram.port] += int(ones(en & ~writing & real).sum())
            self._writes[sram.port] += int(ones(en & writing & real).sum())

    def _output_faults(self, recorded: Planes) -> Iterator[_Fault]:
        for name, nets in self._netlist.circuit.outputs.items():
            expected, recorded = recorded[: len(nets)], recorded[len(nets) :]
            if (wrong := (self._at(nets) ^ expected)[:, 1:]).any():
                cycle, bit = _earliest(wrong)
                yield _Fault(cycle, True, f"the output {name}[{bit}]")

    def _state_faults(self, checked: Planes) -> Iterator[_Fault]:
        for group in self._netlist.circuit.storage:
            for part in (group[rows] for rows in slices(len(group), len(checked))):
                if (wrong := self._mispredicted(part) & checked).any():
                    cycle, index = _earliest(wrong)
                    outputs = (int(part.nets[pin][index]) for pin in part.cell.outputs)
                    yield _Fault(cycle, False, self._netlist.register_name(outputs))

    def _mispredicted(self, group: Instances) -> Planes:
        storage = group.cell.storage
        assert storage
        pins = {pin: self._at(nets) for pin, nets in group.nets.items()}
        pin, inverted = next(state_outputs(group.cell))
        state = ~pins[pin] if inverted else pins[pin]
        pins |= zip(storage.state, (state, ~state), strict=True)
        expected = state ^ (storage.clock(pins) & (state ^ storage.next_state(pins)))
        wrong = expected[:, :-1] ^ state[:, 1:]
        for reset in filter(None, (storage.clear, storage.preset) if wrong.any() else ()):
            active = reset(pins)  # it acts between the samples, so either one may show it
            wrong &= ~(active[:, :-1] | active[:, 1:])
        return wrong


def _earliest(planes: Planes) -> tuple[int, int]:
    """The first cycle in which any bit is set, and that bit's row."""
    rows, words = np.nonzero(planes)
    bits = planes[rows, words]
    cycles = np.bitwise_count(~bits & (bits - 1)).astype(int) * planes.shape[1] + words
    return int(cycles.min()), int(rows[cycles.argmin()])


def _root_clock(netlist: Netlist) -> Nets:
    circuit = netlist.circuit
    gated = joined(g.nets[g.cell.gate.output] for g in circuit.groups if g.cell.gate)
    roots = np.setdiff1d(np.flatnonzero(circuit.clocks), gated)
    storages = [storage for group in circuit.storage if (storage := group.cell.storage)]
    plain = all(not s.latch and s.clock.truth.tolist() == [False, True] for s in storages)
    if not (plain and len(roots) <= 1 and np.isin(roots, joined(circuit.inputs.values())).all()):
        raise InputError(
            f"the energy of {netlist.top} cannot be measured: "
            "all its state must be in flip-flops on the rising edge of one clock input"
        )
    return roots
