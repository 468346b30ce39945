"""Stage X: physical memory protection, with a grain of four bytes."""

from amaranth import Module, Mux, Signal, Value, unsigned
from amaranth.lib import data, enum, wiring
from amaranth.lib.wiring import In, Out

from ..logic import named

__all__ = ["Mode", "PmpCheck", "Region", "RegionConfig", "Rights"]


class Mode(enum.Enum, shape=2):
    OFF = 0
    TOR = 1
    NA4 = 2
    NAPOT = 3


class Rights(data.Struct):
    read: unsigned(1)
    write: unsigned(1)
    execute: unsigned(1)


class RegionConfig(data.Struct):
    rights: Rights
    mode: Mode
    reserved: unsigned(2)
    locked: unsigned(1)


class Region(data.Struct):
    config: RegionConfig
    address: unsigned(32)


class PmpCheck(wiring.Component):
    """What may be done at one address. With no regions, everything may."""

    def __init__(self, regions: int) -> None:
        super().__init__(
            {
                "regions": In(Region).array(regions),
                "machine": In(1),
                "address": In(32),
                "rights": Out(Rights),
            }
        )

    def elaborate(self, platform: None) -> Module:
        m = Module()
        word = self.address[2:]
        everything = 0b111

        m.d.comb += self.rights.eq(Mux(self.machine | (len(self.regions) == 0), everything, 0))
        below = [named(m, f"below{n}", word < r.address) for n, r in enumerate(self.regions)]

        # The last assignment wins, and so must the lowest region.
        for n, region in reversed(list(enumerate(self.regions))):
            hit = Signal(name=f"hit{n}")
            with m.Switch(region.config.mode):
                with m.Case(Mode.TOR):
                    m.d.comb += hit.eq(below[n] & (~below[n - 1] if n else 1))
                with m.Case(Mode.NA4):
                    m.d.comb += hit.eq(word == region.address)
                with m.Case(Mode.NAPOT):
                    m.d.comb += hit.eq((word ^ region.address) & ~_span(region.address) == 0)
            with m.If(hit):
                exempt = self.machine & ~region.config.locked
                m.d.comb += self.rights.eq(Mux(exempt, everything, region.config.rights))

        return m


def _span(address: Value) -> Value:
    """The trailing ones of a NAPOT address and the zero above them, as a mask."""
    return address ^ (address + 1)
