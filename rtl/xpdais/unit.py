"""The Xpdais unit: a lane for each hart, a mailbox for each flow, one allocator, one control."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import Out

from ...isa.xpdais.parameters import XpdaisParameters
from ...isa.xpdais.table import TABLE, EpochState
from ..arbiter import Arbiter
from ..logic import any_of, named, one_hot, select
from ..port import Unit
from .allocator import CreditAllocator
from .control import Control
from .flow import Flow
from .lane import Lane
from .mailbox import Mailbox
from .permits import PermitTable
from .shapes import Shapes

__all__ = ["XpdaisUnit"]


class XpdaisUnit(Unit):
    """In an ordinary cycle every lane may send or receive; only sends to one mailbox compete.

    Any other instruction asks for a turn, and has the whole unit to itself for the next two.
    Turns never follow each other, so neither kind of instruction can starve the other.
    """

    def __init__(self, parameters: XpdaisParameters, harts: int) -> None:
        self._parameters = p = parameters
        self._lanes = [Lane(p) for _ in range(harts)]
        self._flows = [Flow(p, index) for index in range(p.flows)]
        self._mailboxes = [Mailbox(p) for _ in range(p.flows)]
        self._allocator = CreditAllocator(p)
        self._permits = PermitTable(p)
        self._control = Control(p)

        self._state = dict(self._architectural_state())
        probe = data.StructLayout({name: len(value) for name, value in self._state.items()})
        super().__init__(TABLE, harts, {"probe": Out(probe)})

    def elaborate(self, platform: None) -> Module:
        m = Module()
        for kind, blocks in (
            ("lane", self._lanes),
            ("flow", self._flows),
            ("mailbox", self._mailboxes),
        ):
            for index, block in enumerate(blocks):
                m.submodules[f"{kind}{index}"] = block
        m.submodules.allocator = self._allocator
        m.submodules.permits = self._permits
        m.submodules.control = self._control

        turn = self._take_turns(m)
        self._deliver(m, turn)
        self._command(m)
        self._inform(m)
        m.d.comb += self.probe.eq(Cat(self._state.values()))
        return m

    def _take_turns(self, m: Module) -> Signal:
        lanes, control = self._lanes, self._control
        m.submodules.turns = arbiter = Arbiter(len(lanes))
        turn = Signal(len(lanes))
        m.d.comb += [
            arbiter.requests.eq(Cat(lane.wants_turn for lane in lanes)),
            arbiter.taken.eq(turn == 0),
            control.valid.eq(select(turn, (lane.needs_control for lane in lanes))),
            control.caller.eq(select(turn, (lane.caller for lane in lanes))),
        ]
        with m.If(turn == 0):
            m.d.sync += turn.eq(arbiter.grants)
        with m.Elif(control.decided | ~control.valid):
            m.d.sync += turn.eq(0)

        for hart, lane in enumerate(lanes):
            wiring.connect(m, wiring.flipped(self.ports[hart]), lane.port)
            m.d.comb += [
                lane.turn.eq(turn[hart]),
                lane.paused.eq(turn.any() & ~turn[hart]),
                lane.decided.eq(control.decided),
                lane.control_rd.eq(control.rd),
            ]
        return turn

    def _deliver(self, m: Module, turn: Signal) -> None:
        """The crossbar from lanes to mailboxes, and the lanes' strobes to their flows."""
        lanes, control = self._lanes, self._control

        def strobe(name: str, f: int) -> Any:
            return any_of(lane.leased[f] & getattr(lane, name) for lane in lanes)

        grants = []
        for f, (flow, mailbox) in enumerate(zip(self._flows, self._mailboxes, strict=True)):
            m.submodules[f"senders{f}"] = arbiter = Arbiter(len(lanes))
            offered = arbiter.requests.any()
            sender = arbiter.grants | Mux(control.deliver[f], turn, 0)
            m.d.comb += [
                arbiter.requests.eq(Cat(lane.offer[f] for lane in lanes)),
                mailbox.claim.eq(offered | control.claim[f]),
                mailbox.push.eq(offered | control.deliver[f]),
                mailbox.message.eq(select(sender, (lane.message for lane in lanes))),
                mailbox.pop.eq(flow.receive),
                flow.head.eq(mailbox.head),
                flow.acknowledge.eq(strobe("acknowledge", f)),
                flow.receive.eq(strobe("receive", f)),
                flow.hold.eq(strobe("hold", f)),
                self._allocator.sends[f].eq(strobe("accepted", f)),
                self._allocator.current[f].eq(flow.epoch),
            ]
            grants.append(arbiter.grants)

        for hart, lane in enumerate(lanes):
            m.d.comb += lane.accepted.eq(any_of(granted[hart] for granted in grants))

    def _command(self, m: Module) -> None:
        """The effects of a control instruction, on each block that they touch."""
        control, allocator, permits = self._control, self._allocator, self._permits
        fence, close = control.flows.fence, control.flows.close

        wiring.connect(m, control.flows, *(b.command for b in (*self._lanes, *self._flows)))
        wiring.connect(m, control.ledger, allocator.command)
        wiring.connect(m, control.permits, permits.port)
        m.d.comb += [permits.fencing.eq(fence), permits.epochs_closing.eq(control.ledger.close)]

        for f, (flow, mailbox) in enumerate(zip(self._flows, self._mailboxes, strict=True)):
            m.d.comb += [
                flow.epochs_closing.eq(control.ledger.close),
                permits.revoking[f].eq(flow.revoking),
                mailbox.returned.eq(permits.burned_towards[f]),
                mailbox.clear.eq(close[f]),
            ]

        m.d.comb += [to.eq(it) for to, it in zip(allocator.burned, permits.burned_in, strict=True)]
        m.d.comb += allocator.losing.eq(
            select(fence, (flow.holding for flow in self._flows))
            | select(close, (mailbox.epochs for mailbox in self._mailboxes))
            | Cat(fence.any() & burned.any() for burned in permits.burned_in)
        )

    def _inform(self, m: Module) -> None:
        """The state that guards read."""
        p, control, allocator = self._parameters, self._control, self._allocator
        flows, mailboxes, ledgers = self._flows, self._mailboxes, allocator.ledgers

        sealing = Cat(ledger.state == EpochState.SEALING for ledger in ledgers)
        in_flight = Cat(
            ledger.reserved.any()
            | any_of(mailbox.epochs[e] for mailbox in mailboxes)
            | any_of(flow.holding[e] for flow in flows)
            for e, ledger in enumerate(ledgers)
        )
        draining = named(m, "draining", sealing & in_flight)
        quiescent = named(m, "quiescent", sealing & ~in_flight)
        exhausted = named(m, "exhausted", Cat(ledger.unspent == 0 for ledger in ledgers))
        scarce = named(m, "scarce", Cat(ledger.unspent < len(self._lanes) for ledger in ledgers))

        for f, (flow, mailbox) in enumerate(zip(flows, mailboxes, strict=True)):
            current = one_hot(flow.epoch, p.epochs)
            context = Signal(Shapes(p).context, name=f"context{f}")
            m.d.comb += [
                context.edges.eq(flow.edges),
                context.joined.eq(flow.joined),
                context.epoch.eq(flow.epoch),
                context.source.eq(flow.source),
                context.stamp.eq(flow.stamp),
                context.holding.eq(flow.holding.any()),
                context.sealed.eq((current & sealing & ~flow.holding).any()),
                # A message's hop count is below the budget, so a stamp cannot pass it.
                context.out_of_hops.eq(
                    flow.stamp == select(current, (x.max_hops for x in ledgers))
                ),
                context.no_credit.eq((current & exhausted).any()),
                context.no_share.eq(allocator.current_share[f] == 0),
                context.may_send.eq(
                    flow.joined
                    & ~(context.sealed | context.out_of_hops | context.no_credit | context.no_share)
                ),
                context.scarce.eq((current & scarce).any()),
                context.payload.eq(mailbox.head.payload),
                context.empty.eq(mailbox.empty),
                context.full.eq(mailbox.full),
                context.quiescent.eq(flow.outlived | flow.joined & (current & quiescent).any()),
                context.no_sender.eq(~any_of(other.edges[f] for other in flows)),
                control.open_flows[f].eq(flow.is_open),
                control.edges[f].eq(flow.edges),
                control.current_share[f].eq(allocator.current_share[f]),
            ]
            m.d.comb += [lane.contexts[f].eq(context) for lane in self._lanes]
            m.d.comb += [control.shares[f][e].eq(allocator.shares[f][e]) for e in range(p.epochs)]

        m.d.comb += [to.eq(ledger) for to, ledger in zip(control.ledgers, ledgers, strict=True)]
        for block in (control, *self._lanes):
            m.d.comb += [block.full.eq(Cat(box.full for box in mailboxes))]
            m.d.comb += [block.draining.eq(draining)]

    def _architectural_state(self) -> Any:
        for e, ledger in enumerate(self._allocator.ledgers):
            for item in ("state", "lossy", "unspent", "reserved", "spent", "burned", "bytes"):
                yield f"epoch{e}_{item}", Mux(ledger.begun, ledger[item], 0)
        for f, (flow, mailbox) in enumerate(zip(self._flows, self._mailboxes, strict=True)):
            yield f"flow{f}_open", flow.is_open
            yield f"flow{f}_edges", flow.edges
            yield f"flow{f}_holding", flow.holding
            yield f"flow{f}_stamp", flow.stamp
            yield f"flow{f}_queued", mailbox.queued
            yield f"flow{f}_free", mailbox.free
            for e, share in enumerate(self._allocator.shares[f]):
                closed = self._allocator.ledgers[e].state == EpochState.CLOSED
                yield f"flow{f}_share{e}", Mux(closed | ~flow.is_open, 0, share)
