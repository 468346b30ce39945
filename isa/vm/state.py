"""Everything that the machine knows, in a form that is cheap to copy and to compare."""

from collections.abc import Hashable
from copy import copy
from typing import Self

from msgspec import Struct, structs

from .flow import Flow
from .handles import Capability, CreditId, Edge, Name, Permit, Record, Value
from .ledger import Epoch
from .records.commit import Branch, Decision, Proposal
from .records.device import Job
from .records.effects import EffectRecord
from .records.environment import Fault, Transit
from .records.phase import PhaseEvidence
from .records.redundancy import Round


class Limits(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    mailbox_depth: int = 4
    """Slots a flow, queued and reserved together."""
    max_credit: int = 2**32 - 1
    """The most credit in an epoch, and the largest share."""
    epoch_budget: int | None = None
    """How many epochs may ever be opened."""
    attempt_budget: int = 3
    """Attempts to transport one message, or to deliver one effect."""

    def __post_init__(self) -> None:
        for name, least in ("mailbox_depth", 1), ("max_credit", 0), ("attempt_budget", 1):
            if getattr(self, name) < least:
                raise ValueError(f"{name} is {getattr(self, name)}, but must be {least} or more")


class State(Struct):
    """Only flows and live epochs change in place. Every other table holds immutable values."""

    flows: dict[Name, Flow] = {}
    epochs: dict[int, Epoch] = {}
    closed_epochs: dict[int, Epoch] = {}

    now: int = 0
    features: frozenset[str] = frozenset()
    faults: dict[Fault, int] = {}
    capabilities: dict[int, Capability] = {}
    authority_generations: dict[Name | None, int] = {}
    edges: dict[tuple[Name, Name], Edge] = {}
    edge_generations: dict[tuple[Name, Name], int] = {}
    permits: dict[CreditId, Permit] = {}
    in_transit: dict[CreditId, Transit] = {}
    phases: dict[tuple[Name, int, str], PhaseEvidence] = {}
    rounds: dict[str, Round] = {}
    branches: dict[int, Branch] = {}
    jobs: dict[int, Job] = {}

    proposals: dict[Proposal, int | None] = {}
    """With the generation of the authority that validated each."""
    decisions: dict[tuple[Name, str], Decision] = {}
    doubts: dict[tuple[Name, str], Proposal] = {}
    decided: dict[Name, int] = {}
    published: dict[Name, int] = {}
    written: dict[tuple[Name, str], int] = {}
    """The sequence of the last decision to write each key."""
    cells: dict[tuple[Name, str], Value] = {}
    """The published value of each key."""
    outbox: dict[str, EffectRecord] = {}

    def copy(self) -> Self:
        twin = copy(self)
        for name, table in zip(self.__struct_fields__, structs.astuple(self), strict=True):
            if type(table) is dict:
                setattr(twin, name, table.copy())
        twin.flows = {name: flow.copy() for name, flow in self.flows.items()}
        twin.epochs = {number: epoch.copy() for number, epoch in self.epochs.items()}
        return twin

    def key(self) -> Hashable:
        """Equal for equal states, whatever the order in which their tables were filled."""
        fields = structs.astuple(self)  # the first three hold flows and epochs
        return (
            *[frozenset([(k, v.key()) for k, v in table.items()]) for table in fields[:3]],
            *[(frozenset(f.items()) if f else None) if type(f) is dict else f for f in fields[3:]],
        )
