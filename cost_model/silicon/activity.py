"""Replays recorded cycles on a netlist: counts each net's toggles, and checks its next state.

A recording gives every flip-flop and input in every cycle, so cycles do not depend on each other,
and the logic is evaluated for 64 of them in each machine word. A block of cycles is cut into 64
lanes of equal length. Bit j of word w is cycle w of lane j, so neighbouring words are neighbouring
cycles, and word 0 holds the cycle before each lane.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...sim.recorder import Field, Recording
from ...toolchain.errors import CheckFailed, InputError
from .bitplanes import LANES, Planes, blank, ones, settle, transpose
from .circuit import ONE, Instances, Nets, joined
from .netlist import Netlist
from .table import Floats

__all__ = ["Activity", "measure_activity"]

BLOCK_WORDS = 128

Rows = NDArray[np.uint8]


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
    """Raises `CheckFailed` if a flip-flop's next state ever differs from the recorded one."""
    replay = _Replay(netlist)
    previous: Recording | None = None
    for recording in filter(len, recordings):
        follows = previous and previous.first_cycle + len(previous) == recording.first_cycle
        replay.add(recording, previous.rows[-1] if previous and follows else None)
        previous = recording
    if not replay.cycles:
        raise InputError("no cycle was recorded, so there is no activity to measure")
    clocks = netlist.circuit.clocks
    toggles = np.where(clocks, 2 * replay.high, replay.toggles)
    duty = replay.high / np.where(clocks, 2 * replay.cycles, replay.cycles)
    return Activity(replay.cycles, toggles, duty, replay.reads, replay.writes)


class _Replay:
    def __init__(self, netlist: Netlist) -> None:
        self._netlist, self._circuit = netlist, netlist.circuit
        self._clock = _root_clock(netlist)
        self._planes = blank(self._circuit, 0)
        self._layout: Mapping[str, Field] | None = None
        self.cycles = 0
        self.toggles, self.high = np.zeros((2, self._circuit.nets))
        self.reads = {sram.port: 0 for sram in netlist.srams}
        self.writes = dict(self.reads)

    def add(self, recording: Recording, before: Rows | None) -> None:
        if recording.layout is not self._layout:
            self._layout = recording.layout
            self._taps = _Taps(self._netlist, recording.layout)
        for start in range(0, len(recording), LANES * BLOCK_WORDS):
            rows = recording.rows[start : start + LANES * BLOCK_WORDS]
            self._block(rows, before, recording.first_cycle + start)
            before = rows[-1]

    def _block(self, rows: Rows, before: Rows | None, first_cycle: int) -> None:
        words = -(-len(rows) // LANES)
        if self._planes.shape[1] != words + 1:
            self._planes = blank(self._circuit, words + 1)
        planes, taps = self._planes, self._taps
        planes[taps.nets] = taps.read(rows, rows[0] if before is None else before, words)
        planes[self._clock] = planes[ONE]

        cycle = np.arange(LANES * words).reshape(LANES, words)
        real = _pack(cycle < len(rows))
        whole = len(rows) == cycle.size
        sources = np.union1d(taps.nets, [ONE, *self._clock])
        parts = np.array_split(sources, 1 + len(sources) // BLOCK_WORDS)
        for stream in (((nets, planes[nets]) for nets in parts), settle(self._circuit, planes)):
            for nets, values in stream:
                # The lanes are filled up with copies of the last cycle, in which nothing toggles.
                self.toggles[nets] += ones(values[:, 1:] ^ values[:, :-1])
                self.high[nets] += ones(values[:, 1:] if whole else values[:, 1:] & real)
        self.cycles += len(rows)

        for sram in self._netlist.srams:
            enabled = planes[self._netlist.sram_nets(sram, "en"), 1:] & real
            writing = np.bitwise_or.reduce(planes[self._netlist.sram_nets(sram, "we"), 1:])
            self.reads[sram.port] += int(ones(enabled & ~writing).sum())
            self.writes[sram.port] += int(ones(enabled & writing).sum())

        checked = real & _pack(cycle >= (before is None))
        for group in self._circuit.storage:
            for start in range(0, len(group), BLOCK_WORDS):
                self._check(group[start : start + BLOCK_WORDS], checked, first_cycle)

    def _check(self, group: Instances, checked: Planes, first_cycle: int) -> None:
        storage, pins = group.cell.storage, group.at_pins(self._planes)
        assert storage
        pin, inverted = next(_state_outputs(group))
        state = ~pins[pin] if inverted else pins[pin]
        pins |= zip(storage.state, (state, ~state), strict=True)
        expected = state ^ (storage.clock(pins) & (state ^ storage.next_state(pins)))
        wrong = (expected[:, :-1] ^ state[:, 1:]) & checked
        for reset in filter(None, (storage.clear, storage.preset)):
            active = reset(pins)  # it acts between the samples, so either one may show it
            wrong &= ~(active[:, :-1] | active[:, 1:])
        if wrong.any():
            flop, word = np.nonzero(wrong)
            bits = wrong[flop, word]
            cycles = np.bitwise_count(~bits & (bits - 1)).astype(int) * wrong.shape[1] + word
            first = flop[cycles.argmin()]
            names = (self._netlist.names.get(int(group.nets[p][first])) for p in group.cell.outputs)
            raise CheckFailed(
                f"the netlist of {self._netlist.top} does not behave as its RTL: "
                f"{next(filter(None, names), 'a register')} differs "
                f"in cycle {first_cycle + cycles.min()}"
            )


class _Taps:
    """Where in a recording's rows the inputs and the flip-flops' outputs are."""

    def __init__(self, netlist: Netlist, layout: Mapping[str, Field]) -> None:
        taps = [
            (net, _position(netlist, layout, [(name, bit, False)])[0], False)
            for name, nets in netlist.circuit.inputs.items()
            for bit, net in enumerate(nets.tolist())
        ]
        for group in netlist.circuit.storage:
            outputs = list(_state_outputs(group))
            for pins in group.rows():
                held = [
                    (name, bit, inverted ^ complement)
                    for pin, complement in outputs
                    for name, bit, inverted in netlist.registers.get(pins[pin], ())
                ]
                position, inverted = _position(netlist, layout, held)
                taps += [(pins[pin], position, inverted ^ other) for pin, other in outputs]
        self.nets, positions, flipped = np.array(taps, np.intp).reshape(-1, 3).T
        # Gathering only the bytes in use would cost more than it saves.
        self._word, self._bit = np.divmod(positions, LANES)
        self._flips = np.where(flipped, ~np.uint64(0), np.uint64(0))[:, None]

    def read(self, rows: Rows, before: Rows, words: int) -> Planes:
        """The tapped nets' planes, for lanes of this many `words` after the first."""
        size = rows.shape[1]
        padded = np.empty((1 + LANES * words, -(-size // 8) * 8), np.uint8)
        padded[0, :size], padded[1 : 1 + len(rows), :size] = before, rows
        padded[1 + len(rows) :, :size] = rows[-1]
        columns = padded.view("<u8")
        planes = np.empty((words + 1, len(self.nets)), np.uint64)
        step = max(1, (1 << 9) // columns.shape[1])
        for start in range(0, words + 1, step):
            within = np.arange(start, min(start + step, words + 1))
            square = columns[words * np.arange(LANES)[:, None] + within]
            transpose(square)
            planes[start : start + step] = square[self._bit, :, self._word].T
        return planes.T ^ self._flips


def _position(
    netlist: Netlist, layout: Mapping[str, Field], candidates: list[tuple[str, int, bool]]
) -> tuple[int, bool]:
    for name, bit, inverted in candidates:
        if name in layout and bit < layout[name].width:
            return 8 * layout[name].offset + bit, inverted
    wanted = candidates[0][0] if candidates else "a register with no name"
    raise InputError(f"the recording is not of {netlist.top}: it lacks {wanted}")


def _state_outputs(group: Instances) -> Iterator[tuple[str, bool]]:
    """A flip-flop's outputs, each with whether it is the complement of the state."""
    assert group.cell.storage
    state, complement = group.cell.storage.state
    for pin, output in group.cell.outputs.items():
        assert output.function
        yield pin, not output.function({state: np.uint64(1), complement: np.uint64(0)}) & 1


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


def _pack(bits: NDArray[np.bool_]) -> Planes:
    """A word from each column of 64 bits."""
    return np.packbits(bits.T.copy(), axis=1, bitorder="little").view("<u8")[:, 0]
