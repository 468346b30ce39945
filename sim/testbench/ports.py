"""The cocotb driver and monitor of a unit's extension ports."""

from collections.abc import Mapping
from typing import Any

from ...isa.reference import Op
from ...isa.table import Table
from .scoreboard import Observation

__all__ = ["Driver", "Monitor", "Probe"]


class _Pins:
    def __init__(self, dut: Any, table: Table, hart: int) -> None:
        def pin(name: str) -> Any:
            return getattr(dut, f"ports__{hart}__{name}")

        self.hart = hart
        self.names = [operation.name for operation in table.operations]
        self.valid, self.op, self.ready = pin("valid"), pin("op"), pin("ready")
        self.rd, self.timed = pin("rd"), pin("timed")
        fields = ("rs1", "rs2", *(field for field in ("rs3", "imm") if table.uses(field)))
        self.operands = {field: pin(field) for field in fields}


class Driver(_Pins):
    """Plays one hart. `pending` stays presented until `present` is given another, or None."""

    pending: Op | None = None

    def present(self, op: Op | None) -> None:
        self.pending = op
        self.valid.value = op is not None
        if op:
            self.op.value = self.names.index(op.name)
            for field, pin in self.operands.items():
                pin.value = getattr(op, field)


class Monitor(_Pins):
    """Reads one port's pins, whoever drives them."""

    def observe(self) -> Observation | None:
        if not self.valid.value:
            return None
        operands = {
            field: pin.value.to_signed() if field == "imm" else int(pin.value)
            for field, pin in self.operands.items()
        }
        op = Op(self.hart, self.names[int(self.op.value)], **operands)
        if self.ready.value:
            return Observation(op, int(self.rd.value), timed=False)
        return Observation(op, None, timed=bool(self.timed.value))


class Probe:
    """Reads the unit's `probe` output, whose fields have these widths, lowest first."""

    def __init__(self, dut: Any, widths: Mapping[str, int]) -> None:
        self._pin, self._widths = dut.probe, widths

    def read(self) -> dict[str, int]:
        bits, state = int(self._pin.value), {}
        for name, width in self._widths.items():
            state[name] = bits & (1 << width) - 1
            bits >>= width
        return state
