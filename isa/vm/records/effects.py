"""The outbox's entries, and the outside receivers that they go to."""

from enum import auto
from typing import Protocol

from ..handles import Name, Record, Value
from ..rights import Named


class Delivery(Named):
    Queued = auto()
    InDoubt = auto()
    Delivered = auto()


class Reply(Named):
    Taken = auto()
    NotTaken = auto()
    """The receiver does not have the effect, from this attempt or any before."""
    Lost = auto()


class EffectRecord(Record, frozen=True):
    effect_key: str
    domain: Name
    commit_key: str
    receiver: str
    payload: Value
    compensates: str | None = None
    delivery: Delivery = Delivery.Queued
    attempts: int = 0
    deduplicated: bool = False

    @property
    def exactly_once(self) -> bool:
        """Claimed only when the receiver both confirmed the effect and drops repeats of it."""
        return self.delivery is Delivery.Delivered and self.deduplicated


class Receiver(Protocol):
    deduplicates: bool

    def deliver(self, effect_key: str, payload: Value) -> Reply: ...

    def query(self, effect_key: str) -> Reply:
        """Whether it has the effect; `Lost` if it cannot tell."""
        ...
