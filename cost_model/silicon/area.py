"""The area of a netlist's cells, of its clock tree, and of its SRAMs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from .netlist import Netlist
from .wires import estimate_loads

__all__ = ["Area", "area"]


@dataclass(frozen=True)
class Area:
    logic_um2: float
    """Every cell of the netlist."""
    registers_um2: float
    """The part of `logic_um2` that is flip-flops, latches and clock gates."""
    clock_tree_um2: float
    """Estimated, and not part of `logic_um2`."""
    sram_um2: Mapping[str, float]
    """By role."""
    cells: int
    flip_flops: int
    clock_gates: int

    @property
    def total_um2(self) -> float:
        return self.logic_um2 + self.clock_tree_um2 + sum(self.sram_um2.values())


def area(netlist: Netlist) -> Area:
    counts = Counter({group.cell: len(group) for group in netlist.circuit.groups})
    tree = estimate_loads(netlist.circuit, netlist.technology, wires=1).tree
    srams: dict[str, float] = {}
    for sram in netlist.srams:
        srams[sram.role] = srams.get(sram.role, 0) + netlist.technology.memory(sram.words).area_um2
    return Area(
        logic_um2=sum(n * cell.area_um2 for cell, n in counts.items()),
        registers_um2=sum(n * cell.area_um2 for cell, n in counts.items() if cell.clock_pins),
        clock_tree_um2=float(tree.buffers.sum()) * tree.buffer.area_um2 if tree else 0.0,
        sram_um2=srams,
        cells=counts.total(),
        flip_flops=sum(n for cell, n in counts.items() if cell.storage),
        clock_gates=sum(n for cell, n in counts.items() if cell.gate),
    )
