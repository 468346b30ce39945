"""The model checker: the VM's own operations, exhaustively, in small parts that overlap."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from ..audit import audit
from ..declare import OPERATIONS
from ..invariants import Invariant
from ..machine import Machine
from . import committing, messaging, workers
from .explore import PROGRESS, Counterexample, Exploration, Part, explore
from .script import scenario_source
from .weakened import GUARDS, TRAPS, Weakening

PARTS = {
    part.name: part
    for module in (messaging, committing, workers)
    for part in vars(module).values()
    if isinstance(part, Part)
}


@dataclass(frozen=True)
class Finding:
    """A shortest run that breaks a property."""

    broken: str
    steps: int
    trace_refused: bool
    """The trace checker, on its own, finds the same invariant broken in this run."""
    scenario: str


@dataclass(frozen=True)
class PartResult:
    name: str
    covers: str
    states: int
    transitions: int
    finding: Finding | None


@dataclass(frozen=True)
class WeakeningResult:
    name: str
    breaks: str
    caught: bool
    finding: Finding | None


@dataclass(frozen=True)
class Property:
    name: str
    holds: bool
    """An invariant holds only if every part was explored to its end."""
    caught_when_weakened: bool


@dataclass(frozen=True)
class ProgressResult:
    name: str
    claim: str
    passed: bool


@dataclass(frozen=True)
class ModelCheck:
    passed: bool
    states: int
    transitions: int
    invariants: tuple[Property, ...]
    progress: tuple[ProgressResult, ...]
    parts: tuple[PartResult, ...]
    weakenings: tuple[WeakeningResult, ...]
    operations_not_explored: tuple[str, ...]


def check_model(
    machine: type[Machine] = Machine,
    *,
    announce: Callable[[str], AbstractContextManager[object]] = nullcontext,
) -> ModelCheck:
    explored: dict[str, Exploration] = {}
    for name, part in PARTS.items():
        with announce(f"Exploring the VM: {name}"):
            explored[name] = explore(part, machine)
    parts = tuple(
        PartResult(name, PARTS[name].covers, it.states, it.transitions, _finding(PARTS[name], it))
        for name, it in explored.items()
    )
    with announce("Exploring weakened VMs"):
        guards = tuple(map(try_weakening, GUARDS.values()))
        traps = tuple(map(try_weakening, TRAPS.values()))

    safe = all(part.finding is None or part.finding.broken == PROGRESS for part in parts)
    invariants = tuple(Property(it.name, safe, _caught(it, guards)) for it in Invariant)
    progress = (
        *(_progress(part) for part in parts if PARTS[part.name].goal),
        *(ProgressResult(it.name, f"the trap breaks {it.breaks}", it.caught) for it in traps),
    )
    tried = {method.upper() for it in explored.values() for method in it.methods}
    return ModelCheck(
        all(it.holds and it.caught_when_weakened for it in invariants)
        and all(it.passed for it in progress),
        sum(part.states for part in parts),
        sum(part.transitions for part in parts),
        invariants,
        progress,
        parts,
        guards + traps,
        tuple(sorted(OPERATIONS.keys() - tried)),
    )


def try_weakening(weakening: Weakening) -> WeakeningResult:
    exploration = explore(weakening.part, weakening.machine)
    finding = _finding(weakening.part, exploration, weakening.name)
    caught = finding is not None and finding.broken == weakening.breaks
    if finding and weakening.name in GUARDS:
        caught &= finding.trace_refused
    return WeakeningResult(weakening.name, weakening.breaks, caught, finding)


def _finding(part: Part, exploration: Exploration, weakening: str | None = None) -> Finding | None:
    if (found := exploration.counterexample) is None:
        return None
    source = scenario_source(found, part.limits, weakening)
    return Finding(found.broken, found.steps, _refused(found), source)


def _refused(found: Counterexample) -> bool:
    violation = audit(found.events).violation
    return violation is not None and violation.invariant.name == found.broken


def _caught(invariant: Invariant, guards: tuple[WeakeningResult, ...]) -> bool:
    return {it.caught for it in guards if it.breaks == invariant.name} == {True}


def _progress(part: PartResult) -> ProgressResult:
    claim = (
        "every weakly fair run closes the epoch and wakes every worker"
        if PARTS[part.name].inevitable
        else "every epoch can always drain and close, with no help from a rebind or a flow's close"
    )
    return ProgressResult(part.name, claim, part.finding is None)
