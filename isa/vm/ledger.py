"""One epoch's credit: unspent + reserved + spent + burned is always the initial grant."""

from copy import copy
from enum import auto
from typing import Self

from msgspec import Struct, structs

from .handles import Name, Record
from .rights import Named


class EpochState(Named):
    Open = auto()
    Sealing = auto()
    Closed = auto()


class Ledger(Record, frozen=True):
    """A reading of an epoch. The paper calls the five credit counters B0, U, Q, S and D."""

    state: EpochState
    credit: int
    unspent: int
    reserved: int
    spent: int
    burned: int
    bytes_left: int | None
    max_hops: int
    lossy: bool
    drained: bool
    """No permit, message or control obligation is left, whether or not the epoch is sealed."""


class Epoch(Struct):
    credit: int
    unspent: int
    max_hops: int
    bytes_left: int | None
    deadline: int | None
    control_left: int
    shares: dict[Name, int]
    burn_marks: bytearray
    """One bit a credit: all that a dead permit leaves behind, so that memory stays flat."""
    reserved: int = 0
    spent: int = 0
    burned: int = 0
    unsettled: int = 0
    """Messages in transit, queued or unacknowledged."""
    sealed: bool = False
    lossy: bool = False

    @property
    def drained(self) -> bool:
        return not (self.reserved or self.unsettled)

    def burn(self, serial: int) -> None:
        self.reserved -= 1
        self.burned += 1
        index, bit = divmod(serial, 8)
        self.burn_marks.extend(bytes(max(0, index + 1 - len(self.burn_marks))))
        self.burn_marks[index] |= 1 << bit

    def was_burned(self, serial: int) -> bool:
        index, bit = divmod(serial, 8)
        return index < len(self.burn_marks) and bool(self.burn_marks[index] >> bit & 1)

    def lose_message(self) -> None:
        self.unsettled -= 1
        self.lossy = True

    def reading(self, *, closed: bool) -> Ledger:
        live = EpochState.Sealing if self.sealed else EpochState.Open
        return Ledger(
            EpochState.Closed if closed else live,
            self.credit,
            self.unspent,
            self.reserved,
            self.spent,
            self.burned,
            self.bytes_left,
            self.max_hops,
            self.lossy,
            self.drained,
        )

    def copy(self) -> Self:
        twin = copy(self)
        twin.shares = self.shares.copy()
        twin.burn_marks = self.burn_marks.copy()
        return twin

    def key(self) -> tuple[object, ...]:
        shares, burn_marks = frozenset(self.shares.items()), bytes(self.burn_marks)
        return structs.astuple(structs.replace(self, shares=shares, burn_marks=burn_marks))
