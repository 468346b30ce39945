"""`report.json`: the verdict and every figure that the page and the terminal show."""

from statistics import median
from typing import Any

from .evidence import Evidence, Measurement, Synthesis
from .figures import Figures, Interval
from .gate import Gate, Verdict

__all__ = ["FORMAT", "result_row", "summarise"]

FORMAT = 1

Json = dict[str, Any]


def summarise(evidence: Evidence, gate: Gate) -> Json:
    """A figure is the median over the synthesis runs; its `_range` gives their extremes."""
    assert evidence.synthesis and evidence.workloads is not None and evidence.verification
    inputs, plan = evidence.inputs, evidence.inputs.plan
    figures = Figures(evidence.synthesis, evidence.workloads, inputs.soc["harts"])
    soc = evidence.synthesis["soc"]

    def whole(run: Synthesis) -> float:
        return run.logic_um2 + run.clock_tree_um2 + sum(run.sram_um2.values())

    gains = {
        name: figures.gain(name, plan.candidate, plan.baselines)
        for name in dict.fromkeys(row.workload for row in evidence.workloads)
    }
    return {
        "format": FORMAT,
        "extension": inputs.extension,
        "gate": gate.as_json(),
        "exploratory": gate.verdict != Verdict.GO,
        "results": [result_row(row, figures) for row in evidence.workloads if not row.failure],
        "failures": [
            {"workload": row.workload, "variant": row.variant, "failure": row.failure}
            for row in evidence.workloads
            if row.failure
        ],
        "gains": [
            {"workload": name, "variant": plan.candidate, "over": gain.rival, "cycles": gain.cycles}
            | _ranged(time=gain.time, energy=gain.energy)
            for name, gain in gains.items()
            if gain
        ],
        "area_um2": _ranged(
            unit=figures.logic_um2("unit"),
            core=figures.logic_um2("core"),
            soc=figures.spread("soc", whole),
            soc_without_unit=figures.spread("soc_without_unit", whole),
            soc_logic=figures.logic_um2("soc"),
            soc_logic_without_unit=figures.logic_um2("soc_without_unit"),
            added=figures.added_um2(),
        )
        | {f"{role}_sram": um2 for role, um2 in soc[0].sram_um2.items()},
        **_ranged(area_share=figures.area_share()),
        "period_ns": _ranged(
            soc=figures.spread("soc", lambda run: run.period_ns),
            soc_without_unit=figures.spread("soc_without_unit", lambda run: run.period_ns),
            logic=figures.spread("soc", lambda run: run.logic_period_ns),
            logic_without_unit=figures.spread("soc_without_unit", lambda run: run.logic_period_ns),
        ),
        "critical_path": {"soc": soc[0].critical_path, "logic": soc[0].logic_critical_path},
        "verification": evidence.verification.as_json(),
        "technology": inputs.technology,
        "effort": inputs.effort,
        "plan": plan.model_dump(mode="json"),
        "departures": plan.departures(),
        "soc": inputs.soc,
        "parameters": inputs.parameters,
        "tools": inputs.tools,
    }


def result_row(row: Measurement, figures: Figures) -> Json:
    kinds = {kind: median(run[kind] for run in row.energy_pj) for kind in row.energy_pj[0]}
    return {
        "workload": row.workload,
        "variant": row.variant,
        "harts": figures.harts,
        "messages": row.answer.get("messages", 0),
        "cycles": row.best.cycles,
        **_ranged(time_ns=figures.time_ns(row), energy_pj=figures.energy_pj(row)),
        "energy_by_kind_pj": kinds,
        "tuning": row.best.tuning,
        "tunings_tried": len(row.trials),
        "code_bytes": row.code_bytes,
        "data_bytes": row.data_bytes,
        "answer": row.answer,
    }


def _ranged(**intervals: Interval) -> Json:
    return {
        key: value
        for name, it in intervals.items()
        for key, value in ((name, it.value), (f"{name}_range", [it.low, it.high]))
    }
