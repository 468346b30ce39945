"""Stage X: presents custom instructions and custom CSR accesses at the extension port."""

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...isa.table import Csr, Table
from ..logic import any_of, named, register, select
from ..port import Port
from .decoder import Fields, Kind

__all__ = ["Dispatch"]


class Dispatch(wiring.Component):
    """Decodes in D and holds the operation for X, so that the unit's inputs settle early."""

    def __init__(self, table: Table) -> None:
        self._table = table
        super().__init__(
            {
                "port": Out(Port(table)),
                "d_insn": In(Fields),
                "d_kind": In(Kind),
                "d_rs3": In(32),
                "d_advance": In(1),
                "x_live": In(1),
                "x_insn": In(Fields),
                "x_rs1": In(32),
                "x_rs2": In(32),
                "x_set_bits": In(32),
                "x_clear_bits": In(32),
                "x_ours": Out(1),
                "x_privileged": Out(1),
            }
        )

    def elaborate(self, platform: None) -> Module:
        m = Module()
        table, port = self._table, self.port

        d_csr = Cat(self.d_insn.rs2, self.d_insn.funct7)
        d_chosen = [
            named(
                m,
                f"d_{op.name}",
                (self.d_kind == Kind.CSR) & (d_csr == op.address)
                if isinstance(op, Csr)
                else self.d_insn.as_value().matches(op.pattern),
            )
            for op in table.operations
        ]
        d_ours = any_of(d_chosen)

        x_op = register(port.op.shape())
        x_is_csr = register(1)
        x_privileged = register(1)
        with m.If(self.d_advance):
            m.d.sync += self.x_ours.eq(d_ours)
        with m.If(self.d_advance & d_ours):
            m.d.sync += [
                x_op.eq(select(d_chosen, range(len(d_chosen)))),
                x_is_csr.eq(any_of(d_chosen[len(table.instructions) :])),
                x_privileged.eq(select(d_chosen, (op.privileged for op in table.operations))),
            ]
            if table.uses("rs3"):
                m.d.sync += port.rs3.eq(self.d_rs3)

        # Other instructions' operands are kept from the unit, where they would burn energy.
        chosen = (self.x_ours & ~x_is_csr, self.x_ours & x_is_csr)
        m.d.comb += [
            self.x_privileged.eq(x_privileged),
            port.valid.eq(self.x_live & self.x_ours),
            port.op.eq(x_op),
            port.rs1.eq(select(chosen, (self.x_rs1, self.x_set_bits))),
            port.rs2.eq(select(chosen, (self.x_rs2, self.x_clear_bits))),
        ]
        if table.uses("imm"):
            m.d.comb += port.imm.eq(Mux(self.x_ours, self.x_insn.as_value()[20:], 0))

        return m
