"""F15 to F19, F29 and F30: what may count as evidence, and what the machine must understand."""

from msgspec.structs import replace

from ..handles import Mode
from ..module import module_header
from ..records.redundancy import Candidate, Combine, Delta, Origin, Shard, Verdict
from ..results import Failed, applied
from .case import Case, fault

_FIRST = Origin("first", seed=1, failure_domain="rack 1")
_SECOND = Origin("second", seed=2, failure_domain="rack 2")


@fault("MESSAGE_REGISTER Applied", "RECONCILE_SELECT Pending(RequiredEvidenceOutstanding)")
def f15(case: Case) -> None:
    """Two copies of one message, and a renamed third, are offered as witnesses."""
    vm, candidate = case.vm, Candidate("r", "x", _FIRST, case.word)
    vm.redundancy_plan(case.b, "r", Mode.R2)
    for lease, route in (case.a, case.ab), (case.c, applied(vm.couple(case.root, "C", "B"))):
        vm.diffuse(lease, route, case.epoch, candidate, message_id="m")
        vm.message_register(case.b, applied(vm.diffuse_receive(case.b)))
    comparison = applied(vm.verify(case.b, replace(candidate, candidate_id="renamed")))
    case.expect("origins", comparison.origins, 1)
    case.expect("witnesses", len(comparison.witnesses), 0)
    vm.reconcile_select(case.b, "r")


@fault(*["RECONCILE_COMPARE Applied"] * 4)
def f16(case: Case) -> None:
    """Two candidates share a lineage, a seed or a failure domain; a last pair shares nothing."""
    for shared in "lineage", "seed", "failure_domain", "algorithm":
        other = replace(_SECOND, **{shared: getattr(_FIRST, shared)})
        case.vm.redundancy_plan(case.b, shared, Mode.R2)
        case.vm.message_register(case.b, Candidate(shared, "x", _FIRST, case.word))
        comparison = applied(case.vm.verify(case.b, Candidate(shared, "y", other, case.word)))
        if shared == "algorithm":
            case.expect("witnesses with nothing planned shared", len(comparison.witnesses), 2)
        else:
            case.expect(f"witnesses with one {shared}", len(comparison.witnesses), 0)


@fault(
    "RECONCILE_SELECT Pending(RequiredEvidenceOutstanding)", "RECONCILE_SELECT Rejected(Conflict)"
)
def f17(case: Case) -> None:
    """Two independent candidates disagree; the seed says which is the faster."""
    vm = case.vm
    rivals = [Candidate("r", "x", _FIRST, case.word), Candidate("r", "y", _SECOND, ~case.word)]
    case.random.shuffle(rivals)
    vm.redundancy_plan(case.b, "r", Mode.R2)
    for candidate in rivals:
        vm.message_register(case.b, candidate)
        vm.reconcile_select(case.b, "r")
    case.expect("verdict", applied(vm.reconcile_compare(case.b, "r")).verdict, Verdict.Conflict)


@fault(*["CODED_RECOVER Failed(TooFewShards)"] * 3, "CODED_RECOVER Applied")
def f18(case: Case) -> None:
    """Of a 3-of-5 code, the shards are too few, repeated, or corrupt."""
    vm, payload = case.vm, case.random.randbytes(1000)
    manifest, shards = applied(vm.coded_encode(case.a, payload, 3, 5))
    one, two, three = case.random.sample(shards, 3)
    damaged = Shard(three.index, three.data[:-1] + bytes([three.data[-1] ^ 1]))
    for offered, why in (
        ((one, two), "2 intact of 3 needed"),
        ((one, two, two), f"shard {two.index} is repeated"),
        ((one, two, damaged), f"shard {three.index} is corrupt"),
    ):
        result = vm.coded_recover(case.b, manifest, offered)
        case.expect(f"says '{why}'", isinstance(result, Failed) and why in result.recovery, True)
    recovered = applied(vm.coded_recover(case.b, manifest, (damaged, one, two, three)))
    case.expect("recovered from three intact shards", recovered == payload, True)


@fault(
    "RECONCILE_SEAL Pending(RequiredEvidenceOutstanding)",
    "RECONCILE_SELECT Rejected(NonCommutingDeltas)",
)
def f19(case: Case) -> None:
    """A round is sealed with half its parts; the other half does not commute with the first."""
    vm = case.vm
    vm.redundancy_plan(case.b, "r", Mode.R0, parts=2)
    vm.message_register(case.b, Candidate("r", "x", _FIRST, Delta("n", Combine.Add, case.word)))
    vm.reconcile_seal(case.b, "r")
    vm.message_register(case.b, Candidate("r", "y", _SECOND, Delta("n", Combine.Overwrite, 0)))
    vm.reconcile_select(case.b, "r")


@fault(
    "GPU_WAIT Pending(DeviceBusy)",
    "GPU_MAKE_HOST_VISIBLE Rejected(DeviceNotComplete)",
    "GPU_MAKE_HOST_VISIBLE Rejected(WrongType)",
    "GPU_MAKE_HOST_VISIBLE Applied",
    "GPU_MAKE_HOST_VISIBLE Rejected(BufferReleased)",
)
def f29(case: Case) -> None:
    """A device buffer is read early, through its event, and after its release."""
    vm = case.vm
    event, buffer = applied(vm.gpu_batch(case.a, "sum", ((case.word, 1, 2),)))
    vm.gpu_wait(case.a, event)
    vm.gpu_make_host_visible(case.a, buffer)
    vm.time_advance(vm.next_due() or 0)
    vm.gpu_wait(case.a, event)
    vm.invoke("GPU_MAKE_HOST_VISIBLE", {"lease": case.a, "buffer": event})
    case.expect("sum", applied(vm.gpu_make_host_visible(case.a, buffer)).value, case.word + 3)
    vm.gpu_release(case.a, buffer)
    vm.gpu_make_host_visible(case.a, buffer)


@fault(
    "MODULE_LOAD Rejected(UnsupportedRequiredOperation)",
    "INVOKE Rejected(UnsupportedRequiredOperation)",
)
def f30(case: Case) -> None:
    """A module requires an operation that does not exist, and a program calls it."""
    before = case.vm.state.copy()
    case.vm.module_load(module_header("DIFFUSE_SEND", "DIFFUSE_TELEPORT"))
    case.vm.invoke("DIFFUSE_TELEPORT", {"lease": case.a})
    case.expect("state changed", case.vm.state != before, False)
