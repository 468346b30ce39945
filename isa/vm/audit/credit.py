"""Follows each credit from its epoch's pool to its end, and each epoch to its close."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..invariants import Invariant
from ..trace.event import TraceEvent
from .monitor import Broken, Monitor, given

DUPLICATION, QUIESCENCE = Invariant.NoCreditDuplication, Invariant.NoFalseEpochQuiescence


@dataclass(slots=True)
class Journey:
    sender: Any
    target: Any
    stage: str = "reserved"
    """Then "sent", then "held"; it is forgotten when it is acknowledged, burned or lost."""
    expires_at: int | None = None
    lands_at: int | None = None


@dataclass(slots=True)
class Pool:
    credit: int
    sealed: bool = False
    drawn_below: int = 0
    drawn_above: set[int] = field(default_factory=set)
    """Credits drawn out of order. With `drawn_below`, all that were ever drawn."""
    journeys: dict[int, Journey] = field(default_factory=dict)

    def draw(self, serial: int) -> None:
        if not self.drawn_below <= serial < self.credit or serial in self.drawn_above:
            raise Broken(DUPLICATION, f"draws credit {serial}, which is not among the unspent")
        self.drawn_above.add(serial)
        while self.drawn_below in self.drawn_above:
            self.drawn_above.remove(self.drawn_below)
            self.drawn_below += 1


class Credit(Monitor):
    def __init__(self) -> None:
        self.pools: dict[int, Pool] = {}
        self.last_epoch = 0
        self.doubts: dict[tuple[int, int], Any] = {}
        self.delay = 0

    def on_epoch_open(self, event: TraceEvent) -> None:
        if (epoch := given(event, "event_epoch")) <= self.last_epoch:
            raise Broken(DUPLICATION, f"opens epoch {epoch} after epoch {self.last_epoch}")
        self.last_epoch = epoch
        self.pools[epoch] = Pool(int(event.operands["credit"]))

    def on_epoch_seal(self, event: TraceEvent) -> None:
        self._pool(event).sealed = True

    def on_epoch_quiesce(self, event: TraceEvent) -> None:
        pool = self._pool(event)
        if not pool.sealed:
            raise Broken(QUIESCENCE, "closes an epoch that is not sealed")
        for serial, journey in pool.journeys.items():
            raise Broken(QUIESCENCE, f"closes an epoch whose credit {serial} is {journey.stage}")
        del self.pools[given(event, "event_epoch")]

    def on_diffuse_reserve(self, event: TraceEvent) -> None:
        pool, sender = self._pool(event), event.flow_id
        if sender in self.doubts.values():
            retry = Invariant.QueryUnknownBeforeUnsafeRetry
            raise Broken(retry, "draws a new credit while a send's outcome is unknown")
        if pool.sealed and not any(
            it.stage == "held" and it.target == sender for it in pool.journeys.values()
        ):
            raise Broken(QUIESCENCE, "starts root work in a sealed epoch")
        pool.draw(serial := given(event, "credit_id"))
        journey = pool.journeys[serial] = Journey(sender, event.target_flow_id)
        if (ttl := event.operands.get("ttl")) is not None:
            journey.expires_at = event.timestamp_monotonic + ttl

    def on_diffuse_send(self, event: TraceEvent) -> None:
        journey = self._journey(event, "reserved")
        journey.stage = "sent"
        if event.result_variant == "Failed":
            self._forget(event)
        elif event.result_variant == "Unknown":
            self.doubts[given(event, "event_epoch"), given(event, "credit_id")] = journey.sender
        if event.result_variant == "Applied" and self.delay:
            journey.lands_at, self.delay = event.timestamp_monotonic + self.delay, 0

    def on_diffuse_cancel(self, event: TraceEvent) -> None:
        self._journey(event, "reserved")
        self._forget(event)

    def on_diffuse_query(self, event: TraceEvent) -> None:
        self._resolve((given(event, "event_epoch"), given(event, "credit_id")), event)

    def on_diffuse_receive(self, event: TraceEvent) -> None:
        self._journey(event, "sent").stage = "held"

    def on_diffuse_ack(self, event: TraceEvent) -> None:
        if event.value is not False:  # a duplicate says that it changed nothing
            self._journey(event, "held")
            self._forget(event)

    def on_fault_inject(self, event: TraceEvent) -> None:
        if "TransportDelay" in str(event.operands["fault"]):
            self.delay = event.operands.get("amount", 1)

    def on_time_advance(self, event: TraceEvent) -> None:
        def too_late(it: Journey) -> bool:
            lands, expires = it.lands_at, it.expires_at
            return bool(lands and expires and expires <= lands <= event.timestamp_monotonic)

        self._drop(too_late)

    def on_flow_rebind(self, event: TraceEvent) -> None:
        flow = event.flow_id
        for credit in [credit for credit, sender in self.doubts.items() if sender == flow]:
            self._resolve(credit, event)
        self._drop(lambda it: it.stage != "sent" and _keeper(it) == flow)

    def on_flow_close(self, event: TraceEvent) -> None:
        self.on_flow_rebind(event)
        self._drop(lambda it: _keeper(it) == event.flow_id)

    def _pool(self, event: TraceEvent) -> Pool:
        if pool := self.pools.get(epoch := given(event, "event_epoch")):
            return pool
        broken = QUIESCENCE if epoch <= self.last_epoch else DUPLICATION
        raise Broken(broken, f"acts in epoch {epoch}, which is not open")

    def _journey(self, event: TraceEvent, stage: str) -> Journey:
        journey = self._pool(event).journeys.get(serial := given(event, "credit_id"))
        if journey is None or journey.stage != stage:
            raise Broken(DUPLICATION, f"uses credit {serial}, which is not {stage}")
        if _keeper(journey) != event.flow_id:
            raise Broken(Invariant.NoAuthorityEscalation, f"uses another flow's credit {serial}")
        return journey

    def _forget(self, event: TraceEvent) -> None:
        del self._pool(event).journeys[given(event, "credit_id")]

    def _resolve(self, credit: tuple[int, int], event: TraceEvent) -> None:
        if self.doubts.pop(credit, None) is not None:
            journeys = self.pools[credit[0]].journeys
            expires_at = journeys[credit[1]].expires_at
            if expires_at is not None and expires_at <= event.timestamp_monotonic:
                del journeys[credit[1]]

    def _drop(self, lost: Callable[[Journey], bool]) -> None:
        for epoch, pool in self.pools.items():
            for serial in [serial for serial, it in pool.journeys.items() if lost(it)]:
                del pool.journeys[serial]
                self.doubts.pop((epoch, serial), None)


def _keeper(journey: Journey) -> Any:
    return journey.sender if journey.stage == "reserved" else journey.target
