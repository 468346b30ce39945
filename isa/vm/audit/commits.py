"""Follows a value from its branch, through validation and decision, to its publication."""

from typing import Any

from ..invariants import Invariant
from ..trace.event import TraceEvent
from .monitor import Broken, Monitor, given, items, kind

PUBLISH = Invariant.NoUnvalidatedPublish
LINEAGE = Invariant.PreservedDependencyAfterSpecInvalidation
RETRY = Invariant.QueryUnknownBeforeUnsafeRetry

Slot = tuple[Any, str]
"""A domain, and a key in it."""


class Commits(Monitor):
    def __init__(self) -> None:
        self.parents: dict[int, set[int]] = {}
        self.withdrawn: set[int] = set()
        self.relied_on: set[int] = set()
        self.validated: dict[Slot, list[tuple[Any, int | None]]] = {}
        self.doubts: dict[Slot, list[Any]] = {}
        self.decided: dict[Slot, Any] = {}
        self.published: set[Slot] = set()
        self.sequences: dict[Any, int] = {}
        self.decided_writes: dict[Any, dict[str, int]] = {}
        self.published_writes: dict[Any, dict[str, int]] = {}
        """Kept as well, because a lost reply lets decisions come to light out of order."""

    def on_spec_fork(self, event: TraceEvent) -> None:
        self.parents[event.value] = {event.operands["branch"]}

    def on_spec_read(self, event: TraceEvent) -> None:
        self._depend(event.operands["branch"], [event.operands["item"]])

    def on_spec_invalidate(self, event: TraceEvent) -> None:
        if (branch := event.operands["branch"]) in self.relied_on:
            raise Broken(LINEAGE, f"withdraws branch {branch}, on which a commit rests")
        self.withdrawn.add(branch)

    on_spec_abort = on_spec_invalidate

    def on_commit_propose(self, event: TraceEvent) -> None:
        proposal = event.value
        self._depend(proposal["branch"], [it for _, it in items(event.operands["writes"])])
        self._standing(proposal)
        self._no_retry(proposal)

    def on_commit_validate(self, event: TraceEvent) -> None:
        self._standing(proposal := event.operands["proposal"])
        self.validated.setdefault(_slot(event), []).append((proposal, event.value["generation"]))

    def on_commit_decide(self, event: TraceEvent) -> None:
        slot, proposal = _slot(event), event.operands["validated"]["proposal"]
        repeated = proposal["digest"] in [it["digest"] for it in self.doubts.get(slot, [])]
        if slot not in self.decided and not repeated:
            if (proposal, event.authority_generation) not in self.validated.get(slot, []):
                raise Broken(
                    PUBLISH, "decides what this generation of the authority did not validate"
                )
            self._standing(proposal)
            self._no_retry(proposal)
        self.doubts.setdefault(slot, []).append(proposal)
        if event.result_variant == "Applied":
            self.on_commit_query(event)

    def on_commit_query(self, event: TraceEvent) -> None:
        slot, decision = _slot(event), event.value
        asked = self.doubts.pop(slot, [])
        if slot in self.decided:
            if self.decided[slot] != decision:
                raise Broken(PUBLISH, f"contradicts the decision of key {slot[1]}")
        elif decision:
            grounds = decision["proposal"], decision["generation"]
            if grounds[0] not in asked or grounds not in self.validated[slot]:
                raise Broken(PUBLISH, f"reports a decision of key {slot[1]} that nobody asked for")
            self.relied_on |= self._standing(decision["proposal"])
            _serializes(decision, self.decided_writes.setdefault(slot[0], {}))
            self.decided[slot] = decision
            del self.validated[slot]

    def on_commit_publish(self, event: TraceEvent) -> None:
        decision = event.operands["decision"]
        if kind(decision) != "Decision" or self.decided.get(slot := _slot(event)) != decision:
            raise Broken(PUBLISH, "publishes something that was not decided")
        if slot in self.published:
            return
        sequence = self.sequences[slot[0]] = self.sequences.get(slot[0], 0) + 1
        if decision["sequence"] != sequence:
            raise Broken(PUBLISH, f"publishes decision {decision['sequence']} out of its turn")
        _serializes(decision, self.published_writes.setdefault(slot[0], {}))
        self.published.add(slot)

    def _depend(self, branch: int, values: list[Any]) -> None:
        parents = self.parents.setdefault(branch, set())
        for value in values:
            if kind(value) == "Tentative":
                parents.add(value["branch"])
            elif kind(value) == "SealedOutcome":
                parents.update(items(value["outcome"]["branches"]))

    def _standing(self, proposal: Any) -> set[int]:
        """Every branch that the proposal rests on, none of which may have been withdrawn."""
        lineage: set[int] = set()
        unseen = [proposal["branch"]]
        while unseen:
            if (branch := unseen.pop()) in self.withdrawn:
                raise Broken(LINEAGE, f"rests on branch {branch}, which was withdrawn")
            lineage.add(branch)
            unseen += self.parents.get(branch, set()) - lineage
        return lineage

    def _no_retry(self, proposal: Any) -> None:
        for (domain, key), asked in self.doubts.items():
            doubted = asked[-1]
            same_flow = doubted["proposer"]["flow"] == proposal["proposer"]["flow"]
            again = same_flow or doubted["digest"] == proposal["digest"]
            if again and domain == proposal["domain"] and key != proposal["commit_key"]:
                raise Broken(RETRY, f"uses a new key while the outcome of {key} is unknown")


def _slot(event: TraceEvent) -> Slot:
    return given(event, "domain"), given(event, "commit_key")


def _serializes(decision: Any, writes: dict[str, int]) -> None:
    """No decision may have written what this one read, between the read and this decision."""
    proposal, sequence = decision["proposal"], decision["sequence"]
    for read in items(proposal["reads"]):
        start = read["key"]
        for key in [it for it in writes if it.startswith(start)] if read["prefix"] else [start]:
            if read["version"] < writes.get(key, 0) < sequence:
                raise Broken(PUBLISH, f"commits on a read of {key} that was stale")
    writes.update({key: max(sequence, writes.get(key, 0)) for key, _ in proposal["writes"]})
