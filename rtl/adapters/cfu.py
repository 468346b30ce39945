"""CFU Playground's bus, as VexRiscv has it."""

from amaranth import Cat, Const, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...isa.table import Instruction, Opcode, Table
from ..logic import named
from .adapter import Adapter
from .offload import decode, present

__all__ = ["CFU", "CfuAdapter"]

CFU = wiring.Signature(
    {
        "cmd_valid": Out(1),
        "cmd_ready": In(1),
        "cmd_function_id": Out(10),  # funct3, then funct7
        "cmd_inputs_0": Out(32),
        "cmd_inputs_1": Out(32),
        "rsp_valid": In(1),
        "rsp_ready": Out(1),
        "rsp_outputs_0": In(32),
    }
)


class CfuAdapter(Adapter):
    """The response comes a cycle after the command, which is when VexRiscv first looks for it.

    The bus cannot refuse a command, so an unknown one gives zero and never reaches the unit.
    """

    def __init__(self, table: Table) -> None:
        super().__init__(table, CFU)

    @staticmethod
    def objection(instruction: Instruction) -> str | None:
        if instruction.opcode != Opcode.CUSTOM_0 or instruction.imm or instruction.rs3:
            return "the CFU bus carries only R-type instructions in custom-0"
        return None

    def elaborate(self, platform: None) -> Module:
        m = Module()
        host, port = self.host, self.port

        # The bus leaves out the register numbers; x0 is legal in every field.
        x0, funct3, funct7 = Const(0, 5), host.cmd_function_id[:3], host.cmd_function_id[3:]
        word = named(m, "word", Cat(Const(Opcode.CUSTOM_0, 7), x0, funct3, x0, x0, funct7))
        decoded = decode(m, self.table, word)
        present(m, port, decoded, host.cmd_inputs_0, host.cmd_inputs_1)

        room = ~host.rsp_valid | host.rsp_ready
        m.d.comb += [
            port.valid.eq(host.cmd_valid & decoded.ours & room),
            host.cmd_ready.eq(host.cmd_valid & room & (port.ready | ~decoded.ours)),
        ]
        with m.If(room):
            m.d.sync += host.rsp_valid.eq(host.cmd_ready)
        with m.If(host.cmd_ready):
            m.d.sync += host.rsp_outputs_0.eq(Mux(decoded.writes, port.rd, 0))
        return m
