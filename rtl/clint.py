"""The core-local interruptor: the timer, and each hart's timer and software interrupts."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..isa.platform import CLINT_BYTES, MSIP_OFFSET, MTIME_OFFSET, MTIMECMP_OFFSET
from .bank import Target
from .core.csr import Interrupts
from .logic import named, register, select

__all__ = ["Clint"]

NEVER = 2**32 - 1


class Clint(wiring.Component):
    """`mtime` counts clock cycles. A timer is `armed` once its upper word has been lowered."""

    def __init__(self, harts: int) -> None:
        super().__init__(
            {
                "target": In(Target()),
                "time": Out(64),
                "interrupts": Out(Interrupts).array(harts),
                "armed": Out(harts),
            }
        )

    def elaborate(self, platform: None) -> Module:
        m = Module()

        time_low, time_high = Signal(32), Signal(32)
        m.d.comb += self.time.eq(Cat(time_low, time_high))
        m.d.sync += time_low.eq(time_low + 1)
        with m.If(time_low.all()):
            m.d.sync += time_high.eq(time_high + 1)
        words = {MTIME_OFFSET: time_low, MTIME_OFFSET + 4: time_high}

        for hart, interrupts in enumerate(self.interrupts):
            msip = Signal(name=f"msip{hart}")
            due = Signal(name=f"due{hart}")
            low = Signal(32, name=f"mtimecmp{hart}", init=NEVER)
            high = Signal(32, name=f"mtimecmph{hart}", init=NEVER)
            words[MSIP_OFFSET + 4 * hart] = msip
            words[MTIMECMP_OFFSET + 8 * hart] = low
            words[MTIMECMP_OFFSET + 8 * hart + 4] = high
            m.d.sync += due.eq(self.time >= Cat(low, high))
            m.d.comb += [
                interrupts.software.eq(msip),
                interrupts.timer.eq(due),
                self.armed[hart].eq(high != NEVER),
            ]

        # The request is served from a register in the next cycle, when an SRAM would answer.
        request = self.target.request
        valid = Signal()
        offset = register(range(CLINT_BYTES // 4))
        lanes = register(4)
        wdata = register(32)
        m.d.sync += valid.eq(self.target.valid)
        with m.If(self.target.valid):
            m.d.sync += [
                offset.eq(request.address[2:]),
                lanes.eq(request.lanes),
                wdata.eq(request.wdata),
            ]

        chosen = [named(m, f"at_{at:x}", offset == at // 4) for at in words]
        old = named(m, "old", select(chosen, words.values()), 32)
        new = Cat(Mux(lanes[n], wdata.word_select(n, 8), old.word_select(n, 8)) for n in range(4))
        m.d.comb += self.target.rdata.eq(old)
        for is_chosen, word in zip(chosen, words.values(), strict=True):
            with m.If(valid & is_chosen & lanes.any()):
                m.d.sync += word.eq(new)

        return m
