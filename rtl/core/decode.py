"""Stage D: decodes, reads the operands, and predicts that `jal` and backward branches jump."""

from amaranth import Module, Mux, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...isa.table import Table
from ..logic import named, register
from .decoder import Control, Decoder, Fields, Kind, Left
from .fetch import Fetched
from .registers import RegisterFile, Write

__all__ = ["DecodeStage", "Decoded"]


class Decoded(data.Struct):
    pc: unsigned(32)
    insn: Fields
    control: Control
    left: unsigned(32)
    right: unsigned(32)
    # X loads each of these only for an instruction that uses it, and so saves their clock.
    rs2: unsigned(32)
    rs3: unsigned(32)
    target: unsigned(32)
    reads_rs2: unsigned(1)


class DecodeStage(wiring.Component):
    input: In(stream.Signature(Fetched))
    output: Out(stream.Signature(Decoded))
    flush: In(1)

    predicts: Out(1)
    target: Out(32)

    x_write: In(Write)
    x_late: In(1)
    w_write: In(Write)
    sources: Out(Write).array(3)

    def __init__(self, table: Table | None) -> None:
        super().__init__()
        self._table = table

    def elaborate(self, platform: None) -> Module:
        m = Module()
        ports = 3 if self._table and self._table.uses("rs3") else 2
        m.submodules.decoder = decoder = Decoder(self._table)
        m.submodules.registers = registers = RegisterFile(ports)

        valid = Signal()
        pc, insn = register(32), register(Fields)
        kind = decoder.control.kind

        m.d.comb += [
            decoder.insn.eq(insn),
            registers.x_write.eq(self.x_write),
            registers.w_write.eq(self.w_write),
        ]
        indices = (insn.rs1, insn.rs2, insn.funct7[2:])
        used = (decoder.left == Left.RS1, decoder.reads_rs2, decoder.reads_rs3)
        for n in range(ports):
            m.d.comb += [
                registers.d_index[n].eq(indices[n]),
                registers.d_used[n].eq(used[n]),
                self.sources[n].valid.eq(used[n]),
                self.sources[n].index.eq(indices[n]),
                self.sources[n].value.eq(registers.d_value[n]),
            ]
        rs1, rs2, rs3 = (source.value for source in self.sources)

        out = self.output.payload
        m.d.comb += [
            self.output.valid.eq(valid & ~(registers.d_needs_x & self.x_late)),
            self.target.eq(pc + decoder.offset),
            out.pc.eq(pc),
            out.insn.eq(insn),
            out.control.eq(decoder.control),
            out.left.eq(Mux(decoder.left == Left.RS1, rs1, Mux(decoder.left == Left.PC, pc, 0))),
            out.right.eq(Mux(decoder.right_is_rs2, rs2, decoder.imm)),
            out.rs2.eq(rs2),
            out.rs3.eq(rs3),
            out.target.eq(self.target),
            out.reads_rs2.eq(decoder.reads_rs2),
        ]

        advances = self.output.valid & self.output.ready
        backward = (kind == Kind.BRANCH) & decoder.offset[-1]
        jumps = named(m, "jumps", valid & ((kind == Kind.JAL) | backward))
        m.d.comb += [self.predicts.eq(jumps & advances), self.input.ready.eq(~valid | advances)]

        arrives = self.input.valid & ~jumps  # what follows a jump is dropped
        with m.If(self.flush):
            m.d.sync += valid.eq(0)
        with m.Elif(self.input.ready):
            m.d.sync += valid.eq(arrives)
        with m.If(self.input.ready & arrives):
            m.d.sync += [pc.eq(self.input.payload.pc), insn.eq(self.input.payload.insn)]

        return m
