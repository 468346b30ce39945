"""What the trace checker's monitors have in common."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from ..invariants import Invariant
from ..trace.event import TraceEvent

Handler: TypeAlias = Callable[[TraceEvent], None]


class Broken(Exception):
    def __init__(self, invariant: Invariant, message: str) -> None:
        super().__init__(message)
        self.invariant = invariant


class Monitor:
    """A method `on_epoch_seal` sees each EPOCH_SEAL that was neither rejected nor pending."""

    def handlers(self) -> Iterator[tuple[str, Handler]]:
        for name in dir(self):
            if name.startswith("on_"):
                yield name.removeprefix("on_").upper(), getattr(self, name)


def given(event: TraceEvent, member: str) -> Any:
    if (value := getattr(event, member)) is None:
        raise LookupError(member)
    return value


def items(collection: Any) -> list[Any]:
    """The members of a tuple, a set or a map, as a trace spells them."""
    return collection["items"] if isinstance(collection, dict) else list(collection)


def word(member: Any) -> str:
    """The name of an enumeration's member, which a caller may also have given as a string."""
    return member["name"] if isinstance(member, dict) else member


def kind(value: Any) -> str | None:
    return value.get("type") if isinstance(value, dict) else None
