"""How a fault is declared, run and recorded, with the seven members of section 23.1."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from ..audit import audit
from ..handles import Message, Permit
from ..machine import Machine
from ..module import Feature, module_header
from ..records.commit import Committed, Proposal, Validated
from ..results import NotApplied, applied
from ..rights import Right
from ..state import Limits
from ..trace.event import TraceEvent

DOMAIN, MAX_HOPS, DEPTH = "D", 3, 2


@dataclass(frozen=True)
class FaultRecord:
    id: str
    passed: bool
    input: str
    initial_state: str
    event_schedule: tuple[str, ...]
    fault_injection: str
    expected_trace_constraint: tuple[str, ...]
    """Steps that must occur, in this order; the trace must also keep all ten invariants."""
    observed_result: tuple[str, ...]
    reproducibility_seed: int


class Case:
    """Flows A, B and C on a ring, one open epoch, and the arbiter of one commit domain."""

    def __init__(self, vm: Machine, seed: int, credit: int) -> None:
        self.vm, self.root = vm, vm.root
        self.seed, self.random = seed, Random(seed)
        self.word = self.random.getrandbits(32)
        applied(vm.module_load(module_header(optional=tuple(Feature))))
        self.a, self.b, self.c = (applied(vm.flow_open(vm.root, name)) for name in "ABC")
        self.ab, self.bc, self.ca = (
            applied(vm.couple(vm.root, *ends)) for ends in (("A", "B"), ("B", "C"), ("C", "A"))
        )
        self.epoch = applied(vm.epoch_open(vm.root, credit, MAX_HOPS))
        self.arbiter = applied(vm.capability_delegate(vm.root, {Right.CommitArbitrate}, DOMAIN))
        self.observed: list[str] = []
        self.passed = True

    def expect(self, what: str, actual: object, wanted: object) -> None:
        self.observe(f"{what}: {actual}", as_expected=actual == wanted, wanted=wanted)

    def observe(self, fact: str, *, as_expected: bool, wanted: object) -> None:
        self.observed.append(fact if as_expected else f"{fact}, but expected {wanted}")
        self.passed &= as_expected

    def expect_credit(
        self, *, unspent: int, reserved: int = 0, spent: int = 0, burned: int = 0
    ) -> None:
        ledger = self.vm.ledger(self.epoch)
        actual = ledger.unspent, ledger.reserved, ledger.spent, ledger.burned
        self.expect("U, Q, S, D", actual, (unspent, reserved, spent, burned))

    def reserve(self) -> Permit:
        return applied(self.vm.diffuse_reserve(self.a, self.ab, self.epoch))

    def deliver(self) -> Message:
        """A message from A, which B now holds."""
        applied(self.vm.diffuse(self.a, self.ab, self.epoch, self.word))
        return applied(self.vm.diffuse_receive(self.b))

    def propose(self, key: str, *, writes: str = "x", reads: str = "", add: int = 0) -> Proposal:
        """From a new branch of A's. Each letter of `reads` is a key."""
        branch = applied(self.vm.spec_begin(self.a, DOMAIN))
        for read in reads:
            applied(self.vm.spec_read(self.a, branch, read))
        return applied(self.vm.commit_propose(self.a, branch, key, {writes: self.word + add}))

    def validate(self, proposal: Proposal) -> Validated:
        return applied(self.vm.commit_validate(self.root, proposal))

    def commit(self, proposal: Proposal) -> Committed:
        decision = applied(self.vm.commit_decide(self.arbiter, self.validate(proposal)))
        return applied(self.vm.commit_publish(self.root, decision))


@dataclass(frozen=True)
class FaultSpec:
    id: str
    injected: str
    constraint: tuple[str, ...]
    credit: int
    script: Callable[[Case], None]

    def run(self, seed: int, machine: type[Machine]) -> FaultRecord:
        events: list[TraceEvent] = []
        case = Case(machine(Limits(mailbox_depth=DEPTH), trace=events.append), seed, self.credit)
        set_up, initial_digest = len(events), case.vm.state_digest()
        try:
            self.script(case)
        except NotApplied as error:
            case.observe(f"stopped: {error}", as_expected=False, wanted="to run to its end")
        steps = (f"{event.op_name} {event.outcome}" for event in events[set_up:])
        for wanted in self.constraint:
            found = wanted in steps  # consumes the steps up to it, which is what keeps the order
            case.observe(wanted if found else "no such step", as_expected=found, wanted=wanted)
        violation = audit(events).violation
        case.expect("invariant broken", violation and violation.invariant.name, None)
        return FaultRecord(
            self.id,
            case.passed,
            f"payload word {case.word:#010x}",
            f"flows A, B, C on a ring, mailboxes {DEPTH} deep, an open epoch of {self.credit} "
            f"credits and {MAX_HOPS} hops, an empty commit domain; digest {initial_digest[:16]}",
            tuple(f"{it.flow_id or 'host'}: {it.op_name} {it.outcome}" for it in events[set_up:]),
            self.injected,
            self.constraint,
            tuple(case.observed),
            seed,
        )


def fault(*constraint: str, credit: int = 4) -> Callable[[Callable[[Case], None]], FaultSpec]:
    """The function's name is the fault's id, and its docstring says what is injected."""
    return lambda script: FaultSpec(
        script.__name__.upper(), script.__doc__ or "", constraint, credit, script
    )
