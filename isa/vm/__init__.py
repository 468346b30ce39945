"""The PDAIS reference VM: the one Python statement of what the operations mean."""

from .handles import Capability, Edge, Label, Lease, Message, Mode, Permit, PermitState
from .ledger import EpochState, Ledger
from .machine import Machine
from .module import Envelope, Feature, ModuleHeader, module_header, supported_features
from .receiver import SimulatedReceiver
from .records.effects import Delivery, Receiver, Reply
from .records.environment import Fault
from .records.redundancy import Candidate, Combine, Delta, Origin, Verdict
from .results import Applied, Code, Failed, Pending, Rejected, Result, Unknown, Wait, applied
from .rights import Effect, Right
from .scheduler import Scheduler, sleep, step, wait
from .state import Limits
from .stored import durable, read_trace, replay
from .trace.event import TraceEvent

__all__ = [
    "Applied",
    "Candidate",
    "Capability",
    "Code",
    "Combine",
    "Delivery",
    "Delta",
    "Edge",
    "Effect",
    "Envelope",
    "EpochState",
    "Failed",
    "Fault",
    "Feature",
    "Label",
    "Lease",
    "Ledger",
    "Limits",
    "Machine",
    "Message",
    "Mode",
    "ModuleHeader",
    "Origin",
    "Pending",
    "Permit",
    "PermitState",
    "Receiver",
    "Rejected",
    "Reply",
    "Result",
    "Right",
    "Scheduler",
    "SimulatedReceiver",
    "TraceEvent",
    "Unknown",
    "Verdict",
    "Wait",
    "applied",
    "durable",
    "module_header",
    "read_trace",
    "replay",
    "sleep",
    "step",
    "supported_features",
    "wait",
]
