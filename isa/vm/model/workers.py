"""Progress of the programs that Xpdais runs: fused sends and receives that sleep and spill.

Each of three workers starts with messages to send, and each message that it receives
causes another. An authority seals the epoch at any moment. Every run must end with the epoch closed
and every worker out of its loop, with no work refused as if it came too late.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from ..handles import Record
from ..machine import Machine
from ..results import Applied, Code, Pending, Rejected, Result
from ..state import Limits, State
from .explore import Part
from .messaging import RING, Edges, couple
from .moves import Move, Violated, move, perhaps

NO_LOST_WORK, HOPS_GROW, NO_STRANDED_CREDIT = "NoLostWork", "HopsGrow", "NoStrandedCredit"

EPOCH, ROOT = 1, -1


class Worker(Record, frozen=True):
    causes: tuple[int, ...]
    """For each send still to make, the hop count of the message that caused it, or ROOT."""
    spilling: bool = False
    dead: bool = False
    finished: bool = False


class Crew(Record, frozen=True):
    edges: Edges
    workers: tuple[Worker, ...]
    deaths_left: int


def _start(vm: Machine, *, crew: Crew, credit: int) -> Crew:
    couple(vm, crew.edges, ())
    vm.epoch_open(vm.root, credit, max_hops=3)
    return crew


def _moves(vm: Machine, crew: Crew) -> Iterator[Move]:
    seal = move(vm.epoch_seal, vm.root, EPOCH)
    # An early seal refuses the first sends that are left, and so could hide their deadlock.
    yield perhaps(seal) if any(ROOT in worker.causes for worker in crew.workers) else seal
    yield move(vm.epoch_quiesce, vm.root, EPOCH)
    for index, worker in enumerate(crew.workers):
        for step, reaction in _options(vm, crew, worker, *crew.edges[index]):
            step.then = partial(_remember, crew, index, reaction)
            yield step


Reaction = Callable[[Result[Any]], Worker]


def _remember(crew: Crew, index: int, reaction: Reaction, result: Result[Any]) -> Crew:
    worker = reaction(result)
    workers = *crew.workers[:index], worker, *crew.workers[index + 1 :]
    return replace(crew, workers=workers, deaths_left=crew.deaths_left - worker.dead)


def _options(
    vm: Machine, crew: Crew, worker: Worker, name: str, neighbour: str
) -> Iterator[tuple[Move, Reaction]]:
    lease, edge = vm.lease(name), vm.edge(name, neighbour)
    if worker.finished or lease is None:
        return
    if worker.dead:
        yield move(vm.flow_rebind, vm.root, name), lambda _: Worker(())
        yield move(vm.flow_close, vm.root, name), lambda _: Worker((), finished=True)
        return
    if crew.deaths_left:
        yield perhaps(move(vm.flow_yield, vm.root, name)), lambda _: Worker((), dead=True)
    if worker.spilling:
        yield move(vm.diffuse_receive, lease, EPOCH), partial(_received, worker)
    elif worker.causes:
        sent = partial(_sent, worker, edge is not None, vm.ledger(EPOCH).unspent)
        yield move(vm.diffuse, lease, edge, EPOCH, 0), sent
    else:
        yield move(vm.diffuse_next, lease, EPOCH), partial(_received, worker)


def _sent(worker: Worker, coupled: bool, unspent: int, result: Result[Any]) -> Worker:
    cause = worker.causes[0]
    match result:
        case Pending(may_sleep=may_sleep):
            return replace(worker, spilling=not may_sleep)
        case Applied(message) if message.hop_count <= cause:
            raise Violated(HOPS_GROW)
        case Rejected(Code.EpochSealed | Code.StaleEpochOrEdge) if coupled and cause != ROOT:
            raise Violated(NO_LOST_WORK)
        case Rejected(Code.NoCredit) if unspent:
            raise Violated(NO_STRANDED_CREDIT)
        case _:
            return Worker(worker.causes[1:])


def _received(worker: Worker, result: Result[Any]) -> Worker:
    if isinstance(result, Applied) and result.value:
        return Worker((*worker.causes, result.value.hop_count))
    return Worker(worker.causes, finished=isinstance(result, Rejected) and not worker.causes)


def _all_done(state: State, crew: Crew) -> bool:
    return not state.epochs and all(worker.finished for worker in crew.workers)


def _part(name: str, edges: Edges, roots: tuple[int, ...], *, credit: int, deaths: int = 0) -> Part:
    covers = (
        f"workers that sleep and spill, on {' '.join(map('>'.join, edges))}; first sends {roots}, "
        f"credits {credit}, mailbox depth 1, deaths {deaths}"
    )
    crew = Crew(edges, tuple(Worker((ROOT,) * count) for count in roots), deaths)
    start = partial(_start, crew=crew, credit=credit)
    return Part(name, covers, Limits(mailbox_depth=1), start, _moves, _all_done, inevitable=True)


WORKERS = _part("workers", RING, (2, 2, 2), credit=4)
MERGING_WORKERS = _part(
    "merging-workers", (("A", "B"), ("B", "C"), ("C", "B")), (1, 2, 0), credit=5
)
DYING_WORKERS = _part("dying-workers", RING, (1, 1, 0), credit=3, deaths=1)
