"""Random operations for a testbench, and what counts as having covered them."""

from collections.abc import Sequence
from random import Random

from ...isa.reference import Op, Reference
from ...isa.table import Csr, Table
from .scoreboard import Observation

__all__ = ["Stimulus"]

CORNERS = (0, 1, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0xFFFF, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF)


class Stimulus:
    """Draws evenly from the table. A subclass may steer by the state of `reference`."""

    def __init__(self, table: Table, reference: Reference, random: Random) -> None:
        self.table, self.reference, self.random = table, reference, random

    def draw(self, hart: int) -> Op:
        operation = self.random.choice(self.table.operations)
        if isinstance(operation, Csr):
            if operation.read_only:
                return Op(hart, operation.name)
            bits = self.word()
            return Op(hart, operation.name, bits, self.word() & ~bits)
        registers = {
            field: self.word() for field in ("rs1", "rs2", "rs3") if getattr(operation, field)
        }
        imm = (self.word() & 0xFFF ^ 0x800) - 0x800 if operation.imm else 0
        return Op(hart, operation.name, **registers, imm=imm)

    def word(self) -> int:
        """Uniform bits, a corner of a byte, half or word, or a word made of such bytes."""
        match self.random.randrange(4):
            case 0:
                return self.random.choice(CORNERS)
            case 1:
                return int.from_bytes(bytes(self.random.choices(CORNERS[:5], k=4)))
            case _:
                return self.random.getrandbits(32)

    def check_timing(self, cycle: int, seen: Sequence[Observation]) -> None:
        """Raises `Mismatch` if the unit is slower than it promises; by default, it never is."""

    def goals(self) -> set[str]:
        """Every `outcome` that can happen."""
        return {operation.name for operation in self.table.operations}

    def outcome(self, op: Op) -> str:
        """What `op`, which the reference has just executed, covered."""
        return op.name
