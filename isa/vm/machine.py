"""The machine: every family of operations on one state."""

from .ops.flows import Flows
from .ops.fused import Fused
from .rights import Right
from .state import Limits, State
from .trace.recorder import Recorder, Sink
from .views import Views


class Machine(Flows, Fused, Views):
    """Each operation is the method of the same name, in lower case.

    Whoever holds the machine is its host, and holds `root`, the capability with every right.
    `trace` is called with each event as it happens; the machine keeps none of them.
    """

    def __init__(
        self, limits: Limits | None = None, *, trace: Sink | None = None, trace_id: str = "vm"
    ) -> None:
        self.limits = limits or Limits()
        self.state = State()
        self.root = self._issue(frozenset(Right), None)
        self.recorder = None if trace is None else Recorder(self, trace, trace_id)
