"""PicoRV32's co-processor interface."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...isa.table import Instruction, Table
from .adapter import Adapter
from .offload import decode, present

__all__ = ["PCPI", "PcpiAdapter"]

PCPI = wiring.Signature(
    {
        "valid": Out(1),
        "insn": Out(32),
        "rs1": Out(32),
        "rs2": Out(32),
        "wr": In(1),
        "rd": In(32),
        "wait": In(1),
        "ready": In(1),
    }
)


class PcpiAdapter(Adapter):
    """The core offers every instruction that it does not know, and never takes one back.

    It traps on one that nobody claims with `wait` or `ready` within 16 cycles.
    """

    def __init__(self, table: Table) -> None:
        super().__init__(table, PCPI)

    @staticmethod
    def objection(instruction: Instruction) -> str | None:
        return "PCPI has no third source register" if instruction.rs3 else None

    def elaborate(self, platform: None) -> Module:
        m = Module()
        host, port = self.host, self.port
        decoded = decode(m, self.table, host.insn)
        present(m, port, decoded, host.rs1, host.rs2)
        m.d.comb += [
            port.valid.eq(host.valid & decoded.ours),
            host.wait.eq(port.valid),
            host.ready.eq(port.valid & port.ready),
            host.wr.eq(host.ready & decoded.writes),
            host.rd.eq(port.rd),
        ]
        return m
