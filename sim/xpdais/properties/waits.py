"""Every arbiter serves a waiting hart within a bound."""

from typing import Any

from amaranth import Cat, Mux, Signal, Value

from ....isa.xpdais.table import WAITING
from ....rtl.logic import one_hot, popcount, select
from ...formal import all_of, implies
from .view import TURN_CYCLES, View

__all__ = ["bounded_wait"]


def bounded_wait(v: View) -> None:
    harts, checks, invariants = len(v.harts), {}, {}
    for name in ("turns", *(f"senders{f}" for f in range(v.p.flows))):
        arbiter = v.unit[name]
        overtaken = [_overtaken(v, arbiter, h) for h in range(harts)]
        favoured = arbiter.favoured
        checks[f"{name} is fair"] = all_of(count < harts for count in overtaken)
        checks[f"{name} never idles"] = arbiter.grants.any() == arbiter.requests.any()
        invariants[f"{name} goes round"] = (
            ~favoured[0]
            & all_of(implies(favoured[h - 1], favoured[h]) for h in range(1, harts))
            & all_of(count + _ahead(arbiter, h) < harts for h, count in enumerate(overtaken))
        )

    turn, arbiter, decided = v.unit.turn, v.unit.turns, v.unit.control.decided
    limit = TURN_CYCLES * harts
    above_turn = Cat(turn[:h].any() for h in range(harts))
    invariants["the turn has passed on"] = implies(turn, arbiter.favoured == above_turn)
    for h, hart in enumerate(v.harts):
        waited = Signal(range(limit + 1))
        stalled = hart.port.valid & ~hart.port.ready & hart.is_control & ~hart.asks(*WAITING)
        v.m.d.sync += waited.eq(Mux(stalled, waited + 1, 0))
        this_turn = Mux(turn.any(), Mux(decided, 1, 2), 0)
        to_come = Mux(turn[h], 0, TURN_CYCLES * (_ahead(arbiter, h) + 1))
        checks[f"hart {h} is served"] = waited < limit
        invariants[f"hart {h} gets nearer"] = implies(waited, waited + this_turn + to_come <= limit)
    v.bench.claim(
        "bounded_wait",
        f"No arbiter serves more than {harts - 1} others while a hart keeps asking, and a control "
        f"instruction other than `quiesce` retires within {limit} cycles.",
        checks=checks,
        invariants=invariants,
        given=["turns"],
    )


def _overtaken(v: View, arbiter: Any, h: int) -> Signal:
    """How many grants in a row have gone to others while the hart was asking."""
    count = Signal(range(len(v.harts) + 1))
    with v.m.If(arbiter.taken & arbiter.grants.any()):
        v.m.d.sync += count.eq(Mux(arbiter.requests[h] & ~arbiter.grants[h], count + 1, 0))
    return count


def _ahead(arbiter: Any, h: int) -> Value:
    """How many harts come before this one, in the arbiter's present order."""
    harts = len(arbiter.favoured)
    return select(
        one_hot(popcount(arbiter.favoured), harts), ((h + n) % harts for n in range(harts))
    )
