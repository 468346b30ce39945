"""Random programs over every operation: the VM, its declarations and both checkers must agree."""

import io
from collections import defaultdict
from contextlib import suppress
from copy import copy
from random import Random

from pdais.isa.vm import (
    Applied,
    Candidate,
    Fault,
    Limits,
    Machine,
    Mode,
    Origin,
    Reply,
    Right,
    SimulatedReceiver,
    module_header,
    replay,
)
from pdais.isa.vm.audit import audit
from pdais.isa.vm.declare import OPERATIONS, Level
from pdais.isa.vm.faults.case import Case
from pdais.isa.vm.model.moves import Move
from pdais.isa.vm.model.properties import check_step
from pdais.isa.vm.trace.chain import new_header
from pdais.isa.vm.trace.lines import TraceReader, TraceWriter

LIMITS = Limits(mailbox_depth=2)
DESTRUCTIVE = {"FLOW_CLOSE", "FLOW_REBIND", "COUPLE_REVOKE", "EPOCH_SEAL", "QUIESCE", "SPEC_ABORT"}
DESTRUCTIVE |= {"SPEC_INVALIDATE", "AUTHORITY_ROTATE", "THROTTLE", "CREDIT_GRANT", "GPU_RELEASE"}
FOCUS = (
    "Diffusion Fused Transport Host Epochs Coupling Flows",
    "Commit Speculation Host Authority",
    "Commit Speculation Effects",
    "Redundancy Fused Speculation Commit",
    "Device Transport Host Speculation Phases Coding",
)
"""Each program dwells on a few families, so that it gets deep into them."""
CHOICES = {
    ("flow", "source", "target", "peer"): "ABC",
    ("domain", "scope"): "DDDA",
    ("amount", "share", "most", "max_hops", "ticks", "worker"): (0, 1, 2, 3, 9),
    ("credit",): (2, 20),
    ("ttl",): (None, None, 2),
    ("kind",): ("sync", "readiness"),
    ("result_id",): "rs",
    ("commit_key", "effect_key", "original"): "klm",
    ("receiver",): ("keyed", "plain"),
    ("deduplicates", "sink"): (False, True),
    ("mode",): (Mode.R1, Mode.R2),
    ("fault",): tuple(Fault),
    ("reply",): tuple(Reply),
    ("rights",): ({Right.CommitArbitrate}, {Right.SendReserve, Right.SendPermit}),
    ("header",): (module_header(),),
    ("needed",): (2,),
    ("total",): (3,),
    ("kernel",): ("sum",),
    ("inputs",): (((1.5, 2),),),
}
KINDS = {
    "edge": "Edge", "permit": "Permit", "message": "Message", "evidence": "PhaseEvidence",
    "validated": "Validated", "decision": "Decision", "committed": "Committed",
    "event": "DeviceEvent", "buffer": "BufferLease", "manifest": "Manifest",
}  # fmt: skip


class Program:
    def __init__(self, seed, sink):
        self.random = Random(seed)
        self.vm = Machine(LIMITS, trace=sink)
        case = Case(self.vm, seed, credit=20)
        self.vm.receivers["keyed"] = SimulatedReceiver(True, refusals=1, lost_replies=2)
        self.vm.receivers["plain"] = SimulatedReceiver(False, lost_replies=1)
        focus = FOCUS[seed % len(FOCUS)].split()
        self.weights = {
            name: (0.15 if name in DESTRUCTIVE else 1) * (1 if it.family in focus else 0.1)
            for name, it in OPERATIONS.items()
            if name != "INVOKE"
        }
        self.seen = defaultdict(list)
        self.keep((case.a, case.b, case.c, case.ab, case.bc, case.ca, case.arbiter))

    def keep(self, value):
        self.seen[type(value).__name__].append(value)
        for each in value if isinstance(value, tuple) else ():
            self.keep(each)

    def recent(self, *kinds):
        value = self.random.choice([it for kind in kinds for it in self.seen[kind][-3:]])
        return copy(value) if self.random.random() < 0.02 else value

    def operand(self, operation, name):
        choice, state = self.random.choice, self.vm.state
        for names, options in CHOICES.items():
            if name in names:
                return choice(options)
        origin = Origin(lineage := choice("opq"), seed=ord(lineage), failure_domain=choice("uvw"))
        values = [1, 1, True, b"bytes", *self.seen["Tentative"][-2:]]
        candidate = Candidate(choice("rs"), choice("xyz"), origin, choice(values))
        match name:
            case "authority":
                limited = operation == "COMMIT_DECIDE" or self.random.random() < 0.1
                return self.recent("Capability") if limited else self.vm.root
            case "lease" | "proposer" | "asker":
                current = self.vm.lease(choice("ABC"))
                return current if current and self.random.random() < 0.9 else self.recent("Lease")
            case "epoch":
                return choice([*state.epochs, *state.epochs, 1])
            case "branch":
                return choice(list(state.branches)[-3:])
            case "proposal":
                return self.recent("CouplingProposal" if "COUPLE" in operation else "Proposal")
            case "payload" | "value":
                return choice([*values[:4], candidate, candidate])
            case "candidate" | "offer":
                return choice([candidate, *self.seen["Message"][-1 if name == "offer" else 999 :]])
            case "item":
                return choice(["x", "y", *values[4:]])
            case "writes":
                return {choice("xy"): choice(values + self.seen["SealedOutcome"][-1:])}
            case "routes":
                return (self.recent("Edge"),)
            case "shards":
                return tuple(self.seen["Shard"][-choice((1, 2)) :])
        return self.recent(KINDS[name])

    def step(self):
        (name,) = self.random.choices(list(self.weights), list(self.weights.values()))
        operands = None
        with suppress(IndexError):  # no handle of a kind that it needs exists yet
            operands = [
                self.operand(name, it.name)
                if it.default is it.empty or it.name in ("ttl", "sink")
                else it.default
                for it in OPERATIONS[name].signature.parameters.values()
                if it.kind is not it.KEYWORD_ONLY
            ]
        if operands is None:
            return None
        before = self.vm.state.copy()
        result = getattr(self.vm, name.lower())(*operands)
        if OPERATIONS[name].level is not Level.Alias and name != "EFFECT_DELIVER":
            move, after = Move(name.lower(), tuple(operands)), self.vm.state
            check_step(before, move, result, after, changed=after != before)
        if isinstance(result, Applied):
            self.keep(result.value)
            return name
        return None


def run(seed, steps):
    events = []
    program = Program(seed, events.append)
    applied_somewhere = {program.step() for _ in range(steps)}

    assert audit(events).violation is None, seed
    for event in events:
        if event.result_variant == "Applied":
            missing = [it for it in OPERATIONS[event.op_name].trace if getattr(event, it) is None]
            assert not missing, event

    file = io.BytesIO()
    writer = TraceWriter(file, new_header("vm", LIMITS))
    for event in events:
        writer(event)
    writer.finish(program.vm.state_digest())
    assert (
        replay(TraceReader(io.StringIO(file.getvalue().decode()), "file")).state == program.vm.state
    )
    return applied_somewhere


def test_random_programs_keep_every_property_and_replay():
    applied_somewhere = set().union(*(run(seed, 1000) for seed in range(20)))
    assert OPERATIONS.keys() - applied_somewhere == {"INVOKE"}
