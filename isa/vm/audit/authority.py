"""Watches rights and generations: NoAuthorityEscalation and NoStaleGenerationWrite."""

from collections.abc import Iterator
from typing import Any

from ..invariants import Invariant
from ..trace.event import TraceEvent
from .monitor import Broken, Handler, Monitor, given, items, kind, word

ESCALATION, STALE = Invariant.NoAuthorityEscalation, Invariant.NoStaleGenerationWrite

_BY_LEASE = {
    None: "FLOW_PERSIST DIFFUSE_RECEIVE DIFFUSE_ACK DIFFUSE_ACK_ALL",
    "PhaseObserve": "PHASE_READ PHASE_WAIT PHASE_VALIDATE",
    "PhasePropose": "PHASE_SIGNAL",
    "CouplePropose": "COUPLE_PROPOSE",
    "SendReserve": "DIFFUSE_RESERVE CREDIT_TRANSFER",
    "SendPermit": "DIFFUSE_SEND DIFFUSE_CANCEL",
    "ReconcileLocal": "REDUNDANCY_PLAN MESSAGE_REGISTER RECONCILE_COMPARE RECONCILE_SELECT "
    "RECONCILE_SEAL RECONCILE_EXPORT CODED_ENCODE CODED_RECOVER",
    "SpeculateLocal": "SPEC_BEGIN SPEC_READ SPEC_DERIVE SPEC_FORK SPEC_INVALIDATE SPEC_ABORT "
    "SPEC_ATTACH_GPU",
    "CommitPropose": "COMMIT_PROPOSE COMMIT_QUERY",
    "DeviceSubmit": "GPU_BATCH GPU_RELEASE",
    "DeviceObserve": "GPU_WAIT",
    "DeviceVisibility": "GPU_MAKE_HOST_VISIBLE",
}
_BY_CAPABILITY = {
    None: "CAPABILITY_DELEGATE",
    "FlowCreate": "FLOW_OPEN",
    "FlowControl": "FLOW_WAKE FLOW_YIELD FLOW_CLOSE",
    "LeaseAuthority": "FLOW_REBIND AUTHORITY_ROTATE",
    "CoupleAdmit": "COUPLE_ADMIT COUPLE_REVOKE",
    "EpochLifecycle": "EPOCH_OPEN EPOCH_SEAL EPOCH_QUIESCE CREDIT_GRANT",
    "CommitValidate": "COMMIT_VALIDATE",
    "CommitArbitrate": "COMMIT_DECIDE",
    "PublishCommitted": "COMMIT_PUBLISH",
    "EffectEnqueue": "EFFECT_ENQUEUE EFFECT_COMPENSATE",
    "EffectDeliver": "EFFECT_ATTEMPT EFFECT_REPLY EFFECT_QUERY",
}
_OPEN_TO_ALL = "MODULE_LOAD FAULT_INJECT TIME_ADVANCE DIFFUSE_QUERY"

_RIGHT = {
    name: right
    for table in (_BY_LEASE, _BY_CAPABILITY)
    for right, names in table.items()
    for name in names.split()
}
_EVERY_RIGHT = frozenset(filter(None, _RIGHT.values()))

Grant = tuple[frozenset[str], Any]
"""Rights, and their scope."""


class Authority(Monitor):
    def __init__(self) -> None:
        self.issued: dict[int, tuple[Grant, int]] = {0: ((_EVERY_RIGHT, None), 1)}
        self.generations: dict[Any, int] = {}
        self.leases: dict[Any, int] = {}
        self.last_leases: dict[Any, int] = {}
        self.flow_grants: dict[Any, Grant] = {}
        self.edges: dict[tuple[Any, Any], int] = {}
        self.last_edges: dict[tuple[Any, Any], int] = {}

    def handlers(self) -> Iterator[tuple[str, Handler]]:
        for table, handler in (_BY_LEASE, self._by_lease), (_BY_CAPABILITY, self._by_capability):
            yield from ((name, handler) for names in table.values() for name in names.split())
        yield from ((name, lambda event: None) for name in _OPEN_TO_ALL.split())
        yield from super().handlers()

    def on_capability_delegate(self, event: TraceEvent) -> None:
        new = event.value
        grant = frozenset(items(new["rights"])), new["scope"]
        _within(self._grant(event), *grant)
        if new["id"] in self.issued:
            raise Broken(ESCALATION, f"issues capability {new['id']} again")
        self.issued[new["id"]] = grant, self.generations.get(new["scope"], 1)

    def on_authority_rotate(self, event: TraceEvent) -> None:
        scope = event.operands["scope"]
        self.generations[scope] = self.generations.get(scope, 1) + 1

    def on_flow_open(self, event: TraceEvent) -> None:
        rights, scope = self._grant(event)
        if (asked := event.operands.get("rights")) is not None:
            _within((rights, scope), rights := frozenset(map(word, items(asked))), scope)
        self.flow_grants[event.flow_id] = rights, scope
        self.on_flow_rebind(event)

    def on_flow_rebind(self, event: TraceEvent) -> None:
        flow, generation = given(event, "flow_id"), given(event, "flow_generation")
        if generation <= self.last_leases.get(flow, 0) or flow not in self.flow_grants:
            raise Broken(STALE, f"gives flow {flow} generation {generation}, which is not new")
        self.leases[flow] = self.last_leases[flow] = generation

    def on_flow_close(self, event: TraceEvent) -> None:
        self.leases.pop(flow := given(event, "flow_id"), None)
        self.edges = {ends: it for ends, it in self.edges.items() if flow not in ends}

    def on_couple_admit(self, event: TraceEvent) -> None:
        ends = given(event, "flow_id"), given(event, "target_flow_id")
        generation = given(event, "topology_generation")
        if generation != self.edges.get(ends) and generation <= self.last_edges.get(ends, 0):
            raise Broken(STALE, f"revives generation {generation} of an edge")
        self.edges[ends] = self.last_edges[ends] = generation

    def on_couple_revoke(self, event: TraceEvent) -> None:
        self._on_edge(event)
        del self.edges[event.flow_id, event.target_flow_id]

    def on_commit_decide(self, event: TraceEvent) -> None:
        if self._grant(event)[1] is None:
            raise Broken(ESCALATION, "is by a capability that does not name the domain")

    def _on_edge(self, event: TraceEvent) -> None:
        source, target = event.flow_id, event.target_flow_id
        if self.edges.get((source, target)) != given(event, "topology_generation"):
            raise Broken(STALE, f"uses an edge from {source} to {target} that is not admitted")

    on_diffuse_reserve = on_diffuse_send = on_credit_transfer = _on_edge

    def _by_lease(self, event: TraceEvent) -> None:
        if event.flow_generation is None and event.op_name in ("COUPLE_PROPOSE", "COMMIT_QUERY"):
            self._by_capability(event)
            return
        flow, generation = event.flow_id, given(event, "flow_generation")
        if self.leases.get(flow) != generation:
            raise Broken(STALE, f"is by generation {generation} of flow {flow}, which is fenced")
        if "copied" in event.operands.get("lease", ()):
            raise Broken(ESCALATION, "is by a lease that was never issued")
        if right := _RIGHT[event.op_name]:
            grant = self.flow_grants[flow]
            _within(grant, {right}, grant[1] if event.domain is None else event.domain)

    def _by_capability(self, event: TraceEvent) -> None:
        grant = self._grant(event)
        if right := _RIGHT[event.op_name]:
            about = event.domain, event.flow_id, event.operands.get("scope")
            _within(grant, {right}, next((it for it in about if it is not None), None))

    def _grant(self, event: TraceEvent) -> Grant:
        operands = event.operands
        shown = operands.get("proposer") or operands.get("asker") or operands["authority"]
        if shown == "host":
            return self.issued[0][0]
        if kind(shown) != "Capability" or "copied" in shown:
            raise Broken(ESCALATION, "is by something that is not a capability")
        grant = frozenset(items(shown["rights"])), shown["scope"]
        if self.issued.get(shown["id"]) != (grant, shown["generation"]):
            raise Broken(ESCALATION, "is by a capability that was never issued")
        if shown["generation"] != self.generations.get(shown["scope"], 1):
            raise Broken(STALE, f"is by generation {shown['generation']} of a rotated authority")
        return grant


def _within(grant: Grant, rights: frozenset[str] | set[str], scope: Any) -> None:
    if not rights <= grant[0]:
        raise Broken(ESCALATION, f"needs {min(rights - grant[0])}, which its caller lacks")
    if grant[1] is not None and grant[1] != scope:
        raise Broken(ESCALATION, f"goes beyond its caller's scope, {grant[1]}")
