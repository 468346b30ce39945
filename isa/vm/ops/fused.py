"""The fused forms of sending and receiving, which Xpdais runs as one instruction each."""

from ..declare import Level, Replay, operation
from ..handles import Edge, Label, Lease, Message, Value
from ..results import DONE, Applied, Code, Rejected, Result
from ..rights import Effect, Right
from .diffusion import SEND_PERMIT, Diffusion

FUSED_SEND_GUARDS = (
    "StaleEpochOrEdge StaleLease EnvelopeMismatch EpochSealed HopBudgetExceeded NoCredit "
    "ShareExceeded OutOfRange ByteBudgetExceeded DeadlineExceeded TtlExpired "
    "ControlBudgetExceeded QueryFirst"
)


class Fused(Diffusion):
    @operation(
        Right.SendReserve,
        Effect.SendReserve,
        Effect.SendNonAuthoritative,
        level=Level.Alias,
        guards=FUSED_SEND_GUARDS,
        waits="MailboxFull",
        failures="AttemptBudgetExceeded",
        cost="that of its expansion",
        replay=Replay.QueryFirst,
    )
    def diffuse(
        self,
        lease: Lease,
        edge: Edge | None,
        epoch: int | None,
        payload: Value,
        size_bytes: int = 0,
        message_id: str | None = None,
        ttl: int | None = None,
        label: Label | None = None,
    ) -> Result[Message]:
        """DIFFUSE_RESERVE, then DIFFUSE_SEND. The send's guards run before the reservation, so
        a refusal is one event and leaks no permit."""
        if refusal := self._may_send_at_once(lease, edge, epoch):
            return refusal
        reserved = self.diffuse_reserve(lease, edge, epoch, size_bytes, message_id, ttl)
        if not isinstance(reserved, Applied):
            return reserved
        return self.diffuse_send(lease, reserved.value, payload, label=label)

    @operation(
        None,
        Effect.SendAcknowledge,
        level=Level.Alias,
        guards="StaleLease",
        replay=Replay.Idempotent,
    )
    def diffuse_ack_all(self, lease: Lease) -> Result[int]:
        """DIFFUSE_ACK of every message held, oldest first. Says how many, which may be none."""
        if (flow := self._holder(lease)) is None:
            return Rejected(Code.StaleLease)
        held = list(flow.held.values())
        for message in held:
            self.diffuse_ack(lease, message)
        return Applied(len(held))

    @operation(
        None,
        Effect.SendAcknowledge,
        Effect.WriteOwnedState,
        level=Level.Alias,
        guards="StaleLease EpochQuiescent NoSender",
        waits="MailboxEmpty",
        cost="that of its expansion",
        replay=Replay.NonReplayable,
    )
    def diffuse_next(
        self, lease: Lease, epoch: int | None = None, sink: bool = False
    ) -> Result[Message | None]:
        """DIFFUSE_ACK_ALL, then DIFFUSE_RECEIVE. If something was held and the mailbox is empty,
        it is applied with no message. A `sink` acknowledges the new message too."""
        if (flow := self._holder(lease)) is None:
            return Rejected(Code.StaleLease)
        if flow.held:
            self.diffuse_ack_all(lease)
            if not flow.queue:
                return DONE
        received = self.diffuse_receive(lease, epoch)
        if sink and isinstance(received, Applied):
            self.diffuse_ack(lease, received.value)
        return received

    def _may_send_at_once(
        self, lease: Lease, edge: Edge | None, epoch: int | None
    ) -> Rejected | None:
        if refusal := self._entitled(lease, SEND_PERMIT):
            return refusal
        flow, pool = self._holder(lease), self._live(epoch)
        if epoch is None or not flow or not pool or flow.stamps.get(epoch, 0) < pool.max_hops:
            return None  # whatever else is wrong, the reservation will refuse it
        return self._may_originate(lease, edge, epoch) or Rejected(Code.HopBudgetExceeded)
