"""Phases, redundancy, commit, effects, the device and modules, beyond what the faults show."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pdais.isa.vm import (
    Applied,
    Candidate,
    Code,
    Combine,
    Delta,
    Failed,
    Fault,
    Feature,
    Machine,
    Mode,
    Origin,
    Pending,
    Rejected,
    Right,
    SimulatedReceiver,
    Unknown,
    Wait,
    applied,
    module_header,
)
from pdais.isa.vm.records.redundancy import SealedOutcome


def test_a_capability_can_only_be_narrowed(ring):
    vm = ring.vm
    narrow = applied(vm.capability_delegate(vm.root, {Right.FlowCreate}, "X"))
    refused = Rejected(Code.Unauthorized)
    assert vm.capability_delegate(narrow, {Right.FlowControl}, "X") == refused
    assert vm.capability_delegate(narrow, {Right.FlowCreate}) == refused
    assert vm.flow_open(narrow, "Y") == refused
    assert vm.flow_open(vm.root, "Y", {Right.CommitArbitrate}) == refused
    assert vm.spec_begin(applied(vm.flow_open(narrow, "X")), "X") == refused


def test_phase_evidence_goes_stale_when_it_is_replaced(ring):
    vm = ring.vm
    assert vm.phase_wait(ring.b, "A", ring.epoch, "sync") == Pending(Wait.PhaseNotSignalled)
    first = applied(vm.phase_signal(ring.a, ring.epoch, "sync", 1))
    proposal = applied(vm.couple_propose(ring.a, "A", "C", first))
    assert vm.phase_read(ring.b, "A", ring.epoch, "sync") == Applied(first)
    vm.phase_signal(ring.a, ring.epoch, "sync", 2)
    assert vm.phase_validate(ring.b, first) == Rejected(Code.StalePhase)
    assert vm.couple_admit(vm.root, proposal) == Rejected(Code.StalePhase)
    vm.epoch_seal(vm.root, ring.epoch)
    assert vm.phase_wait(ring.b, "A", ring.epoch, "sync", after=2) == Rejected(Code.EpochSealed)


def test_replicas_cost_a_credit_each_and_count_once(ring):
    vm, candidate = ring.vm, Candidate("r", "x", Origin("A"), 7)
    applied(vm.replicate(ring.a, (ring.ab, ring.ab), ring.epoch, candidate))
    new = [applied(vm.message_register(ring.b, applied(vm.diffuse_next(ring.b)))) for _ in "12"]
    assert new == [True, False]
    assert vm.ledger(ring.epoch).spent == 2
    assert applied(vm.reconcile(ring.b, "r")).outcome.value == 7
    late = Candidate("r", "y", Origin("C"), 8)
    assert vm.message_register(ring.b, late) == Rejected(Code.RoundSealed)


def test_witnesses_are_the_largest_independent_set_and_not_the_first_found(ring):
    vm = ring.vm
    vm.redundancy_plan(ring.b, "r", Mode.R2)
    for name, seed, rack in ("a", 1, "north"), ("b", 1, "south"), ("c", 2, "north"):
        origin = Origin(name, seed=seed, failure_domain=rack)
        comparison = applied(vm.verify(ring.b, Candidate("r", name, origin, 7)))
    assert [it.candidate_id for it in comparison.witnesses] == ["b", "c"]


def test_deltas_that_commute_are_merged(ring):
    vm = ring.vm
    deltas = [
        Delta("n", Combine.Add, 2),
        Delta("m", Combine.Overwrite, 9),
        Delta("n", Combine.Add, 3),
    ]
    vm.redundancy_plan(ring.b, "r", Mode.R0, parts=3)
    for index, delta in enumerate(deltas):
        vm.message_register(ring.b, Candidate("r", str(index), Origin("A"), delta))
    merged = applied(vm.reconcile_select(ring.b, "r")).value
    assert merged == (Delta("m", Combine.Overwrite, 9), Delta("n", Combine.Add, 5))


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(st.binary(min_size=1, max_size=300), st.integers(1, 4), st.integers(1, 3))
def test_any_k_shards_recover_the_payload(payload, needed, spare):
    vm = Machine()
    vm.module_load(module_header(Feature.Coding))
    lease = applied(vm.flow_open(vm.root, "A"))
    manifest, shards = applied(vm.coded_encode(lease, payload, needed, needed + spare))
    for some in combinations(shards, needed):
        assert vm.coded_recover(lease, manifest, some) == Applied(payload)


def test_an_r3_round_takes_only_the_manifests_payload(ring):
    vm = ring.vm
    manifest, shards = applied(vm.coded_encode(ring.a, b"payload", 2, 3))
    vm.redundancy_plan(ring.b, "r", Mode.R3, manifest=manifest)
    values = shards[0], b"other", b"payload"
    offers = [vm.message_register(ring.b, Candidate("r", "x", Origin("A"), it)) for it in values]
    assert [it.code for it in offers[:2]] == [Code.WrongType, Code.CorruptPayload]
    assert offers[2] == Applied(True)
    lying = replace(manifest, payload_digest="0" * 64)
    assert vm.coded_recover(ring.b, lying, shards).code is Code.CorruptPayload


def test_a_key_that_is_new_under_a_prefix_is_a_conflict(ring):
    vm = ring.vm
    ring.commit(ring.propose("k1", writes="user/ann"))
    branch = applied(vm.spec_begin(ring.b, "D"))
    assert vm.spec_read(ring.b, branch, "user/", True) == Applied((("user/ann", ring.word),))
    counted = applied(vm.commit_propose(ring.b, branch, "k2", {"users": 1}))
    ring.commit(ring.propose("k3", writes="other"))
    validated = ring.validate(counted)
    ring.commit(ring.propose("k4", writes="user/bob"))
    assert vm.commit_decide(ring.arbiter, validated) == Rejected(Code.StaleSnapshot)


def test_commits_are_published_in_the_order_of_deciding(ring):
    vm = ring.vm
    first, second = (
        applied(vm.commit_decide(ring.arbiter, ring.validate(ring.propose(key, add=add))))
        for key, add in (("k1", 1), ("k2", 2))
    )
    assert vm.commit_publish(vm.root, second) == Pending(Wait.EarlierCommitUnpublished)
    for decision in first, second, first:
        applied(vm.commit_publish(vm.root, decision))
    assert vm.published("D", "x") == ring.word + 2


def test_a_lost_request_is_found_to_be_undecided(ring):
    vm, validated = ring.vm, ring.validate(ring.propose("k1"))
    vm.fault_inject(Fault.RequestLost)
    assert vm.commit_decide(ring.arbiter, validated) == Unknown("COMMIT_QUERY", "k1")
    assert vm.commit_query(ring.a, "D", "k1") == Applied(None)
    assert vm.commit_decide(vm.root, validated).code is Code.Unauthorized
    assert applied(vm.commit_decide(ring.arbiter, validated)).sequence == 1


def test_an_outcome_keeps_its_lineage_and_cannot_be_passed_off_as_sealed(ring):
    vm = ring.vm
    source, own = (applied(vm.spec_begin(ring.a, "D")) for _ in "12")
    vm.redundancy_plan(ring.b, "r", Mode.R0)
    tentative = applied(vm.spec_derive(ring.a, source, 7))
    vm.message_register(ring.b, Candidate("r", "x", Origin("A"), tentative))
    unsealed = SealedOutcome(applied(vm.reconcile_select(ring.b, "r")))
    assert vm.commit_propose(ring.b, own, "k", {"x": unsealed}) == Rejected(Code.NotSealed)
    sealed = applied(vm.reconcile_seal(ring.b, "r"))
    validated = ring.validate(applied(vm.commit_propose(ring.b, own, "k", {"x": sealed})))
    assert vm.spec_abort(ring.a, source) == Applied(frozenset({source, own}))
    assert vm.commit_decide(ring.arbiter, validated) == Rejected(Code.BranchInvalidated)


def test_a_branch_that_a_commit_rests_on_can_neither_fall_nor_lean_on_one_that_may(ring):
    vm = ring.vm
    parent, other = (applied(vm.spec_begin(ring.a, "D")) for _ in "12")
    child = applied(vm.spec_fork(ring.a, parent))
    ring.commit(applied(vm.commit_propose(ring.a, child, "k", {"x": 1})))
    assert vm.spec_invalidate(ring.a, parent) == Rejected(Code.BranchNotOpen)
    doubtful = applied(vm.spec_derive(ring.a, other, 1))
    assert vm.spec_read(ring.a, parent, doubtful).code is Code.BranchNotOpen


def test_a_receiver_that_drops_repeats_gets_an_effect_exactly_once(ring):
    vm = ring.vm
    receiver = vm.receivers["R"] = SimulatedReceiver(True, refusals=1, lost_replies=1)
    vm.effect_enqueue(vm.root, ring.commit(ring.propose("k")), "charge", "R", 5)
    assert vm.effect_compensate(vm.root, "charge", "refund", -5) == Rejected(Code.NotDelivered)
    outcomes = [vm.effect_deliver(vm.root, "charge") for _ in range(4)]
    assert list(map(type, outcomes)) == [Failed, Unknown, Applied, Applied]
    assert outcomes[2].value.exactly_once
    assert vm.effect_compensate(vm.root, "charge", "charge", -5).code is Code.ConflictingEffect
    vm.effect_compensate(vm.root, "charge", "refund", -5)
    vm.effect_deliver(vm.root, "refund")
    assert receiver.performed == [("charge", 5), ("refund", -5)]


def test_delivery_stops_at_the_attempt_budget(ring):
    vm = ring.vm
    vm.effect_enqueue(vm.root, ring.commit(ring.propose("k")), "e", "nobody", 0)
    codes = [vm.effect_deliver(vm.root, "e").code for _ in range(4)]
    assert codes == [Code.ReceiverUnavailable] * 3 + [Code.AttemptBudgetExceeded]


def test_the_device_computes(ring):
    vm = ring.vm
    vm.fault_inject(Fault.DeviceSlow, 90)
    event, buffer = applied(vm.gpu_batch(ring.a, "matmul", (((1, 2), (3, 4)), ((5, 6), (7, 8)))))
    vm.time_advance(99)
    assert vm.gpu_wait(ring.a, event) == Pending(Wait.DeviceBusy)
    vm.time_advance(1)
    assert vm.gpu_wait(ring.b, event) == Rejected(Code.NotFound)
    vm.gpu_wait(ring.a, event)
    assert applied(vm.gpu_make_host_visible(ring.a, buffer)).value == ((19, 22), (43, 50))


@pytest.mark.parametrize(
    ("fault", "inputs", "variant"),
    [
        (Fault.DeviceHang, ((1,), (2,)), Pending),
        (Fault.DeviceFail, ((1,), (2,)), Failed),
        (Fault.DeviceSlow, ((1, 2), (1, 2, 3)), Failed),
        (Fault.DeviceSlow, (("a",), ("b",)), Failed),
    ],
)
def test_a_batch_that_does_not_complete_holds_its_branch_back(ring, fault, inputs, variant):
    vm, proposal = ring.vm, ring.propose("k")
    vm.fault_inject(fault)
    event, _ = applied(vm.gpu_batch(ring.a, "add", inputs))
    vm.spec_attach_gpu(ring.a, proposal.branch, event)
    vm.time_advance(10**6)
    assert isinstance(vm.gpu_wait(ring.a, event), variant)
    held_back = Pending(Wait.DeviceBusy) if variant is Pending else Rejected(Code.DeviceFailed)
    assert vm.commit_validate(vm.root, proposal) == held_back


def test_a_header_is_checked_and_extensions_need_one():
    vm, header = Machine(), module_header(Feature.Device, optional=("Teleport",))
    lease = applied(vm.flow_open(vm.root, "A"))
    assert vm.gpu_batch(lease, "sum", ((1,),)).code is Code.UnsupportedRequiredOperation
    assert vm.module_load(replace(header, pdais_minor=2)).code is Code.VersionMismatch
    assert vm.module_load(replace(header, effect_policy_digest="0")).code is Code.DigestMismatch
    assert vm.module_load(header) == Applied(frozenset({"Device"}))
    applied(vm.gpu_batch(lease, "sum", ((1,),)))
