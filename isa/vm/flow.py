"""One flow: its lease, its mailbox, and the messages that it has yet to acknowledge."""

from copy import copy
from typing import Self

from msgspec import Struct
from msgspec.structs import astuple, replace

from .handles import CreditId, Lease, Message, Name, Value
from .rights import Right


class Flow(Struct):
    lease: Lease | None = None
    """None while the flow is closed. The record stays, with its generation and reservations."""
    generation: int = 0
    rights: frozenset[Right] = frozenset()
    scope: Name | None = None
    worker: Name | None = None
    local_state: Value = None
    state_version: int = 0
    senders: int = 0
    """How many admitted edges lead here."""
    reserved: int = 0
    """Slots promised to live permits and to messages in transit."""
    queue: list[Message] = []
    held: dict[CreditId, Message] = {}
    held_hops: dict[int, dict[int, int]] = {}
    """By epoch, how many held messages have each hop count."""
    stamps: dict[int, int] = {}
    """By epoch, the largest hop count held plus one; absent when none is held."""

    def hold(self, message: Message) -> None:
        credit, hop = message.permit.credit, message.hop_count
        epoch = credit[0]
        self.held[credit] = message
        if hops := self.held_hops.get(epoch):
            hops[hop] = hops.get(hop, 0) + 1
            self.stamps[epoch] = max(self.stamps[epoch], hop + 1)
        else:
            self.held_hops[epoch] = {hop: 1}
            self.stamps[epoch] = hop + 1

    def release(self, credit: CreditId) -> None:
        epoch, hop = credit[0], self.held.pop(credit).hop_count
        hops = self.held_hops[epoch]
        if hops[hop] > 1:
            hops[hop] -= 1
        elif len(hops) == 1:
            del self.held_hops[epoch], self.stamps[epoch]
        else:
            del hops[hop]
            if self.stamps[epoch] == hop + 1:
                self.stamps[epoch] = max(hops) + 1

    def copy(self) -> Self:
        twin = copy(self)
        twin.queue = self.queue.copy()
        twin.held = self.held.copy()
        twin.held_hops = {epoch: hops.copy() for epoch, hops in self.held_hops.items()}
        twin.stamps = self.stamps.copy()
        return twin

    def key(self) -> tuple[object, ...]:
        """Without `held_hops` and `stamps`, which follow from what is held."""
        queue, held = tuple(self.queue), frozenset(self.held.values())
        return astuple(replace(self, queue=queue, held=held, held_hops=None, stamps=None))
