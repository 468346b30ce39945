"""Writes recorded cycles as a VCD file: every register and port, two time steps a cycle."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
from vcd import VCDWriter

from .recorder import Recording

__all__ = ["write_vcd"]


def write_vcd(path: Path, top: str, recordings: Iterable[Recording]) -> None:
    """`recordings` are consecutive, and there is at least one."""
    recordings = iter(recordings)
    first = next(recordings)
    with path.open("w", encoding="utf-8") as file, VCDWriter(file, "1 ns", date="") as vcd:
        clock = vcd.register_var(top, "clk", "wire", 1)
        signals, owners = [], np.full(first.rows.shape[1], -1)  # the signal that each byte is of
        for name, field in first.layout.items():
            if name != "clk":
                scope, _, leaf = f"{top}.{name}".rpartition(".")
                span = slice(field.offset, field.offset + (field.width + 7) // 8)
                owners[span] = len(signals)
                signals.append((vcd.register_var(scope, leaf, "wire", field.width), span))

        previous = ~first.rows[:1]  # so that everything changes in the first cycle
        for recording in chain([first], recordings):
            for cycle, row in enumerate(recording.rows, recording.first_cycle):
                vcd.change(clock, 2 * cycle, 1)
                for index in sorted(set(owners[np.flatnonzero(row != previous)].tolist()) - {-1}):
                    variable, span = signals[index]
                    vcd.change(variable, 2 * cycle, int.from_bytes(row[span].tobytes(), "little"))
                vcd.change(clock, 2 * cycle + 1, 0)
                previous = row
