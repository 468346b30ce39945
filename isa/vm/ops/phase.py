"""The phase family: typed signals about a flow's progress, which confer no right."""

from ..declare import Replay, operation
from ..handles import Lease, Name, Value
from ..records.phase import PHASE_SCHEMAS, PhaseEvidence
from ..results import Applied, Code, Pending, Rejected, Result, Wait
from ..rights import Effect, Right
from .authority import Authority


class Phases(Authority):
    @operation(
        Right.PhasePropose,
        Effect.PhasePropose,
        guards="EpochSealed BadSchema StaleLease",
        cost="one entry for each flow, epoch and kind",
        replay=Replay.NonReplayable,
        trace="flow_id event_epoch",
    )
    def phase_signal(
        self, lease: Lease, epoch: int, kind: str, payload: Value
    ) -> Result[PhaseEvidence]:
        """Replaces the flow's evidence of this kind: `readiness` takes a bool, `sync` a count,
        `causal` a tuple of ids, and `verification` a result id."""
        if refusal := self._entitled(lease, Right.PhasePropose) or self._takes_phases(epoch):
            return refusal
        if kind not in PHASE_SCHEMAS or not PHASE_SCHEMAS[kind](payload):
            return Rejected(Code.BadSchema)
        if not self._holder(lease):
            return Rejected(Code.StaleLease)
        last = self.state.phases.get(slot := (lease.flow, epoch, kind))
        sequence = last.sequence + 1 if last else 1
        evidence = PhaseEvidence(lease.flow, lease.generation, epoch, kind, payload, sequence)
        self.state.phases[slot] = evidence
        return Applied(evidence)

    @operation(
        Right.PhaseObserve,
        Effect.PhaseObserve,
        guards="StaleLease NotFound",
        replay=Replay.Pure,
        trace="flow_id event_epoch",
    )
    def phase_read(self, lease: Lease, peer: Name, epoch: int, kind: str) -> Result[PhaseEvidence]:
        """Returns the peer's latest evidence of this kind."""
        if refusal := self._acting(lease, Right.PhaseObserve):
            return refusal
        evidence = self.state.phases.get((peer, epoch, kind))
        return Applied(evidence) if evidence else Rejected(Code.NotFound)

    @operation(
        Right.PhaseObserve,
        Effect.PhaseObserve,
        guards="StaleLease BadSchema NoSuchFlow EpochSealed",
        waits="PhaseNotSignalled",
        replay=Replay.Pure,
        trace="flow_id event_epoch",
    )
    def phase_wait(
        self, lease: Lease, peer: Name, epoch: int, kind: str, after: int = 0
    ) -> Result[PhaseEvidence]:
        """Returns the peer's evidence once its sequence is past `after`. The last three guards
        end a wait for a signal that can no longer come."""
        if refusal := self._acting(lease, Right.PhaseObserve):
            return refusal
        evidence = self.state.phases.get((peer, epoch, kind))
        if evidence and evidence.sequence > after:
            return Applied(evidence)
        if kind not in PHASE_SCHEMAS:
            return Rejected(Code.BadSchema)
        if not self._open_flow(peer):
            return Rejected(Code.NoSuchFlow)
        return self._takes_phases(epoch) or Pending(Wait.PhaseNotSignalled)

    @operation(
        Right.PhaseObserve,
        Effect.PhaseObserve,
        Effect.VerifyLocal,
        guards="StaleLease StalePhase",
        replay=Replay.Pure,
        trace="flow_id",
    )
    def phase_validate(self, lease: Lease, evidence: PhaseEvidence) -> Result[PhaseEvidence]:
        """Confirms that the evidence is the latest, from a current lease, in an unclosed epoch."""
        return (
            self._acting(lease, Right.PhaseObserve) or self._latest(evidence) or Applied(evidence)
        )

    def _takes_phases(self, epoch: int) -> Rejected | None:
        pool = self.state.epochs.get(epoch)
        return Rejected(Code.EpochSealed) if pool is None or pool.sealed else None

    def _latest(self, evidence: PhaseEvidence) -> Rejected | None:
        flow = self._open_flow(evidence.flow)
        if (
            self.state.phases.get((evidence.flow, evidence.epoch, evidence.kind)) != evidence
            or evidence.epoch not in self.state.epochs
            or not (flow and flow.generation == evidence.generation)
        ):
            return Rejected(Code.StalePhase)
        return None
