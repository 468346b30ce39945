"""One hart's lane: its flow, its CSRs, and the fused sends and receives."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...isa.xpdais.parameters import XpdaisParameters
from ...isa.xpdais.table import (
    CONTEXT,
    PATIENCE_BITS,
    RECEIVES,
    SENDS,
    STATUS,
    TABLE,
    WAITING,
    Code,
)
from ..logic import named, one_hot, register, select
from ..port import Port
from .flow import FlowCommand
from .shapes import CODE_BITS, Shapes, fields, first_failure, op_is

__all__ = ["Lane", "caller_layout"]

CSRS = tuple(csr.name for csr in TABLE.csrs)


def caller_layout(p: XpdaisParameters) -> data.StructLayout:
    """What the control block learns from the lane whose turn it is."""
    return data.StructLayout(
        {
            "op": range(len(TABLE.operations)),
            "rs1": 32,
            "rs2": 32,
            "flow": p.flows,  # one-hot; zero if the hart has none
            "fenced": 1,
            "joined": 1,
            "epoch": Shapes(p).epoch,
            "out_of_hops": 1,
            "edge": 1,  # the one to rs1 is admitted
            "draw": CODE_BITS,  # the guards of drawing a credit for that edge
        }
    )


class Lane(wiring.Component):
    """Lanes run side by side. An instruction that needs the unit to itself asks for a `turn`."""

    def __init__(self, parameters: XpdaisParameters) -> None:
        self._parameters = p = parameters
        shapes = Shapes(p)
        super().__init__(
            {
                "port": In(Port(TABLE)),
                "contexts": In(shapes.context).array(p.flows),
                "full": In(p.flows),
                "draining": In(p.epochs),
                "command": In(FlowCommand(p)),
                # Taking turns.
                "wants_turn": Out(1),
                "turn": In(1),
                "decided": In(1),
                "needs_control": Out(1),
                "paused": In(1),  # it is another lane's turn
                "caller": Out(caller_layout(p)),
                "control_rd": In(32),
                # Sending: `offer` is one-hot over the mailboxes.
                "offer": Out(p.flows),
                "accepted": In(1),
                "message": Out(shapes.message),
                # Strobes for the flow in `leased`, which is one-hot.
                "leased": Out(p.flows),
                "acknowledge": Out(1),
                "receive": Out(1),
                "hold": Out(1),
            }
        )

    def elaborate(self, platform: None) -> Module:
        m = Module()
        p, port, command = self._parameters, self.port, self.command

        # ---- The hart's flow. A fenced hart remembers it, but holds its lease no more.

        flow = Signal(p.flows)
        fenced = register(1)
        unbound = flow == 0
        m.d.comb += self.leased.eq(Mux(fenced, 0, flow))
        with m.If(self.turn & (command.bind.any() | command.unbind)):
            m.d.sync += [flow.eq(command.bind), fenced.eq(0)]
        with m.Elif((self.leased & command.bind).any()):
            m.d.sync += flow.eq(0)
        with m.Elif((self.leased & command.fence).any()):
            m.d.sync += fenced.eq(1)

        mine = named(m, "mine", select(flow, self.contexts), Shapes(p).context)

        # ---- The guards, in the order of the specification.

        sticky, successes = Signal(CODE_BITS), Signal(STATUS.widths["count"])
        patience = Signal(PATIENCE_BITS)
        is_send = named(m, "is_send", op_is(port.op, *SENDS))
        is_receive = named(m, "is_receive", op_is(port.op, *RECEIVES))
        is_ack, keeps = op_is(port.op, "ack"), op_is(port.op, "keep_poll")
        skipped = op_is(port.op, "send_chain", "sink_chain") & (sticky != Code.OK)

        target = named(m, "target", one_hot(port.rs1, p.flows))
        edge = named(m, "edge", (target & mine.edges).any())
        refusal = first_failure(
            m,
            "refusal",
            (fenced, Code.STALE_LEASE),
            (mine.sealed, Code.EPOCH_SEALED),
            (is_send & mine.out_of_hops, Code.HOP_BUDGET_EXCEEDED),
            (mine.no_credit, Code.NO_CREDIT),
            (mine.no_share, Code.SHARE_EXCEEDED),
        )
        draw = first_failure(
            m, "draw", (~mine.joined | ~edge, Code.STALE_EPOCH_OR_EDGE), (1, refusal)
        )
        unreceived = first_failure(
            m,
            "unreceived",
            (fenced, Code.STALE_LEASE),
            (is_ack | ~mine.empty, Code.OK),
            (mine.holding & ~keeps, Code.ACKNOWLEDGED),
            (mine.quiescent, Code.EPOCH_QUIESCENT),
            (mine.no_sender, Code.NO_SENDER),
            (1, Code.MAILBOX_EMPTY),
        )
        # Kept apart from `code`, mailbox by mailbox, as they are on the critical path.
        may_send = is_send & ~skipped & mine.may_send & ~fenced
        route = named(m, "route", Mux(may_send, mine.edges, 0) & target)
        sendable, blocked = (route & ~self.full).any(), (route & self.full).any()
        may_receive = (is_receive | is_ack) & ~skipped & self.leased.any()
        code = first_failure(
            m,
            "code",
            (skipped, Code.SKIPPED),
            (unbound, Code.UNBOUND),
            (blocked, Code.MAILBOX_FULL),
            (1, Mux(is_send, draw, unreceived)),
        )

        # ---- Waiting. Each rule keeps a wait from standing in the way of its own end.

        patient = op_is(port.op, *WAITING) & (patience != 1)
        waits = patient & (
            blocked & ~mine.full
            | may_receive & (unreceived == Code.MAILBOX_EMPTY)
            | op_is(port.op, "quiesce") & (one_hot(port.rs1, p.epochs) & self.draining).any()
        )
        is_control = ~(is_send | is_receive | is_ack | op_is(port.op, *CSRS))
        # With fewer credits left than harts, sends go one at a time.
        running = named(m, "running", port.valid & ~self.paused & (self.decided | ~is_control))
        offering = running & (self.turn | ~mine.scarce)

        m.d.comb += [
            self.needs_control.eq(port.valid & is_control),
            self.wants_turn.eq(port.valid & (is_control & ~waits | sendable & mine.scarce)),
            self.offer.eq(Mux(offering, route & ~self.full, 0)),
            port.ready.eq(self.accepted | running & ~sendable & ~waits),
            self.acknowledge.eq(running & may_receive & ~keeps),
            self.receive.eq(running & may_receive & is_receive & ~mine.empty),
            self.hold.eq(self.receive & op_is(port.op, "recv", "recv_poll", "keep_poll")),
            self.message.payload.eq(port.rs2),
            self.message.source.eq(select(flow, range(p.flows))),
            self.message.epoch.eq(mine.epoch),
            self.message.hops.eq(mine.stamp),
        ]

        # ---- Results and CSRs.

        status, context = Signal(32), Signal(32)
        m.d.comb += [fields(STATUS, status).code.eq(sticky)]
        m.d.comb += [fields(STATUS, status).count.eq(successes)]
        with m.If(~fenced):
            seen = fields(CONTEXT, context)
            m.d.comb += [seen.source.eq(mine.source), seen.epoch.eq(mine.epoch)]
            m.d.comb += [seen.joined.eq(mine.joined), seen.hops.eq(mine.stamp)]

        received = may_receive & is_receive & ~mine.empty
        results = (
            (is_send | is_ack, code),
            (received, mine.payload),
            (is_receive & ~received, port.rs1),
            (op_is(port.op, "xstatus"), status),
            (op_is(port.op, "xpatience"), patience),
            (op_is(port.op, "xcontext"), context),
            (is_control, self.control_rd),
        )
        m.d.comb += port.rd.eq(select(*zip(*results, strict=True)))

        def written(csr: Signal) -> Signal:
            return csr & ~port.rs2 | port.rs1

        with m.If(running & op_is(port.op, "xstatus")):
            new = fields(STATUS, written(status))
            m.d.sync += [sticky.eq(new.code), successes.eq(new.count)]
        with m.Elif(self.accepted | self.receive):
            m.d.sync += successes.eq(successes + 1)
        with m.Elif(port.ready & (is_send | is_receive) & (sticky == Code.OK)):
            m.d.sync += sticky.eq(code)

        m.d.comb += port.timed.eq(port.valid & patient & (patience != 0))
        with m.If(running & op_is(port.op, "xpatience")):
            m.d.sync += patience.eq(written(patience))
        with m.Elif(port.timed & ~port.ready):
            m.d.sync += patience.eq(patience - 1)

        caller = self.caller
        m.d.comb += [
            caller.op.eq(port.op),
            caller.rs1.eq(port.rs1),
            caller.rs2.eq(port.rs2),
            caller.flow.eq(flow),
            caller.fenced.eq(fenced),
            caller.joined.eq(mine.joined),
            caller.epoch.eq(mine.epoch),
            caller.out_of_hops.eq(mine.out_of_hops),
            caller.edge.eq(edge),
            caller.draw.eq(draw),
        ]
        return m
