"""F01 to F14: credit, permits, mailboxes and phases."""

from collections.abc import Generator
from typing import Any

from ..handles import Edge, Lease, PermitState
from ..records.environment import Fault
from ..results import Applied, applied
from ..rights import Right
from ..scheduler import Scheduler, step
from .case import DEPTH, MAX_HOPS, Case, fault


@fault("DIFFUSE_SEND Applied", "DIFFUSE_SEND Rejected(CreditAlreadySpent)")
def f01(case: Case) -> None:
    """One permit is sent twice."""
    permit = case.reserve()
    for _ in range(2):
        case.vm.diffuse_send(case.a, permit, case.word)
    case.expect_credit(unspent=3, spent=1)
    case.expect("messages queued", case.vm.queued("B"), 1)


@fault("DIFFUSE_RESERVE Applied", "DIFFUSE_RESERVE Rejected(NoCredit)", credit=1)
def f02(case: Case) -> None:
    """Two flows race for the last credit, in an order drawn from the seed."""

    def racer(lease: Lease, edge: Edge) -> Generator[Any, Any, bool]:
        return isinstance((yield step(case.vm.diffuse_reserve, lease, edge, case.epoch)), Applied)

    world = Scheduler(case.vm, case.seed)
    world.spawn("A", racer(case.a, case.ab))
    world.spawn("B", racer(case.b, case.bc))
    case.expect("winners", sum(world.run().values()), 1)
    case.expect_credit(unspent=0, reserved=1)


@fault("DIFFUSE_RESERVE Pending(MailboxFull)")
def f03(case: Case) -> None:
    """A flow reserves on a full mailbox."""
    for _ in range(DEPTH + 1):
        case.vm.diffuse_reserve(case.a, case.ab, case.epoch)
    case.expect_credit(unspent=2, reserved=2)
    case.expect("share left", case.vm.share("A", case.epoch), 2)


@fault(
    "DIFFUSE_CANCEL Applied",
    "DIFFUSE_SEND Rejected(CreditAlreadySpent)",
    "DIFFUSE_RESERVE Rejected(NoCredit)",
    credit=1,
)
def f04(case: Case) -> None:
    """A permit is cancelled, and its credit is then used again."""
    vm, permit = case.vm, case.reserve()
    vm.diffuse_cancel(case.a, permit)
    vm.diffuse_send(case.a, permit, case.word)
    vm.diffuse_reserve(case.a, case.ab, case.epoch)
    case.expect("the permit", applied(vm.diffuse_query(permit)), PermitState.Burned)
    case.expect_credit(unspent=0, burned=1)


@fault(
    "DIFFUSE_ACK Applied", "DIFFUSE_ACK Applied", "EPOCH_QUIESCE Pending(ObligationsOutstanding)"
)
def f05(case: Case) -> None:
    """One of two held messages is acknowledged twice."""
    vm, first, _ = case.vm, case.deliver(), case.deliver()
    vm.diffuse_ack(case.b, first)
    before = vm.state.copy()
    vm.diffuse_ack(case.b, first)
    case.expect("state changed by the duplicate", vm.state != before, False)
    vm.quiesce(case.root, case.epoch)


@fault("COUPLE_REVOKE Applied", "COUPLE_ADMIT Applied", "DIFFUSE_SEND Rejected(StaleEpochOrEdge)")
def f06(case: Case) -> None:
    """A permit is sent after its edge was revoked and admitted again."""
    vm, permit = case.vm, case.reserve()
    vm.couple_revoke(case.root, case.ab)
    vm.couple(case.root, "A", "B")
    vm.diffuse_send(case.a, permit, case.word)
    case.expect_credit(unspent=3, reserved=1)


@fault(
    "FLOW_REBIND Applied",
    "DIFFUSE_SEND Rejected(StaleLease)",
    "DIFFUSE_RESERVE Rejected(StaleLease)",
)
def f07(case: Case) -> None:
    """The old worker goes on sending after a rebind."""
    vm, permit = case.vm, case.reserve()
    vm.flow_rebind(case.root, "A")
    vm.diffuse_send(case.a, permit, case.word)
    vm.diffuse(case.a, case.ab, case.epoch, case.word)
    case.expect_credit(unspent=3, burned=1)


@fault(*["DIFFUSE_SEND Rejected(EnvelopeMismatch)"] * 3)
def f08(case: Case) -> None:
    """A permit is used by another flow, for another message, and for another size."""
    vm, permit = case.vm, case.reserve()
    vm.diffuse_send(case.c, permit, case.word)
    vm.diffuse_send(case.a, permit, case.word, message_id="another")
    vm.diffuse_send(case.a, permit, case.word, size_bytes=64)
    case.expect_credit(unspent=3, reserved=1)


@fault("DIFFUSE Rejected(HopBudgetExceeded)", credit=100)
def f09(case: Case) -> None:
    """Every flow forwards a message round the ring."""
    for lease, edge in [(case.a, case.ab), (case.b, case.bc), (case.c, case.ca)] * 10:
        case.vm.diffuse_next(lease)
        if not isinstance(case.vm.diffuse(lease, edge, case.epoch, case.word), Applied):
            break
    case.expect_credit(unspent=100 - MAX_HOPS, spent=MAX_HOPS)


@fault("DIFFUSE_SEND Failed(AttemptBudgetExceeded)", "EPOCH_QUIESCE Applied")
def f10(case: Case) -> None:
    """The transport loses every attempt."""
    case.vm.fault_inject(Fault.TransportDrop, 10**9)
    case.vm.diffuse(case.a, case.ab, case.epoch, case.word)
    case.expect_credit(unspent=3, spent=1)
    case.expect("lossy", applied(case.vm.quiesce(case.root, case.epoch)).lossy, True)


@fault(
    "DIFFUSE_RESERVE Rejected(NoCredit)",
    "DIFFUSE_ACK Applied",
    "DIFFUSE_CANCEL Applied",
    "EPOCH_QUIESCE Applied",
    credit=2,
)
def f11(case: Case) -> None:
    """Data credit runs out while control work is left."""
    vm, message, permit = case.vm, case.deliver(), case.reserve()
    vm.diffuse_reserve(case.a, case.ab, case.epoch)
    vm.diffuse_ack(case.b, message)
    vm.diffuse_cancel(case.a, permit)
    vm.quiesce(case.root, case.epoch)
    case.expect_credit(unspent=0, spent=1, burned=1)


@fault(*["EPOCH_QUIESCE Pending(ObligationsOutstanding)"] * 4, "EPOCH_QUIESCE Applied")
def f12(case: Case) -> None:
    """Quiescence is asked for while a message is reserved, in transit, queued and held."""
    vm, permit = case.vm, case.reserve()
    vm.fault_inject(Fault.TransportDelay, 5)
    for onward in (
        lambda: vm.diffuse_send(case.a, permit, case.word),
        lambda: vm.time_advance(5),
        lambda: vm.diffuse_receive(case.b),
        lambda: vm.diffuse_ack_all(case.b),
    ):
        vm.quiesce(case.root, case.epoch)
        onward()
    vm.quiesce(case.root, case.epoch)


@fault("DIFFUSE_SEND Unknown", "DIFFUSE_RESERVE Rejected(QueryFirst)", "DIFFUSE_QUERY Applied")
def f13(case: Case) -> None:
    """The sender crashes between spending the credit and dispatching, then tries a new one."""
    vm, permit = case.vm, case.reserve()
    vm.fault_inject(Fault.DispatchCrash)
    vm.diffuse_send(case.a, permit, case.word)
    vm.diffuse(case.a, case.ab, case.epoch, case.word)
    case.expect("the permit", applied(vm.diffuse_query(permit)), PermitState.Spent)
    case.expect("messages queued", vm.queued("B"), 1)
    case.expect_credit(unspent=3, spent=1)


@fault(
    "PHASE_SIGNAL Rejected(Unauthorized)",
    "PHASE_SIGNAL Rejected(EpochSealed)",
    "PHASE_SIGNAL Rejected(BadSchema)",
    "PHASE_SIGNAL Rejected(StaleLease)",
)
def f14(case: Case) -> None:
    """A phase signal is wrong in four ways, then in three, in two and in one."""
    vm, sealed = case.vm, case.epoch
    observer = applied(vm.flow_open(case.root, "observer", {Right.PhaseObserve}))
    unsealed = applied(vm.epoch_open(case.root, 0, 0))
    vm.epoch_seal(case.root, sealed)
    vm.flow_rebind(case.root, "observer")
    vm.flow_rebind(case.root, "A")
    vm.phase_signal(observer, sealed, "readiness", "ill-typed")
    vm.phase_signal(case.a, sealed, "readiness", "ill-typed")
    vm.phase_signal(case.a, unsealed, "readiness", "ill-typed")
    vm.phase_signal(case.a, unsealed, "readiness", True)
    case.expect("phases recorded", len(vm.state.phases), 0)
