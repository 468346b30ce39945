"""A round-robin arbiter."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

__all__ = ["Arbiter"]


class Arbiter(wiring.Component):
    """Grants one request, in the cycle that it is made.

    The turn passes on only when a grant is `taken`, so a request that is held is granted before
    any other requester has been served twice.
    """

    def __init__(self, count: int) -> None:
        super().__init__({"requests": In(count), "grants": Out(count), "taken": In(1, init=1)})

    def elaborate(self, platform: None) -> Module:
        m = Module()
        count = len(self.requests)
        favoured = Signal(count)  # those above the last one served

        for n in range(count):
            ahead = Cat(
                self.requests[other] & (favoured[other] | ~favoured[n])
                if other < n
                else self.requests[other] & favoured[other] & ~favoured[n]
                for other in range(count)
                if other != n
            )
            m.d.comb += self.grants[n].eq(self.requests[n] & ~ahead.any())

        with m.If(self.taken & self.requests.any()):
            m.d.sync += favoured.eq(Cat(self.grants[:n].any() for n in range(count)))

        return m
