"""How a spent credit's message reaches its mailbox, when time passes and faults strike."""

from msgspec.structs import replace

from ..declare import Level, Replay, operation
from ..handles import Message, Name
from ..records.environment import Fault, Transit
from ..results import Applied, Code, Failed, Rejected, Result, Unknown
from ..rights import Effect
from .host import Host


class Transport(Host):
    @operation(
        None,
        Effect.SendNonAuthoritative,
        level=Level.Environment,
        guards="OutOfRange",
        replay=Replay.NonReplayable,
    )
    def time_advance(self, ticks: int) -> Result[int]:
        """Moves virtual time on. Delayed messages arrive, unless they outlived their TTL."""
        if ticks < 0:
            return Rejected(Code.OutOfRange)
        state = self.state
        state.now += ticks
        delayed = [(t.due, credit) for credit, t in state.in_transit.items() if t.due is not None]
        for due, credit in sorted(delayed):
            if due <= state.now:
                self._land(state.in_transit.pop(credit).message, due)
        return Applied(state.now)

    def _dispatch(self, message: Message) -> Result[Message]:
        state, permit = self.state, message.permit
        if state.faults:
            if self._strikes(Fault.DispatchCrash):
                state.in_transit[permit.credit] = Transit(message, None)
                return Unknown("DIFFUSE_QUERY", permit.message_id)
            message = replace(message, attempt=self._strikes(Fault.TransportDrop) + 1)
            if message.attempt > self.limits.attempt_budget:
                self._lose(message)
                return Failed(Code.AttemptBudgetExceeded, "the credit is spent; reserve another")
            if delay := self._strikes(Fault.TransportDelay):
                state.in_transit[permit.credit] = Transit(message, state.now + delay)
                return Applied(message)
        if not self._land(message, state.now):
            return Failed(Code.TtlExpired, "the credit is spent; reserve another")
        return Applied(message)

    def _land(self, message: Message, now: int) -> bool:
        permit = message.permit
        if permit.expires_at is not None and now >= permit.expires_at:
            self._lose(message)
            return False
        target = self.state.flows[permit.edge.target]
        target.reserved -= 1
        target.queue.append(message)
        return True

    def _lose(self, message: Message) -> None:
        self.state.flows[message.target].reserved -= 1
        self.state.epochs[message.epoch].lose_message()

    def _doubted_dispatches(self, sender: Name) -> list[Message]:
        in_transit = self.state.in_transit.values()
        return [t.message for t in in_transit if t.due is None and t.message.source == sender]

    def _dispatches_known(self, sender: Name) -> Rejected | None:
        if doubted := self._doubted_dispatches(sender):
            return Rejected(Code.QueryFirst, doubted[0].permit.message_id)
        return None

    def _finish_dispatch(self, message: Message) -> None:
        del self.state.in_transit[message.permit.credit]
        self._land(message, self.state.now)
