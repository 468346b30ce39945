"""The effects family: nothing irreversible leaves the machine before its commit is published."""

from msgspec.structs import replace

from ..declare import Level, Replay, operation
from ..handles import Capability, Value
from ..module import Feature
from ..records.commit import Committed
from ..records.effects import Delivery, EffectRecord, Receiver, Reply
from ..results import Applied, Code, Failed, Rejected, Result, Unknown
from ..rights import Effect, Right
from .host import Host


class Effects(Host):
    receivers: dict[str, Receiver]

    @operation(
        Right.EffectEnqueue,
        Effect.EffectEnqueue,
        guards="EffectOutsideCommitDomain ConflictingEffect QueryFirst",
        cost="one entry in the outbox",
        replay=Replay.Idempotent,
        trace="domain commit_key effect_key",
    )
    def effect_enqueue(
        self,
        authority: Capability,
        committed: Committed,
        effect_key: str,
        receiver: str,
        payload: Value,
    ) -> Result[EffectRecord]:
        """Puts an effect of a published commit in the outbox, under a stable key."""
        domain = committed.domain if isinstance(committed, Committed) else authority.scope
        if refusal := self._authorize(authority, Right.EffectEnqueue, domain):
            return refusal
        if not isinstance(committed, Committed):
            return Rejected(Code.EffectOutsideCommitDomain)
        record = EffectRecord(effect_key, committed.domain, committed.commit_key, receiver, payload)
        return self._published(committed) or self._enqueue(record)

    @operation(
        Right.EffectDeliver,
        Effect.EffectDeliver,
        guards="NotFound QueryFirst AttemptBudgetExceeded",
        failures="ReceiverUnavailable",
        cost="one attempt",
        replay=Replay.QueryFirst,
    )
    def effect_deliver(self, authority: Capability, effect_key: str) -> Result[EffectRecord]:
        """EFFECT_ATTEMPT, the call to the receiver, then EFFECT_REPLY. They are two steps so that
        a crash between them is on record as a doubt."""
        receiver = self._receiver_of(effect_key)
        attempt = self.effect_attempt(
            authority, effect_key, bool(receiver and receiver.deduplicates)
        )
        if not isinstance(attempt, Applied) or attempt.value.delivery is Delivery.Delivered:
            return attempt
        reply = receiver.deliver(effect_key, attempt.value.payload) if receiver else Reply.NotTaken
        return self.effect_reply(authority, effect_key, reply)

    @operation(
        Right.EffectDeliver,
        Effect.EffectDeliver,
        guards="NotFound QueryFirst AttemptBudgetExceeded",
        cost="one attempt",
        replay=Replay.QueryFirst,
        trace="domain commit_key effect_key",
    )
    def effect_attempt(
        self, authority: Capability, effect_key: str, deduplicates: bool
    ) -> Result[EffectRecord]:
        """Puts the effect in doubt before its receiver hears of it, unless it is delivered. One
        already in doubt may be tried again only if the receiver drops repeats."""
        if refusal := self._in_outbox(authority, Right.EffectDeliver, effect_key):
            return refusal
        record = self.state.outbox[effect_key]
        if record.delivery is Delivery.Delivered:
            return Applied(record)
        if refusal := self._safe_to_repeat(record, deduplicates):
            return refusal
        if record.attempts >= self.limits.attempt_budget:
            return Rejected(Code.AttemptBudgetExceeded)
        record = self.state.outbox[effect_key] = replace(
            record,
            delivery=Delivery.InDoubt,
            attempts=record.attempts + 1,
            deduplicated=deduplicates,
        )
        return Applied(record)

    @operation(
        Right.EffectDeliver,
        Effect.EffectDeliver,
        level=Level.Environment,
        guards="NotFound",
        failures="ReceiverUnavailable",
        replay=Replay.QueryFirst,
        trace="domain commit_key effect_key",
    )
    def effect_reply(
        self, authority: Capability, effect_key: str, reply: Reply
    ) -> Result[EffectRecord]:
        """Records what the receiver said of an effect in doubt. A lost reply leaves the doubt."""
        if refusal := self._in_outbox(authority, Right.EffectDeliver, effect_key):
            return refusal
        outbox = self.state.outbox
        if outbox[effect_key].delivery is not Delivery.InDoubt:
            return Rejected(Code.NotFound, "no attempt awaits a reply")
        match Reply(reply):
            case Reply.Taken:
                outbox[effect_key] = replace(outbox[effect_key], delivery=Delivery.Delivered)
                return Applied(outbox[effect_key])
            case Reply.NotTaken:
                outbox[effect_key] = replace(outbox[effect_key], delivery=Delivery.Queued)
                return Failed(Code.ReceiverUnavailable, "deliver it again")
            case Reply.Lost:
                return Unknown("EFFECT_QUERY", effect_key)

    @operation(
        Right.EffectDeliver,
        Effect.EffectDeliver,
        guards="NotFound",
        failures="ReceiverUnavailable",
        replay=Replay.QueryFirst,
        trace="domain commit_key effect_key",
    )
    def effect_query(self, authority: Capability, effect_key: str) -> Result[EffectRecord]:
        """Returns the outbox's entry. For one in doubt, asks the receiver: then EFFECT_REPLY."""
        if refusal := self._in_outbox(authority, Right.EffectDeliver, effect_key):
            return refusal
        if (record := self.state.outbox[effect_key]).delivery is not Delivery.InDoubt:
            return Applied(record)
        receiver = self._receiver_of(effect_key)
        reply = receiver.query(effect_key) if receiver else Reply.Lost
        return self.effect_reply(authority, effect_key, reply)

    @operation(
        Right.EffectEnqueue,
        Effect.EffectEnqueue,
        level=Level.Extension,
        guards="NotFound UnsupportedRequiredOperation NotDelivered ConflictingEffect QueryFirst",
        cost="one entry in the outbox",
        replay=Replay.Idempotent,
        trace="domain commit_key effect_key",
    )
    def effect_compensate(
        self, authority: Capability, original: str, effect_key: str, payload: Value
    ) -> Result[EffectRecord]:
        """Enqueues a new effect that answers a delivered one. The original stays on record."""
        if refusal := self._in_outbox(authority, Right.EffectEnqueue, original) or self._declared(
            Feature.Compensation
        ):
            return refusal
        done = self.state.outbox[original]
        if done.delivery is not Delivery.Delivered:
            return Rejected(Code.NotDelivered)
        return self._enqueue(
            EffectRecord(effect_key, done.domain, done.commit_key, done.receiver, payload, original)
        )

    def _published(self, committed: Committed) -> Rejected | None:
        decision = self.state.decisions.get((committed.domain, committed.commit_key))
        if decision is None or decision.sequence > self.state.published.get(committed.domain, 0):
            return Rejected(Code.EffectOutsideCommitDomain)
        return None

    def _in_outbox(self, authority: Capability, right: Right, effect_key: str) -> Rejected | None:
        record = self.state.outbox.get(effect_key)
        refusal = self._authorize(authority, right, record.domain if record else authority.scope)
        return refusal or (None if record else Rejected(Code.NotFound))

    def _safe_to_repeat(self, record: EffectRecord, deduplicates: bool) -> Rejected | None:
        if record.delivery is Delivery.InDoubt and not (deduplicates and record.deduplicated):
            return Rejected(Code.QueryFirst)
        return None

    def _enqueue(self, record: EffectRecord) -> Result[EffectRecord]:
        outbox = self.state.outbox
        if known := outbox.get(record.effect_key):
            return Applied(known) if _same(known, record) else Rejected(Code.ConflictingEffect)
        for other in outbox.values():
            if other.delivery is Delivery.InDoubt and _same(other, record):
                return Rejected(Code.QueryFirst, other.effect_key)
        outbox[record.effect_key] = record
        return Applied(record)

    def _receiver_of(self, effect_key: str) -> Receiver | None:
        record = self.state.outbox.get(effect_key)
        return self.receivers.get(record.receiver) if record else None


def _same(one: EffectRecord, other: EffectRecord) -> bool:
    members = "domain", "commit_key", "receiver", "payload", "compensates"
    return all(getattr(one, member) == getattr(other, member) for member in members)
