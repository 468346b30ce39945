"""Watches the outbox: no effect before its commit, and no blind repeat of one."""

from ..invariants import Invariant
from ..trace.event import TraceEvent
from .commits import RETRY, Slot
from .monitor import Broken, Monitor, given, word

EARLY = Invariant.NoExternalEffectBeforeCommit


class Effects(Monitor):
    def __init__(self, published: set[Slot]) -> None:
        self.published = published
        self.enqueued: set[str] = set()
        self.delivered: set[str] = set()
        self.in_doubt: dict[str, bool] = {}
        """And whether the receiver of each drops repeats."""

    def on_effect_enqueue(self, event: TraceEvent) -> None:
        if (event.domain, event.commit_key) not in self.published:
            raise Broken(EARLY, f"is for commit {event.commit_key}, which is not published")
        self.enqueued.add(given(event, "effect_key"))

    on_effect_compensate = on_effect_enqueue

    def on_effect_attempt(self, event: TraceEvent) -> None:
        key, deduplicates = given(event, "effect_key"), bool(event.operands["deduplicates"])
        if key not in self.enqueued:
            raise Broken(EARLY, f"attempts effect {key}, which was never enqueued")
        if word(event.value["delivery"]) == "Delivered":
            return
        unknown = key in self.in_doubt and not (deduplicates and self.in_doubt[key])
        if unknown or key in self.delivered:
            raise Broken(RETRY, f"repeats effect {key}, which its receiver may perform twice")
        self.in_doubt[key] = deduplicates

    def on_effect_reply(self, event: TraceEvent) -> None:
        if (key := given(event, "effect_key")) not in self.in_doubt:
            raise Broken(EARLY, f"answers effect {key}, which was not attempted")
        if event.result_variant != "Unknown":
            del self.in_doubt[key]
        if event.result_variant == "Applied":
            self.delivered.add(key)
