"""The timing that Xpdais promises, which the reference VM, having no clock, cannot judge."""

from collections.abc import Sequence

from ...isa.xpdais.binding import XpdaisReference
from ...isa.xpdais.table import RECEIVES, SENDS, TABLE, WAITING, Code
from ..testbench.scoreboard import Mismatch, Observation

__all__ = ["Promptness"]

ONE_CYCLE = frozenset((*SENDS, *RECEIVES, "ack", *(csr.name for csr in TABLE.csrs)))
TURN_CYCLES = 2
"""A control instruction, or a send for one of the last credits, may stop the others this long."""


class Promptness:
    """The common path takes one cycle, and senders to one mailbox are served in turn."""

    def __init__(self, reference: XpdaisReference) -> None:
        self._reference = reference
        self._cycle = self._stopped_until = -1
        self._overtaken: dict[int, set[int]] = {}
        """For each hart whose send is waiting, the rivals that have been served meanwhile."""

    def check_cycle(self, cycle: int, seen: Sequence[Observation]) -> None:
        """Comes before the reference executes the cycle."""
        earlier = self._overtaken if cycle == self._cycle + 1 else {}
        self._cycle, self._overtaken = cycle, {}
        stopped, served, waiting = cycle <= self._stopped_until, {}, []
        for op, rd, _ in seen:
            sends = op.name in SENDS
            if rd is not None:
                if sends and rd == Code.OK:
                    served[op.rs1] = op.hart
            elif op.name not in ONE_CYCLE or (sends and self._credit_is_scarce(op.hart)):
                self._stopped_until = cycle + TURN_CYCLES
            else:
                waiting.append(op)

        for op in waiting:
            rival = served.get(op.rs1) if op.name in SENDS else None
            if not stopped and rival is None and op.name not in WAITING:
                raise Mismatch(f"{op}: it should take one cycle, and nothing stands in its way")
            rivals = self._overtaken[op.hart] = earlier.get(op.hart, set())
            if rival is not None and not stopped:
                if rival in rivals:
                    raise Mismatch(f"{op}: hart {rival} has been served twice while it waited")
                rivals.add(rival)
            elif rival is not None:
                rivals.clear()

    def _credit_is_scarce(self, hart: int) -> bool:
        model, lease = self._reference, self._reference.harts[hart].lease
        epoch = lease and model.flows[int(lease.flow)].epoch
        return model.vm.ledger(epoch).unspent < len(model.harts) if epoch else False
