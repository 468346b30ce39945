"""The coupling family: which flow may send to which."""

from ..declare import Level, Replay, operation
from ..handles import Capability, Edge, Lease, Name
from ..records.phase import CouplingProposal, PhaseEvidence
from ..results import DONE, Applied, Code, Rejected, Result
from ..rights import Effect, Right
from .phase import Phases


class Coupling(Phases):
    @operation(
        Right.CouplePropose,
        Effect.CouplePropose,
        guards="StaleLease NoSuchFlow StalePhase",
        replay=Replay.Pure,
        trace="target_flow_id",
    )
    def couple_propose(
        self,
        proposer: Lease | Capability,
        source: Name,
        target: Name,
        evidence: PhaseEvidence | None = None,
    ) -> Result[CouplingProposal]:
        """Asks for a directed edge, perhaps on the strength of a phase. It confers nothing."""
        proposal = CouplingProposal(source, target, evidence)
        refusal = self._either(proposer, Right.CouplePropose, source) or self._admissible(proposal)
        return refusal or Applied(proposal)

    @operation(
        Right.CoupleAdmit,
        Effect.CoupleAdmit,
        guards="NoSuchFlow StalePhase",
        cost="one generation of the edge",
        replay=Replay.Idempotent,
        trace="target_flow_id topology_generation",
    )
    def couple_admit(self, authority: Capability, proposal: CouplingProposal) -> Result[Edge]:
        """Admits the edge in its next generation, or returns it if it is admitted already."""
        ends = source, target = proposal.source, proposal.target
        state = self.state
        if refusal := self._authorize(authority, Right.CoupleAdmit, source) or self._admissible(
            proposal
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

    def _admissible(self, proposal: CouplingProposal) -> Rejected | None:
        if not (self._open_flow(proposal.source) and self._open_flow(proposal.target)):
            return Rejected(Code.NoSuchFlow)
        return self._latest(proposal.evidence) if proposal.evidence else None

    def _admitted(self, edge: Edge) -> bool:
        return self.state.edges.get((edge.source, edge.target)) is edge

    def _revoke(self, edge: Edge) -> None:
        del self.state.edges[edge.source, edge.target]
        self.state.flows[edge.target].senders -= 1
