"""F20 to F28: speculation, commit and effects."""

from copy import copy

from msgspec.structs import replace

from ..handles import Mode
from ..receiver import SimulatedReceiver
from ..records.commit import Committed, Decision
from ..records.environment import Fault
from ..records.redundancy import Candidate, Origin
from ..results import applied
from .case import DOMAIN, Case, fault


@fault("SPEC_INVALIDATE Applied", *["COMMIT_PROPOSE Rejected(BranchInvalidated)"] * 2)
def f20(case: Case) -> None:
    """A fork of an invalidated branch proposes, and so does a branch that read from the fork."""
    vm = case.vm
    parent, reader = (applied(vm.spec_begin(lease, DOMAIN)) for lease in (case.a, case.b))
    fork = applied(vm.spec_fork(case.a, parent))
    vm.spec_read(case.b, reader, applied(vm.spec_derive(case.a, fork, case.word)))
    vm.spec_invalidate(case.a, parent)
    vm.commit_propose(case.a, fork, "k1", {"x": case.word})
    vm.commit_propose(case.b, reader, "k2", {"x": case.word})


@fault(*["EFFECT_ENQUEUE Rejected(EffectOutsideCommitDomain)"] * 2)
def f21(case: Case) -> None:
    """An open branch asks for an effect, with a tentative value and with a made-up commit."""
    vm, proposal = case.vm, case.propose("k1")
    tentative = applied(vm.spec_derive(case.a, proposal.branch, case.word))
    effect = {"authority": case.root, "effect_key": "e", "receiver": "R", "payload": case.word}
    for grounds in tentative, Committed(DOMAIN, "k1", 1):
        vm.invoke("EFFECT_ENQUEUE", effect | {"committed": grounds})
    case.expect("effects in the outbox", len(vm.state.outbox), 0)


@fault("COMMIT_VALIDATE Applied", "COMMIT_PUBLISH Applied", "COMMIT_DECIDE Rejected(StaleSnapshot)")
def f22(case: Case) -> None:
    """Another commit changes what a proposal read, between its validation and its decision."""
    validated = case.validate(case.propose("k1", reads="x"))
    case.commit(case.propose("k2", add=1))
    case.vm.commit_decide(case.arbiter, validated)
    case.expect("x", case.vm.published(DOMAIN, "x"), case.word + 1)


@fault("COMMIT_DECIDE Applied", "COMMIT_DECIDE Rejected(StaleSnapshot)", "SPEC_ABORT Applied")
def f23(case: Case) -> None:
    """Two branches each read both keys and write one; the seed says which is decided first."""
    skewed = [case.validate(case.propose(f"k{key}", reads="xy", writes=key)) for key in "xy"]
    case.random.shuffle(skewed)
    for validated in skewed:
        case.vm.commit_decide(case.arbiter, validated)
    case.vm.spec_abort(case.a, skewed[1].proposal.branch)
    case.expect("decisions", len(case.vm.state.decisions), 1)


@fault("COMMIT_DECIDE Applied", "COMMIT_DECIDE Rejected(ConflictingProposal)")
def f24(case: Case) -> None:
    """A second proposal has the same key and another digest."""
    rival = case.validate(case.propose("k1", add=1))
    case.commit(case.propose("k1"))
    case.vm.commit_decide(case.arbiter, rival)
    case.expect("x", case.vm.published(DOMAIN, "x"), case.word)


@fault(
    "COMMIT_DECIDE Unknown",
    "COMMIT_PROPOSE Rejected(QueryFirst)",
    "COMMIT_QUERY Applied",
    "COMMIT_PUBLISH Applied",
)
def f25(case: Case) -> None:
    """The decision is stored and its reply lost; the proposer tries a new key before it asks."""
    vm, validated = case.vm, case.validate(case.propose("k1"))
    vm.fault_inject(Fault.ReplyLost)
    vm.commit_decide(case.arbiter, validated)
    vm.commit_propose(case.a, applied(vm.spec_begin(case.a, DOMAIN)), "k2", {"x": case.word})
    if decision := applied(vm.commit_query(case.a, DOMAIN, "k1")):
        vm.commit_publish(case.root, decision)
    case.expect("decisions", len(vm.state.decisions), 1)


@fault(*["COMMIT_DECIDE Rejected(ForgedCapability)"] * 3, "COMMIT_DECIDE Rejected(StaleAuthority)")
def f26(case: Case) -> None:
    """The decider is a string, a copied capability, an altered one, and a superseded one."""
    vm, validated = case.vm, case.validate(case.propose("k1"))
    for forged in "admin", copy(case.arbiter), replace(case.arbiter, generation=2):
        vm.invoke("COMMIT_DECIDE", {"authority": forged, "validated": validated})
    vm.authority_rotate(case.root, DOMAIN)
    vm.commit_decide(case.arbiter, validated)
    case.expect("decisions", len(vm.state.decisions), 0)


@fault(*["COMMIT_PUBLISH Rejected(NotCommitted)"] * 4)
def f27(case: Case) -> None:
    """An outcome, an acknowledged message, a device event and a mock decision are published."""
    vm, message = case.vm, case.deliver()
    vm.diffuse_ack(case.b, message)
    vm.redundancy_plan(case.b, "r", Mode.R0)
    vm.message_register(case.b, Candidate("r", "x", Origin("B"), case.word))
    outcome = applied(vm.reconcile(case.b, "r"))
    event, _ = applied(vm.gpu_batch(case.a, "sum", ((case.word,),)))
    for pretender in outcome, message, event, Decision(case.propose("k1"), 1, 1):
        vm.invoke("COMMIT_PUBLISH", {"authority": case.root, "decision": pretender})
    case.expect("keys published", len(vm.state.cells), 0)


@fault("EFFECT_REPLY Unknown", "EFFECT_ATTEMPT Rejected(QueryFirst)", "EFFECT_REPLY Unknown")
def f28(case: Case) -> None:
    """A receiver that keeps no keys acts on an effect, and its reply is lost."""
    vm = case.vm
    receiver = vm.receivers["R"] = SimulatedReceiver(deduplicates=False, lost_replies=1)
    vm.effect_enqueue(case.root, case.commit(case.propose("k1")), "e", "R", case.word)
    vm.effect_deliver(case.root, "e")
    vm.effect_deliver(case.root, "e")
    vm.effect_query(case.root, "e")
    case.expect("times performed", len(receiver.performed), 1)
    case.expect("exactly-once claimed", vm.state.outbox["e"].exactly_once, False)
