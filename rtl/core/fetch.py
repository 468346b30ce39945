"""Stage F: reads instructions from the hart's own SRAM."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..logic import register

__all__ = ["Fetch", "FetchPort"]


class FetchPort(wiring.Signature):
    """`insn` is the word at the last `address` that was `enable`d and not `stolen` by a store."""

    def __init__(self) -> None:
        super().__init__({"enable": Out(1), "address": Out(32), "stolen": In(1), "insn": In(32)})


class Fetch(wiring.Component):
    """Offers the instruction at `pc`. The SRAM's output holds it, so a stall costs no read."""

    memory: Out(FetchPort())

    valid: Out(1)
    pc: Out(32)
    taken: In(1)

    jump: In(1)
    target: In(32)

    def elaborate(self, platform: None) -> Module:
        m = Module()
        word = register(30)
        next_word = Signal(30)

        with m.If(self.jump):
            m.d.comb += next_word.eq(self.target[2:])
        with m.Else():
            m.d.comb += next_word.eq(word + self.valid)

        m.d.comb += [
            self.pc.eq(Cat(Const(0, 2), word)),
            self.memory.address.eq(Cat(Const(0, 2), next_word)),
            self.memory.enable.eq(self.jump | self.taken | ~self.valid),
        ]
        with m.If(self.memory.enable):
            m.d.sync += [word.eq(next_word), self.valid.eq(~self.memory.stolen)]

        return m
