"""A synthesized design, and how it is kept in the cache."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...rtl.design import Design, Sram
from .circuit import Circuit, Instances, Nets
from .naming import RegisterBit
from .technology import Technology
from .templates import render

__all__ = ["Netlist", "load_netlist", "save_netlist"]


@dataclass(frozen=True, eq=False)
class Netlist:
    top: str
    technology: Technology
    srams: tuple[Sram, ...]
    verilog: Path
    """The same circuit, for other tools."""
    digest: str
    """Of all that it was made from."""
    circuit: Circuit = field(repr=False)
    names: Mapping[int, str] = field(repr=False)
    """The source's name for a net or its complement, where it has one."""
    registers: Mapping[int, list[RegisterBit]] = field(repr=False)
    """By the net that a flip-flop drives."""

    def register_name(self, outputs: Iterable[int]) -> str:
        """The name of the flip-flop or latch that drives these nets."""
        return next((self.names[net] for net in outputs if net in self.names), "a register")

    def sram_nets(self, sram: Sram, pin: str) -> Nets:
        ports = self.circuit.inputs if pin == "rdata" else self.circuit.outputs
        return ports[f"{sram.port}__{pin}"]


def save_netlist(
    folder: Path,
    top: str,
    circuit: Circuit,
    names: Mapping[int, str],
    registers: Mapping[int, list[RegisterBit]],
) -> None:
    record = {
        "nets": circuit.nets,
        "cells": {group.cell.name: group.nets for group in circuit.groups},
        "ports": [circuit.inputs, circuit.outputs],
        "names": list(names.items()),
        "registers": list(registers.items()),
    }
    (folder / "netlist.json").write_text(json.dumps(record, default=np.ndarray.tolist))
    verilog = render("netlist.v", top=top, circuit=circuit)
    (folder / "netlist.v").write_text(verilog, encoding="utf-8")


def load_netlist(folder: Path, design: Design, technology: Technology, digest: str) -> Netlist:
    def arrays(lists: Mapping[str, list[int]]) -> dict[str, Nets]:
        return {name: np.array(nets, np.intp) for name, nets in lists.items()}

    record = json.loads((folder / "netlist.json").read_bytes())
    cells = record["cells"].items()
    groups = tuple(Instances(technology.cells[name], arrays(pins)) for name, pins in cells)
    inputs, outputs = map(arrays, record["ports"])
    return Netlist(
        top=design.top,
        technology=technology,
        srams=design.srams,
        verilog=folder / "netlist.v",
        digest=digest,
        circuit=Circuit(record["nets"], groups, inputs, outputs),
        names=dict(record["names"]),
        registers={net: [RegisterBit(*bit) for bit in bits] for net, bits in record["registers"]},
    )
