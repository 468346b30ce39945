"""Stages X and W: a multiplier that takes an operation every cycle."""

from amaranth import Cat, Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..logic import named, register

__all__ = ["Multiplier"]

MUL, MULH, MULHSU, MULHU = range(4)


class Multiplier(wiring.Component):
    """X forms four half-width products; W adds them up."""

    x_enable: In(1)
    x_funct3: In(3)
    x_left: In(32)
    x_right: In(32)

    w_result: Out(32)

    def elaborate(self, platform: None) -> Module:
        m = Module()
        op = self.x_funct3[:2]

        # Other instructions' operands are kept out of the array, where they would burn energy.
        left = named(m, "left", Mux(self.x_enable, self.x_left, 0))
        right = named(m, "right", Mux(self.x_enable, self.x_right, 0))
        left_high = Cat(left[16:], left[31] & op.matches(MULH, MULHSU)).as_signed()
        right_high = Cat(right[16:], right[31] & (op == MULH)).as_signed()

        w_low = register(32)
        w_left_cross = register(signed(33))
        w_right_cross = register(signed(33))
        w_high = register(32)
        w_upper_half = register(1)
        with m.If(self.x_enable):
            m.d.sync += [
                w_low.eq(left[:16] * right[:16]),
                w_left_cross.eq(left_high * right[:16]),
                w_right_cross.eq(left[:16] * right_high),
                w_high.eq(left_high * right_high),
                w_upper_half.eq(op != MUL),
            ]

        upper = named(m, "upper", Cat(w_low[16:], w_high) + w_left_cross + w_right_cross, 48)
        m.d.comb += self.w_result.eq(Mux(w_upper_half, upper[16:], Cat(w_low[:16], upper[:16])))

        return m
