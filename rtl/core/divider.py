"""Stage X: a restoring divider, a bit a cycle, that skips the dividend's leading zero bytes."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..logic import named, register

__all__ = ["Divider"]


class Divider(wiring.Component):
    """The operands stay put while `valid`; dropping `valid` abandons the division."""

    valid: In(1)
    funct3: In(3)
    dividend: In(32)
    divisor: In(32)

    done: Out(1)
    result: Out(32)

    def elaborate(self, platform: None) -> Module:
        m = Module()
        is_signed, wants_remainder = ~self.funct3[0], self.funct3[1]
        dividend_negative = is_signed & self.dividend[31]
        divisor_negative = is_signed & self.divisor[31]
        by_zero = self.divisor == 0

        running = Signal()
        steps_left = register(range(33))
        remainder = register(32)
        quotient = register(32)  # the dividend shifts out of it as the quotient shifts in

        # Adding a negative divisor subtracts its magnitude, and saves a register for that.
        shifted = Cat(quotient[31], remainder)
        minus_divisor = Cat(Mux(divisor_negative, self.divisor, ~self.divisor), 1, 1)
        difference = named(m, "difference", shifted + minus_divisor + ~divisor_negative, 34)
        fits = ~difference[33]

        m.d.comb += self.done.eq(running & (steps_left == 0))
        with m.If(self.valid | running):
            m.d.sync += running.eq(self.valid & ~self.done)

        with m.If(self.valid & ~running):
            magnitude = named(m, "magnitude", Mux(dividend_negative, -self.dividend, self.dividend))
            m.d.sync += [remainder.eq(0), quotient.eq(magnitude), steps_left.eq(32)]
            for bits in (24, 16, 8):
                with m.If((magnitude[bits:32] == 0) & ~by_zero):
                    m.d.sync += [quotient.eq(magnitude << (32 - bits)), steps_left.eq(bits)]
        with m.Elif(running & ~self.done):
            m.d.sync += [
                remainder.eq(Mux(fits, difference, shifted)),
                quotient.eq(Cat(fits, quotient)),
                steps_left.eq(steps_left - 1),
            ]

        negate = Mux(
            wants_remainder, dividend_negative, (dividend_negative ^ divisor_negative) & ~by_zero
        )
        unsigned = named(m, "unsigned", Mux(wants_remainder, remainder, quotient))
        m.d.comb += self.result.eq(Mux(negate, -unsigned, unsigned))

        return m
