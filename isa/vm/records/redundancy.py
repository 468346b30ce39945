"""Candidates for a result, where they come from, and what is concluded from them."""

from enum import auto

from ..handles import Mode, Record, Value
from ..rights import Named


class Origin(Record, frozen=True):
    """Where a candidate comes from, as its producer declares. What is left out counts as shared."""

    lineage: str
    algorithm: str | None = None
    training_data: str | None = None
    seed: int | None = None
    failure_domain: str | None = None


class Candidate(Record, frozen=True):
    result_id: str
    candidate_id: str
    origin: Origin
    value: Value


class Combine(Named):
    Add = auto()
    Max = auto()
    Min = auto()
    Overwrite = auto()


class Delta(Record, frozen=True):
    key: str
    combine: Combine
    amount: int


class Manifest(Record, frozen=True):
    """What a payload's shards must hash to. It travels apart from them."""

    needed: int
    payload_digest: str
    shard_digests: tuple[str, ...]


class Shard(Record, frozen=True):
    index: int
    data: bytes


class Plan(Record, frozen=True):
    result_id: str
    mode: Mode
    witnesses: int
    independent_in: tuple[str, ...]
    """The members of `Origin` in which any two witnesses differ, beside the lineage."""
    parts: int | None
    manifest: Manifest | None


class Verdict(Named):
    Agreed = auto()
    Conflict = auto()
    NeedsFurtherEvidence = auto()


class Witness(Record, frozen=True):
    candidate_id: str
    origin: Origin


class Comparison(Record, frozen=True):
    verdict: Verdict
    candidates: int
    origins: int
    """The most candidates that are all independent of each other."""
    witnesses: tuple[Witness, ...]
    """Those candidates; issued only when they agree and are as many as the plan asks."""


class LocalOutcome(Record, frozen=True):
    """A flow's own conclusion. It has no authority until a commit decides it."""

    result_id: str
    value: Value
    witnesses: tuple[Witness, ...]
    branches: frozenset[int]
    """The speculative branches that any of its candidates came from."""


class SealedOutcome(Record, frozen=True):
    outcome: LocalOutcome


class Round(Record, frozen=True):
    plan: Plan
    candidates: frozenset[Candidate] = frozenset()
    carried: frozenset[tuple[str, str]] = frozenset()
    """Each logical message seen, with the id of the candidate that it carried."""
    selected: LocalOutcome | None = None
    sealed: bool = False
