"""The control block: every instruction but the fused ones, one at a time."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...isa.xpdais.parameters import XpdaisParameters
from ...isa.xpdais.table import BUDGETS, EPOCH_CREDIT, HANDLE, Code, EpochState, Ledger, PermitState
from ..logic import any_of, named, one_hot, register, select
from .allocator import LedgerCommand
from .flow import FlowCommand
from .lane import caller_layout
from .permits import PermitPort
from .shapes import Shapes, fields, first_failure, op_is

__all__ = ["Control"]


class Control(wiring.Component):
    """Each instruction is its guards, then the strobes of its effect.

    The guards take one cycle and the effect the next, so that no path runs through both. Nothing
    else may change the unit's state in between.
    """

    def __init__(self, parameters: XpdaisParameters) -> None:
        self._parameters = p = parameters
        super().__init__(
            {
                "valid": In(1),
                "caller": In(caller_layout(p)),
                "decided": Out(1),  # this is the second cycle
                "rd": Out(32),
                # The state that guards read.
                "open_flows": In(p.flows),
                "edges": In(p.flows).array(p.flows),
                "full": In(p.flows),
                "ledgers": In(Shapes(p).ledger).array(p.epochs),
                "shares": In(p.credit_bits).array(p.flows, p.epochs),
                "current_share": In(p.credit_bits).array(p.flows),
                "draining": In(p.epochs),
                # Effects. `claim` and `deliver` are one-hot over the mailboxes.
                "flows": Out(FlowCommand(p)),
                "ledger": Out(LedgerCommand(p)),
                "permits": Out(PermitPort(p)),
                "claim": Out(p.flows),
                "deliver": Out(p.flows),
            }
        )

    def elaborate(self, platform: None) -> Module:
        m = Module()
        self._passed = register(1, name="passed")
        m.d.sync += [self.decided.eq(self.valid & ~self.decided), self._passed.eq(0)]
        self._flow_instructions(m)
        self._epoch_instructions(m)
        self._credit_instructions(m)
        self._permit_instructions(m)
        return m

    def _instruction(
        self, m: Module, *names: str, guards: list[tuple[Any, Any]], rd: Any = Code.OK
    ) -> Any:
        """Answers with the first failing guard's code, or else `rd`; opens the effect's block."""
        chosen = op_is(self.caller.op, *names)
        fails = any_of(Const(0) | condition for condition, _ in guards)
        with m.If(chosen):
            m.d.comb += self.rd.eq(Mux(fails, first_failure(m, f"{names[0]}_code", *guards), rd))
            m.d.sync += self._passed.eq(~fails)
        return m.If(self.valid & self.decided & self._passed & chosen)

    def _flow_instructions(self, m: Module) -> None:
        p, flows = self._parameters, self.flows
        flow = named(m, "flow_in_rs1", one_hot(self.caller.rs1, p.flows))
        other = named(m, "flow_in_rs2", one_hot(self.caller.rs2, p.flows))
        is_open = (flow & self.open_flows).any()
        must_be_open = [(~is_open, Code.NO_SUCH_FLOW)]
        m.d.comb += flows.target.eq(other)

        guards = [(flow == 0, Code.NO_SUCH_FLOW), (is_open, Code.ALREADY_OPEN)]
        with self._instruction(m, "open", guards=guards):
            m.d.comb += flows.open.eq(flow)
            m.d.comb += [self.ledger.set_flows.eq(flow), self.ledger.set_epochs.eq(-1)]  # to 0

        with self._instruction(m, "bind", guards=must_be_open):
            m.d.comb += flows.bind.eq(flow)

        with self._instruction(m, "unbind", guards=[]):
            m.d.comb += flows.unbind.eq(1)

        with m.If(op_is(self.caller.op, "rebind", "close")):
            m.d.comb += self.permits.flow.eq(flow)
        with self._instruction(m, "rebind", "close", guards=must_be_open):
            m.d.comb += [flows.fence.eq(flow), self.permits.burn.eq(-1)]
            with m.If(op_is(self.caller.op, "close")):
                m.d.comb += flows.close.eq(flow)

        guards = [*must_be_open, ((other & self.open_flows) == 0, Code.NO_SUCH_FLOW)]
        with self._instruction(m, "admit", guards=guards):
            m.d.comb += flows.admit.eq(flow)

        guards = [((select(flow, self.edges) & other) == 0, Code.STALE_EPOCH_OR_EDGE)]
        with self._instruction(m, "revoke", guards=guards):
            m.d.comb += flows.revoke.eq(flow)

    def _epoch_instructions(self, m: Module) -> None:
        p, caller, ledger = self._parameters, self.caller, self.ledger
        alive = Cat(it.state != EpochState.CLOSED for it in self.ledgers)

        packed, budgets = fields(EPOCH_CREDIT, caller.rs1), fields(BUDGETS, caller.rs2)
        slot = named(m, "epoch_in_packed", one_hot(packed.epoch, p.epochs))
        too_much = packed.credit[p.credit_bits :].any()
        with m.If(op_is(caller.op, "begin", "grant")):
            m.d.comb += [ledger.credit.eq(packed.credit), ledger.set_epochs.eq(slot)]
            m.d.comb += [ledger.bytes.eq(budgets.kib << 10), ledger.max_hops.eq(budgets.max_hops)]

        guards = [
            ((slot == 0) | too_much | budgets.max_hops[p.hop_bits :].any(), Code.OUT_OF_RANGE),
            ((slot & alive).any(), Code.ALREADY_OPEN),
        ]
        with self._instruction(m, "begin", guards=guards):
            m.d.comb += [ledger.begin.eq(slot), ledger.set_flows.eq(self.open_flows)]

        grantee = one_hot(caller.rs2, p.flows) & self.open_flows
        guards = [
            (too_much, Code.OUT_OF_RANGE),
            ((slot & alive) == 0, Code.STALE_EPOCH_OR_EDGE),
            (grantee == 0, Code.NO_SUCH_FLOW),
        ]
        with self._instruction(m, "grant", guards=guards):
            m.d.comb += ledger.set_flows.eq(grantee)

        epoch = named(m, "epoch_in_rs1", one_hot(caller.rs1, p.epochs))
        begun = Cat(it.begun for it in self.ledgers)
        its = named(m, "its_ledger", select(epoch & begun, self.ledgers), Shapes(p).ledger)
        must_be_alive = [(its.state == EpochState.CLOSED, Code.STALE_EPOCH_OR_EDGE)]

        with self._instruction(m, "seal", guards=must_be_alive):
            m.d.comb += ledger.seal.eq(epoch)

        guards = [
            *must_be_alive,
            (its.state == EpochState.OPEN, Code.NOT_SEALED),
            ((epoch & self.draining).any(), Code.NOT_QUIESCENT),
        ]
        closed = Mux(its.lossy, Code.LOSSY, Code.OK)
        with self._instruction(m, "quiesce", "quiesce_poll", guards=guards, rd=closed):
            m.d.comb += ledger.close.eq(epoch)

        with self._instruction(m, "reset", guards=[(alive.any(), Code.NOT_QUIESCENT)]):
            m.d.comb += self.permits.reset.eq(1)

        m.d.comb += self.flows.epoch.eq(caller.rs1)
        guards = [(caller.flow == 0, Code.UNBOUND), *must_be_alive]
        with self._instruction(m, "join", guards=[*guards, (caller.fenced, Code.STALE_LEASE)]):
            m.d.comb += self.flows.join.eq(caller.flow)

        # One look-up of the shares serves `ledger`, for the caller, and `transfer`, for its peer.
        transfers = op_is(caller.op, "transfer")
        whose = Mux(transfers, one_hot(caller.rs1, p.flows), Mux(caller.fenced, 0, caller.flow))
        where = Mux(transfers, one_hot(caller.epoch, p.epochs), epoch & alive)
        self._share = named(m, "share", select(whose, (select(where, s) for s in self.shares)))
        items = {
            Ledger.STATE: Cat(its.state, its.lossy),
            Ledger.UNSPENT: its.unspent,
            Ledger.RESERVED: its.reserved,
            Ledger.SPENT: its.spent,
            Ledger.BURNED: its.burned,
            Ledger.BYTES: its.bytes,
            Ledger.SHARE: self._share,
        }
        with m.If(op_is(caller.op, "ledger")):
            m.d.comb += self.rd.eq(select((caller.rs2 == item for item in items), items.values()))

    def _credit_instructions(self, m: Module) -> None:
        p, caller, ledger = self._parameters, self.caller, self.ledger
        target = one_hot(caller.rs1, p.flows)
        total = named(m, "total", self._share + caller.rs2[: p.credit_bits])
        kept, overdrawn = _debit(m, "kept", select(caller.flow, self.current_share), caller.rs2)
        m.d.comb += ledger.remainder.eq(kept)
        with m.If(op_is(caller.op, "transfer")):
            m.d.comb += ledger.credit.eq(total)
            m.d.comb += ledger.set_epochs.eq(one_hot(caller.epoch, p.epochs))

        guards = [
            (caller.flow == 0, Code.UNBOUND),
            (target == caller.flow, Code.OUT_OF_RANGE),
            (~caller.joined | ~caller.edge, Code.STALE_EPOCH_OR_EDGE),
            (caller.fenced, Code.STALE_LEASE),
            (overdrawn, Code.SHARE_EXCEEDED),
            (total[p.credit_bits], Code.OUT_OF_RANGE),
        ]
        with self._instruction(m, "transfer", guards=guards):
            m.d.comb += [ledger.set_flows.eq(target), ledger.gives.eq(caller.flow)]

    def _permit_instructions(self, m: Module) -> None:
        p, caller, ledger, permits = self._parameters, self.caller, self.ledger, self.permits
        must_be_bound = (caller.flow == 0, Code.UNBOUND)
        epoch = one_hot(caller.epoch, p.epochs)

        usable = Cat(~permit.live & ~permit.generation.all() for permit in permits.row)
        vacant = named(m, "vacant", usable & -usable, p.permits)  # the lowest
        target = one_hot(caller.rs1, p.flows)
        issued = Signal(32)
        m.d.comb += [
            permits.generation.eq(select(vacant, (it.generation for it in permits.row)) + 1),
            permits.target.eq(caller.rs1),
            permits.epoch.eq(caller.epoch),
            fields(HANDLE, issued).slot.eq(select(vacant, range(p.permits))),
            fields(HANDLE, issued).flow.eq(select(caller.flow, range(p.flows))),
            fields(HANDLE, issued).generation.eq(permits.generation),
        ]
        budget = select(epoch, (it.bytes for it in self.ledgers))
        bytes_left, too_large = _debit(m, "bytes_left", budget, caller.rs2)
        with m.If(op_is(caller.op, "reserve")):
            m.d.comb += [permits.flow.eq(caller.flow), ledger.bytes.eq(bytes_left)]
        guards = [
            must_be_bound,
            (usable == 0, Code.NO_PERMIT_SLOT),
            (caller.draw != Code.OK, caller.draw),
            (too_large, Code.BYTE_BUDGET_EXCEEDED),
            ((target & self.full).any(), Code.MAILBOX_FULL),
        ]
        with self._instruction(m, "reserve", guards=guards, rd=issued):
            m.d.comb += [permits.issue.eq(vacant), self.claim.eq(target)]
            m.d.comb += [ledger.reserve.eq(epoch), ledger.draws.eq(caller.flow)]

        handle = fields(HANDLE, caller.rs1)
        owner, slot = one_hot(handle.flow, p.flows), one_hot(handle.slot, p.permits)
        with m.If(op_is(caller.op, "spend", "cancel", "query")):
            m.d.comb += permits.flow.eq(owner)
        permit = named(m, "permit", select(slot, permits.row), permits.row[0].shape())
        unknown = (permit.generation == 0) | (permit.generation != handle.generation)
        must_be_known = [must_be_bound, (unknown, Code.BAD_HANDLE)]
        foreign = owner != caller.flow

        guards = [
            *must_be_known,
            (permit.stale_edge, Code.STALE_EPOCH_OR_EDGE),
            (caller.fenced | permit.stale_lease, Code.STALE_LEASE),
            (foreign | (permit.epoch != caller.epoch), Code.ENVELOPE_MISMATCH),
            (caller.out_of_hops, Code.HOP_BUDGET_EXCEEDED),
            (~permit.live, Code.CREDIT_ALREADY_SPENT),
        ]
        with self._instruction(m, "spend", guards=guards):
            m.d.comb += [permits.spend.eq(slot), ledger.spend.eq(epoch)]
            m.d.comb += self.deliver.eq(one_hot(permit.target, p.flows))

        guards = [
            *must_be_known,
            (caller.fenced, Code.STALE_LEASE),
            (foreign, Code.ENVELOPE_MISMATCH),
            (~permit.live, Code.CREDIT_ALREADY_SPENT),
        ]
        with self._instruction(m, "cancel", guards=guards):
            m.d.comb += permits.burn.eq(slot)

        ended = Mux(permit.spent, PermitState.SPENT, PermitState.BURNED)
        state = Mux(permit.live, PermitState.RESERVED, ended)
        with self._instruction(m, "query", guards=must_be_known, rd=state):
            pass


def _debit(m: Module, name: str, balance: Any, amount: Any) -> tuple[Any, Any]:
    """What would be left of `balance`, and whether `amount` is more than it."""
    bits = len(balance)
    left = named(m, name, balance - amount[:bits])
    return left[:bits], left[bits] | amount[bits:].any()
