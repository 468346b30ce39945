"""The cocotb driver and monitor of a unit's extension ports."""

from collections.abc import Generator
from typing import Any

from ...isa.reference import Op
from ...isa.table import Table
from .scoreboard import Observation
from .script import Batch, Step

__all__ = ["Driver", "Monitor"]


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
    """Plays one hart."""

    def present(self, op: Op | None) -> None:
        self.valid.value = op is not None
        if op:
            self.op.value = self.names.index(op.name)
            for field, pin in self.operands.items():
                pin.value = getattr(op, field)

    def play(self, batch: Batch) -> Generator[Step | None, bool, None]:
        """Sets the pins for one cycle at a time, and is then sent whether `ready` was high.

        It yields a step in its last cycle of patience, and None in any other cycle.
        """
        for step in (step for step in batch if step.op.hart == self.hart):
            for _ in range(step.gap):
                self.present(None)
                yield None
            self.present(step.op)
            for left in reversed(range(step.patience)):
                if (yield None if left else step):
                    break
            else:
                self.present(None)
                yield None
        self.present(None)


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
