"""The records that the unit's blocks exchange, sized by its parameters."""

from typing import Any

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.utils import ceil_log2

from ...isa.xpdais.parameters import XpdaisParameters
from ...isa.xpdais.table import TABLE, Code, Packing
from ..port import is_op

__all__ = ["BYTE_BITS", "CODE_BITS", "Shapes", "fields", "first_failure", "op_is"]

CODE_BITS = max(Code).bit_length()
BYTE_BITS = 26  # a budget is 16 bits of KiB


class Shapes:
    def __init__(self, parameters: XpdaisParameters) -> None:
        p = parameters
        self.flow = max(1, ceil_log2(p.flows))
        self.epoch = max(1, ceil_log2(p.epochs))

        self.message = data.StructLayout(
            {"payload": 32, "source": self.flow, "epoch": self.epoch, "hops": p.hop_bits}
        )
        self.ledger = data.StructLayout(
            {
                "begun": 1,
                "state": 2,
                "lossy": 1,
                "unspent": p.credit_bits,
                "reserved": range(p.flows * p.permits + 1),
                "spent": p.credit_bits,
                "burned": p.credit_bits,
                "bytes": BYTE_BITS,
                "max_hops": p.hop_bits,
            }
        )
        # All that a hart needs to know of its flow. None of it depends on the instruction, so it
        # settles while the operands are still on their way.
        self.context = data.StructLayout(
            {
                "edges": p.flows,  # admitted, from this flow to each
                "joined": 1,  # the current epoch is not closed
                "epoch": self.epoch,
                "source": self.flow,
                "stamp": p.hop_bits,
                "holding": 1,
                # Guards of a send in the current epoch.
                "sealed": 1,
                "out_of_hops": 1,
                "no_credit": 1,
                "no_share": 1,
                "may_send": 1,  # it has joined, and none of those refuses
                "scarce": 1,
                # The flow's own mailbox.
                "payload": 32,
                "empty": 1,
                "full": 1,
                "quiescent": 1,
                "no_sender": 1,
            }
        )


def fields(packing: Packing, word: Value) -> Any:
    """A register as the named fields of `packing`."""
    layout = data.StructLayout(packing.widths)
    return layout(word[: layout.size])


def op_is(op: Value, *names: str) -> Value:
    return is_op(TABLE, op, *names)


def first_failure(m: Module, name: str, *guards: tuple[Any, Any]) -> Signal:
    """The code of the first guard whose condition is true, or OK."""
    code = Const(Code.OK, CODE_BITS)
    for fails, its_code in reversed(guards):
        code = Mux(fails, its_code, code)
    wire = Signal(CODE_BITS, name=name)
    m.d.comb += wire.eq(code)
    return wire
