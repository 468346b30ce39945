"""A deterministic scheduler for flows that are coroutines or generators, in virtual time."""

from collections.abc import Callable, Coroutine, Generator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random
from typing import Any, Generic, ParamSpec, Self, TypeAlias, TypeVar

from .machine import Machine
from .records.environment import Fault
from .results import DONE, Pending, Result, describe

P = ParamSpec("P")
T = TypeVar("T")

Program: TypeAlias = Coroutine[Any, Any, Any] | Generator[Any, Any, Any]

MAX_STEPS = 1_000_000


class Stalled(ValueError):
    """The flows cannot finish, or did not in the steps allowed. The message says where each is."""


@dataclass(frozen=True)
class Step(Generic[T]):
    """What a flow awaits, or yields. Other flows may run before it does."""

    name: str
    run: Callable[[], Result[T]] | None
    waits: bool = False
    timeout: int | None = None

    def within(self, ticks: int) -> Self:
        """A wait that gives up after this long, and returns its last `Pending`."""
        return replace(self, timeout=ticks)

    def __await__(self) -> Generator[Self, Result[T], Result[T]]:
        return (yield self)


def step(operation: Callable[P, Result[T]], *args: P.args, **kwargs: P.kwargs) -> Step[T]:
    """The polling form: one try, which may be `Pending`."""
    return Step(operation.__name__.upper(), partial(operation, *args, **kwargs))


def wait(operation: Callable[P, Result[T]], *args: P.args, **kwargs: P.kwargs) -> Step[T]:
    """The waiting form: sleeps and tries again, for as long as a `Pending` says that it may."""
    return replace(step(operation, *args, **kwargs), waits=True)


def sleep(ticks: int) -> Step[None]:
    return Step("sleep", None, waits=True, timeout=ticks)


@dataclass
class Task:
    name: str
    program: Program
    step: Step[Any] | None = None
    deadline: int | None = None
    blocked_on: Pending | None = None
    tried_at: int = -1
    """The scheduler's count of progress when it last slept; it wakes when that has moved on."""


@dataclass
class Scheduler:
    """Runs flows in turn, or in an order drawn from `seed`. Time passes only when all sleep."""

    vm: Machine
    seed: int | None = None
    faults: Mapping[Fault, float] = field(default_factory=dict)
    """The chance, before each step, that each fault is armed."""
    results: dict[str, Any] = field(default_factory=dict, init=False)
    """What each finished flow returned."""

    def __post_init__(self) -> None:
        self._random = Random(self.seed or 0)
        self._tasks: list[Task] = []
        self._progress = 0

    def spawn(self, name: str, program: Program) -> None:
        if not isinstance(program, Coroutine | Generator):
            raise TypeError(f"flow {name} must be a coroutine or a generator: call its function")
        self._tasks.append(Task(name, program))

    def crash(self, name: str) -> None:
        """Ends another flow's program where it stands. Its lease, permits and obligations stay."""
        for task in [task for task in self._tasks if task.name == name]:
            self._tasks.remove(task)
            task.program.close()

    def close(self) -> None:
        """Ends every program that has not finished."""
        for name in {task.name for task in self._tasks}:
            self.crash(name)

    def run(self, max_steps: int = MAX_STEPS) -> dict[str, Any]:
        """Runs until every flow has finished, and returns `results`."""
        steps = 0
        self._progress += 1  # the host may have acted since the last run
        while self._tasks:
            if (steps := steps + 1) > max_steps:
                raise Stalled(f"still running after {max_steps} steps: {self._whereabouts()}")
            if ready := [task for task in self._tasks if task.tried_at < self._progress]:
                task = ready[0] if self.seed is None else self._random.choice(ready)
                self._tasks.remove(task)
                self._tasks.append(task)
                self._advance(task)
            else:
                self._pass_time()
        return self.results

    def _advance(self, task: Task) -> None:
        if task.step is None:
            self._resume(task, None)
            return
        result = None
        if task.step.run:
            self._inject()
            result = task.step.run()
        expired = task.deadline is not None and self.vm.state.now >= task.deadline
        sleeps = result is None or (isinstance(result, Pending) and result.may_sleep)
        if task.step.waits and sleeps and not expired:
            if isinstance(result, Pending):
                # The first try of an alias may have had an effect: QUIESCE seals, and then waits.
                self._progress += task.blocked_on is None
                task.blocked_on = result
            task.tried_at = self._progress
        else:
            self._resume(task, result or DONE)

    def _resume(self, task: Task, result: Result[Any] | None) -> None:
        self._progress += 1
        try:
            wanted = task.program.send(result)
        except StopIteration as finished:
            self.results[task.name] = finished.value
            self._tasks.remove(task)
            return
        if not isinstance(wanted, Step):
            task.program.throw(TypeError("a flow can wait only for step(), wait() or sleep()"))
        task.step, task.blocked_on = wanted, None
        task.deadline = None if wanted.timeout is None else self.vm.state.now + wanted.timeout

    def _inject(self) -> None:
        for fault, chance in self.faults.items():
            if self._random.random() < chance and fault not in self.vm.state.faults:
                self.vm.fault_inject(fault, self._random.randint(1, self.vm.limits.attempt_budget))

    def _pass_time(self) -> None:
        timers = self.vm.next_due(), *(task.deadline for task in self._tasks)
        if (soonest := min((it for it in timers if it is not None), default=None)) is None:
            raise Stalled(f"deadlock: {self._whereabouts()}")
        self.vm.time_advance(soonest - self.vm.state.now)
        self._progress += 1

    def _whereabouts(self) -> str:
        return "; ".join(
            f"{task.name} is at {task.step.name if task.step else 'its start'}"
            + (f", {describe(task.blocked_on)}" if task.blocked_on else "")
            for task in self._tasks
        )
