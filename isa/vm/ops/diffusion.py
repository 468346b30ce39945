"""The diffusion family: a credit becomes a permit, a message, and at last an acknowledgement."""

from ..declare import Replay, operation
from ..flow import Flow
from ..handles import Edge, Label, Lease, Message, Permit, PermitState, Value
from ..ledger import Epoch
from ..results import DONE, Applied, Code, Pending, Rejected, Result, Wait
from ..rights import Effect, Right
from .epoch import Epochs
from .transport import Transport

# Looking up an enumeration's member costs as much as a guard, and these are the hot path.
SEND_RESERVE, SEND_PERMIT = Right.SendReserve, Right.SendPermit


class Diffusion(Epochs, Transport):
    @operation(
        Right.SendReserve,
        Effect.SendReserve,
        guards="StaleEpochOrEdge StaleLease EnvelopeMismatch EpochSealed NoCredit ShareExceeded "
        "OutOfRange ByteBudgetExceeded DeadlineExceeded TtlExpired ControlBudgetExceeded "
        "QueryFirst",
        waits="MailboxFull",
        cost="one credit, one of the share, one slot, one control unit, `size_bytes`",
        replay=Replay.NonReplayable,
        trace="flow_id target_flow_id event_epoch topology_generation credit_id message_id",
    )
    def diffuse_reserve(
        self,
        lease: Lease,
        edge: Edge | None,
        epoch: int | None,
        size_bytes: int = 0,
        message_id: str | None = None,
        ttl: int | None = None,
    ) -> Result[Permit]:
        """Moves one credit from unspent to reserved and takes a slot in the target's mailbox.
        It also pays for the acknowledgement or cancellation, which therefore cannot be refused."""
        state = self.state
        if refusal := self._may_originate(lease, edge, epoch):
            return refusal
        assert edge is not None and epoch is not None
        pool = state.epochs[epoch]
        if not pool.unspent:
            return Rejected(Code.NoCredit)
        if not pool.shares.get(lease.flow):
            return Rejected(Code.ShareExceeded)
        if size_bytes < 0:
            return Rejected(Code.OutOfRange)
        if pool.bytes_left is not None and size_bytes > pool.bytes_left:
            return Rejected(Code.ByteBudgetExceeded)
        if pool.deadline is not None and state.now >= pool.deadline:
            return Rejected(Code.DeadlineExceeded)
        if ttl is not None and ttl <= 0:
            return Rejected(Code.TtlExpired)
        if not pool.control_left:
            return Rejected(Code.ControlBudgetExceeded)
        if state.in_transit and (refusal := self._dispatches_known(lease.flow)):
            return refusal
        target = state.flows[edge.target]
        if self._full(target):
            # A cycle of sleeping senders never wakes, so one whose own mailbox is full gives up.
            return Pending(Wait.MailboxFull, may_sleep=not self._full(state.flows[lease.flow]))

        serial = pool.credit - pool.unspent
        pool.unspent -= 1
        pool.reserved += 1
        pool.shares[lease.flow] -= 1
        pool.control_left -= 1
        if pool.bytes_left is not None:
            pool.bytes_left -= size_bytes
        target.reserved += 1
        credit = epoch, serial
        expires_at = None if ttl is None else state.now + ttl
        permit = state.permits[credit] = Permit(
            credit, lease, edge, message_id or f"m{epoch}.{serial}", size_bytes, expires_at
        )
        return Applied(permit)

    @operation(
        Right.SendPermit,
        Effect.SendNonAuthoritative,
        guards="StaleEpochOrEdge StaleLease EnvelopeMismatch HopBudgetExceeded CreditAlreadySpent",
        failures="AttemptBudgetExceeded TtlExpired",
        cost="the permit; up to the attempt budget of transport attempts",
        replay=Replay.QueryFirst,
        trace="flow_id target_flow_id event_epoch topology_generation credit_id message_id",
    )
    def diffuse_send(
        self,
        lease: Lease,
        permit: Permit,
        payload: Value,
        epoch: int | None = None,
        message_id: str | None = None,
        size_bytes: int | None = None,
        label: Label | None = None,
    ) -> Result[Message]:
        """Moves the permit's credit from reserved to spent, stamps the envelope and queues the
        message. An epoch, message id or size that is given must be the permit's."""
        state, credit = self.state, permit.credit
        if refusal := self._entitled(lease, SEND_PERMIT):
            return refusal
        if (pool := state.epochs.get(credit[0])) is None or not self._admitted(permit.edge):
            return Rejected(Code.StaleEpochOrEdge)
        flow = self._holder(lease)
        if flow is None or (permit.lease is not lease and not self._holder(permit.lease)):
            return Rejected(Code.StaleLease)
        if (
            permit.lease.flow != lease.flow
            or (epoch is not None and epoch != credit[0])
            or (message_id is not None and message_id != permit.message_id)
            or (size_bytes is not None and size_bytes != permit.size_bytes)
        ):
            return Rejected(Code.EnvelopeMismatch)
        if (hop := flow.stamps.get(credit[0], 0)) >= pool.max_hops:
            return Rejected(Code.HopBudgetExceeded)
        if refusal := self._unspent(permit):
            return refusal

        state.permits.pop(credit, None)
        pool.reserved -= 1
        pool.spent += 1
        pool.unsettled += 1
        return self._dispatch(Message(permit, payload, hop, flow.state_version, flow.scope, label))

    @operation(
        Right.SendPermit,
        Effect.SendReserve,
        guards="StaleLease EnvelopeMismatch CreditAlreadySpent",
        cost="the permit",
        replay=Replay.NonReplayable,
        trace="flow_id event_epoch credit_id",
    )
    def diffuse_cancel(self, lease: Lease, permit: Permit) -> Result[None]:
        """Burns the permit's credit and frees its slot, even if its edge has gone stale."""
        if refusal := self._acting(lease, SEND_PERMIT):
            return refusal
        if permit.lease.flow != lease.flow:
            return Rejected(Code.EnvelopeMismatch)
        if self.state.permits.get(permit.credit) is not permit:
            return Rejected(Code.CreditAlreadySpent)
        self._burn(permit)
        return DONE

    @operation(
        None,
        Effect.TraceAudit,
        Effect.SendNonAuthoritative,
        guards="NotFound",
        replay=Replay.Idempotent,
        trace="event_epoch credit_id",
    )
    def diffuse_query(self, permit: Permit) -> Result[PermitState]:
        """Says what became of the permit's credit, and finishes a dispatch that was in doubt."""
        state, (epoch, serial) = self.state, permit.credit
        pool = state.epochs.get(epoch) or state.closed_epochs.get(epoch)
        if pool is None or not 0 <= serial < pool.credit - pool.unspent:
            return Rejected(Code.NotFound)
        if (transit := state.in_transit.get(permit.credit)) and transit.due is None:
            self._finish_dispatch(transit.message)
        if permit.credit in state.permits:
            return Applied(PermitState.Reserved)
        return Applied(PermitState.Burned if pool.was_burned(serial) else PermitState.Spent)

    @operation(
        None,
        Effect.WriteOwnedState,
        guards="StaleLease EpochQuiescent NoSender",
        waits="MailboxEmpty",
        cost="one obligation, until the acknowledgement",
        replay=Replay.NonReplayable,
        trace="flow_id event_epoch credit_id message_id",
    )
    def diffuse_receive(self, lease: Lease, epoch: int | None = None) -> Result[Message]:
        """Takes the oldest message, of any epoch, and holds it as an obligation. The last two
        guards apply only to an empty mailbox: they end a wait that nothing else could end."""
        if (flow := self._holder(lease)) is None:
            return Rejected(Code.StaleLease)
        if flow.queue:
            message = flow.queue.pop(0)
            flow.hold(message)
            return Applied(message)
        pool = self._live(epoch)
        if epoch is not None and (pool is None or (pool.sealed and pool.drained)):
            return Rejected(Code.EpochQuiescent)
        if not flow.senders:
            return Rejected(Code.NoSender)
        return Pending(Wait.MailboxEmpty, may_sleep=not flow.held)

    @operation(
        None,
        Effect.SendAcknowledge,
        guards="StaleLease",
        replay=Replay.Idempotent,
        trace="flow_id event_epoch credit_id",
    )
    def diffuse_ack(self, lease: Lease, message: Message) -> Result[bool]:
        """Ends the obligation, and says whether there was one. No credit comes back."""
        if (flow := self._holder(lease)) is None:
            return Rejected(Code.StaleLease)
        credit = message.permit.credit
        if credit not in flow.held:
            return Applied(False)
        flow.release(credit)
        self.state.epochs[credit[0]].unsettled -= 1
        return Applied(True)

    def _may_originate(self, lease: Lease, edge: Edge | None, epoch: int | None) -> Rejected | None:
        if refusal := self._entitled(lease, SEND_RESERVE):
            return refusal
        if (pool := self._live(epoch)) is None or edge is None or not self._admitted(edge):
            return Rejected(Code.StaleEpochOrEdge)
        if (flow := self._holder(lease)) is None:
            return Rejected(Code.StaleLease)
        if edge.source != lease.flow:
            return Rejected(Code.EnvelopeMismatch)
        if pool.sealed and epoch not in flow.stamps:
            return Rejected(Code.EpochSealed)
        return None

    def _unspent(self, permit: Permit) -> Rejected | None:
        if self.state.permits.get(permit.credit) is not permit:
            return Rejected(Code.CreditAlreadySpent)
        return None

    def _full(self, flow: Flow) -> bool:
        return len(flow.queue) + flow.reserved >= self.limits.mailbox_depth

    def _burn(self, permit: Permit) -> Epoch:
        state, (epoch, serial) = self.state, permit.credit
        del state.permits[permit.credit]
        state.flows[permit.edge.target].reserved -= 1
        state.epochs[epoch].burn(serial)
        return state.epochs[epoch]
