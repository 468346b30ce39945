"""Five flows take one value from speculation to a commit and its effect.

A starts the work. B computes a candidate, and C carries a second copy of it. D checks what
arrives, and E proposes it. The authority that decides is none of them.
"""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import TypeVar

from pdais.isa.vm import (
    Candidate,
    Code,
    Fault,
    Feature,
    Label,
    Lease,
    Mode,
    Origin,
    Rejected,
    Result,
    Right,
    Scheduler,
    SimulatedReceiver,
    Unknown,
    applied,
    module_header,
    step,
    wait,
)
from pdais.isa.vm.records.commit import Committed, Decision, Proposal

T = TypeVar("T")

DOMAIN, RESULT, KEY, READINGS = "accounts", "res17", "k17", (11, 13, 18)


async def must(result: Awaitable[Result[T]]) -> T:
    return applied(await result)


@dataclass
class Pipeline:
    world: Scheduler
    stale_snapshot: bool = False
    lost_reply: bool = False
    on_device: bool = False

    def run(self) -> dict[str, object]:
        vm = self.vm = self.world.vm
        if self.on_device:
            applied(vm.module_load(module_header(Feature.Device)))
        leases = [applied(vm.flow_open(vm.root, name)) for name in "ABCDE"]
        self.epoch = applied(vm.epoch_open(vm.root, credit=5, max_hops=2))
        self.arbiter = applied(vm.capability_delegate(vm.root, {Right.CommitArbitrate}, DOMAIN))
        mailer = vm.receivers["mailer"] = SimulatedReceiver(deduplicates=True)

        programs = self.start, self.compute, self.back_up, self.check, self.propose
        for lease, program in zip(leases, programs, strict=True):
            self.world.spawn(str(lease.flow), program(lease))
        results = self.world.run()

        ledger = applied(vm.quiesce(vm.root, self.epoch))
        return {
            "credits_spent": ledger.spent,
            "credits_unspent": ledger.unspent,
            "origins_counted": results["D"],
            "commits": len(vm.state.decisions),
            "total": vm.published(DOMAIN, "total"),
            "effects_performed": len(mailer.performed),
            "epoch": ledger.state.name,
        }

    async def start(self, a: Lease) -> None:
        vm = self.vm
        await must(step(vm.flow_wake, vm.root, "A", "worker 0"))
        ready = await must(step(vm.phase_signal, a, self.epoch, "readiness", True))
        for source in "BC":
            proposal = await must(step(vm.couple_propose, a, source, "D", ready))
            await must(step(vm.couple_admit, vm.root, proposal))
        self.branch = await must(step(vm.spec_begin, a, DOMAIN))
        await must(step(vm.phase_signal, a, self.epoch, "sync", self.branch))

    async def compute(self, b: Lease) -> None:
        vm = self.vm
        await must(wait(vm.phase_wait, b, "A", self.epoch, "sync"))
        total = await self.new_total(b, self.branch)
        tentative = await must(step(vm.spec_derive, b, self.branch, total))
        self.candidate = Candidate(RESULT, "x", Origin("oB"), tentative)
        await must(step(vm.redundancy_plan, b, RESULT, Mode.R1))
        await must(step(vm.fault_inject, Fault.TransportDelay, 5))  # so that the copy wins the race
        await self.send_copy(b)
        await must(step(vm.phase_signal, b, self.epoch, "readiness", True))

    async def back_up(self, c: Lease) -> None:
        await must(wait(self.vm.phase_wait, c, "B", self.epoch, "readiness"))
        await self.send_copy(c)

    async def check(self, d: Lease) -> int:
        vm = self.vm
        await must(wait(vm.phase_wait, d, "A", self.epoch, "sync"))
        for _ in range(2):
            message = await must(wait(vm.diffuse_receive, d, self.epoch))
            await must(step(vm.message_register, d, message))
            await must(step(vm.diffuse_ack, d, message))
        comparison = await must(step(vm.reconcile_compare, d, RESULT))
        await must(step(vm.reconcile, d, RESULT))
        await must(step(vm.phase_signal, d, self.epoch, "verification", RESULT))
        return comparison.origins

    async def propose(self, e: Lease) -> None:
        vm = self.vm
        await must(wait(vm.phase_wait, e, "D", self.epoch, "verification"))
        outcome = await must(step(vm.reconcile_export, e, RESULT))
        proposal = await must(step(vm.commit_propose, e, self.branch, KEY, {"total": outcome}))
        if self.stale_snapshot:
            proposal = await self.overtaken(e, proposal)
        if self.lost_reply:
            await must(step(vm.fault_inject, Fault.ReplyLost))
        committed = await must(step(vm.commit_publish, vm.root, await self.decide(e, proposal)))
        await must(step(vm.effect_enqueue, vm.root, committed, "notice", "mailer", "new total"))
        await must(step(vm.effect_deliver, vm.root, "notice"))

    async def new_total(self, lease: Lease, branch: int) -> int:
        vm = self.vm
        old = await must(step(vm.spec_read, lease, branch, "total"))
        terms = (*READINGS, old if isinstance(old, int) else 0)
        if not self.on_device:
            return sum(terms)
        event, buffer = await must(step(vm.gpu_batch, lease, "sum", (terms,)))
        await must(step(vm.spec_attach_gpu, lease, branch, event))
        early = await step(vm.gpu_make_host_visible, lease, buffer)
        assert early == Rejected(Code.DeviceNotComplete)
        await must(wait(vm.gpu_wait, lease, event))
        visible = await must(step(vm.gpu_make_host_visible, lease, buffer))
        await must(step(vm.gpu_release, lease, buffer))
        assert isinstance(visible.value, int)
        return visible.value

    async def send_copy(self, lease: Lease) -> None:
        """Both copies are one logical message, and each costs a credit of its own."""
        vm, label = self.vm, Label(RESULT, "x", "oB", Mode.R1)
        edge = vm.edge(lease.flow, "D")
        permit = await must(wait(vm.diffuse_reserve, lease, edge, self.epoch, message_id="m17"))
        await must(step(vm.diffuse_send, lease, permit, self.candidate, label=label))

    async def decide(self, lease: Lease, proposal: Proposal) -> Decision:
        vm = self.vm
        validated = await must(step(vm.commit_validate, vm.root, proposal))
        result = await step(vm.commit_decide, self.arbiter, validated)
        if not isinstance(result, Unknown):
            return applied(result)
        decision = await must(step(vm.commit_query, lease, DOMAIN, result.key))
        return decision or await self.decide(lease, proposal)

    async def overtaken(self, e: Lease, proposal: Proposal) -> Proposal:
        """Another commit changes the total first, so E has to start again from it."""
        vm = self.vm
        follow_up = await must(step(vm.spec_fork, e, self.branch))
        other = await must(step(vm.spec_begin, e, DOMAIN))
        rival = await must(step(vm.commit_propose, e, other, "k16", {"total": 100}))
        await must(step(vm.commit_publish, vm.root, await self.decide(e, rival)))

        assert await step(vm.commit_validate, vm.root, proposal) == Rejected(Code.StaleSnapshot)
        assert await must(step(vm.spec_invalidate, e, self.branch)) == {self.branch, follow_up}
        hoped_for = Committed(DOMAIN, KEY, 2)
        early = await step(vm.effect_enqueue, vm.root, hoped_for, "notice", "mailer", "new total")
        assert early == Rejected(Code.EffectOutsideCommitDomain)

        fresh = await must(step(vm.spec_begin, e, DOMAIN))
        writes = {"total": await self.new_total(e, fresh)}
        return await must(step(vm.commit_propose, e, fresh, KEY, writes))
