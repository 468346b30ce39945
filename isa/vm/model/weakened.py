"""Machines that are wrong on purpose, to show that the checkers can fail.

Each overrides one guard, or falls into one known trap. `Machine` has no switch for any of this,
and nothing but the model checker imports this module.
"""

from dataclasses import dataclass
from typing import Any

from ..flow import Flow
from ..handles import Edge, Lease, Message
from ..invariants import Invariant
from ..machine import Machine
from ..results import Applied, Code, Pending, Rejected, Result
from . import committing, messaging, workers
from .explore import PROGRESS, Part
from .properties import REFUSAL_CHANGES_NOTHING


@dataclass(frozen=True)
class Weakening:
    name: str
    breaks: str
    part: Part
    machine: type[Machine]


def _without(guard: str, answer: object = None) -> type[Machine]:
    """A machine whose guard always gives this answer."""
    assert hasattr(Machine, guard)
    return type("Weakened", (Machine,), {guard: lambda *operands: answer})


class _AnyLease(Machine):
    def _holder(self, lease: Lease) -> Flow | None:
        return self._open_flow(lease.flow)


class _AnyEdgeGeneration(Machine):
    def _admitted(self, edge: Edge) -> bool:
        return (edge.source, edge.target) in self.state.edges


class _ShallowInvalidation(Machine):
    def _closure(self, branch: int) -> set[int]:
        return {branch}


class _AcksTheNewMessage(Machine):
    def diffuse_next(
        self, lease: Lease, epoch: int | None = None, sink: bool = False
    ) -> Result[Message | None]:
        return super().diffuse_next(lease, epoch, True)


class _AcksOnlyOnSuccess(Machine):
    def diffuse_next(
        self, lease: Lease, epoch: int | None = None, sink: bool = False
    ) -> Result[Message | None]:
        if self.queued(lease.flow):
            return super().diffuse_next(lease, epoch, sink)
        return self.diffuse_receive(lease, epoch)


class _SendersAlwaysSleep(Machine):
    def diffuse(self, *operands: Any, **named: Any) -> Result[Message]:
        result = super().diffuse(*operands, **named)
        return Pending(result.wait) if isinstance(result, Pending) else result


class _CreditHeldByFlows(Machine):
    def diffuse(self, lease: Lease, *operands: Any, **named: Any) -> Result[Message]:
        credit, flows = self.ledger(workers.EPOCH).credit, len(self.state.flows)
        if credit - self.share(lease.flow, workers.EPOCH) >= -(-credit // flows):
            return Rejected(Code.NoCredit)
        return super().diffuse(lease, *operands, **named)


class _StampsFromTheLastMessage(Machine):
    def diffuse_receive(self, lease: Lease, epoch: int | None = None) -> Result[Message]:
        result = super().diffuse_receive(lease, epoch)
        if isinstance(result, Applied):
            self.state.flows[lease.flow].stamps[result.value.epoch] = result.value.hop_count + 1
        return result


def _table(*rows: tuple[str, Invariant | str, Part, type[Machine]]) -> dict[str, Weakening]:
    return {
        name: Weakening(name, breaks if isinstance(breaks, str) else breaks.name, part, machine)
        for name, breaks, part, machine in rows
    }


_STALE, _PUBLISH = Invariant.NoStaleGenerationWrite, Invariant.NoUnvalidatedPublish
_RETRY, _BUFFER = Invariant.QueryUnknownBeforeUnsafeRetry, Invariant.NoUseAfterGPUBufferRelease

GUARDS = _table(
    ("spend-twice", Invariant.NoCreditDuplication, messaging.CREDIT, _without("_unspent")),
    ("any-right", Invariant.NoAuthorityEscalation, committing.AUTHORITY, _without("_covers")),
    (
        "forged-capability",
        Invariant.NoAuthorityEscalation,
        committing.AUTHORITY,
        _without("_genuine"),
    ),
    ("fenced-lease", _STALE, messaging.FENCING, _AnyLease),
    ("revoked-edge", _STALE, messaging.FENCING, _AnyEdgeGeneration),
    ("old-authority", _STALE, committing.FAILOVER, _without("_current_generation")),
    (
        "copy-as-witness",
        Invariant.NoR1AsIndependentWitness,
        committing.EVIDENCE,
        _without("_independent", True),
    ),
    ("publish-undecided", _PUBLISH, committing.SERIAL, _without("_decided")),
    ("validate-once", _PUBLISH, committing.SERIAL, _without("_still_fresh")),
    (
        "early-effect",
        Invariant.NoExternalEffectBeforeCommit,
        committing.EFFECTS,
        _without("_published"),
    ),
    (
        "early-quiescence",
        Invariant.NoFalseEpochQuiescence,
        messaging.CREDIT,
        _without("_obligations"),
    ),
    ("retry-commit", _RETRY, committing.SERIAL, _without("_no_doubt")),
    ("retry-effect", _RETRY, committing.EFFECTS, _without("_safe_to_repeat")),
    ("retry-send", _RETRY, messaging.TRANSPORT, _without("_dispatches_known")),
    (
        "shallow-invalidation",
        Invariant.PreservedDependencyAfterSpecInvalidation,
        committing.LINEAGE,
        _ShallowInvalidation,
    ),
    ("read-released", _BUFFER, committing.DEVICE, _without("_unreleased")),
    ("read-early", _BUFFER, committing.DEVICE, _without("_complete")),
)

TRAPS = _table(
    (
        "fused-send-leaks-a-permit",
        REFUSAL_CHANGES_NOTHING,
        messaging.SHARES,
        _without("_may_send_at_once"),
    ),
    ("receive-acks-the-new-message", workers.NO_LOST_WORK, workers.WORKERS, _AcksTheNewMessage),
    ("receive-acks-only-on-success", PROGRESS, workers.DYING_WORKERS, _AcksOnlyOnSuccess),
    ("blocked-senders-always-sleep", PROGRESS, workers.WORKERS, _SendersAlwaysSleep),
    ("dead-flow-keeps-obligations", PROGRESS, workers.DYING_WORKERS, _without("_abandon")),
    ("credit-strands-in-a-flow", workers.NO_STRANDED_CREDIT, workers.WORKERS, _CreditHeldByFlows),
    (
        "stamp-from-the-last-message",
        workers.HOPS_GROW,
        workers.MERGING_WORKERS,
        _StampsFromTheLastMessage,
    ),
)

WEAKENINGS = GUARDS | TRAPS
