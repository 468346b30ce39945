"""Watches what counts as evidence: witnesses, and the output of the device."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from ..invariants import Invariant
from ..trace.event import TraceEvent
from .monitor import Broken, Monitor, items, kind

WITNESS, BUFFER = Invariant.NoR1AsIndependentWitness, Invariant.NoUseAfterGPUBufferRelease


@dataclass
class Round:
    needed: int
    dimensions: list[str]
    origins: dict[str, Any] = field(default_factory=dict)
    carried: dict[str, str] = field(default_factory=dict)


class Evidence(Monitor):
    def __init__(self) -> None:
        self.rounds: dict[str, Round] = {}
        self.buffers: dict[int, bool] = {}
        """Those not released, and whether each has been seen complete."""
        self.attached: dict[int, set[int]] = {}

    def on_redundancy_plan(self, event: TraceEvent) -> None:
        plan = event.value
        dimensions = ["lineage", *plan["independent_in"]]
        self.rounds.setdefault(plan["result_id"], Round(plan["witnesses"], dimensions))

    def on_message_register(self, event: TraceEvent) -> None:
        offer = event.operands["offer"]
        candidate = offer["payload"] if kind(offer) == "Message" else offer
        name, known = candidate["candidate_id"], self._round(candidate["result_id"])
        if known.origins.setdefault(name, candidate["origin"]) != candidate["origin"]:
            raise Broken(WITNESS, f"gives candidate {name} a second origin")
        if event.message_id and known.carried.setdefault(event.message_id, name) != name:
            raise Broken(WITNESS, f"takes a copy of message {event.message_id} for a new candidate")

    def on_reconcile_compare(self, event: TraceEvent) -> None:
        if event.value["witnesses"]:
            self.on_reconcile_select(event)

    def on_reconcile_select(self, event: TraceEvent) -> None:
        self._witnessed(event.operands["result_id"], event.value["witnesses"])

    def on_reconcile_seal(self, event: TraceEvent) -> None:
        self._witnessed(event.operands["result_id"], event.value["outcome"]["witnesses"])

    on_reconcile_export = on_reconcile_seal

    def on_gpu_batch(self, event: TraceEvent) -> None:
        self.buffers[event.value[1]["job"]] = False

    def on_gpu_wait(self, event: TraceEvent) -> None:
        self.buffers[self._unreleased(event, "event")] = event.result_variant == "Applied"

    def on_gpu_make_host_visible(self, event: TraceEvent) -> None:
        if not self.buffers[job := self._unreleased(event, "buffer")]:
            raise Broken(BUFFER, f"reads buffer {job} before its batch is seen complete")

    def on_gpu_release(self, event: TraceEvent) -> None:
        del self.buffers[self._unreleased(event, "buffer")]

    def on_spec_attach_gpu(self, event: TraceEvent) -> None:
        jobs = self.attached.setdefault(event.operands["branch"], set())
        jobs.add(self._unreleased(event, "event"))

    def on_spec_invalidate(self, event: TraceEvent) -> None:
        for branch in items(event.value):
            for job in self.attached.pop(branch, ()):
                self.buffers.pop(job, None)

    on_spec_abort = on_spec_invalidate

    def _round(self, result_id: str) -> Round:
        if result_id not in self.rounds:
            raise Broken(WITNESS, f"concerns result {result_id}, which has no plan")
        return self.rounds[result_id]

    def _witnessed(self, result_id: str, witnesses: list[Any]) -> None:
        known = self._round(result_id)
        if len(witnesses) < known.needed:
            raise Broken(WITNESS, f"has {len(witnesses)} of the {known.needed} witnesses planned")
        for witness in witnesses:
            if known.origins.get(witness["candidate_id"]) != witness["origin"]:
                raise Broken(WITNESS, f"names a witness, {witness['candidate_id']}, not registered")
        for one, other in combinations(witnesses, 2):
            for dimension in known.dimensions:
                ours, theirs = one["origin"][dimension], other["origin"][dimension]
                if ours == theirs or ours is None or theirs is None:
                    raise Broken(WITNESS, f"counts two witnesses that share their {dimension}")

    def _unreleased(self, event: TraceEvent, operand: str) -> int:
        if (job := event.operands[operand]["job"]) not in self.buffers:
            raise Broken(BUFFER, f"uses buffer {job}, which is released")
        return job
