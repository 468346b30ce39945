"""The way from a tentative value to a committed one, with a type for each stage."""

from enum import auto

from ..handles import Lease, Name, Record, Value
from ..rights import Named


class Read(Record, frozen=True):
    """A key, or every key with this prefix, as it was when `version` commits were published."""

    key: str
    prefix: bool
    version: int

    def covers(self, key: str) -> bool:
        return key.startswith(self.key) if self.prefix else key == self.key


class BranchState(Named):
    Open = auto()
    Pinned = auto()
    """Still open, but a commit depends on it, so it can no longer be withdrawn."""
    Committed = auto()
    Invalidated = auto()
    Aborted = auto()


class Branch(Record, frozen=True):
    domain: Name
    snapshot: int
    state: BranchState = BranchState.Open
    reads: frozenset[Read] = frozenset()
    parents: frozenset[int] = frozenset()
    values: tuple[Value, ...] = ()
    jobs: frozenset[int] = frozenset()


class Tentative(Record, frozen=True):
    """Names a value without holding it. The only way to it, SPEC_READ, records the lineage."""

    branch: int
    index: int


class Proposal(Record, frozen=True):
    domain: Name
    commit_key: str
    digest: str
    proposer: Lease
    branch: int
    reads: frozenset[Read]
    writes: tuple[tuple[str, Value], ...]


class Validated(Record, frozen=True):
    proposal: Proposal
    generation: int


class Decision(Record, frozen=True):
    proposal: Proposal
    generation: int
    sequence: int
    """Its place in the domain's serial order, from 1."""


class Committed(Record, frozen=True):
    domain: Name
    commit_key: str
    sequence: int
