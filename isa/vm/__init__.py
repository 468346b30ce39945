"""The PDAIS reference VM: the one Python statement of what the operations mean."""

from .handles import Capability, Edge, Label, Lease, Message, Mode, Permit, PermitState
from .ledger import EpochState, Ledger
from .machine import Machine
from .results import Applied, Code, Failed, Pending, Rejected, Result, Unknown, Wait, applied
from .rights import Effect, Right
from .state import Limits
from .trace.event import TraceEvent

__all__ = [
    "Applied",
    "Capability",
    "Code",
    "Edge",
    "Effect",
    "EpochState",
    "Failed",
    "Label",
    "Lease",
    "Ledger",
    "Limits",
    "Machine",
    "Message",
    "Mode",
    "Pending",
    "Permit",
    "PermitState",
    "Rejected",
    "Result",
    "Right",
    "TraceEvent",
    "Unknown",
    "Wait",
    "applied",
]
