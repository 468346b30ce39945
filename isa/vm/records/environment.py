"""What the world outside the program does: faults, and messages still on their way."""

from enum import auto

from ..handles import Message, Record
from ..rights import Named


class Fault(Named):
    """Once injected, a fault strikes the next operation that it concerns."""

    TransportDrop = auto()
    """The next send loses its first `amount` attempts."""
    TransportDelay = auto()
    """The next message spends `amount` ticks in transit."""
    DispatchCrash = auto()
    """The next send stops after spending its credit, before dispatching its message."""
    RequestLost = auto()
    """The next request for a decision never reaches the authority."""
    ReplyLost = auto()
    """The next decision is stored, but its reply never comes back."""
    DeviceSlow = auto()
    """The next batch takes `amount` ticks longer."""
    DeviceFail = auto()
    DeviceHang = auto()


class Transit(Record, frozen=True):
    message: Message
    due: int | None
    """None while its sender does not know whether it left."""
