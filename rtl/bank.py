"""One bank of shared memory: an SRAM that also performs AMOs."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .atomic import amo_result
from .bus import Access, AmoOp, Request, SramPort
from .logic import register

__all__ = ["Bank", "Target"]


class Target(wiring.Signature):
    """Something that the crossbar serves, seen from the crossbar. `rdata` is a cycle late."""

    def __init__(self) -> None:
        super().__init__({"valid": Out(1), "request": Out(Request), "busy": In(1), "rdata": In(32)})


class Bank(wiring.Component):
    """An AMO costs its hart no more than a load; the bank spends the next cycle writing back."""

    def __init__(self, words: int, *, lowest_address_bit: int) -> None:
        self._row = slice(lowest_address_bit, lowest_address_bit + (words - 1).bit_length())
        super().__init__({"target": In(Target()), "sram": Out(SramPort(words))})

    def elaborate(self, platform: None) -> Module:
        m = Module()
        target, request, sram = self.target, self.target.request, self.sram
        is_amo = request.access == Access.AMO

        updating = Signal()
        op = register(AmoOp)
        row = register(sram.addr.shape())
        operand = register(32)
        m.d.sync += updating.eq(target.valid & is_amo)
        with m.If(target.valid & is_amo):
            m.d.sync += [
                op.eq(request.amo),
                row.eq(request.address[self._row]),
                operand.eq(request.wdata),
            ]

        m.d.comb += [
            target.busy.eq(updating),
            target.rdata.eq(sram.rdata),
            sram.en.eq(target.valid | updating),
        ]
        updated = amo_result(m, op, Mux(updating, sram.rdata, 0), operand)
        with m.If(updating):
            m.d.comb += [sram.we.eq(0b1111), sram.addr.eq(row), sram.wdata.eq(updated)]
        with m.Else():
            m.d.comb += [
                sram.we.eq(Mux(is_amo, 0, request.lanes)),
                sram.addr.eq(request.address[self._row]),
                sram.wdata.eq(request.wdata),
            ]

        return m
