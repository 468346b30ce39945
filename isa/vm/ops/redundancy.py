"""The redundancy family: copies of a candidate are one candidate, and never a second witness."""

from functools import reduce
from itertools import combinations, groupby
from operator import add

from msgspec.structs import replace

from ..declare import Level, Replay, operation
from ..handles import Edge, Label, Lease, Message, Mode, Value
from ..records.commit import Tentative
from ..records.redundancy import (
    Candidate,
    Combine,
    Comparison,
    Delta,
    LocalOutcome,
    Manifest,
    Origin,
    Plan,
    Round,
    SealedOutcome,
    Verdict,
    Witness,
)
from ..results import Applied, Code, Pending, Rejected, Result, Wait
from ..rights import Effect, Right
from ..values import digest
from .commit import Commit, lineage_of
from .fused import FUSED_SEND_GUARDS, Fused

MAX_CANDIDATES = 12
"""In one round. Finding the most that are independent takes time exponential in this."""

_FOLDS = {Combine.Add: add, Combine.Max: max, Combine.Min: min, Combine.Overwrite: min}


class Redundancy(Commit, Fused):
    @operation(
        Right.ReconcileLocal,
        Effect.ReconcileLocal,
        guards="StaleLease OutOfRange AlreadyOpen",
        cost="one round",
        replay=Replay.Idempotent,
        trace="flow_id",
    )
    def redundancy_plan(
        self,
        lease: Lease,
        result_id: str,
        mode: Mode,
        witnesses: int | None = None,
        independent_in: tuple[str, ...] = ("seed", "failure_domain"),
        parts: int | None = None,
        manifest: Manifest | None = None,
    ) -> Result[Plan]:
        """Opens a round for a result. Only R2 asks for more than one witness (two by default),
        and only R3 has a manifest. With `parts`, R0 or R1 merges that many candidates' deltas."""
        if refusal := self._acting(lease, Right.ReconcileLocal):
            return refusal
        allowed = range(2, MAX_CANDIDATES + 1) if mode == Mode.R2 else range(1, 2)
        witnesses = allowed[0] if witnesses is None else witnesses
        mergeable = range(1, MAX_CANDIDATES + 1) if mode in (Mode.R0, Mode.R1) else ()
        if (
            witnesses not in allowed
            or parts not in (None, *mergeable)
            or (mode == Mode.R3) != (manifest is not None)
            or not set(independent_in) <= set(Origin.__struct_fields__)
        ):
            return Rejected(Code.OutOfRange)
        plan = Plan(result_id, Mode(mode), witnesses, tuple(independent_in), parts, manifest)
        if self.state.rounds.setdefault(result_id, Round(plan)).plan != plan:
            return Rejected(Code.AlreadyOpen)
        return Applied(plan)

    @operation(
        Right.ReconcileLocal,
        Effect.ReconcileLocal,
        guards="StaleLease WrongType NotFound BranchInvalidated NotSealed CorruptPayload "
        "ConflictingCandidate RoundSealed OutOfRange",
        cost="one candidate, if it is new",
        replay=Replay.Idempotent,
        trace="flow_id candidate_id",
    )
    def message_register(self, lease: Lease, offer: Message | Candidate) -> Result[bool]:
        """Enters the candidate in a message that the flow holds, or one of its own, and says
        whether it is new. A candidate id or message id that is known adds nothing."""
        if refusal := self._acting(lease, Right.ReconcileLocal):
            return refusal
        candidate = offer.payload if isinstance(offer, Message) else offer
        if not isinstance(candidate, Candidate):
            return Rejected(Code.WrongType)
        carried: set[tuple[str, str]] = set()
        if isinstance(offer, Message):
            if self.state.flows[lease.flow].held.get(offer.permit.credit) != offer:
                return Rejected(Code.NotFound, "the flow does not hold the message")
            carried.add((offer.permit.message_id, candidate.candidate_id))
        if (record := self.state.rounds.get(candidate.result_id)) is None:
            return Rejected(Code.NotFound, "the result has no plan")
        if refusal := self._writable(candidate.value) or self._fits(record.plan, candidate.value):
            return refusal
        entered = replace(
            record, candidates=record.candidates | {candidate}, carried=record.carried | carried
        )
        ids = {each.candidate_id for each in entered.candidates}
        if len(ids) < len(entered.candidates) or len(dict(entered.carried)) < len(entered.carried):
            return Rejected(Code.ConflictingCandidate)
        if new := candidate not in record.candidates:
            if record.sealed:
                return Rejected(Code.RoundSealed)
            if len(ids) > MAX_CANDIDATES:
                return Rejected(Code.OutOfRange)
            entered = replace(entered, selected=None)
        self.state.rounds[candidate.result_id] = entered
        return Applied(new)

    @operation(
        Right.ReconcileLocal,
        Effect.VerifyLocal,
        guards="StaleLease NotFound",
        cost="a comparison of every pair of origins",
        replay=Replay.Pure,
        trace="flow_id",
    )
    def reconcile_compare(self, lease: Lease, result_id: str) -> Result[Comparison]:
        """Counts independent origins and compares values. The order of arrival plays no part."""
        return self._in_round(lease, result_id) or Applied(
            self._compare(self.state.rounds[result_id])
        )

    @operation(
        Right.ReconcileLocal,
        Effect.ReconcileLocal,
        guards="StaleLease NotFound Conflict NonCommutingDeltas",
        waits="RequiredEvidenceOutstanding",
        replay=Replay.Idempotent,
        trace="flow_id",
    )
    def reconcile_select(self, lease: Lease, result_id: str) -> Result[LocalOutcome]:
        """Takes the agreed value, or merges deltas that commute. A new candidate undoes it."""
        if refusal := self._in_round(lease, result_id):
            return refusal
        record = self.state.rounds[result_id]
        comparison = self._compare(record)
        if comparison.verdict is Verdict.Conflict:
            return Rejected(Code.NonCommutingDeltas if record.plan.parts else Code.Conflict)
        if comparison.verdict is Verdict.NeedsFurtherEvidence:
            return Pending(Wait.RequiredEvidenceOutstanding)
        values = [candidate.value for candidate in _in_order(record)]
        # A tentative value stays tentative: its branch is the only way to read it.
        tentative = (value for value in values if isinstance(value, Tentative))
        value = _merged(values) if record.plan.parts else next(tentative, values[0])
        branches = frozenset().union(*map(lineage_of, values))
        outcome = LocalOutcome(result_id, value, comparison.witnesses, branches)
        self.state.rounds[result_id] = replace(record, selected=outcome)
        return Applied(outcome)

    @operation(
        Right.ReconcileLocal,
        Effect.ReconcileLocal,
        guards="StaleLease NotFound",
        waits="RequiredEvidenceOutstanding",
        replay=Replay.Idempotent,
        trace="flow_id",
    )
    def reconcile_seal(self, lease: Lease, result_id: str) -> Result[SealedOutcome]:
        """Freezes the round on its selected outcome. Nothing is committed by this."""
        if refusal := self._in_round(lease, result_id):
            return refusal
        record = self.state.rounds[result_id]
        if record.selected is None:
            return Pending(Wait.RequiredEvidenceOutstanding)
        self.state.rounds[result_id] = replace(record, sealed=True)
        return Applied(SealedOutcome(record.selected))

    @operation(
        Right.ReconcileLocal,
        Effect.ReconcileLocal,
        guards="StaleLease NotFound",
        waits="RequiredEvidenceOutstanding",
        replay=Replay.Pure,
        trace="flow_id",
    )
    def reconcile_export(self, lease: Lease, result_id: str) -> Result[SealedOutcome]:
        """Hands a sealed outcome, with its witnesses and lineage, to the flow that asks."""
        if refusal := self._in_round(lease, result_id):
            return refusal
        record = self.state.rounds[result_id]
        if record.selected is None or not record.sealed:
            return Pending(Wait.RequiredEvidenceOutstanding)
        return Applied(SealedOutcome(record.selected))

    @operation(
        Right.SendReserve,
        Effect.ReconcileLocal,
        Effect.SendReserve,
        Effect.SendNonAuthoritative,
        level=Level.Alias,
        guards=f"AlreadyOpen {FUSED_SEND_GUARDS}",
        waits="MailboxFull",
        failures="AttemptBudgetExceeded",
        cost="one credit a route",
        replay=Replay.QueryFirst,
    )
    def replicate(
        self, lease: Lease, routes: tuple[Edge, ...], epoch: int, candidate: Candidate
    ) -> Result[tuple[Message, ...]]:
        """REDUNDANCY_PLAN for R1, then DIFFUSE of one logical message along each route. It stops
        at the first step that is not applied; the copies before it stay sent."""
        planned = self.redundancy_plan(lease, candidate.result_id, Mode.R1)
        if not isinstance(planned, Applied):
            return planned
        label = Label(
            candidate.result_id, candidate.candidate_id, candidate.origin.lineage, Mode.R1
        )
        message_id = f"{candidate.result_id}/{candidate.candidate_id}"
        copies: list[Message] = []
        for route in routes:
            sent = self.diffuse(lease, route, epoch, candidate, message_id=message_id, label=label)
            if not isinstance(sent, Applied):
                return sent
            copies.append(sent.value)
        return Applied(tuple(copies))

    @operation(
        Right.ReconcileLocal,
        Effect.ReconcileLocal,
        Effect.VerifyLocal,
        level=Level.Alias,
        guards="StaleLease NotFound Conflict NonCommutingDeltas",
        waits="RequiredEvidenceOutstanding",
        replay=Replay.Idempotent,
    )
    def reconcile(self, lease: Lease, result_id: str) -> Result[SealedOutcome]:
        """RECONCILE_SELECT, then RECONCILE_SEAL."""
        selected = self.reconcile_select(lease, result_id)
        return self.reconcile_seal(lease, result_id) if isinstance(selected, Applied) else selected

    @operation(
        Right.ReconcileLocal,
        Effect.ReconcileLocal,
        Effect.VerifyLocal,
        level=Level.Alias,
        guards="StaleLease WrongType NotFound BranchInvalidated NotSealed CorruptPayload "
        "ConflictingCandidate RoundSealed OutOfRange",
        replay=Replay.Idempotent,
    )
    def verify(self, lease: Lease, candidate: Candidate) -> Result[Comparison]:
        """MESSAGE_REGISTER of the flow's own candidate, then RECONCILE_COMPARE."""
        entered = self.message_register(lease, candidate)
        if not isinstance(entered, Applied):
            return entered
        return self.reconcile_compare(lease, candidate.result_id)

    def _in_round(self, lease: Lease, result_id: str) -> Rejected | None:
        missing = None if result_id in self.state.rounds else Rejected(Code.NotFound)
        return self._acting(lease, Right.ReconcileLocal) or missing

    def _fits(self, plan: Plan, value: Value) -> Rejected | None:
        if isinstance(value, SealedOutcome) or (plan.parts and not isinstance(value, Delta)):
            return Rejected(Code.WrongType)
        if plan.manifest and digest(self._value_of(value)) != plan.manifest.payload_digest:
            return Rejected(Code.CorruptPayload)
        return None

    def _independent(self, plan: Plan, one: Origin, other: Origin) -> bool:
        pairs = [(getattr(one, it), getattr(other, it)) for it in ("lineage", *plan.independent_in)]
        return all(None not in pair and pair[0] != pair[1] for pair in pairs)

    def _compare(self, record: Round) -> Comparison:
        plan, candidates = record.plan, _in_order(record)
        independent = next(
            group
            for size in range(len(candidates), -1, -1)
            for group in combinations(candidates, size)
            if all(self._independent(plan, a.origin, b.origin) for a, b in combinations(group, 2))
        )
        values = [self._value_of(candidate.value) for candidate in candidates]
        agree = _commute(values) if plan.parts else len(set(map(digest, values))) <= 1
        if not agree:
            return Comparison(Verdict.Conflict, len(candidates), len(independent), ())
        if len(independent) < plan.witnesses or len(candidates) < (plan.parts or 1):
            return Comparison(Verdict.NeedsFurtherEvidence, len(candidates), len(independent), ())
        witnesses = tuple(Witness(each.candidate_id, each.origin) for each in independent)
        return Comparison(Verdict.Agreed, len(candidates), len(independent), witnesses)


def _in_order(record: Round) -> list[Candidate]:
    return sorted(record.candidates, key=lambda candidate: candidate.candidate_id)


def _by_key(values: list[Value]) -> list[list[Delta]]:
    deltas = sorted((it for it in values if isinstance(it, Delta)), key=lambda delta: delta.key)
    return [list(group) for _, group in groupby(deltas, key=lambda delta: delta.key)]


def _commute(values: list[Value]) -> bool:
    return all(
        a == b or a.combine == b.combine != Combine.Overwrite
        for deltas in _by_key(values)
        for a, b in combinations(deltas, 2)
    )


def _merged(values: list[Value]) -> tuple[Delta, ...]:
    """One delta a key. Overwrites that commute are equal, so any of them will do."""
    return tuple(
        replace(same[0], amount=reduce(_FOLDS[same[0].combine], (it.amount for it in same)))
        for same in _by_key(values)
    )
