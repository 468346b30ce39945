"""Flows, edges, epochs and messages: the semantics that the hardware is compared with."""

import tracemalloc
from copy import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdais.isa.vm import (
    Applied,
    Code,
    EpochState,
    Failed,
    Fault,
    Label,
    Lease,
    Limits,
    Machine,
    Mode,
    Pending,
    PermitState,
    Rejected,
    Wait,
    applied,
)
from pdais.isa.vm.audit import Audit


def credit(ring):
    ledger = ring.vm.ledger(ring.epoch)
    return ledger.unspent, ledger.reserved, ledger.spent, ledger.burned


def test_a_closed_name_opens_again_in_its_next_generation_with_its_reservations(ring):
    vm, permit = ring.vm, ring.reserve()
    assert vm.flow_open(vm.root, "B") == Rejected(Code.AlreadyOpen)
    vm.flow_close(vm.root, "B")
    assert vm.flow_rebind(vm.root, "B") == Rejected(Code.NoSuchFlow)
    assert vm.flow_open(vm.root, "B") == Applied(Lease("B", 2))
    assert (vm.reserved("B"), vm.share("B", ring.epoch)) == (1, 0)
    assert (vm.edge("A", "B"), vm.edge("B", "C")) == (None, None)
    assert vm.diffuse_send(ring.a, permit, 0) == Rejected(Code.StaleEpochOrEdge)
    assert vm.diffuse_cancel(ring.a, permit) == Applied(None)
    assert vm.reserved("B") == 0
    assert not vm.ledger(ring.epoch).lossy


def test_moving_a_flow_keeps_its_lease_and_obligations(ring):
    vm, message = ring.vm, ring.deliver()
    vm.flow_yield(vm.root, "B")
    vm.flow_wake(vm.root, "B", 3)
    assert vm.diffuse_ack(ring.b, message) == Applied(True)


def test_a_rebind_burns_permits_and_drops_obligations_but_keeps_the_rest(ring):
    vm = ring.vm
    untouched = applied(vm.epoch_open(vm.root, 1, 1))
    ring.deliver()
    vm.diffuse(ring.a, ring.ab, ring.epoch, "queued")
    permit = applied(vm.diffuse_reserve(ring.b, ring.bc, ring.epoch))
    lease = applied(vm.flow_rebind(vm.root, "B"))
    assert vm.diffuse_query(permit) == Applied(PermitState.Burned)
    assert credit(ring) == (1, 0, 2, 1)
    assert (vm.holds("B"), vm.reserved("C"), vm.share("B", ring.epoch)) == (False, 0, 3)
    assert (vm.ledger(ring.epoch).lossy, vm.ledger(untouched).lossy) == (True, False)
    assert applied(vm.diffuse_receive(lease)).payload == "queued"
    assert vm.diffuse_send(lease, permit, 0) == Rejected(Code.StaleLease)


def test_local_state_outlives_a_rebind_and_is_versioned(ring):
    vm = ring.vm
    assert vm.flow_persist(ring.a, "kept", 0) == Applied(1)
    lease = applied(vm.flow_rebind(vm.root, "A"))
    assert vm.flow_persist(ring.a, "late") == Rejected(Code.StaleLease)
    assert vm.flow_persist(lease, "blind", 0) == Rejected(Code.StaleSnapshot)
    assert vm.local_state("A") == ("kept", 1)


def test_admitting_twice_is_one_edge_and_revoking_leaves_messages_deliverable(ring):
    vm = ring.vm
    assert applied(vm.couple(vm.root, "A", "B")) is ring.ab
    assert vm.couple(vm.root, "A", "nobody") == Rejected(Code.NoSuchFlow)
    vm.diffuse(ring.a, ring.ab, ring.epoch, 7)
    vm.couple_revoke(vm.root, ring.ab)
    assert vm.couple_revoke(vm.root, ring.ab) == Rejected(Code.StaleEpochOrEdge)
    assert applied(vm.diffuse_receive(ring.b)).payload == 7
    assert vm.diffuse_receive(ring.b) == Rejected(Code.NoSender)


def test_copies_of_handles_confer_nothing(ring):
    vm, permit = ring.vm, ring.reserve()
    assert vm.diffuse(copy(ring.a), ring.ab, ring.epoch, 0) == Rejected(Code.StaleLease)
    assert vm.diffuse(ring.a, copy(ring.ab), ring.epoch, 0) == Rejected(Code.StaleEpochOrEdge)
    assert vm.diffuse_send(ring.a, copy(permit), 0) == Rejected(Code.CreditAlreadySpent)
    assert vm.epoch_seal(copy(vm.root), ring.epoch) == Rejected(Code.ForgedCapability)


def test_shares_move_along_edges_within_their_limits(ring):
    vm, epoch = ring.vm, ring.epoch
    assert vm.credit_transfer(ring.a, ring.ab, epoch, 5) == Rejected(Code.ShareExceeded)
    assert vm.credit_transfer(ring.a, ring.ab, epoch, 3) == Applied(None)
    assert (vm.share("A", epoch), vm.share("B", epoch)) == (1, 7)
    vm.credit_grant(vm.root, epoch, "B", 100)
    assert vm.credit_transfer(ring.a, ring.ab, epoch, 1) == Rejected(Code.OutOfRange)
    assert vm.credit_transfer(ring.b, applied(vm.couple(vm.root, "B", "B")), epoch, 9) == Applied(
        None
    )
    vm.throttle(vm.root, epoch, "A", 50)
    assert (vm.share("A", epoch), vm.share("B", epoch)) == (1, 100)
    assert credit(ring) == (4, 0, 0, 0)


def test_the_guards_of_a_reservation_run_in_their_order():
    """Each step repairs the first thing wrong, while all that follow stay wrong."""
    vm = Machine(Limits(mailbox_depth=1))
    a, _ = (applied(vm.flow_open(vm.root, name)) for name in "AB")
    edge = applied(vm.couple(vm.root, "A", "B"))
    vm.diffuse(a, edge, applied(vm.epoch_open(vm.root, 1, 1)), "fills the mailbox")
    setting = {"credit": 0, "byte_budget": 0, "deadline": 0, "control_budget": 0, "shares": {}}
    call = {"lease": Lease("A", 0), "edge": None, "size_bytes": 8, "ttl": 0}
    seal = {"sealed": True}
    for code, where, repair in (
        (Code.StaleEpochOrEdge, call, {"edge": edge}),
        (Code.StaleLease, call, {"lease": a}),
        (Code.EpochSealed, seal, {"sealed": False}),
        (Code.NoCredit, setting, {"credit": 1}),
        (Code.ShareExceeded, setting, {"shares": None}),
        (Code.ByteBudgetExceeded, setting, {"byte_budget": 8}),
        (Code.DeadlineExceeded, setting, {"deadline": 1}),
        (Code.TtlExpired, call, {"ttl": 1}),
        (Code.ControlBudgetExceeded, setting, {"control_budget": 1}),
        (None, call, {}),
    ):
        epoch = applied(vm.epoch_open(vm.root, max_hops=1, **setting))
        if seal["sealed"]:
            vm.epoch_seal(vm.root, epoch)
        expected = Rejected(code) if code else Pending(Wait.MailboxFull, may_sleep=True)
        assert vm.diffuse_reserve(epoch=epoch, **call) == expected
        assert vm.diffuse(epoch=epoch, payload=0, **call) == expected
        where.update(repair)


def test_the_fused_send_puts_the_hop_guard_between_the_seal_and_the_credit(ring, events):
    vm = ring.vm
    epoch = applied(vm.epoch_open(vm.root, credit=0, max_hops=0))
    events_before = len(events)
    assert vm.diffuse(ring.a, ring.ab, epoch, 0) == Rejected(Code.HopBudgetExceeded)
    assert len(events) == events_before + 1
    vm.epoch_seal(vm.root, epoch)
    assert vm.diffuse(ring.a, ring.ab, epoch, 0) == Rejected(Code.EpochSealed)


def test_a_spent_permit_is_stale_before_it_is_spent(ring):
    vm, permit = ring.vm, ring.deliver().permit
    assert vm.diffuse_send(ring.c, permit, 0) == Rejected(Code.EnvelopeMismatch)
    assert vm.diffuse_cancel(ring.a, permit) == Rejected(Code.CreditAlreadySpent)
    vm.couple_revoke(vm.root, ring.ab)
    assert vm.diffuse_send(ring.a, permit, 0) == Rejected(Code.StaleEpochOrEdge)


def test_bytes_are_not_refunded(ring):
    vm = ring.vm
    epoch = applied(vm.epoch_open(vm.root, 4, 1, byte_budget=100))
    vm.diffuse_cancel(ring.a, applied(vm.diffuse_reserve(ring.a, ring.ab, epoch, 60)))
    assert vm.ledger(epoch).bytes_left == 40


def test_a_sender_whose_own_mailbox_is_full_may_not_sleep(ring):
    vm = ring.vm
    epoch = applied(vm.epoch_open(vm.root, 10, 1))
    for _ in range(2):
        vm.diffuse(ring.a, ring.ab, epoch, 0)
        assert vm.diffuse_reserve(ring.c, ring.ca, epoch).value
    assert vm.diffuse(ring.a, ring.ab, epoch, 0) == Pending(Wait.MailboxFull, may_sleep=False)


def test_a_sealed_epoch_lets_caused_work_finish_and_then_closes(ring):
    vm, epoch, permit = ring.vm, ring.epoch, ring.reserve()
    assert vm.epoch_quiesce(vm.root, epoch) == Rejected(Code.NotSealed)
    vm.epoch_seal(vm.root, epoch)
    assert vm.diffuse_receive(ring.c, epoch) == Pending(Wait.MailboxEmpty, may_sleep=True)
    applied(vm.diffuse_send(ring.a, permit, 0))
    vm.diffuse_next(ring.b)
    assert applied(vm.diffuse(ring.b, ring.bc, epoch, 0)).hop_count == 1
    assert vm.diffuse_receive(ring.b, epoch) == Pending(Wait.MailboxEmpty, may_sleep=False)
    assert vm.diffuse_next(ring.b, epoch) == Applied(None)
    assert applied(vm.diffuse_next(ring.c, epoch, sink=True)).source == "B"
    assert vm.diffuse_next(ring.c, epoch) == Rejected(Code.EpochQuiescent)
    assert applied(vm.epoch_quiesce(vm.root, epoch)).state is EpochState.Closed
    assert vm.epoch_seal(vm.root, epoch) == Rejected(Code.StaleEpochOrEdge)
    assert credit(ring) == (2, 0, 2, 0)
    assert vm.diffuse_query(permit) == Applied(PermitState.Spent)


def test_epochs_are_admitted_up_to_their_budget():
    vm = Machine(Limits(epoch_budget=1, max_credit=5))
    assert vm.epoch_open(vm.root, 6, 1) == Rejected(Code.OutOfRange)
    assert vm.epoch_open(vm.root, 5, 1) == Applied(1)
    assert vm.epoch_open(vm.root, 5, 1) == Rejected(Code.AdmissionBudgetExceeded)


def test_transport_retries_within_its_budget_and_drops_what_expires(ring):
    vm = ring.vm
    vm.fault_inject(Fault.TransportDrop, 2)
    assert applied(vm.diffuse(ring.a, ring.ab, ring.epoch, 0)).attempt == 3
    vm.fault_inject(Fault.TransportDelay, 5)
    vm.diffuse(ring.b, ring.bc, ring.epoch, 0, ttl=5)
    permit = applied(vm.diffuse_reserve(ring.c, ring.ca, ring.epoch, ttl=5))
    vm.time_advance(9)
    assert isinstance(vm.diffuse_send(ring.c, permit, 0), Failed)
    assert [vm.queued(name) + vm.reserved(name) for name in "ABC"] == [0, 1, 0]
    vm.diffuse_next(ring.b, sink=True)
    assert applied(vm.quiesce(vm.root, ring.epoch)).lossy


def test_a_receive_names_its_send_as_a_cause(ring, events):
    ring.deliver()
    reserve, send, receive = events[-3:]
    assert (reserve.via, send.causal_parents) == ("DIFFUSE", (reserve.event_id,))
    assert send.event_id in receive.causal_parents


def test_the_short_envelope_expands_to_the_full_one(ring):
    vm = ring.vm
    ring.deliver()
    vm.flow_persist(ring.b, "state")
    label = Label("result", "candidate", "lineage", Mode.R1)
    envelope = vm.envelope(applied(vm.diffuse(ring.b, ring.bc, ring.epoch, 9, label=label)))
    assert len(envelope.__struct_fields__) == 27
    assert (envelope.source_flow_id, envelope.target_flow_id) == ("B", "C")
    assert (envelope.hop_count, envelope.max_hops, envelope.source_state_version) == (1, 3, 1)
    assert (envelope.candidate_id, envelope.send_credit_id) == ("candidate", "c1.1")


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.none() | st.integers(0, 20), max_size=40))
def test_the_stamp_is_one_more_than_the_largest_hop_held(script):
    """None sends a message to oneself and holds it; a number acknowledges one of those held."""
    vm = Machine()
    lease = applied(vm.flow_open(vm.root, 0))
    edge, epoch = applied(vm.couple(vm.root, 0, 0)), applied(vm.epoch_open(vm.root, 99, 99))
    held = []
    for action in script:
        if action is None:
            vm.diffuse(lease, edge, epoch, 0)
            held.append(applied(vm.diffuse_receive(lease)))
        elif held:
            vm.diffuse_ack(lease, held.pop(action % len(held)))
        assert vm.next_hop(0, epoch) == max((it.hop_count + 1 for it in held), default=0)


@pytest.mark.parametrize("checked", [False, True])
def test_memory_stays_flat(checked):
    vm = Machine(trace=Audit() if checked else None)
    lease = applied(vm.flow_open(vm.root, 0))
    edge, epoch = applied(vm.couple(vm.root, 0, 0)), applied(vm.epoch_open(vm.root, 10**6, 9))
    tracemalloc.start()
    for _ in range(1500):
        vm.diffuse(lease, edge, epoch, 0)
        vm.diffuse_next(lease, sink=True)
        vm.diffuse_cancel(lease, applied(vm.diffuse_reserve(lease, edge, epoch)))
    kept = tracemalloc.take_snapshot().filter_traces(
        [tracemalloc.Filter(True, "*/ops/*"), tracemalloc.Filter(True, "*/audit/*")]
    )
    tracemalloc.stop()
    assert len(kept.traces) < 300
