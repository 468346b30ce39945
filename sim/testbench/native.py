"""Plays batches on the Verilated unit, a native call each: the bench for long random runs."""

import struct
from collections.abc import Callable, Iterable
from ctypes import PyDLL, c_void_p, create_string_buffer, string_at
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, Self

from ...isa.table import Table
from ...rtl.design import Design
from ..recorder import Recorder
from ..verilator import build_library
from .scoreboard import Observation, has_rd
from .script import QUIET_CYCLES, Batch, Session, Verification, unpack

__all__ = ["Exchange", "NativeBench", "unit_library"]

STEP, ENTRY = struct.Struct("8I"), struct.Struct("4I")
WAITED_TIMED, WITHDRAWN = 2, 4  # bits of what happened to a step; none, if it retired
LOG_ENTRIES = 1 << 14  # a batch of 16 harts has under 4,000 cycles of patience


class Exchange(NamedTuple):
    """One batch as it went over the pins: the steps, the unit's answers, its state afterwards."""

    steps: bytes
    log: bytes
    probe: bytes

    def contradicts(self, right: "Exchange", table: Table) -> bool:
        """Whether the same operations retired in the same cycles, yet with another outcome.

        The reference would then expect just what it did of `right`.
        """
        ours, theirs = (list(ENTRY.iter_unpack(it.log)) for it in (self, right))
        if [entry[:3] for entry in ours] != [entry[:3] for entry in theirs]:
            return False
        operations = [table.operations[step[1]] for step in STEP.iter_unpack(self.steps)]
        wrong = (operations[a[1]] for a, b in zip(ours, theirs, strict=True) if a != b)
        return self.probe != right.probe or any(map(has_rd, wrong))


def unit_library(design: Design, harts: int) -> Path:
    each = " ".join(f"X({hart})" for hart in range(harts))
    header = f"#define HARTS {harts}\n#define FOR_EACH_HART(X) {each}\n"
    header += f"#define QUIET_CYCLES {QUIET_CYCLES}\n"
    return build_library(design, Path(__file__).with_suffix(".cpp"), {"unit.h": header})


class NativeBench:
    """One unit, fresh from reset. `mutant` selects a fault, in a design that has some."""

    def __init__(self, library: Path, design: Design, table: Table, mutant: int = 0) -> None:
        # Calls are too short to give up the GIL for: a busy thread would keep it for milliseconds.
        self._native = native = PyDLL(str(library))
        native.create.restype = native.probe.restype = native.recorder.restype = c_void_p
        self._handle = c_void_p(native.create(mutant))
        self._fields = design.probe
        self._probe = native.probe(self._handle), (sum(bits for _, bits in design.probe) + 7) // 8
        self._log = create_string_buffer(LOG_ENTRIES * ENTRY.size)
        self._numbers = {operation.name: n for n, operation in enumerate(table.operations)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._native.destroy(self._handle)

    def recorder(self) -> Recorder:
        return Recorder(self._native, self._native.recorder(self._handle))

    def answerer(self) -> tuple[Any, c_void_p]:
        """The native function by which Spike asks this unit, as in `ask.h`, and its context."""
        return self._native.ask, self._handle

    def exchange(self, steps: bytes) -> Exchange:
        entries = self._native.play(self._handle, steps, len(steps) // STEP.size, self._log)
        probe = string_at(*self._probe) if self._fields else b""
        return Exchange(steps, string_at(self._log, entries * ENTRY.size), probe)

    def check(
        self,
        session: Session,
        batches: Iterable[Batch],
        keep: Callable[[Exchange], object] | None = None,
    ) -> Verification:
        """Results are checked in every cycle, and state after every batch."""
        try:
            for batch in batches:
                exchange = self.exchange(self._packed(batch))
                if keep:
                    keep(exchange)
                _check_log(session, batch, exchange.log)
                if self._fields:
                    session.check_state(
                        unpack(int.from_bytes(exchange.probe, "little"), self._fields)
                    )
        except Exception as error:
            return session.result(error)
        return session.result(None)

    def _packed(self, batch: Batch) -> bytes:
        numbers, pack = self._numbers, STEP.pack
        return b"".join(
            [
                pack(hart, numbers[name], rs1, rs2, rs3, imm & 0xFFF, gap, patience)
                for (hart, name, rs1, rs2, rs3, imm), gap, patience in batch
            ]
        )


def _check_log(session: Session, batch: Batch, log: bytes) -> None:
    for cycle, entries in groupby(ENTRY.iter_unpack(log), itemgetter(0)):
        seen, withdrawn = [], []
        for _, index, what, rd in entries:
            step = batch[index]
            seen.append(Observation(step.op, None if what else rd, what & WAITED_TIMED != 0))
            if what & WITHDRAWN:
                withdrawn.append(step)
        session.check_cycle(cycle, seen, withdrawn)
