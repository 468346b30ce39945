"""A batch on the simulated device, and the three things that are not the same about it."""

from enum import auto

from ..handles import Name, Record, Value
from ..rights import Named


class DeviceEvent(Record, frozen=True):
    job: int


class BufferLease(Record, frozen=True):
    job: int


class HostVisible(Record, frozen=True):
    """A copy in the host's memory, which outlives the buffer."""

    job: int
    value: Value


class JobState(Named):
    Running = auto()
    Complete = auto()
    Failed = auto()


class Job(Record, frozen=True):
    owner: Name
    kernel: str
    inputs: tuple[Value, ...]
    due: int | None
    """None if the device will never answer."""
    doomed: bool
    state: JobState = JobState.Running
    output: Value = None
    released: bool = False
