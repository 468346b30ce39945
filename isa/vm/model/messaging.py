"""The parts about credit: any flow may try anything, at any time, with any handle it has had."""

from collections.abc import Callable, Iterator
from functools import partial

from ..handles import Edge, Lease, Name, Permit
from ..machine import Machine
from ..records.environment import Fault
from ..state import Limits, State
from .explore import Part
from .moves import Move, move, perhaps

Edges = tuple[tuple[str, str], ...]

RING = ("A", "B"), ("B", "C"), ("C", "A")
GENERATIONS = 2


def couple(vm: Machine, edges: Edges, credits: tuple[int, ...]) -> None:
    for name in sorted({name for ends in edges for name in ends}):
        vm.flow_open(vm.root, name)
    for ends in edges:
        vm.couple(vm.root, *ends)
    for credit in credits:
        vm.epoch_open(vm.root, credit, max_hops=2)


def leases(vm: Machine, name: Name) -> list[Lease]:
    """Every lease that the flow has had. A fenced one is as good as a copy of it."""
    flow = vm.state.flows[name]
    return [
        flow.lease if flow.lease and generation == flow.generation else Lease(name, generation)
        for generation in range(1, flow.generation + 1)
    ]


def _edges(vm: Machine, source: Name) -> Iterator[Edge]:
    for ends, last in vm.state.edge_generations.items():
        if ends[0] == source:
            yield from (Edge(*ends, generation) for generation in range(1, last))
            yield vm.edge(*ends) or Edge(*ends, last)


def _permits(vm: Machine) -> list[Permit]:
    """The live ones, and the spent ones whose messages are still about."""
    state = vm.state
    messages = [it for flow in state.flows.values() for it in (*flow.queue, *flow.held.values())]
    messages += [transit.message for transit in state.in_transit.values()]
    return [*state.permits.values(), *(message.permit for message in messages)]


def _epochs(vm: Machine) -> list[int]:
    return [*vm.state.epochs, *vm.state.closed_epochs]


def _ending(vm: Machine) -> Iterator[Move]:
    for epoch in vm.state.epochs:
        yield move(vm.epoch_seal, vm.root, epoch)
        yield move(vm.epoch_quiesce, vm.root, epoch)


def _split(vm: Machine, memory: None) -> Iterator[Move]:
    permits, epochs = _permits(vm), _epochs(vm)
    for name, flow in vm.state.flows.items():
        for lease in leases(vm, name):
            for edge in _edges(vm, name):
                yield from (move(vm.diffuse_reserve, lease, edge, epoch) for epoch in epochs)
            for permit in permits:
                yield move(vm.diffuse_send, lease, permit, 0)
                yield move(vm.diffuse_cancel, lease, permit)
            yield move(vm.diffuse_receive, lease, epochs[0])
            yield from (move(vm.diffuse_ack, lease, message) for message in flow.held.values())
    yield from _ending(vm)


def _fused(vm: Machine, memory: None) -> Iterator[Move]:
    epochs = _epochs(vm)
    for name in vm.state.flows:
        (lease,), (edge,) = leases(vm, name), _edges(vm, name)
        yield from (move(vm.diffuse, lease, edge, epoch, 0) for epoch in epochs)
        yield move(vm.diffuse_next, lease, epochs[0])
    yield from _ending(vm)


def _fencing(vm: Machine, memory: None) -> Iterator[Move]:
    yield from _split(vm, memory)
    for name, flow in vm.state.flows.items():
        yield perhaps(move(vm.flow_close, vm.root, name))
        if flow.generation < GENERATIONS:
            yield perhaps(move(vm.flow_rebind, vm.root, name))
            yield perhaps(move(vm.flow_open, vm.root, name))
    for ends, generation in vm.state.edge_generations.items():
        yield perhaps(move(vm.couple_revoke, vm.root, vm.edge(*ends)))
        if generation < GENERATIONS:
            yield perhaps(move(vm.couple, vm.root, *ends))


def _sharing(vm: Machine, memory: None) -> Iterator[Move]:
    yield from _fused(vm, memory)
    for name in vm.state.flows:
        (lease,), (edge,) = leases(vm, name), _edges(vm, name)
        yield move(vm.diffuse_next, lease, 1, True)
        yield move(vm.diffuse_receive, lease, 1)
        yield move(vm.credit_transfer, lease, edge, 1, 1)
        yield move(vm.credit_grant, vm.root, 1, name, 0)


def _unreliable(vm: Machine, memory: None) -> Iterator[Move]:
    yield from _split(vm, memory)
    yield from (move(vm.diffuse_query, permit) for permit in _permits(vm))
    yield perhaps(move(vm.flow_close, vm.root, "B"))
    if vm.state.flows["A"].generation < GENERATIONS:
        yield perhaps(move(vm.flow_rebind, vm.root, "A"))
    if vm.state.permits and not vm.state.faults:
        yield perhaps(move(vm.fault_inject, Fault.DispatchCrash))
        yield perhaps(move(vm.fault_inject, Fault.TransportDelay))
        yield perhaps(move(vm.fault_inject, Fault.TransportDrop, vm.limits.attempt_budget))
    if vm.next_due() is not None:
        yield move(vm.time_advance, 1)


def all_closed(state: State, memory: object) -> bool:
    return not state.epochs


def _part(
    name: str,
    what: str,
    moves: Callable[[Machine, None], Iterator[Move]],
    edges: Edges,
    *credits: int,
    depth: int,
) -> Part:
    flows = {name for ends in edges for name in ends}
    covers = (
        f"{what}; flows {len(flows)}, edges {len(edges)}, epochs {len(credits)}, "
        f"credits {sum(credits)}, mailbox depth {depth}"
    )
    start = partial(couple, edges=edges, credits=credits)
    limits = Limits(mailbox_depth=depth, max_credit=max(credits))
    return Part(name, covers, limits, start, moves, all_closed)


_PAIR, _ONE_WAY = (("A", "B"), ("B", "A")), (("A", "B"),)
_SPLIT, _FUSED = "reserve, send, cancel, receive and acknowledge", "the fused send and receive"

CREDIT = _part("credit", _SPLIT, _split, RING, 3, depth=1)
QUEUES = _part("queues", _SPLIT, _split, _ONE_WAY, 2, 2, depth=2)
FUSED = _part("fused", _FUSED, _fused, RING, 2, 2, depth=1)
FENCING = _part(
    "fencing", "rebind, close, reopen, revoke and admit again", _fencing, _ONE_WAY, 2, depth=2
)
SHARES = _part("shares", "grants and transfers of shares", _sharing, _PAIR, 3, depth=1)
TRANSPORT = _part(
    "transport", "lost, delayed and doubtful dispatches", _unreliable, _ONE_WAY, 2, depth=2
)
