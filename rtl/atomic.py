"""The A extension at the memory's side: the AMO functions and the harts' reservations."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..isa.platform import RESERVATION_BYTES, Platform
from .bus import Access, AmoOp, Request
from .logic import any_of, named, register

__all__ = ["Reservations", "amo_result"]


def amo_result(m: Module, op: Any, old: Any, operand: Any) -> Signal:
    result = Signal(32, name="amo_result")
    # Flipping the sign bits turns the one unsigned comparator into a signed one.
    is_signed = op.as_value().matches(AmoOp.MIN, AmoOp.MAX)
    smaller = Cat(old[:31], old[31] ^ is_signed) < Cat(operand[:31], operand[31] ^ is_signed)
    with m.Switch(op):
        with m.Case(AmoOp.ADD):
            m.d.comb += result.eq(old + operand)
        with m.Case(AmoOp.XOR):
            m.d.comb += result.eq(old ^ operand)
        with m.Case(AmoOp.OR):
            m.d.comb += result.eq(old | operand)
        with m.Case(AmoOp.AND):
            m.d.comb += result.eq(old & operand)
        with m.Case(AmoOp.MIN, AmoOp.MINU):
            m.d.comb += result.eq(Mux(smaller, old, operand))
        with m.Case(AmoOp.MAX, AmoOp.MAXU):
            m.d.comb += result.eq(Mux(smaller, operand, old))
        with m.Default():
            m.d.comb += result.eq(operand)
    return result


class Reservations(wiring.Component):
    """Each hart's reserved block, which its own `sc.w` or another hart's write takes away."""

    def __init__(self, platform: Platform) -> None:
        harts = platform.harts
        self._block = slice(
            RESERVATION_BYTES.bit_length() - 1, (platform.memory_bytes - 1).bit_length()
        )
        super().__init__(
            {
                "requests": In(Request).array(harts),
                "performed": In(harts),  # by memory, in this cycle
                "held": Out(harts),
                "refused": Out(harts),  # the request is an `sc.w` that must fail
            }
        )

    def elaborate(self, platform: None) -> Module:
        m = Module()
        blocks = [request.address[self._block] for request in self.requests]
        writes = [
            named(m, f"writes{hart}", self.performed[hart] & r.lanes.any() & ~self.refused[hart])
            for hart, r in enumerate(self.requests)
        ]

        for hart, request in enumerate(self.requests):
            held = Signal(name=f"held{hart}")
            block = register(len(blocks[hart]), name=f"block{hart}")
            conditional = request.access == Access.STORE_CONDITIONAL
            m.d.comb += [
                self.held[hart].eq(held),
                self.refused[hart].eq(conditional & ~(held & (block == blocks[hart]))),
            ]

            # A write in the cycle of the `lr.w` is to another word, and counts as before it.
            others = (other for other in range(len(blocks)) if other != hart)
            taken_away = any_of(writes[other] & (blocks[other] == block) for other in others)
            with m.If(self.performed[hart] & (request.access == Access.LOAD_RESERVED)):
                m.d.sync += [held.eq(1), block.eq(blocks[hart])]
            with m.Elif(self.performed[hart] & conditional | taken_away):
                m.d.sync += held.eq(0)

        return m
