"""One flow: its edges, its current epoch, and the obligations of the messages that it holds."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...isa.xpdais.parameters import XpdaisParameters
from ..logic import named, one_hot, register, select
from .shapes import Shapes

__all__ = ["Flow", "FlowCommand"]


class FlowCommand(wiring.Signature):
    """What a control instruction does to flows and edges. Each mask has a bit a flow."""

    def __init__(self, p: XpdaisParameters) -> None:
        super().__init__(
            {
                "open": Out(p.flows),
                "bind": Out(p.flows),
                "unbind": Out(1),
                "fence": Out(p.flows),  # by `rebind` or `close`
                "close": Out(p.flows),
                "join": Out(p.flows),
                "epoch": Out(Shapes(p).epoch),
                # The edge from each flow in `admit` or `revoke` to the flow in `target`.
                "admit": Out(p.flows),
                "revoke": Out(p.flows),
                "target": Out(p.flows),
            }
        )


class Flow(wiring.Component):
    """However many messages it holds, a flow keeps only one stamp for each epoch: the largest of
    their hop counts, plus one. So it may receive without limit, and spill to memory."""

    def __init__(self, parameters: XpdaisParameters, index: int) -> None:
        self._parameters = p = parameters
        self._index = index
        shapes = Shapes(p)
        super().__init__(
            {
                "command": In(FlowCommand(p)),
                "epochs_closing": In(p.epochs),
                "head": In(shapes.message),
                "acknowledge": In(1),
                "receive": In(1),
                "hold": In(1),
                "is_open": Out(1),
                "edges": Out(p.flows),
                "revoking": Out(p.flows),  # edges that end in this cycle
                "epoch": Out(shapes.epoch),
                "joined": Out(1),
                "outlived": Out(1),  # its epoch has closed; the slot may hold another by now
                "source": Out(shapes.flow),
                "holding": Out(p.epochs),
                "stamp": Out(p.hop_bits),
            }
        )

    def elaborate(self, platform: None) -> Module:
        m = Module()
        p, command, head = self._parameters, self.command, self.head

        def mine(mask: Signal) -> Signal:
            return mask[self._index]

        current = one_hot(self.epoch, p.epochs)
        arriving = one_hot(head.epoch, p.epochs)
        stamps = [register(p.hop_bits, name=f"stamp{e}") for e in range(p.epochs)]
        m.d.comb += self.stamp.eq(select(current & self.holding, stamps))

        kept = named(m, "kept", Mux(self.acknowledge | mine(command.fence), 0, self.holding))
        deeper = named(m, "deeper", head.hops >= select(arriving, stamps))
        next_stamp = named(m, "next_stamp", head.hops + 1, p.hop_bits)
        m.d.sync += self.holding.eq(kept | Mux(self.hold, arriving, 0))
        for e, stamp in enumerate(stamps):
            with m.If(self.hold & arriving[e] & (deeper | ~kept[e])):
                m.d.sync += stamp.eq(next_stamp)

        standing = Cat(self.joined, self.outlived)
        with m.If(mine(command.open)):
            m.d.sync += [self.is_open.eq(1), standing.eq(0), self.epoch.eq(0), self.source.eq(0)]
        with m.Elif(mine(command.join)):
            m.d.sync += [standing.eq(0b01), self.epoch.eq(command.epoch)]
        with m.Elif(self.receive):
            m.d.sync += [standing.eq(0b01), self.epoch.eq(head.epoch), self.source.eq(head.source)]
        with m.Elif(self.joined & (current & self.epochs_closing).any()):
            m.d.sync += standing.eq(0b10)
        with m.If(mine(command.close)):
            m.d.sync += self.is_open.eq(0)

        revoked = Mux(mine(command.revoke), command.target, 0) | command.close
        admitted = Mux(mine(command.admit), command.target, 0)
        m.d.comb += self.revoking.eq(revoked | mine(command.close).replicate(p.flows))
        with m.If(self.revoking.any() | mine(command.admit)):
            m.d.sync += self.edges.eq(self.edges & ~self.revoking | admitted)

        return m
