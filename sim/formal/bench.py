"""A component under proof: what is assumed of its inputs, and what is claimed of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, ClockDomain, Fragment, Module, Signal, Value
from amaranth.back import rtlil
from amaranth.lib import wiring

from ...rtl.logic import named
from .block import Block

__all__ = ["Bench", "Facts", "Goal", "Run", "all_of", "implies"]

Facts = Mapping[str, Any]
"""Conditions on one cycle, by name."""

Run = tuple[dict[str, int], ...]
"""The inputs in each cycle after reset, by name. One that is left out has its initial value."""


def all_of(bits: Iterable[Any]) -> Value:
    return Cat(*bits).all()


def implies(premise: Any, conclusion: Any) -> Value:
    return (premise == 0) | (conclusion != 0)


@dataclass(frozen=True)
class Goal:
    name: str
    text: str
    first: int
    """From here, an output a fact: it rises when a run from reset breaks it, or meets a cover."""
    facts: tuple[str, ...]
    step: int | None = None
    """The output that rises when induction fails. A cover has none."""
    given: tuple[str, ...] = ()
    example: Run = ()


@dataclass(frozen=True)
class _Claim:
    text: str
    checks: Facts
    invariants: Facts
    given: tuple[str, ...]


class Bench:
    """Every register powers up with any value, and then sees one cycle of reset.

    Monitors go in `m`. They may read the design, through `dut`, but must never drive it.
    """

    def __init__(self, component: wiring.Component, configuration: str) -> None:
        self.configuration = configuration
        self.m = Module()
        self.m.domains.sync = self._domain = ClockDomain()
        self.m.submodules.dut = fragment = Fragment.get(component, None)
        self.dut = Block(fragment)
        members = component.signature.flatten(component)
        self._inputs = [Value.cast(port) for _, it, port in members if it.flow == wiring.In]
        self._assumptions: list[Value] = []
        self._claims: dict[str, _Claim] = {}
        self._covers: dict[str, tuple[str, Value, Run]] = {}

    def free(self, shape: Any, *, example: int = 0) -> Signal:
        """Any value, afresh in each cycle. The covers' examples run with `example`."""
        self._inputs.append(Signal(shape, name=f"free{len(self._inputs)}", init=example))
        return self._inputs[-1]

    def constant(self, shape: Any, *, example: int = 0) -> Signal:
        """Any value, for ever: what is proved of it is proved of all."""
        value = Signal(shape, reset_less=True)
        with self.m.If(self._domain.rst):
            self.m.d.sync += value.eq(self.free(shape, example=example))
        return value

    def past(self, value: Any) -> Signal:
        """`value` a cycle ago; zero in the first cycle after reset."""
        delayed = Signal(Value.cast(value).shape())
        self.m.d.sync += delayed.eq(value)
        return delayed

    def assume(self, condition: Any) -> None:
        self._assumptions.append(condition)

    def claim(
        self,
        name: str,
        text: str,
        *,
        checks: Facts | None = None,
        invariants: Facts | None = None,
        given: Iterable[str] = (),
    ) -> None:
        """`invariants` must keep each other true from one cycle to the next, and imply `checks`.

        Both may lean on the invariants of the earlier claims in `given`. The checks say what
        `text` says; a lemma has none, and says its invariants.
        """
        given = tuple(given)
        if missing := [it for it in given if it not in self._claims]:
            raise ValueError(f"{name} is given {missing[0]}, which must be claimed before it")
        self._claims[name] = _Claim(text, checks or {}, invariants or {}, given)

    def cover(self, name: str, text: str, condition: Any, example: Run = ()) -> None:
        """Claims that some run which obeys the assumptions meets `condition`.

        An `example` of one saves a search, which for a long run takes far longer than any proof.
        """
        initial = {signal.name: signal.init for signal in self._inputs}
        self._covers[name] = (text, condition, tuple(initial | cycle for cycle in example))

    def finish(self) -> tuple[str, list[Goal]]:
        """RTLIL with one wide output, and the goals that say what each of its bits means."""
        m, reset = self.m, self._domain.rst
        powered = Signal(reset_less=True)
        m.d.sync += powered.eq(1)
        m.d.comb += reset.eq(~powered)

        assumed = named(m, "assumed", all_of(self._assumptions))
        strayed = Signal()
        legal = named(m, "legal", powered & assumed & ~strayed)
        m.d.sync += strayed.eq(~legal)

        alarms: list[Value] = []

        def alarm(conditions: Iterable[Value]) -> int:
            first = len(alarms)
            alarms.extend(conditions)
            return first

        goals, held = [], {}
        for name, claim in self._claims.items():
            stated = claim.checks or claim.invariants
            facts = {it: named(m, "fact", fact != 0) for it, fact in stated.items()}
            held[name] = named(m, "held", all_of(it != 0 for it in claim.invariants.values()))
            granted = named(m, "granted", assumed & all_of(held[it] for it in claim.given))
            # The base case and the step in one: the cycle before was a reset, or a good one.
            follows = Signal(reset_less=True)
            m.d.sync += follows.eq(reset | granted & held[name])
            step = alarm([follows & granted & ~(held[name] & all_of(facts.values()))])
            first = alarm(legal & ~fact for fact in facts.values())
            goals.append(Goal(name, claim.text, first, tuple(facts), step, claim.given))
        for name, (text, condition, example) in self._covers.items():
            first = alarm([legal & (condition != 0)])
            goals.append(Goal(name, text, first, (name,), example=example))

        ports = [self._domain.clk, *self._inputs, named(m, "alarms", Cat(alarms))]
        return rtlil.convert(m, "bench", ports=ports, emit_src=False), goals
