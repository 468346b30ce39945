"""Stage D: the register file, read through the bypass from X and W."""

from amaranth import Module, unsigned
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from ..logic import any_of

__all__ = ["RegisterFile", "Write"]


class Write(data.Struct):
    valid: unsigned(1)
    """Never set for x0."""
    index: unsigned(5)
    value: unsigned(32)


class RegisterFile(wiring.Component):
    def __init__(self, read_ports: int) -> None:
        super().__init__(
            {
                "d_index": In(5).array(read_ports),
                "d_used": In(1).array(read_ports),
                "d_value": Out(32).array(read_ports),
                "d_needs_x": Out(1),
                "x_write": In(Write),
                "w_write": In(Write),
            }
        )

    def elaborate(self, platform: None) -> Module:
        m = Module()
        m.submodules.storage = storage = memory.Memory(shape=32, depth=31, init=[])

        # Rows are numbered by the complement of the index, which leaves x0 without one.
        write = storage.write_port()
        m.d.comb += [
            write.en.eq(self.w_write.valid),
            write.addr.eq(~self.w_write.index),
            write.data.eq(self.w_write.value),
        ]

        from_x = [self.x_write.valid & (self.x_write.index == index) for index in self.d_index]
        for index, value, in_x in zip(self.d_index, self.d_value, from_x, strict=True):
            read = storage.read_port(domain="comb")
            m.d.comb += read.addr.eq(~index)
            with m.If(in_x):
                m.d.comb += value.eq(self.x_write.value)
            with m.Elif(self.w_write.valid & (self.w_write.index == index)):
                m.d.comb += value.eq(self.w_write.value)
            with m.Elif(index != 0):
                m.d.comb += value.eq(read.data)

        pairs = zip(from_x, self.d_used, strict=True)
        m.d.comb += self.d_needs_x.eq(any_of(in_x & used for in_x, used in pairs))
        return m
