"""Capabilities, and the guards of authority that every other family starts with."""

from collections.abc import Iterable

from ..declare import Replay, operation
from ..flow import Flow
from ..handles import Capability, Lease, Name
from ..results import Applied, Code, Rejected, Result
from ..rights import Effect, Right
from ..state import Limits, State


class Authority:
    state: State
    limits: Limits

    @operation(
        None,
        Effect.LeaseRebind,
        guards="ForgedCapability StaleAuthority Unauthorized",
        cost="one entry in the capability table",
        replay=Replay.NonReplayable,
        trace="authority_generation",
    )
    def capability_delegate(
        self, authority: Capability, rights: Iterable[Right], scope: Name | None = None
    ) -> Result[Capability]:
        """Issues a capability with some of the caller's rights, in its scope or a narrower one."""
        rights = frozenset(map(Right, rights))
        if refusal := self._genuine(authority) or self._covers(authority, rights, scope):
            return refusal
        return Applied(self._issue(rights, scope))

    @operation(
        Right.LeaseAuthority,
        Effect.LeaseRebind,
        cost="one generation of the scope",
        replay=Replay.NonReplayable,
        trace="authority_generation",
    )
    def authority_rotate(self, authority: Capability, scope: Name) -> Result[int]:
        """Starts the scope's next generation, which fences every capability issued for it."""
        if refusal := self._authorize(authority, Right.LeaseAuthority, scope):
            return refusal
        generation = self.state.authority_generations[scope] = self.authority_generation(scope) + 1
        return Applied(generation)

    def authority_generation(self, scope: Name | None) -> int:
        return self.state.authority_generations.get(scope, 1)

    def _issue(self, rights: frozenset[Right], scope: Name | None) -> Capability:
        table = self.state.capabilities
        capability = Capability(len(table), rights, scope, self.authority_generation(scope))
        table[capability.id] = capability
        return capability

    def _authorize(
        self, authority: Capability, right: Right, scope: Name | None = None
    ) -> Rejected | None:
        return self._genuine(authority) or self._covers(authority, frozenset({right}), scope)

    def _genuine(self, authority: Capability) -> Rejected | None:
        table = self.state.capabilities
        if type(authority) is not Capability or table.get(authority.id) is not authority:
            return Rejected(Code.ForgedCapability)
        return self._current_generation(authority.scope, authority.generation)

    def _current_generation(self, scope: Name | None, generation: int) -> Rejected | None:
        if generation != self.authority_generation(scope):
            return Rejected(Code.StaleAuthority)
        return None

    def _covers(
        self, authority: Capability, rights: frozenset[Right], scope: Name | None
    ) -> Rejected | None:
        if not rights <= authority.rights or authority.scope not in (None, scope):
            return Rejected(Code.Unauthorized)
        return None

    def _entitled(self, lease: Lease, right: Right, scope: Name | None = None) -> Rejected | None:
        """The capability check of a lease. Whether it is fenced is a later guard."""
        flow = self.state.flows.get(lease.flow)
        if flow is None or (
            right in flow.rights and (scope is None or flow.scope in (None, scope))
        ):
            return None
        return Rejected(Code.Unauthorized)

    def _holder(self, lease: Lease) -> Flow | None:
        """The flow, unless this lease of it has been fenced."""
        flow = self.state.flows.get(lease.flow)
        return flow if flow is not None and flow.lease is lease else None

    def _acting(self, lease: Lease, right: Right, scope: Name | None = None) -> Rejected | None:
        return self._entitled(lease, right, scope) or (
            None if self._holder(lease) else Rejected(Code.StaleLease)
        )

    def _either(self, caller: Lease | Capability, right: Right, scope: Name) -> Rejected | None:
        if isinstance(caller, Lease):
            return self._acting(caller, right, scope)
        return self._authorize(caller, right, scope)

    def _open_flow(self, name: Name) -> Flow | None:
        flow = self.state.flows.get(name)
        return flow if flow is not None and flow.lease else None
