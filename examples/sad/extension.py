"""A whole extension: one instruction that sums the absolute differences of four pairs of bytes."""

from pathlib import Path

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from pdais.lab import (
    Extension,
    Instruction,
    Op,
    PerHart,
    Plan,
    Port,
    Reference,
    Table,
    Variant,
    Workload,
)

TABLE = Table(
    "xsad",
    (
        Instruction(
            "sad4",
            "Sum of the absolute differences of four bytes.",
            funct3=0,
            rd="sum",
            rs1="a",
            rs2="b",
        ),
    ),
)


class SadReference(Reference):
    def sad4(self, op: Op) -> int:
        return sum(abs(a - b) for a, b in zip(op.rs1.to_bytes(4), op.rs2.to_bytes(4), strict=True))


class SadUnit(wiring.Component):
    port: In(Port(TABLE))

    def elaborate(self, platform: None) -> Module:
        m = Module()
        a, b = self.port.rs1, self.port.rs2
        differences = [abs(a.word_select(n, 8) - b.word_select(n, 8))[:8] for n in range(4)]
        m.d.comb += [self.port.rd.eq(sum(differences)), self.port.ready.eq(1)]
        return m


extension = Extension(
    table=TABLE,
    reference=SadReference,
    unit=lambda parameters, harts: PerHart(TABLE, harts, SadUnit),
    workloads=[
        Workload(
            "motion",
            [Path(__file__).with_name("motion.c")],
            [
                Variant("software", tuning={"PACKED": (0, 1)}),
                Variant("opcode", uses_unit=True, defines={"XSAD": 1}),
            ],
        )
    ],
    plan=Plan(
        criteria=("refinement", "costs", "net-benefit"),
        applications=("motion",),
        mmio_gain=0,
        cocotb_operations=20_000,
        random_operations=200_000,
    ),
)
