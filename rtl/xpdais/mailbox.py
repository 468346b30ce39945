"""A flow's mailbox: a FIFO whose slots can be promised before they are filled."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...isa.xpdais.parameters import XpdaisParameters
from ..logic import any_of, named, one_hot, popcount, register, select
from .shapes import Shapes

__all__ = ["Mailbox"]


class Mailbox(wiring.Component):
    """Invariant: `free` + `queued` + the slots promised to live permits = depth.

    A fused send does `claim` and `push` together. A permit claims when it is reserved, and later
    either pushes or gives its slot back in `returned`.
    """

    def __init__(self, parameters: XpdaisParameters) -> None:
        self._parameters = p = parameters
        message = Shapes(p).message
        super().__init__(
            {
                "claim": In(1),
                "returned": In(range(p.permits + 1)),
                "push": In(1),
                "message": In(message),
                "pop": In(1),
                "clear": In(1),
                "head": Out(message),
                "empty": Out(1),
                "full": Out(1),
                "epochs": Out(p.epochs),  # those with a message queued
                "queued": Out(range(p.depth + 1)),
                "free": Out(range(p.depth + 1), init=p.depth),
            }
        )

    def elaborate(self, platform: None) -> Module:
        m = Module()
        depth, epochs = self._parameters.depth, self._parameters.epochs

        slots = [register(self.head.shape(), name=f"slot{n}") for n in range(depth)]
        filled = Signal(depth)
        first, after_last = Signal(range(depth)), Signal(range(depth))
        at_first = named(m, "at_first", one_hot(first, depth))
        at_end = named(m, "at_end", one_hot(after_last, depth))

        m.d.comb += [
            self.head.eq(select(at_first, slots)),
            self.empty.eq(filled == 0),
            self.full.eq(self.free == 0),
            self.queued.eq(popcount(filled)),
            self.epochs.eq(
                Cat(
                    any_of(filled[n] & (slot.epoch == epoch) for n, slot in enumerate(slots))
                    for epoch in range(epochs)
                )
            ),
        ]

        for n, slot in enumerate(slots):
            with m.If(self.push & at_end[n]):
                m.d.sync += [slot.eq(self.message), filled[n].eq(1)]
            with m.If(self.pop & at_first[n]):
                m.d.sync += filled[n].eq(0)
        for moves, pointer in ((self.push, after_last), (self.pop, first)):
            with m.If(moves):
                m.d.sync += pointer.eq(Mux(pointer == depth - 1, 0, pointer + 1))
        with m.If(self.clear):
            m.d.sync += [filled.eq(0), first.eq(after_last)]

        # `claim` settles last, so it only chooses between two sums.
        freed = self.returned + Mux(self.clear, self.queued, self.pop)
        unclaimed = named(m, "unclaimed", self.free + freed, self.free.shape())
        m.d.sync += self.free.eq(Mux(self.claim, unclaimed - 1, unclaimed))

        return m
