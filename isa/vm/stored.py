"""Machines and stored traces: recording to a file, replaying, and recovering from a journal."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from .declare import OPERATIONS
from .machine import Machine
from .state import Limits
from .trace.chain import Header, TraceDamaged, TraceError, new_header
from .trace.event import TraceEvent
from .trace.lines import TraceReader
from .trace.recorder import Sink
from .values import decode

_SQLITE_MAGIC = b"SQLite format 3\0"


class StoredTrace(Protocol):
    header: Header

    @property
    def place(self) -> str: ...

    @property
    def state_digest(self) -> str | None: ...

    def __iter__(self) -> Iterator[TraceEvent]: ...


@contextmanager
def read_trace(path: Path) -> Iterator[StoredTrace]:
    """A trace file or a journal, whichever it is."""
    try:
        file = path.open(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise TraceError(f"cannot read {path}: {error.strerror}") from error
    with file:
        if not file.buffer.peek().startswith(_SQLITE_MAGIC):  # pyright: ignore[reportAttributeAccessIssue]
            yield TraceReader(file, str(path))
            return
    from .trace.journal import open_journal

    with open_journal(path) as journal:
        yield journal


def replay(trace: StoredTrace, sink: Sink | None = None) -> Machine:
    """Runs each recorded step on a new machine, which must do just what the trace says it did.

    No receiver is contacted: their replies are steps of the trace. `sink` gets these events, and
    all that the machine makes afterwards.
    """
    made: list[TraceEvent] = []
    machine = Machine(trace.header.limits, trace=made.append, trace_id=trace.header.trace_id)
    for event in trace:
        if event.op_name not in OPERATIONS:
            raise TraceDamaged(f"{trace.place}: {event.op_name} is not an operation")
        try:
            operands = {name: decode(it, machine.state) for name, it in event.operands.items()}
            getattr(machine, event.op_name.lower())(**operands)
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise TraceDamaged(f"{trace.place}: the operands cannot be run: {error}") from error
        if made != [replace(event, via=None)]:
            raise TraceDamaged(f"{trace.place}: {_difference(event, made[0])}")
        made.clear()
        if sink:
            sink(event)
    if trace.state_digest not in (None, machine.state_digest()):
        raise TraceDamaged(f"{trace.place}: the replay ends in another state than this digest's")
    assert machine.recorder
    machine.recorder.sink = sink or (lambda event: None)
    return machine


@contextmanager
def durable(
    path: Path | str, limits: Limits | None = None, *, trace: Sink | None = None
) -> Iterator[Machine]:
    """A machine whose every step is in the journal at `path` before it returns.

    If the journal exists, the machine is first recovered by replaying it, so dispatch records,
    decisions and the outbox come back through the very code that made them.
    """
    from .trace.journal import open_journal

    with open_journal(Path(path), create=new_header("vm", limits or Limits())) as journal:
        if limits not in (None, journal.header.limits):
            raise TraceError(f"{path} was begun with other limits: {journal.header.limits}")
        machine = replay(journal, trace)

        def store(event: TraceEvent) -> None:
            journal.append(event)
            if trace:
                trace(event)

        assert machine.recorder
        machine.recorder.sink = store
        yield machine


def _difference(recorded: TraceEvent, made: TraceEvent) -> str:
    members = ("op_name", "result_variant", "reason", *recorded.__struct_fields__)
    name = next(m for m in members if m != "via" and getattr(recorded, m) != getattr(made, m))
    return (
        f"{recorded.op_name} has {name} {getattr(recorded, name)!r}, "
        f"but on this VM it is {getattr(made, name)!r}"
    )
