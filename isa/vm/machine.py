"""The machine: every family of operations on one state."""

from .handles import Message
from .module import Envelope, expand
from .ops.coding import Coding
from .ops.effects import Effects
from .ops.flows import Flows
from .ops.redundancy import Redundancy
from .rights import Right
from .state import Limits, State
from .trace.recorder import Recorder, Sink
from .views import Views


class Machine(Flows, Redundancy, Coding, Effects, Views):
    """Each operation is the method of the same name, in lower case.

    Whoever holds the machine is its host, and holds `root`, the capability with every right.
    `trace` is called with each event as it happens; the machine keeps none of them.
    """

    def __init__(
        self, limits: Limits | None = None, *, trace: Sink | None = None, trace_id: str = "vm"
    ) -> None:
        self.limits = limits or Limits()
        self.trace_id = trace_id
        self.state = State()
        self.receivers = {}
        self.root = self._issue(frozenset(Right), None)
        self.recorder = None if trace is None else Recorder(self, trace, trace_id)

    def envelope(self, message: Message) -> Envelope:
        """The full envelope of a message, from its short one."""
        max_hops = self.ledger(message.epoch).max_hops
        return expand(message, max_hops=max_hops, trace_id=self.trace_id)
