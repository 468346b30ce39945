"""State changes only for an operation that retires and is not refused."""

from collections.abc import Iterable
from typing import Any

from amaranth import Cat, Value

from ....isa.xpdais.table import RECEIVES
from ....rtl.logic import any_of
from ...formal import implies
from .lemmas import LEMMAS
from .view import View

__all__ = ["no_stray_effect"]


def no_stray_effect(v: View) -> None:
    def only_if(cause: Value, registers: Iterable[Any]) -> Value:
        state = Cat(*registers)
        return implies(v.bench.past(~cause), state == v.bench.past(state))

    # Block by block, so that one hart's success is no excuse for another's refusal.
    commanded = any_of(h.succeeds & h.is_control & ~h.asks("ledger", "query") for h in v.harts)
    allocator = v.unit.allocator
    checks = {"permits": only_if(commanded, v.unit.permits.registers)}
    checks["allocator"] = only_if(commanded | any_of(v.sends), allocator.registers)
    for f, (flow, mailbox) in enumerate(zip(v.flows, v.mailboxes, strict=True)):
        mine = list(zip((hart.lane.leased[f] for hart in v.harts), v.harts, v.sends, strict=True))
        acts = any_of(leased & hart.does("ack", *RECEIVES) for leased, hart, _ in mine)
        receives = any_of(leased & hart.receives for leased, hart, _ in mine)
        draws = any_of(leased & sends.any() for leased, _, sends in mine)
        is_sent_to = any_of(sends[f] for sends in v.sends)
        checks[f"flow {f}"] = only_if(commanded | acts, flow.registers)
        checks[f"shares {f}"] = only_if(commanded | draws, allocator.shares[f])
        checks[f"mailbox {f}"] = only_if(commanded | receives | is_sent_to, mailbox.registers)
    for h, hart in enumerate(v.harts):
        lane = hart.lane
        # `xpatience` counts the cycles of a wait; `xstatus` records refusals.
        rest = (it for it in lane.registers if it is not lane.patience)
        checks[f"lease {h}"] = only_if(commanded, (lane.flow, lane.fenced))
        checks[f"lane {h}"] = only_if(commanded | hart.retires, rest)
    v.bench.claim(
        "no_stray_effect",
        "An operation that is refused, waiting or withdrawn changes no register of a flow, a "
        "lease, a mailbox, the allocator or the permit table. `xstatus` changes only at "
        "retirement.",
        checks=checks,
        given=[*LEMMAS, "no_overflow"],
    )
