"""The invariants as the model checker sees them: in the states before and after each step.

They look at what is really in the tables, and never at the counters that the guards rely on.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

from ..declare import OPERATIONS
from ..handles import Capability, CreditId, Edge, Lease
from ..invariants import Invariant
from ..records.commit import BranchState, Decision, Proposal
from ..records.device import HostVisible, JobState
from ..records.effects import Delivery
from ..records.redundancy import Comparison, LocalOutcome
from ..results import Applied, Failed, Pending, Rejected, Result
from ..state import State
from .moves import Move, Violated

REFUSAL_CHANGES_NOTHING, OUTCOME_IS_DECLARED = "RefusalChangesNothing", "OutcomeIsDeclared"

_DECLARED = {
    name.lower(): {Rejected: it.rejections, Pending: it.waits, Failed: it.failures}
    for name, it in OPERATIONS.items()
}


def check_step(
    before: State, move: Move, result: Result[Any], after: State, *, changed: bool
) -> None:
    if isinstance(result, Rejected | Pending | Failed):
        why = result.wait if isinstance(result, Pending) else result.code
        if why not in _DECLARED[move.method][type(result)]:
            raise Violated(OUTCOME_IS_DECLARED)
        if not isinstance(result, Failed):
            if changed:
                raise Violated(REFUSAL_CHANGES_NOTHING)
            return
    value = result.value if isinstance(result, Applied) else None
    for invariant, holds in _PROPERTIES:
        if not holds(before, move, value, after):
            raise Violated(invariant.name)


def _messages(state: State) -> Iterator[CreditId]:
    for flow in state.flows.values():
        for message in (*flow.queue, *flow.held.values()):
            yield message.permit.credit
    yield from state.in_transit


def _new_decisions(before: State, after: State) -> list[Decision]:
    return [it for slot, it in after.decisions.items() if before.decisions.get(slot) != it]


def _credit_is_conserved(before: State, move: Move, value: object, after: State) -> bool:
    if not after.epochs:
        return True
    messages = list(_messages(after))
    if len({*messages, *after.permits}) < len(messages) + len(after.permits):
        return False
    permits = Counter(epoch for epoch, _ in after.permits)
    for epoch, now in after.epochs.items():
        then = before.epochs.get(epoch, now)
        if not (
            now.unspent + now.reserved + now.spent + now.burned == now.credit == then.credit
            and now.reserved == permits[epoch]
            and 0 <= now.unspent <= then.unspent
            and now.spent >= then.spent
            and now.burned >= then.burned
        ):
            return False
    return True


def _authority_suffices(before: State, move: Move, value: object, after: State) -> bool:
    caller, right = move.operands[0], OPERATIONS[move.method.upper()].right
    if isinstance(caller, Lease):
        return right is None or right in before.flows[caller.flow].rights
    if not isinstance(caller, Capability):
        return right is None
    needed, touched = {right} - {None}, {it.proposal.domain for it in _new_decisions(before, after)}
    if isinstance(value, Capability):
        needed, touched = value.rights, {value.scope}
    elif isinstance(value, Lease):
        touched = {value.flow}
        if move.method == "flow_open":
            needed |= after.flows[value.flow].rights
    return (
        before.capabilities.get(caller.id) is caller
        and needed <= caller.rights
        and (caller.scope is None or (touched <= {caller.scope} and before.epochs == after.epochs))
    )


def _generations_are_current(before: State, move: Move, value: object, after: State) -> bool:
    handles, generations = list(move.operands), before.authority_generations
    if move.method == "diffuse_send":
        handles += move.operands[1].lease, move.operands[1].edge
    for decision in _new_decisions(before, after):
        handles.append(decision.proposal.proposer)
        if decision.generation != generations.get(decision.proposal.domain, 1):
            return False
    for it in handles:
        if isinstance(it, Lease):
            if before.flows[it.flow].lease != it:
                return False
        elif isinstance(it, Edge):
            if before.edges.get((it.source, it.target)) != it:
                return False
        elif isinstance(it, Capability) and it.generation != generations.get(it.scope, 1):
            return False
    return True


def _witnesses_are_independent(before: State, move: Move, value: object, after: State) -> bool:
    if not isinstance(value, Comparison | LocalOutcome):
        return True
    plan = after.rounds[move.operands[1]].plan
    enough = isinstance(value, Comparison) or len(value.witnesses) >= plan.witnesses
    return enough and all(
        getattr(one.origin, member) != getattr(other.origin, member)
        for one, other in combinations(value.witnesses, 2)
        for member in ("lineage", *plan.independent_in)
    )


def _published_was_validated(before: State, move: Move, value: object, after: State) -> bool:
    if not move.method.startswith("commit"):
        return before.cells == after.cells and before.decisions == after.decisions
    for new in _new_decisions(before, after):
        overwritten = any(
            read.covers(key) and earlier.sequence > read.version
            for earlier in before.decisions.values()
            for key, _ in earlier.proposal.writes
            for read in new.proposal.reads
        )
        taken = (new.proposal.domain, new.proposal.commit_key) in before.decisions
        if overwritten or taken or not before.proposals.get(new.proposal):
            return False
    serial = sorted(after.decisions.values(), key=lambda decision: decision.sequence)
    return after.cells == {
        (decision.proposal.domain, key): written
        for decision in serial
        if decision.sequence <= after.published.get(decision.proposal.domain, 0)
        for key, written in decision.proposal.writes
    }


def _effects_follow_commits(before: State, move: Move, value: object, after: State) -> bool:
    return all(
        (decision := after.decisions.get((record.domain, record.commit_key))) is not None
        and decision.sequence <= after.published.get(record.domain, 0)
        for record in after.outbox.values()
    )


def _closed_epochs_are_empty(before: State, move: Move, value: object, after: State) -> bool:
    closed = after.closed_epochs
    return not closed or (
        all(epoch.sealed for epoch in closed.values())
        and not any(epoch in closed for epoch, _ in (*after.permits, *_messages(after)))
    )


def _doubts_come_first(before: State, move: Move, value: object, after: State) -> bool:
    for key, then in before.outbox.items():
        now = after.outbox[key]
        unsure = then.delivery is Delivery.InDoubt and not (then.deduplicated and now.deduplicated)
        if now.attempts > then.attempts and (unsure or then.delivery is Delivery.Delivered):
            return False
    for transit in before.in_transit.values():
        drawing = move.method in ("diffuse", "diffuse_reserve")
        if transit.due is None and drawing and move.operands[0].flow == transit.message.source:
            return False
    return not any(
        new.proposal.commit_key != key and new.proposal.proposer.flow == doubted.proposer.flow
        for (_, key), doubted in before.doubts.items()
        for new in _new_decisions(before, after)
    )


def _lineage_stands(before: State, move: Move, value: object, after: State) -> bool:
    unseen = [decision.proposal.branch for decision in after.decisions.values()]
    unseen += [value.branch] if isinstance(value, Proposal) else []
    seen: set[int] = set()
    while unseen:
        seen.add(branch := unseen.pop())
        if after.branches[branch].state in (BranchState.Invalidated, BranchState.Aborted):
            return False
        unseen += after.branches[branch].parents - seen
    return True


def _buffers_are_valid(before: State, move: Move, value: object, after: State) -> bool:
    if not isinstance(value, HostVisible):
        return True
    job = before.jobs[value.job]
    return job.state is JobState.Complete and not job.released


_PROPERTIES: tuple[tuple[Invariant, Callable[[State, Move, object, State], bool]], ...] = (
    (Invariant.NoStaleGenerationWrite, _generations_are_current),
    (Invariant.NoAuthorityEscalation, _authority_suffices),
    (Invariant.NoCreditDuplication, _credit_is_conserved),
    (Invariant.NoR1AsIndependentWitness, _witnesses_are_independent),
    (Invariant.NoUnvalidatedPublish, _published_was_validated),
    (Invariant.NoExternalEffectBeforeCommit, _effects_follow_commits),
    (Invariant.NoFalseEpochQuiescence, _closed_epochs_are_empty),
    (Invariant.QueryUnknownBeforeUnsafeRetry, _doubts_come_first),
    (Invariant.PreservedDependencyAfterSpecInvalidation, _lineage_stands),
    (Invariant.NoUseAfterGPUBufferRelease, _buffers_are_valid),
)
