"""The gate: judges the evidence against its plan."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from .claims import TOPICS
from .evidence import Evidence
from .figures import Figures, Interval, mean_of
from .plan import Criterion

__all__ = ["Finding", "Gate", "Judgement", "Status", "Verdict", "judge"]


class Status(StrEnum):
    """From best to worst: a criterion is as bad as the worst of its findings."""

    PASS = "pass"
    MISSING = "missing"
    FAIL = "fail"


class Verdict(StrEnum):
    GO = "go"
    INSUFFICIENT = "insufficient"
    NO_GO = "no-go"


class Finding(NamedTuple):
    status: Status
    text: str


@dataclass(frozen=True)
class Judgement:
    id: Criterion
    question: str
    findings: tuple[Finding, ...]

    @property
    def status(self) -> Status:
        return max((finding.status for finding in self.findings), key=list(Status).index)

    @property
    def reason(self) -> str:
        return "; ".join(it.text for it in self.findings if it.status == self.status)


@dataclass(frozen=True)
class Gate:
    criteria: tuple[Judgement, ...]

    @property
    def verdict(self) -> Verdict:
        statuses = {criterion.status for criterion in self.criteria}
        if Status.FAIL in statuses:
            return Verdict.NO_GO
        return Verdict.INSUFFICIENT if Status.MISSING in statuses else Verdict.GO

    def as_json(self) -> dict[str, object]:
        criteria = [
            {"id": it.id, "status": it.status, "question": it.question, "reason": it.reason}
            | {"findings": [finding._asdict() for finding in it.findings]}
            for it in self.criteria
        ]
        return {"verdict": self.verdict, "criteria": criteria}


def judge(evidence: Evidence, *, stale: str | None = None) -> Gate:
    """`stale` says why the evidence no longer describes the sources, if it does not."""
    return Gate(
        tuple(
            Judgement(
                name,
                question,
                (Finding(Status.MISSING, stale),) if stale else tuple(examine(evidence)),
            )
            for name, (question, examine) in _CRITERIA.items()
            if name in evidence.inputs.plan.criteria
        )
    )


Findings = Iterator[Finding]


def _absent(evidence: Evidence, *parts: str) -> Findings:
    for part in parts:
        if getattr(evidence, part) is None:
            yield Finding(Status.MISSING, evidence.doubts.get(part, f"there is no {part} evidence"))


def _amount(done: int, planned: int, what: str) -> Finding:
    status = Status.PASS if done >= planned else Status.MISSING
    return Finding(status, f"{done:,} {what}, of {planned:,} planned")


def _margin(found: Interval, margin: float, what: str, *, at_most: bool = False) -> Finding:
    """The unfavourable end must meet the margin. If only the other end does, it is too noisy."""
    meets = [end <= margin if at_most else end >= margin for end in (found.low, found.high)]
    status = Status.PASS if all(meets) else Status.MISSING if any(meets) else Status.FAIL
    value, low, high, limit = (f"{x:.1%}" if at_most else f"{x:.2f}×" for x in (*found, margin))
    noise = ": too noisy to tell" if status == Status.MISSING else ""
    bound = "at most" if at_most else "at least"
    return Finding(
        status, f"{what} is {value} ({low} to {high}), and must be {bound} {limit}{noise}"
    )


def _unmeasured(what: str) -> Callable[[Evidence], Findings]:
    return lambda _: iter([Finding(Status.MISSING, f"there is no {what}")])


def _safety(evidence: Evidence) -> Findings:
    yield from _absent(evidence, "safety")
    checks = evidence.safety or []
    if evidence.safety == []:
        yield Finding(Status.MISSING, "no safety check was run")
    for group in dict.fromkeys(check.group for check in checks):
        members = [check for check in checks if check.group == group]
        if failed := [check.name for check in members if not check.passed]:
            yield Finding(Status.FAIL, f"{group} that fail: {', '.join(failed)}")
        else:
            yield Finding(Status.PASS, f"all {len(members)} {group} pass")


def _architecture(evidence: Evidence) -> Findings:
    yield from _absent(evidence, "architecture")
    if (plan := evidence.architecture) is None:
        return
    proofs = (evidence.verification and evidence.verification.proofs) or []
    of_proof = {"proved": Status.PASS, "failed": Status.FAIL, "unknown": Status.MISSING}
    found = {it.name: Finding(of_proof[it.status], it.detail) for it in proofs} | {
        name: Finding(Status.FAIL if it.failure else Status.PASS, it.failure or "")
        for name, it in plan.programs.items()
    }
    unproved = Finding(Status.MISSING, evidence.doubts.get("verification", "it was not run"))

    for topic in TOPICS:
        claims = [claim for claim in plan.claims if claim.topic == topic]
        if not claims:
            yield Finding(Status.MISSING, f"the test plan has no claim on {topic}")
        for claim in claims:
            results = {name: found.get(name, unproved) for name in claim.evidence}
            short = {name: it for name, it in results.items() if it.status != Status.PASS}
            for name, (status, why) in short.items():
                yield Finding(status, f"{topic} rests on {name}: {why}")
            if not short:
                yield Finding(Status.PASS, f"{topic}: {claim.text} ({', '.join(claim.evidence)})")


def _lockstep(evidence: Evidence) -> Findings:
    if "architecture" in evidence.doubts:
        yield from _absent(evidence, "architecture")
    programs = evidence.architecture.programs if evidence.architecture else {}
    if parted := [f"{name}: {it.failure}" for name, it in programs.items() if it.differs]:
        yield Finding(Status.FAIL, "; ".join(parted))
    elif not all(it.in_lockstep for it in programs.values()):
        yield Finding(Status.MISSING, "Spike is not installed, so no program ran in lockstep")
    elif programs:
        yield Finding(Status.PASS, f"{len(programs)} programs ran in lockstep with Spike")


def _refinement(evidence: Evidence) -> Findings:
    yield from _absent(evidence, "verification")
    if (checks := evidence.verification) is None:
        return
    plan = evidence.inputs.plan
    if checks.failed:
        yield Finding(
            Status.FAIL, f"the unit differs from its reference at {checks.failed.failure}"
        )
    for run, planned, how in (
        (checks.cocotb, plan.cocotb_operations, "under cocotb"),
        (checks.random, plan.random_operations, "in batches"),
    ):
        yield _amount(run.operations if run else 0, planned, f"operations have matched {how}")
    if checks.missed:
        yield Finding(Status.MISSING, f"never covered: {', '.join(checks.missed)}")

    yield from _lockstep(evidence)

    if checks.proofs is None:
        yield Finding(Status.MISSING, "the proofs were not run")
    elif unproved := [proof for proof in checks.proofs if proof.status != "proved"]:
        for proof in unproved:
            status = Status.FAIL if proof.status == "failed" else Status.MISSING
            yield Finding(status, f"{proof.name} is not proved: {proof.detail}")
    elif checks.proofs:
        yield Finding(Status.PASS, f"all {len(checks.proofs)} formal properties hold")


def _costs(evidence: Evidence) -> Findings:
    plan = evidence.inputs.plan
    yield from _absent(evidence, "synthesis", "workloads", "verification")
    if evidence.synthesis:
        runs = min(map(len, evidence.synthesis.values()))
        yield _amount(runs, plan.synthesis_runs, "synthesis runs gave area and timing")
    if evidence.workloads is not None:
        measured = [row for row in evidence.workloads if row.energy_pj]
        planned = max(1, len(evidence.workloads))
        yield _amount(len(measured), planned, "workload variants gave cycles and energy")
    if plan.mutants and evidence.verification:
        mutants = evidence.verification.mutants
        done = mutants.total if mutants else 0
        yield _amount(done, plan.mutants, "mutants have measured the verification effort")


def _net_benefit(evidence: Evidence) -> Findings:
    plan = evidence.inputs.plan
    yield from _absent(evidence, "synthesis", "workloads")
    if evidence.synthesis is None or evidence.workloads is None:
        return
    figures = Figures(evidence.synthesis, evidence.workloads, evidence.inputs.soc["harts"])

    for row in evidence.workloads:
        if row.failure and row.variant == plan.candidate:
            yield Finding(Status.FAIL, f"{row.workload} fails as {row.variant}: {row.failure}")

    what = "the added logic, as a share of the cores',"
    area = _margin(figures.area_share(), plan.area_share, what, at_most=True)
    needed = [plan.candidate, *plan.baselines, *(["mmio"] if plan.mmio_gain else [])]
    lacking = [name for name in plan.applications if len(figures.rows(name, needed)) < len(needed)]
    if lacking or not plan.applications:
        wanted = f"{', '.join(lacking)} must each be measured as {', '.join(needed)}"
        yield Finding(Status.MISSING, wanted if lacking else "the plan names no application")
        # Area is the price of a gain, and is not judged until there is one to weigh it against.
        yield (
            Finding(Status.MISSING, f"so far, {area.text}") if area.status != Status.PASS else area
        )
        return

    def mean(measure: str, *rivals: str) -> Interval:
        gains = (figures.gain(name, plan.candidate, rivals) for name in plan.applications)
        return mean_of([getattr(gain, measure) for gain in gains])

    yield _margin(mean("time", *plan.baselines), plan.time_gain, "the gain in time")
    yield _margin(mean("energy", *plan.baselines), plan.energy_gain, "the gain in energy")
    if plan.mmio_gain:
        yield _margin(mean("time", "mmio"), plan.mmio_gain, "the gain in time over mmio")
    yield area


_CRITERIA: dict[Criterion, tuple[str, Callable[[Evidence], Findings]]] = {
    "v0-safety": ("Do the reference semantics keep their invariants, under faults too?", _safety),
    "v1-gain": (
        "Does the runtime beat a tuned conventional design on an existing CPU?",
        _unmeasured("measurement on the host CPU"),
    ),
    "bottleneck": (
        "Does the best software spend its time where an instruction can help?",
        _unmeasured("profile of the best software"),
    ),
    "architecture": (
        "Are ordering, exceptions, access control, interrupts and context switch verified?",
        _architecture,
    ),
    "refinement": ("Does the hardware behave as its reference does?", _refinement),
    "costs": ("Were area, timing, energy, verification and benefit all measured?", _costs),
    "net-benefit": ("Is the gain on applications worth the area?", _net_benefit),
}
