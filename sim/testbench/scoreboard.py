"""Compares what a unit did in each cycle with what its reference does."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ...isa.reference import Op, Reference
from ...isa.table import Csr, Table

__all__ = ["Mismatch", "Observation", "Scoreboard"]


class Mismatch(AssertionError):
    """The unit and its reference differ."""


class Observation(NamedTuple):
    """One port in one cycle in which it was valid."""

    op: Op
    rd: int | None
    """None if the operation did not retire."""
    timed: bool


class Scoreboard:
    def __init__(self, table: Table, reference: Reference, outcome: Callable[[Op], str]) -> None:
        self._reference, self._outcome = reference, outcome
        self._has_rd = {it.name for it in table.operations if isinstance(it, Csr) or it.rd}
        self._last: list[Op] = []
        self.outcomes = Counter[str]()

    def check_cycle(self, observations: Sequence[Observation]) -> None:
        reference = self._reference
        retired = [seen for seen in observations if seen.rd is not None]
        for op, rd, timed in observations:
            if rd is None and reference.stall(op) != timed:
                raise Mismatch(f"{op}: the unit says wrongly whether time will end its wait")
        if len(retired) > 1:
            retired.sort(key=lambda seen: reference.rank(seen.op))

        for op, rd, _ in retired:
            expected = reference.execute(op)
            if expected is None:
                raise Mismatch(f"{op}: the unit retired it, but the reference waits")
            if op.name in self._has_rd and rd != expected:
                raise Mismatch(f"{op}: the unit gave {rd:#010x}, the reference {expected:#010x}")
            self.outcomes[self._outcome(op)] += 1
        self._last = [seen.op for seen in retired]

    def check_state(self, state: Mapping[str, int]) -> None:
        """`state` is the unit's probe, after the last cycle checked."""
        expected = self._reference.snapshot()
        if state != expected:
            differences = ", ".join(
                f"{name} is {state.get(name)} in the unit and {expected.get(name)} in the reference"
                for name in {**expected, **state}
                if state.get(name) != expected.get(name)
            )
            raise Mismatch(
                f"after {'; '.join(map(str, self._last)) or 'no operation'}: {differences}"
            )

    def check_stuck(self, op: Op) -> None:
        """`op` has waited in vain while nothing else happened."""
        if self._reference.execute(op) is not None:
            raise Mismatch(f"{op}: the unit keeps it waiting, but the reference does not")
