"""Settles each claim by induction, or failing that by a search; and each cover by a search."""

from collections.abc import Callable, Collection
from functools import cache

from ...toolchain.parallel import parallel_map
from ...toolchain.progress import step
from .abc import OutOfTime, Witness, can_rise, search, simulate
from .bench import Bench, Goal, Run
from .circuit import Circuit, circuit_of
from .proof import Proof, Status

__all__ = ["prove"]

CPU_SECONDS = 60


def prove(
    build: Callable[[], Bench],
    key: object,
    *,
    only: Collection[str] | None = None,
    cpu_seconds: int = CPU_SECONDS,
) -> list[Proof]:
    """A proof for each claim and cover of the bench, or for those named in `only`.

    `key` must change whenever the bench could. `cpu_seconds` limits each call of a solver.
    """
    circuit = circuit_of(build, key)
    goals = {goal.name: goal for goal in circuit.goals}

    @cache
    def obstacle(name: str) -> str | None:
        """Why induction does not prove the claim, if it does not."""
        goal = goals[name]
        assert goal.step is not None
        try:
            if can_rise(circuit.folder, circuit.outputs + goal.step, cpu_seconds):
                return f"{name} is not inductive"
        except OutOfTime:
            return f"the induction of {name} ran out of time"
        return next(filter(None, map(obstacle, goal.given)), None)

    def settle(name: str) -> Proof:
        goal = goals[name]
        with step(f"Proving {name}"):
            if goal.step is None:
                return _cover(circuit, goal, cpu_seconds)
            if reason := obstacle(name):
                return _refute(circuit, goal, reason, cpu_seconds)
            given = f", given {', '.join(goal.given)}" if goal.given else ""
            return _proof(circuit, goal, Status.PROVED, f"by induction{given}")

    return parallel_map(settle, goals if only is None else only)


def _cover(circuit: Circuit, goal: Goal, cpu_seconds: int) -> Proof:
    try:
        witness = _find(circuit, goal, cpu_seconds)
    except OutOfTime:
        return _proof(circuit, goal, Status.UNKNOWN, "the search ran out of time")
    if witness is None:
        return _proof(circuit, goal, Status.FAILED, "no run reaches it")
    return _proof(circuit, goal, Status.PROVED, f"reached in cycle {len(witness.inputs) - 1}")


def _refute(circuit: Circuit, goal: Goal, reason: str, cpu_seconds: int) -> Proof:
    """A failed induction may start from a state that no run reaches, so it refutes nothing."""
    try:
        witness = _find(circuit, goal, cpu_seconds)
    except OutOfTime:
        return _proof(circuit, goal, Status.UNKNOWN, f"{reason}, and the search ran out of time")
    if witness is None:
        return _proof(circuit, goal, Status.PROVED, f"by PDR, as {reason}")
    cycles = circuit.decode(witness.inputs)
    detail = f'"{goal.facts[witness.output]}" is false in cycle {len(cycles)}'
    return _proof(circuit, goal, Status.FAILED, detail, cycles)


def _find(circuit: Circuit, goal: Goal, cpu_seconds: int) -> Witness | None:
    """The covers' examples cost next to nothing, so they are tried first, against claims too."""
    for example in filter(None, (it.example for it in (goal, *circuit.goals))):
        inputs = circuit.encode(example)
        for cycle, outputs in enumerate(simulate(circuit.folder, inputs, cpu_seconds)):
            risen = outputs[goal.first : goal.first + len(goal.facts)].find("1")
            if risen >= 0:
                return Witness(risen, inputs[: cycle + 1])
    return search(circuit.folder, goal.first, len(goal.facts), cpu_seconds)


def _proof(circuit: Circuit, goal: Goal, status: Status, detail: str, run: Run = ()) -> Proof:
    return Proof(goal.name, goal.text, circuit.configuration, status, detail, run)
