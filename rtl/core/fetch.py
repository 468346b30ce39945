"""Stage F: reads instructions from the hart's own SRAM."""

from amaranth import Cat, Const, Module, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..logic import register

__all__ = ["FetchPort", "FetchStage", "Fetched"]


class FetchPort(wiring.Signature):
    """`insn` is the word at the last `address` that was `enable`d and not `stolen` by a store."""

    def __init__(self) -> None:
        super().__init__({"enable": Out(1), "address": Out(32), "stolen": In(1), "insn": In(32)})


class Fetched(data.Struct):
    pc: unsigned(32)
    insn: unsigned(32)


class FetchStage(wiring.Component):
    """The SRAM's output holds the instruction on offer, so a stall costs no read."""

    memory: Out(FetchPort())
    output: Out(stream.Signature(Fetched))

    jump: In(1)
    target: In(32)

    def elaborate(self, platform: None) -> Module:
        m = Module()
        valid = Signal()
        word = register(30)
        next_word = Signal(30)

        with m.If(self.jump):
            m.d.comb += next_word.eq(self.target[2:])
        with m.Else():
            m.d.comb += next_word.eq(word + valid)

        m.d.comb += [
            self.output.valid.eq(valid),
            self.output.payload.insn.eq(self.memory.insn),
            self.output.payload.pc.eq(Cat(Const(0, 2), word)),
            self.memory.address.eq(Cat(Const(0, 2), next_word)),
            self.memory.enable.eq(self.jump | self.output.ready | ~valid),
        ]
        with m.If(self.memory.enable):
            m.d.sync += [word.eq(next_word), valid.eq(~self.memory.stolen)]

        return m
