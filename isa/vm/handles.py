"""The handles that confer power, and the messages that they send.

A capability, lease, edge or permit counts only if it is the very object in the machine's table.
One that was built, copied or altered by anyone else is refused, however right its fields are.
"""

from collections.abc import Hashable
from enum import auto
from typing import TypeAlias

from msgspec import Struct

from .rights import Named, Right

Name: TypeAlias = int | str

Value: TypeAlias = Hashable
"""None, a number, a string, bytes, one of the VM's records, or a tuple or frozenset of these."""

CreditId: TypeAlias = tuple[int, int]
"""An epoch, and how many of its credits were drawn before this one."""


class Record(Struct, frozen=True, gc=False):
    """An immutable value that can be an operand, a result or an entry in the state."""


class Capability(Record, frozen=True):
    id: int
    rights: frozenset[Right]
    scope: Name | None
    """The one flow or commit domain that it is good for; None for all."""
    generation: int


class Lease(Record, frozen=True):
    flow: Name
    generation: int


class Edge(Record, frozen=True):
    source: Name
    target: Name
    generation: int


class Permit(Record, frozen=True):
    credit: CreditId
    lease: Lease
    edge: Edge
    message_id: str
    size_bytes: int
    expires_at: int | None

    @property
    def epoch(self) -> int:
        return self.credit[0]


class PermitState(Named):
    Reserved = auto()
    Spent = auto()
    Burned = auto()


class Mode(Named):
    """One route; exact copies; independent candidates; erasure-coded shards."""

    R0 = auto()
    R1 = auto()
    R2 = auto()
    R3 = auto()


class Label(Record, frozen=True):
    """The members of an envelope that the sender chooses. The machine stamps all others."""

    result_id: str | None = None
    candidate_id: str | None = None
    lineage_id: str | None = None
    redundancy_mode: Mode = Mode.R0
    phase_evidence_ref: str | None = None
    causal_parents: tuple[str, ...] = ()
    extension_fields: tuple[tuple[str, str], ...] = ()


class Message(Record, frozen=True):
    """A payload and its short envelope; `Machine.envelope` expands it to the full one."""

    permit: Permit
    payload: Value
    hop_count: int
    source_state_version: int
    authority_scope: Name | None
    label: Label | None = None
    attempt: int = 1

    @property
    def source(self) -> Name:
        return self.permit.edge.source

    @property
    def target(self) -> Name:
        return self.permit.edge.target

    @property
    def epoch(self) -> int:
        return self.permit.credit[0]
