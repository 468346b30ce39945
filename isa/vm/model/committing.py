"""The parts about authority, evidence, speculation, commit, effects and the device."""

from collections.abc import Iterator

from msgspec.structs import replace

from ..handles import Capability, Mode
from ..machine import Machine
from ..module import Feature, module_header
from ..records.commit import Committed, Decision, Tentative, Validated
from ..records.device import BufferLease, DeviceEvent
from ..records.effects import Reply
from ..records.environment import Fault
from ..records.redundancy import Candidate, Origin
from ..results import applied
from ..rights import Right
from ..state import Limits
from .explore import Part
from .messaging import GENERATIONS, couple, leases
from .moves import Move, move

DOMAIN, KEYS = "D", ("k1", "k2")


def _arbiters(vm: Machine) -> list[Capability]:
    return [it for it in vm.state.capabilities.values() if it.scope == DOMAIN]


def _start_domain(vm: Machine, *, branches: int) -> None:
    vm.module_load(module_header(Feature.Device, Feature.Compensation))
    lease = applied(vm.flow_open(vm.root, "A"))
    vm.capability_delegate(vm.root, {Right.CommitArbitrate}, DOMAIN)
    for _ in range(branches):
        vm.spec_begin(lease, DOMAIN)


def _deciding(vm: Machine) -> Iterator[Move]:
    """Validates and decides each proposal, also with a certificate that was never issued."""
    for proposal, generation in vm.state.proposals.items():
        yield move(vm.commit_validate, vm.root, proposal)
        for arbiter in _arbiters(vm):
            yield move(vm.commit_decide, arbiter, Validated(proposal, generation or 1))


def _publishing(vm: Machine) -> Iterator[Move]:
    turn = vm.state.published.get(DOMAIN, 0) + 1
    made_up = (Decision(proposal, 1, turn) for proposal in vm.state.proposals)
    for decision in (*vm.state.decisions.values(), *made_up):
        yield move(vm.commit_publish, vm.root, decision)


def _losing(vm: Machine) -> Iterator[Move]:
    if not vm.state.faults:
        yield move(vm.fault_inject, Fault.RequestLost)
        yield move(vm.fault_inject, Fault.ReplyLost)
    yield from (move(vm.commit_query, vm.root, DOMAIN, key) for key in KEYS)


def _serial_moves(vm: Machine, memory: None) -> Iterator[Move]:
    """Each branch may read what the other writes, which is a write skew, under either key."""
    (lease,) = leases(vm, "A")
    for branch, read, written in (1, "y", "x"), (2, "x", "y"):
        if branch not in {proposal.branch for proposal in vm.state.proposals}:
            yield move(vm.spec_read, lease, branch, read, branch == 2)
            yield from (move(vm.commit_propose, lease, branch, key, {written: 1}) for key in KEYS)
    yield from _deciding(vm)
    yield from _publishing(vm)
    yield from _losing(vm)


def _failover_moves(vm: Machine, memory: None) -> Iterator[Move]:
    for lease in leases(vm, "A"):
        yield move(vm.flow_persist, lease, "state", 0)
        for branch, key in enumerate(KEYS, 1):
            if branch not in {proposal.branch for proposal in vm.state.proposals}:
                yield move(vm.commit_propose, lease, branch, key, {"x": 1})
    if vm.state.flows["A"].generation < GENERATIONS:
        yield move(vm.flow_rebind, vm.root, "A")
    if vm.authority_generation(DOMAIN) < GENERATIONS:
        yield move(vm.authority_rotate, vm.root, DOMAIN)
    elif len(_arbiters(vm)) < GENERATIONS:
        yield move(vm.capability_delegate, vm.root, {Right.CommitArbitrate}, DOMAIN)
    yield from _deciding(vm)
    yield from _publishing(vm)
    yield from _losing(vm)


def _lineage_moves(vm: Machine, memory: None) -> Iterator[Move]:
    (lease,), branches = leases(vm, "A"), vm.state.branches
    if len(branches) < 2:
        yield move(vm.spec_begin, lease, DOMAIN)
        yield move(vm.spec_fork, lease, 1)
    for (branch, record), key in zip(branches.items(), KEYS, strict=False):
        other = Tentative(3 - branch, 0)
        if not record.values:
            yield move(vm.spec_derive, lease, branch, branch)
        yield move(vm.spec_read, lease, branch, other)
        yield move(vm.spec_invalidate, lease, branch)
        yield move(vm.spec_abort, lease, branch)
        yield move(vm.commit_propose, lease, branch, key, {"x": 0})
        yield move(vm.commit_propose, lease, branch, key, {"x": other})
    yield from _deciding(vm)


def _effect_moves(vm: Machine, memory: None) -> Iterator[Move]:
    (lease,) = leases(vm, "A")
    yield move(vm.commit_propose, lease, 1, KEYS[0], {"x": 1})
    yield from _deciding(vm)
    yield from _publishing(vm)
    yield move(vm.effect_compensate, vm.root, "e1", "e2", "undo")
    for effect in "e1", "e2":
        for key in KEYS:
            yield move(vm.effect_enqueue, vm.root, Committed(DOMAIN, key, 1), effect, "R", "do")
        yield from (move(vm.effect_attempt, vm.root, effect, drops) for drops in (False, True))
        yield from (move(vm.effect_reply, vm.root, effect, reply) for reply in Reply)


def _device_moves(vm: Machine, memory: None) -> Iterator[Move]:
    (lease,), state = leases(vm, "A"), vm.state
    if len(state.jobs) < 2:
        yield move(vm.gpu_batch, lease, "sum", ((1, 2),))
        if not state.faults:
            yield move(vm.fault_inject, Fault.DeviceHang)
            yield move(vm.fault_inject, Fault.DeviceFail)
    if due := vm.next_due():
        yield move(vm.time_advance, due - state.now)
    for job in state.jobs:
        yield move(vm.gpu_wait, lease, DeviceEvent(job))
        yield move(vm.gpu_make_host_visible, lease, BufferLease(job))
        yield move(vm.gpu_release, lease, BufferLease(job))
    yield move(vm.spec_attach_gpu, lease, 1, DeviceEvent(1))
    yield move(vm.spec_invalidate, lease, 1)
    yield move(vm.commit_propose, lease, 1, KEYS[0], {"x": 1})
    yield from _deciding(vm)


def _start_authority(vm: Machine) -> None:
    vm.capability_delegate(vm.root, {Right.FlowCreate, Right.PhasePropose}, "A")
    vm.epoch_open(vm.root, 0, max_hops=0)


def _authority_moves(vm: Machine, memory: None) -> Iterator[Move]:
    state = vm.state
    issued = list(state.capabilities.values())
    for authority in (*issued, replace(issued[1], rights=frozenset(Right), scope=None)):
        for scope in "A", "B":
            if len(issued) < 3:
                for right in Right.FlowCreate, Right.LeaseAuthority:
                    yield move(vm.capability_delegate, authority, {right}, scope)
            if vm.authority_generation(scope) < GENERATIONS:
                yield move(vm.authority_rotate, authority, scope)
            if scope not in state.flows:
                yield move(vm.flow_open, authority, scope)
                yield move(vm.flow_open, authority, scope, {Right.PhaseObserve})
            elif state.flows[scope].generation < GENERATIONS:
                yield move(vm.flow_rebind, authority, scope)
        yield move(vm.epoch_seal, authority, 1)
    for name in state.flows:
        for lease in leases(vm, name):
            yield move(vm.phase_wait, lease, "A", 1, "readiness")
            if not state.phases:
                yield move(vm.phase_signal, lease, 1, "readiness", True)
            yield from (move(vm.phase_validate, lease, it) for it in state.phases.values())


_FIRST = Origin("first", seed=1, failure_domain="rack 1")
_OFFERS = (
    Candidate("r", "x", _FIRST, 7),
    Candidate("r", "x under another name", _FIRST, 7),
    Candidate("r", "same rack", Origin("second", seed=2, failure_domain="rack 1"), 7),
    Candidate("r", "independent", Origin("third", seed=3, failure_domain="rack 3"), 7),
    Candidate("r", "dissenting", Origin("fourth", seed=4, failure_domain="rack 4"), 8),
)


def _evidence_moves(vm: Machine, memory: None) -> Iterator[Move]:
    """A and B each carry one copy of a message to C, which also has candidates of its own."""
    (judge,) = leases(vm, "C")
    for name in "A", "B":
        (lease,) = leases(vm, name)
        if vm.share(name, 1) == vm.ledger(1).credit:
            for offer in _OFFERS[:2]:
                yield move(vm.diffuse, lease, vm.edge(name, "C"), 1, offer, 0, "m")
    yield move(vm.diffuse_next, judge)
    yield from (move(vm.redundancy_plan, judge, "r", mode) for mode in (Mode.R1, Mode.R2))
    for offer in (*vm.state.flows["C"].held.values(), *_OFFERS):
        yield move(vm.message_register, judge, offer)
    for operation in vm.reconcile_compare, vm.reconcile_select, vm.reconcile_seal:
        yield move(operation, judge, "r")


_LIMITS = Limits(attempt_budget=2)

AUTHORITY = Part(
    "authority",
    "delegation, forgery, scopes and phases; flows 2, capabilities 3, generations 2",
    _LIMITS,
    _start_authority,
    _authority_moves,
)
EVIDENCE = Part(
    "evidence",
    "copies, renamed copies, shared racks and dissent; flows 3, modes R1 and R2, candidates 5",
    _LIMITS,
    lambda vm: couple(vm, (("A", "C"), ("B", "C")), (2,)),
    _evidence_moves,
)
SERIAL = Part(
    "serial",
    "write skew, rival proposals, lost requests and replies; branches 2, commit keys 2",
    _LIMITS,
    lambda vm: _start_domain(vm, branches=2),
    _serial_moves,
)
FAILOVER = Part(
    "failover",
    "fenced proposers and arbiters; branches 2, commit keys 2, authority generations 2",
    _LIMITS,
    lambda vm: _start_domain(vm, branches=2),
    _failover_moves,
)
LINEAGE = Part(
    "lineage",
    "forks, tentative reads both ways, invalidation and abort; branches 2, commit keys 2",
    _LIMITS,
    lambda vm: _start_domain(vm, branches=1),
    _lineage_moves,
)
EFFECTS = Part(
    "effects",
    "early, repeated and compensated effects, with every reply; effects 2, attempts 2",
    _LIMITS,
    lambda vm: _start_domain(vm, branches=1),
    _effect_moves,
)
DEVICE = Part(
    "device",
    "one device that may answer, fail or hang; batches 2, branches 1",
    _LIMITS,
    lambda vm: _start_domain(vm, branches=1),
    _device_moves,
)
