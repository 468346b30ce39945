"""The coupling family: which flow may send to which."""

from ..declare import Level, Replay, operation
from ..handles import Capability, Edge, Lease, Name, Record
from ..results import DONE, Applied, Code, Rejected, Result
from ..rights import Effect, Right
from .authority import Authority


class CouplingProposal(Record, frozen=True):
    source: Name
    target: Name


class Coupling(Authority):
    @operation(
        Right.CouplePropose,
        Effect.CouplePropose,
        guards="StaleLease NoSuchFlow",
        replay=Replay.Pure,
        trace="target_flow_id",
    )
    def couple_propose(
        self, proposer: Lease | Capability, source: Name, target: Name
    ) -> Result[CouplingProposal]:
        """Asks for a directed edge. A proposal confers nothing until it is admitted."""
        if isinstance(proposer, Lease):
            refusal = self._acting(proposer, Right.CouplePropose, source)
        else:
            refusal = self._authorize(proposer, Right.CouplePropose, source)
        return (
            refusal or self._both_open(source, target) or Applied(CouplingProposal(source, target))
        )

    @operation(
        Right.CoupleAdmit,
        Effect.CoupleAdmit,
        guards="NoSuchFlow",
        cost="one generation of the edge",
        replay=Replay.Idempotent,
        trace="target_flow_id topology_generation",
    )
    def couple_admit(self, authority: Capability, proposal: CouplingProposal) -> Result[Edge]:
        """Admits the edge in its next generation, or returns it if it is admitted already."""
        ends = source, target = proposal.source, proposal.target
        state = self.state
        if refusal := self._authorize(authority, Right.CoupleAdmit, source) or self._both_open(
            *ends
        ):
            return refusal
        if ends not in state.edges:
            generation = state.edge_generations[ends] = state.edge_generations.get(ends, 0) + 1
            state.edges[ends] = Edge(source, target, generation)
            state.flows[target].senders += 1
        return Applied(state.edges[ends])

    @operation(
        Right.CoupleAdmit,
        Effect.CoupleAdmit,
        guards="StaleEpochOrEdge",
        replay=Replay.NonReplayable,
        trace="target_flow_id topology_generation",
    )
    def couple_revoke(self, authority: Capability, edge: Edge | None) -> Result[None]:
        """Ends the edge. Its permits go stale; its queued messages stay deliverable."""
        if refusal := self._authorize(authority, Right.CoupleAdmit, edge.source if edge else None):
            return refusal
        if edge is None or not self._admitted(edge):
            return Rejected(Code.StaleEpochOrEdge)
        self._revoke(edge)
        return DONE

    @operation(
        Right.CoupleAdmit,
        Effect.CouplePropose,
        Effect.CoupleAdmit,
        level=Level.Alias,
        guards="NoSuchFlow",
        cost="one generation of the edge",
        replay=Replay.Idempotent,
    )
    def couple(self, authority: Capability, source: Name, target: Name) -> Result[Edge]:
        """COUPLE_PROPOSE, then COUPLE_ADMIT, both by the authority."""
        proposed = self.couple_propose(authority, source, target)
        if not isinstance(proposed, Applied):
            return proposed
        return self.couple_admit(authority, proposed.value)

    def _both_open(self, source: Name, target: Name) -> Rejected | None:
        if self._open_flow(source) and self._open_flow(target):
            return None
        return Rejected(Code.NoSuchFlow)

    def _admitted(self, edge: Edge) -> bool:
        return self.state.edges.get((edge.source, edge.target)) is edge

    def _revoke(self, edge: Edge) -> None:
        del self.state.edges[edge.source, edge.target]
        self.state.flows[edge.target].senders -= 1
