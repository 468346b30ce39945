"""The extension port: how a hart hands a custom instruction to a unit."""

from collections.abc import Callable, Mapping
from typing import Any

from amaranth import Module, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..isa.table import Table
from .logic import any_of

__all__ = ["PerHart", "Port", "Unit", "is_op"]


class Port(wiring.Signature):
    """One hart's port, seen from the hart.

    `op` is an index into `table.operations`. The operation retires in a cycle with `valid` and
    `ready` both high; only then may the unit change its state, and only then is `rd` read. Until
    then the hart holds the request steady, or drops `valid` for a cycle or more to take an
    interrupt. An instruction that is squashed, or traps, is never presented. `ready` may depend on
    the request.

    `timed` says that a timeout is counting down: the one change of state that a wait may make. It
    makes the state Dirty, and tells a simulator that the wait is no deadlock.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        members = {
            "valid": Out(1),
            "op": Out(range(max(2, len(table.operations)))),
            "rs1": Out(32),
            "rs2": Out(32),
            "ready": In(1),
            "rd": In(32),
            "timed": In(1),
        }
        if table.uses("rs3"):
            members["rs3"] = Out(32)
        if table.uses("imm"):
            members["imm"] = Out(signed(12))
        super().__init__(members)


def is_op(table: Table, op: Value, *names: str) -> Value:
    """Whether a port's `op` is one of the named operations."""
    index = [operation.name for operation in table.operations].index
    return any_of(op == index(name) for name in names)


class Unit(wiring.Component):
    """A unit with a port for every hart. A `probe` output, if any, is for testbenches only."""

    shared = True
    """It stands across the interconnect, and pays its latency as memory does."""

    def __init__(self, table: Table, harts: int, members: Mapping[str, Any] = {}) -> None:
        super().__init__({"ports": In(Port(table)).array(harts), **members})


class PerHart(Unit):
    """Gives every hart its own copy of a component that has one `port`."""

    shared = False

    def __init__(self, table: Table, harts: int, component: Callable[[], wiring.Component]) -> None:
        super().__init__(table, harts)
        self._component = component

    def elaborate(self, platform: None) -> Module:
        m = Module()
        for hart, port in enumerate(self.ports):
            m.submodules[f"hart{hart}"] = copy = self._component()
            wiring.connect(m, wiring.flipped(port), copy.port)
        return m
