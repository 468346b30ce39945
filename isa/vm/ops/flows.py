"""The flow family: a stable name, and the lease that says who may act for it."""

from collections.abc import Iterable

from ..declare import Replay, operation
from ..flow import Flow
from ..handles import Capability, Lease, Name, Value
from ..results import DONE, Applied, Code, Rejected, Result
from ..rights import FLOW_RIGHTS, Effect, Right
from .diffusion import Diffusion


class Flows(Diffusion):
    @operation(
        Right.FlowCreate,
        Effect.LeaseRebind,
        guards="AlreadyOpen",
        cost="one generation of the flow",
        replay=Replay.NonReplayable,
        trace="flow_id flow_generation",
    )
    def flow_open(
        self, authority: Capability, flow: Name, rights: Iterable[Right] | None = None
    ) -> Result[Lease]:
        """Opens the name in its next generation. The lease has the authority's scope and those
        of its rights that a flow may hold, or just the `rights` given."""
        if refusal := self._authorize(authority, Right.FlowCreate, flow):
            return refusal
        allowed = authority.rights & FLOW_RIGHTS
        rights = allowed if rights is None else frozenset(map(Right, rights))
        if not rights <= allowed:
            return Rejected(Code.Unauthorized)
        if self._open_flow(flow):
            return Rejected(Code.AlreadyOpen)
        record = self.state.flows.setdefault(flow, Flow())
        record.rights, record.scope = rights, authority.scope
        return Applied(self._renew(flow, record))

    @operation(
        None,
        Effect.WriteOwnedState,
        guards="StaleLease StaleSnapshot",
        cost="one version of the local state",
        replay=Replay.NonReplayable,
        trace="flow_id flow_generation",
    )
    def flow_persist(self, lease: Lease, value: Value, version: int | None = None) -> Result[int]:
        """Replaces the local state, which outlives workers and leases, and returns its new
        version. A `version` that is given must be the present one."""
        if (flow := self._holder(lease)) is None:
            return Rejected(Code.StaleLease)
        if version not in (None, flow.state_version):
            return Rejected(Code.StaleSnapshot)
        flow.local_state = value
        flow.state_version += 1
        return Applied(flow.state_version)

    @operation(
        Right.FlowControl,
        Effect.WriteOwnedState,
        guards="NoSuchFlow",
        replay=Replay.Idempotent,
        trace="flow_id worker_id",
    )
    def flow_wake(self, authority: Capability, flow: Name, worker: Name) -> Result[None]:
        """Puts the flow on a worker. Its lease, permits and obligations move with it."""
        return self._move(authority, flow, worker)

    @operation(
        Right.FlowControl,
        Effect.WriteOwnedState,
        guards="NoSuchFlow",
        replay=Replay.Idempotent,
        trace="flow_id",
    )
    def flow_yield(self, authority: Capability, flow: Name) -> Result[None]:
        """Takes the flow off its worker. It keeps its lease, and messages still reach it."""
        return self._move(authority, flow, None)

    @operation(
        Right.LeaseAuthority,
        Effect.LeaseRebind,
        guards="NoSuchFlow",
        cost="one generation of the flow; its permits and obligations",
        replay=Replay.NonReplayable,
        trace="flow_id flow_generation",
    )
    def flow_rebind(self, authority: Capability, flow: Name) -> Result[Lease]:
        """Fences the lease and issues the next. The flow's permits are burned and its obligations
        dropped, which makes their epochs lossy. Its mailbox, edges and shares stay."""
        if refusal := self._authorize(authority, Right.LeaseAuthority, flow):
            return refusal
        if (record := self._open_flow(flow)) is None:
            return Rejected(Code.NoSuchFlow)
        self._abandon(flow, record)
        return Applied(self._renew(flow, record))

    @operation(
        Right.FlowControl,
        Effect.LeaseRebind,
        Effect.CoupleAdmit,
        guards="NoSuchFlow",
        cost="the flow's permits, obligations and queued messages",
        replay=Replay.NonReplayable,
        trace="flow_id",
    )
    def flow_close(self, authority: Capability, flow: Name) -> Result[None]:
        """Fences the lease as a rebind does, and also drops the queued messages, zeroes the
        shares and revokes the edges both ways. Others' permits towards it stay to be cancelled."""
        state = self.state
        if refusal := self._authorize(authority, Right.FlowControl, flow):
            return refusal
        if (record := self._open_flow(flow)) is None:
            return Rejected(Code.NoSuchFlow)
        self._abandon(flow, record)
        while record.queue:
            state.epochs[record.queue.pop().epoch].lose_message()
        for transit in [it for it in state.in_transit.values() if it.message.target == flow]:
            del state.in_transit[transit.message.permit.credit]
            self._lose(transit.message)
        for pool in state.epochs.values():
            pool.shares.pop(flow, None)
        for edge in [edge for ends, edge in state.edges.items() if flow in ends]:
            self._revoke(edge)
        record.lease = record.worker = None
        return DONE

    def _move(self, authority: Capability, flow: Name, worker: Name | None) -> Result[None]:
        if refusal := self._authorize(authority, Right.FlowControl, flow):
            return refusal
        if (record := self._open_flow(flow)) is None:
            return Rejected(Code.NoSuchFlow)
        record.worker = worker
        return DONE

    def _renew(self, name: Name, flow: Flow) -> Lease:
        flow.generation += 1
        flow.lease = Lease(name, flow.generation)
        return flow.lease

    def _abandon(self, name: Name, flow: Flow) -> None:
        """What a fenced lease leaves behind would keep its epochs from ever draining."""
        for permit in [p for p in self.state.permits.values() if p.lease.flow == name]:
            self._burn(permit).lossy = True
        for message in self._doubted_dispatches(name):
            self._finish_dispatch(message)
        for credit in list(flow.held):
            flow.release(credit)
            self.state.epochs[credit[0]].lose_message()
