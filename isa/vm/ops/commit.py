"""The commit family: an authority decides once for each key, in one serial order a domain."""

from collections.abc import Mapping

from msgspec.structs import replace

from ..declare import Replay, operation
from ..handles import Capability, Lease, Name, Value
from ..records.commit import BranchState, Committed, Decision, Proposal, Tentative, Validated
from ..records.device import BufferLease, DeviceEvent, JobState
from ..records.environment import Fault
from ..records.redundancy import LocalOutcome, SealedOutcome, Shard
from ..results import Applied, Code, Pending, Rejected, Result, Unknown, Wait
from ..rights import Effect, Right
from ..values import digest
from .speculation import BRANCH_GUARDS, Speculation

_FRESHNESS = "StaleLease BranchInvalidated BranchNotOpen DeviceFailed StaleSnapshot"


class Commit(Speculation):
    @operation(
        Right.CommitPropose,
        Effect.CommitPropose,
        guards=f"{BRANCH_GUARDS} WrongType NotSealed WrongDomain ConflictingProposal QueryFirst",
        cost="one proposal",
        replay=Replay.Idempotent,
        trace="flow_id branch_id domain commit_key",
    )
    def commit_propose(
        self, lease: Lease, branch: int, commit_key: str, writes: Mapping[str, Value]
    ) -> Result[Proposal]:
        """Proposes to write plain values, tentative ones or sealed outcomes under a stable key.
        The branch takes on their lineage."""
        state = self.state
        if refusal := self._working_in(lease, Right.CommitPropose, branch):
            return refusal
        ordered = sorted(writes.items())
        for _, value in ordered:
            if refusal := self._writable(value):
                return refusal
        sources = {source for value in writes.values() for source in lineage_of(value)}
        if refusal := self._may_depend(branch, sources):
            return refusal
        plain = tuple(
            (key, self._value_of(it.outcome.value if isinstance(it, SealedOutcome) else it))
            for key, it in ordered
        )
        domain = state.branches[branch].domain
        reads = frozenset().union(*(state.branches[each].reads for each in (branch, *sources)))
        proposal = Proposal(domain, commit_key, digest(plain), lease, branch, reads, plain)
        if refusal := self._no_rival(proposal) or self._no_doubt(proposal):
            return refusal
        state.proposals.setdefault(proposal, None)
        self._depend(branch, sources)
        return Applied(proposal)

    @operation(
        Right.CommitValidate,
        Effect.CommitValidate,
        guards=f"WrongType NotFound {_FRESHNESS}",
        waits="DeviceBusy",
        cost="a look at every read",
        replay=Replay.Idempotent,
        trace="authority_generation domain commit_key",
    )
    def commit_validate(self, authority: Capability, proposal: Proposal) -> Result[Validated]:
        """Checks the proposer's lease, the lineage and every read, as they are now."""
        domain = proposal.domain if isinstance(proposal, Proposal) else authority.scope
        if refusal := self._authorize(authority, Right.CommitValidate, domain):
            return refusal
        if not isinstance(proposal, Proposal):
            return Rejected(Code.WrongType)
        if proposal not in self.state.proposals:
            return Rejected(Code.NotFound)
        if obstacle := self._fresh(proposal):
            return obstacle
        generation = self.state.proposals[proposal] = self.authority_generation(domain)
        return Applied(Validated(proposal, generation))

    @operation(
        Right.CommitArbitrate,
        Effect.CommitArbitrate,
        guards=f"ConflictingProposal NotValidated StaleAuthority QueryFirst {_FRESHNESS}",
        waits="DeviceBusy",
        cost="a look at every read; one place in the serial order",
        replay=Replay.QueryFirst,
        trace="authority_generation domain commit_key",
    )
    def commit_decide(self, authority: Capability, validated: Validated) -> Result[Decision]:
        """Validates again and decides, in one step; a key that is decided returns its decision.
        The capability must name the domain, so that rotating the domain fences it."""
        state = self.state
        domain = validated.proposal.domain if isinstance(validated, Validated) else authority.scope
        if refusal := self._authorize(authority, Right.CommitArbitrate, domain):
            return refusal
        if authority.scope is None:
            return Rejected(Code.Unauthorized, "delegate a capability for the domain")
        if not isinstance(validated, Validated):
            return Rejected(Code.NotValidated)
        proposal = validated.proposal
        slot = proposal.domain, proposal.commit_key
        if refusal := self._no_rival(proposal):
            return refusal
        if slot not in state.decisions:
            if state.proposals.get(proposal) != validated.generation:
                return Rejected(Code.NotValidated)
            if obstacle := (
                self._current_generation(domain, validated.generation)
                or self._no_doubt(proposal)
                or self._still_fresh(proposal)
            ):
                return obstacle

        lost = self._strikes(Fault.RequestLost)
        if not lost and slot not in state.decisions:
            self._decide(proposal, validated.generation)
        if lost or self._strikes(Fault.ReplyLost):
            state.doubts[slot] = proposal
            return Unknown("COMMIT_QUERY", proposal.commit_key)
        state.doubts.pop(slot, None)
        return Applied(state.decisions[slot])

    @operation(
        Right.CommitPropose,
        Effect.TraceAudit,
        guards="StaleLease",
        replay=Replay.Idempotent,
        trace="domain commit_key",
    )
    def commit_query(
        self, asker: Lease | Capability, domain: Name, commit_key: str
    ) -> Result[Decision | None]:
        """Returns the key's decision, or None if there is none. Either ends the doubt about it."""
        if refusal := self._either(asker, Right.CommitPropose, domain):
            return refusal
        self.state.doubts.pop((domain, commit_key), None)
        return Applied(self.state.decisions.get((domain, commit_key)))

    @operation(
        Right.PublishCommitted,
        Effect.PublishCommitted,
        guards="NotCommitted QueryFirst",
        waits="EarlierCommitUnpublished",
        replay=Replay.Idempotent,
        trace="authority_generation domain commit_key",
    )
    def commit_publish(self, authority: Capability, decision: Decision) -> Result[Committed]:
        """Makes the decision's writes visible, all at once and in the order of deciding."""
        state = self.state
        domain = decision.proposal.domain if isinstance(decision, Decision) else authority.scope
        if refusal := self._authorize(authority, Right.PublishCommitted, domain):
            return refusal
        if not isinstance(decision, Decision):
            return Rejected(Code.NotCommitted, f"a {type(decision).__name__} is no decision")
        if refusal := self._decided(decision):
            return refusal
        proposal = decision.proposal
        if (proposal.domain, proposal.commit_key) in state.doubts:
            return Rejected(Code.QueryFirst)
        turn = state.published.get(proposal.domain, 0) + 1
        if decision.sequence > turn:
            return Pending(Wait.EarlierCommitUnpublished)
        if decision.sequence == turn:
            state.published[proposal.domain] = turn
            state.cells.update({(proposal.domain, key): value for key, value in proposal.writes})
        return Applied(Committed(proposal.domain, proposal.commit_key, decision.sequence))

    def _writable(self, value: Value) -> Rejected | None:
        match value:
            case DeviceEvent() | BufferLease() | Shard():
                return Rejected(Code.WrongType, f"a {type(value).__name__} is no value")
            case LocalOutcome():
                return Rejected(Code.NotSealed)
            case SealedOutcome(outcome):
                record = self.state.rounds.get(outcome.result_id)
                genuine = record and record.sealed and record.selected == outcome
                return None if genuine else Rejected(Code.NotSealed)
            case Tentative():
                return self._known(value)
            case _:
                return None

    def _no_rival(self, proposal: Proposal) -> Rejected | None:
        decision = self.state.decisions.get((proposal.domain, proposal.commit_key))
        if decision and decision.proposal.digest != proposal.digest:
            return Rejected(Code.ConflictingProposal)
        return None

    def _no_doubt(self, proposal: Proposal) -> Rejected | None:
        """A retry may have been recomputed, so any new key from the same flow counts as one."""
        for (domain, key), doubted in sorted(self.state.doubts.items(), key=lambda it: it[0][1]):
            same_flow = doubted.proposer.flow == proposal.proposer.flow
            retry = same_flow or doubted.digest == proposal.digest
            if retry and domain == proposal.domain and key != proposal.commit_key:
                return Rejected(Code.QueryFirst, key)
        return None

    def _fresh(self, proposal: Proposal) -> Rejected | Pending | None:
        state = self.state
        if not self._holder(proposal.proposer):
            return Rejected(Code.StaleLease)
        if refusal := self._still_open(proposal.branch):
            return refusal
        ancestry = self._ancestry(proposal.branch)
        jobs = [state.jobs[job] for each in ancestry for job in state.branches[each].jobs]
        unfinished = [job for job in jobs if job.state is not JobState.Complete]
        if any(job.state is JobState.Failed or job.released for job in unfinished):
            return Rejected(Code.DeviceFailed)
        stale = self._unchanged(proposal.domain, proposal.reads)
        return stale or (Pending(Wait.DeviceBusy) if unfinished else None)

    _still_fresh = _fresh
    """The same guard at the moment of decision, named apart so that its need can be shown."""

    def _decided(self, decision: Decision) -> Rejected | None:
        slot = decision.proposal.domain, decision.proposal.commit_key
        return None if self.state.decisions.get(slot) == decision else Rejected(Code.NotCommitted)

    def _decide(self, proposal: Proposal, generation: int) -> None:
        state, domain = self.state, proposal.domain
        sequence = state.decided[domain] = state.decided.get(domain, 0) + 1
        state.decisions[domain, proposal.commit_key] = Decision(proposal, generation, sequence)
        state.written.update({(domain, key): sequence for key, _ in proposal.writes})
        for each in self._ancestry(proposal.branch):
            record = state.branches[each]
            if each == proposal.branch:
                state.branches[each] = replace(record, state=BranchState.Committed)
            elif record.state is BranchState.Open:
                state.branches[each] = replace(record, state=BranchState.Pinned)


def lineage_of(value: Value) -> frozenset[int]:
    match value:
        case Tentative():
            return frozenset({value.branch})
        case SealedOutcome(outcome):
            return outcome.branches
        case _:
            return frozenset()
