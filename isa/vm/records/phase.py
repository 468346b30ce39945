"""Typed phase evidence, and the proposal of an edge that may rest on it."""

from collections.abc import Callable

from ..handles import Name, Record, Value

PHASE_SCHEMAS: dict[str, Callable[[Value], bool]] = {
    "readiness": lambda ready: type(ready) is bool,
    "sync": lambda barrier: type(barrier) is int and barrier >= 0,
    "causal": lambda ids: isinstance(ids, tuple) and all(type(each) is str for each in ids),
    "verification": lambda result_id: type(result_id) is str,
}


class PhaseEvidence(Record, frozen=True):
    flow: Name
    generation: int
    epoch: int
    kind: str
    payload: Value
    sequence: int


class CouplingProposal(Record, frozen=True):
    source: Name
    target: Name
    evidence: PhaseEvidence | None = None
