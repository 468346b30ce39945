"""The trace checker: judges events against the ten invariants, whoever produced them.

It is a second opinion, so it imports nothing of the machine: only the event's type and the
invariants' names. It keeps what is live and forgets the rest, so a trace can be any length.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from ..invariants import Invariant
from ..trace.event import TraceEvent
from .authority import Authority
from .commits import Commits
from .credit import Credit
from .effects import Effects
from .evidence import Evidence
from .monitor import Broken, Handler

__all__ = ["Audit", "MalformedEvent", "Violation", "audit"]


class MalformedEvent(ValueError):
    """An event names an unknown operation, or lacks a member that its operation must have."""


@dataclass(frozen=True)
class Violation:
    invariant: Invariant
    event_id: int
    message: str


class Audit:
    """A sink that checks each event as it comes. It stops judging at the first `violation`."""

    def __init__(self) -> None:
        self.events = 0
        self.violation: Violation | None = None
        commits = Commits()
        self._handlers: dict[str, list[Handler]] = {}
        for monitor in Authority(), Credit(), Evidence(), commits, Effects(commits.published):
            for name, handler in monitor.handlers():
                self._handlers.setdefault(name, []).append(handler)

    def __call__(self, event: TraceEvent) -> None:
        self.events += 1
        if self.violation or event.result_variant in ("Rejected", "Pending"):
            return
        if event.op_name not in self._handlers:
            raise MalformedEvent(f"{event.op_name} is not an operation, yet it was not rejected")
        try:
            for handler in self._handlers[event.op_name]:
                handler(event)
        except Broken as broken:
            message = f"{event.op_name} {broken}"
            self.violation = Violation(broken.invariant, event.event_id, message)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise MalformedEvent(
                f"{event.op_name} has a member missing or malformed: {error}"
            ) from error


def audit(events: Iterable[TraceEvent]) -> Audit:
    """Checks events up to the first violation."""
    checker = Audit()
    for event in events:
        checker(event)
        if checker.violation:
            break
    return checker
