"""Breadth-first search of every state that the VM's own operations can reach."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ..machine import Machine
from ..state import Limits, State
from ..trace.event import TraceEvent
from .moves import Move, Violated
from .properties import check_step

PROGRESS = "Progress"


@dataclass(frozen=True)
class Part:
    """A bounded system: how it starts, and every move that may be tried in a state."""

    name: str
    covers: str
    limits: Limits
    start: Callable[[Machine], Hashable]
    """Sets the machine up, and returns what the part's programs remember, if it has any."""
    moves: Callable[[Machine, Any], Iterable[Move]]
    goal: Callable[[State, Any], bool] | None = None
    """It must stay reachable from every state, without the help of an unreliable move."""
    inevitable: bool = False
    """No cycle may put the goal off, so every weakly fair run reaches it."""


@dataclass(frozen=True)
class Counterexample:
    broken: str
    """The name of an invariant, or of another property."""
    steps: int
    events: tuple[TraceEvent, ...]
    """The trace of the set-up and of the shortest run that breaks it."""


@dataclass(frozen=True)
class Exploration:
    states: int
    transitions: int
    methods: frozenset[str]
    counterexample: Counterexample | None


def explore(part: Part, kind: type[Machine] = Machine) -> Exploration:
    search = _Search(part, kind)
    found = search.safety() or search.progress()
    return Exploration(len(search.came_by), search.transitions, frozenset(search.methods), found)


class _Search:
    def __init__(self, part: Part, kind: type[Machine]) -> None:
        self.part, self.kind = part, kind
        self.came_by: list[tuple[int, int]] = [(0, 0)]
        """For each state, the state before it and the index of the move from there."""
        self.predecessors: list[list[int]] = [[]]
        self.goals: list[int] = []
        self.transitions = 0
        self.methods: set[str] = set()

    def safety(self) -> Counterexample | None:
        vm = self.kind(self.part.limits)
        memory = self.part.start(vm)
        numbers = {(vm.state.key(), memory): 0}
        frontier = deque([(0, vm.state, memory)])
        while frontier:
            number, before, memory = frontier.popleft()
            if self.part.goal and self.part.goal(before, memory):
                self.goals.append(number)
            vm.state = before.copy()
            for index, move in enumerate(list(self.part.moves(vm, memory))):
                result = getattr(vm, move.method)(*move.operands)
                self.transitions += 1
                self.methods.add(move.method)
                after, changed = vm.state, vm.state != before
                try:
                    check_step(before, move, result, after, changed=changed)
                    remembered = move.then(result) if move.then else memory
                except Violated as violated:
                    return self._retrace(violated.name, [*self._path(number), index])
                if not changed and remembered == memory:
                    continue
                reached = numbers.setdefault((after.key(), remembered), len(self.came_by))
                if reached == len(self.came_by):
                    self.came_by.append((number, index))
                    self.predecessors.append([])
                    frontier.append((reached, after, remembered))
                if move.reliable:
                    self.predecessors[reached].append(number)
                vm.state = before.copy()
        return None

    def progress(self) -> Counterexample | None:
        if not self.part.goal:
            return None
        doomed = set(range(len(self.came_by))) - set(self.goals)
        unvisited = self.goals.copy()
        while unvisited:
            hopeful = doomed.intersection(self.predecessors[unvisited.pop()])
            doomed -= hopeful
            unvisited += hopeful
        if doomed:
            # A state with no way on shows the cause better than the first without hope.
            movable = {number for numbers in self.predecessors for number in numbers}
            return self._retrace(PROGRESS, self._path(min(doomed - movable or doomed)))
        if self.part.inevitable:
            try:
                TopologicalSorter(dict(enumerate(self.predecessors))).prepare()
            except CycleError as cycle:
                return self._retrace(PROGRESS, self._path(min(cycle.args[1])))
        return None

    def _path(self, number: int) -> list[int]:
        indices: list[int] = []
        while number:
            number, index = self.came_by[number]
            indices.append(index)
        return indices[::-1]

    def _retrace(self, broken: str, path: list[int]) -> Counterexample:
        """The same moves on a traced machine, whose handles are its own."""
        events: list[TraceEvent] = []
        vm = self.kind(self.part.limits, trace=events.append)
        memory = self.part.start(vm)
        for done, index in enumerate(path, 1):
            move = list(self.part.moves(vm, memory))[index]
            result = getattr(vm, move.method)(*move.operands)
            if move.then and done < len(path):
                memory = move.then(result)
        return Counterexample(broken, len(path), tuple(events))
