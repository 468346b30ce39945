"""Stage X: sums, shifts, bitwise logic and comparisons."""

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..logic import named
from .decoder import AluOp, Control, Fields

__all__ = ["Alu"]


class Alu(wiring.Component):
    insn: In(Fields)
    control: In(Control)
    left: In(32)
    right: In(32)

    sum: Out(32)
    result: Out(32)
    condition: Out(1)
    """A branch's condition holds."""

    def elaborate(self, platform: None) -> Module:
        m = Module()
        left, right, subtract = self.left, self.right, self.control.subtract

        total = named(m, "total", left + Mux(subtract, ~right, right) + subtract, 33)
        below = ~total[32]
        less = Mux(left[31] == right[31], below, left[31])
        m.d.comb += self.sum.eq(total)

        with m.Switch(self.insn.funct3[1:]):
            with m.Case(0b00):
                m.d.comb += self.condition.eq((left == right) ^ self.insn.funct3[0])
            with m.Case(0b10):
                m.d.comb += self.condition.eq(less ^ self.insn.funct3[0])
            with m.Case(0b11):
                m.d.comb += self.condition.eq(below ^ self.insn.funct3[0])

        amount = right[:5]
        sign_fill = self.insn.funct7[5] & left[31]

        with m.Switch(self.control.alu):
            with m.Case(AluOp.ADD):
                m.d.comb += self.result.eq(total)
            with m.Case(AluOp.SLL):
                m.d.comb += self.result.eq(left << amount)
            with m.Case(AluOp.SLT):
                m.d.comb += self.result.eq(less)
            with m.Case(AluOp.SLTU):
                m.d.comb += self.result.eq(below)
            with m.Case(AluOp.XOR):
                m.d.comb += self.result.eq(left ^ right)
            with m.Case(AluOp.SHIFT_RIGHT):
                m.d.comb += self.result.eq(Cat(left, sign_fill).as_signed() >> amount)
            with m.Case(AluOp.OR):
                m.d.comb += self.result.eq(left | right)
            with m.Case(AluOp.AND):
                m.d.comb += self.result.eq(left & right)

        return m
