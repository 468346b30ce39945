"""The epoch family: a finite grant of credit, its shares, and its end."""

from collections.abc import Mapping

from ..declare import Level, Replay, operation
from ..handles import Capability, Edge, Lease, Name
from ..ledger import Epoch, Ledger
from ..results import DONE, Applied, Code, Pending, Rejected, Result, Wait
from ..rights import Effect, Right
from .coupling import Coupling


class Epochs(Coupling):
    @operation(
        Right.EpochLifecycle,
        Effect.EpochLifecycle,
        guards="OutOfRange NoSuchFlow AdmissionBudgetExceeded",
        cost="one unit of the epoch budget",
        replay=Replay.NonReplayable,
        trace="event_epoch",
    )
    def epoch_open(
        self,
        authority: Capability,
        credit: int,
        max_hops: int,
        byte_budget: int | None = None,
        *,
        deadline: int | None = None,
        control_budget: int | None = None,
        shares: Mapping[Name, int] | None = None,
    ) -> Result[int]:
        """Opens the next epoch, numbered from 1, with all its credit unspent. Unless `shares`
        says otherwise, each open flow may draw all of it."""
        state, limits = self.state, self.limits
        if refusal := self._authorize(authority, Right.EpochLifecycle):
            return refusal
        if shares is None:
            shares = {name: credit for name, flow in state.flows.items() if flow.lease}
        control = credit if control_budget is None else control_budget
        amounts = credit, *shares.values()
        if (
            min(*amounts, max_hops, byte_budget or 0, control) < 0
            or max(amounts) > limits.max_credit
        ):
            return Rejected(Code.OutOfRange)
        if not all(map(self._open_flow, shares)):
            return Rejected(Code.NoSuchFlow)
        number = len(state.epochs) + len(state.closed_epochs) + 1
        if limits.epoch_budget is not None and number > limits.epoch_budget:
            return Rejected(Code.AdmissionBudgetExceeded)
        state.epochs[number] = Epoch(
            credit, credit, max_hops, byte_budget, deadline, control, dict(shares), bytearray()
        )
        return Applied(number)

    @operation(
        Right.EpochLifecycle,
        Effect.EpochLifecycle,
        guards="StaleEpochOrEdge NoSuchFlow OutOfRange",
        replay=Replay.NonReplayable,
        trace="event_epoch flow_id",
    )
    def credit_grant(
        self, authority: Capability, epoch: int | None, flow: Name, share: int
    ) -> Result[None]:
        """Sets how many more credits the flow may draw. The epoch's credit does not change."""
        if refusal := self._authorize(authority, Right.EpochLifecycle, flow):
            return refusal
        if (pool := self._live(epoch)) is None:
            return Rejected(Code.StaleEpochOrEdge)
        if not self._open_flow(flow):
            return Rejected(Code.NoSuchFlow)
        if not 0 <= share <= self.limits.max_credit:
            return Rejected(Code.OutOfRange)
        pool.shares[flow] = share
        return DONE

    @operation(
        Right.SendReserve,
        Effect.SendReserve,
        guards="StaleEpochOrEdge StaleLease EnvelopeMismatch ShareExceeded OutOfRange",
        cost="`amount` of the caller's share",
        replay=Replay.NonReplayable,
        trace="event_epoch flow_id target_flow_id",
    )
    def credit_transfer(
        self, lease: Lease, edge: Edge | None, epoch: int | None, amount: int
    ) -> Result[None]:
        """Moves part of the caller's share to the flow at the other end of the edge."""
        if refusal := self._entitled(lease, Right.SendReserve):
            return refusal
        if (pool := self._live(epoch)) is None or edge is None or not self._admitted(edge):
            return Rejected(Code.StaleEpochOrEdge)
        if not self._holder(lease):
            return Rejected(Code.StaleLease)
        if edge.source != lease.flow:
            return Rejected(Code.EnvelopeMismatch)
        kept = pool.shares.get(edge.source, 0) - amount
        if kept < 0:
            return Rejected(Code.ShareExceeded)
        received = amount + pool.shares.get(edge.target, 0)
        if edge.target == edge.source:
            received -= amount
        if amount < 0 or received > self.limits.max_credit:
            return Rejected(Code.OutOfRange)
        pool.shares[edge.source] = kept
        pool.shares[edge.target] = received
        return DONE

    @operation(
        Right.EpochLifecycle,
        Effect.EpochLifecycle,
        guards="StaleEpochOrEdge",
        replay=Replay.Idempotent,
        trace="event_epoch",
    )
    def epoch_seal(self, authority: Capability, epoch: int | None) -> Result[None]:
        """Refuses new root messages from now on. Work that a held message causes may go on."""
        if refusal := self._authorize(authority, Right.EpochLifecycle):
            return refusal
        if (pool := self._live(epoch)) is None:
            return Rejected(Code.StaleEpochOrEdge)
        pool.sealed = True
        return DONE

    @operation(
        Right.EpochLifecycle,
        Effect.EpochLifecycle,
        guards="StaleEpochOrEdge NotSealed",
        waits="ObligationsOutstanding",
        replay=Replay.NonReplayable,
        trace="event_epoch",
    )
    def epoch_quiesce(self, authority: Capability, epoch: int | None) -> Result[Ledger]:
        """Closes a sealed epoch that has drained, and returns its final ledger."""
        if refusal := self._authorize(authority, Right.EpochLifecycle):
            return refusal
        if epoch is None or (pool := self._live(epoch)) is None:
            return Rejected(Code.StaleEpochOrEdge)
        if not pool.sealed:
            return Rejected(Code.NotSealed)
        if waiting := self._obligations(pool):
            return waiting
        pool.shares.clear()
        self.state.closed_epochs[epoch] = self.state.epochs.pop(epoch)
        return Applied(pool.reading(closed=True))

    @operation(
        Right.EpochLifecycle,
        Effect.EpochLifecycle,
        level=Level.Alias,
        guards="StaleEpochOrEdge",
        waits="ObligationsOutstanding",
        replay=Replay.NonReplayable,
    )
    def quiesce(self, authority: Capability, epoch: int) -> Result[Ledger]:
        """EPOCH_SEAL, then EPOCH_QUIESCE. The seal stays while the latter is pending."""
        sealed = self.epoch_seal(authority, epoch)
        return self.epoch_quiesce(authority, epoch) if isinstance(sealed, Applied) else sealed

    @operation(
        Right.EpochLifecycle,
        Effect.EpochLifecycle,
        level=Level.Alias,
        guards="StaleEpochOrEdge NoSuchFlow OutOfRange",
        replay=Replay.Idempotent,
    )
    def throttle(self, authority: Capability, epoch: int, flow: Name, most: int) -> Result[None]:
        """CREDIT_GRANT of `most`, or of the flow's present share if that is smaller."""
        return self.credit_grant(authority, epoch, flow, min(most, self.share(flow, epoch)))

    def share(self, flow: Name, epoch: int | None) -> int:
        """How many more credits the flow may draw: 0 once either has closed."""
        pool = self._live(epoch)
        return pool.shares.get(flow, 0) if pool else 0

    def _live(self, epoch: int | None) -> Epoch | None:
        return None if epoch is None else self.state.epochs.get(epoch)

    def _obligations(self, pool: Epoch) -> Pending | None:
        return None if pool.drained else Pending(Wait.ObligationsOutstanding)
