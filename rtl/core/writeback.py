"""Stage W: writes a register with X's result, a loaded word or a product."""

from amaranth import Module, Mux, Signal, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..logic import register
from .registers import Write

__all__ = ["Retired", "WritebackStage"]


class _Retiring(data.Struct):
    rd: unsigned(5)
    loads: unsigned(1)
    multiplies: unsigned(1)
    result: unsigned(32)


class Retired(wiring.Signature):
    """An instruction that writes a register, as it retires; and a cycle later, the late results."""

    def __init__(self) -> None:
        super().__init__(
            {"x_valid": Out(1), "x": Out(_Retiring), "w_loaded": Out(32), "w_product": Out(32)}
        )


class WritebackStage(wiring.Component):
    input: In(Retired())
    write: Out(Write)

    def elaborate(self, platform: None) -> Module:
        m = Module()
        valid, w = Signal(), register(_Retiring)
        m.d.sync += valid.eq(self.input.x_valid)
        with m.If(self.input.x_valid):
            m.d.sync += w.eq(self.input.x)

        early = Mux(w.multiplies, self.input.w_product, w.result)
        m.d.comb += [
            self.write.valid.eq(valid),
            self.write.index.eq(w.rd),
            self.write.value.eq(Mux(w.loads, self.input.w_loaded, early)),
        ]
        return m
