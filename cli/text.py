"""Results as people read them in a terminal."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def report(summary: Json, folder: Path) -> str:
    area, period = summary["area_um2"], summary["period_ns"]
    lines = [
        f"{summary['extension']} on {summary['soc']['harts']} harts, "
        f"in {summary['technology']['name']} (post-synthesis, before layout)",
        "",
        _results(summary["results"]),
        *(
            f"{it['workload']} fails as {it['variant']}: {it['failure']}"
            for it in summary["failures"]
        ),
        "",
        *(
            f"{it['workload']}: {it['variant']} gains {it['time']:.2f}x in time "
            f"and {it['energy']:.2f}x in energy over {it['over']}"
            for it in summary["gains"]
        ),
        f"area: unit {area['unit']:,.0f} um2, one core {area['core']:,.0f} um2, "
        f"SoC with SRAM {area['soc']:,.0f} um2",
        f"period: {period['soc']:.2f} ns with the unit, {period['soc_without_unit']:.2f} without; "
        f"logic alone: {period['logic']:.2f} and {period['logic_without_unit']:.2f}",
        verification(summary["verification"]),
        "",
        gate(summary["gate"]),
        "",
        f"The report is {folder / 'report.html'}",
    ]
    return "\n".join(lines)


def gate(judged: Json) -> str:
    rows = [
        (it["status"], it["id"], "" if it["status"] == "pass" else it["reason"])
        for it in judged["criteria"]
    ]
    return f"{_table(rows, '<<<')}\n\nVerdict: {judged['verdict']}"


def workload(row: Json) -> str:
    tuning = " ".join(f"{name}={value}" for name, value in row["tuning"].items())
    best = f"\nbest of {row['tunings_tried']} tunings: {tuning}" if tuning else ""
    return f"{_results([row])}\n\nanswer: {json.dumps(row['answer'])}{best}"


def run(result: Json) -> str:
    if result["stopped"]:
        return f"pdais: {result['stopped']}"
    region = (
        "" if result["region_cycles"] is None else f" ({result['region_cycles']:,} in the region)"
    )
    return (
        f"exit code {result['exit_code']} after {result['cycles']:,} cycles{region}; "
        f"instructions retired: {' + '.join(f'{count:,}' for count in result['instret'])}"
    )


def verification(checks: Json, *, in_full: bool = False) -> str:
    proofs, mutants, lines = checks["proofs"], checks["mutants"], []
    if checks["failure"]:
        lines.append(f"FAILED at {checks['failure']}")
    elif checks["runs"]:
        runs = " and ".join(f"{it['operations']:,} ({kind})" for kind, it in checks["runs"].items())
        covered = f"{checks['goals'] - len(checks['missed'])} of {checks['goals']} outcomes"
        lines.append(f"operations that match the reference: {runs}, covering {covered}")
    if short := checks.get("shrunk"):
        lines += [f"These {len(short['steps'])} steps fail too:", *_indented(short["steps"][:40])]
        lines += [f"  {short['failure']}", f"Their waveform is {checks['waveform']}"]
    if "repeat" in checks:
        lines.append(f"To repeat it: {checks['repeat']}")

    if proofs:
        open_ = [
            f"{it['name']} is {it['status']}: {it['detail']}"
            for it in proofs
            if it["status"] != "proved"
        ]
        lines += [
            f"formal properties that hold: {len(proofs) - len(open_)} of {len(proofs)}",
            *_indented(open_),
        ]
    if mutants["total"]:
        lines.append(
            f"of {mutants['total']} mutants, {mutants['killed']} are killed, "
            f"{mutants['equivalent']} proved equivalent, and {len(mutants['survivors'])} survive"
        )
        lines += _indented(mutants["survivors"]) if in_full else []
    return "\n".join(lines) or "this extension has no such check"


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def cost(found: Json, paths: Iterable[object]) -> str:
    head = (
        f"{found['design']} in {found['technology']} (post-synthesis, before layout)\n"
        f"area: {found['area_um2']:,.0f} um2 in {found['cells']:,} cells, "
        f"{found['flip_flops']:,} of them flip-flops\n"
        f"period: {found['period_ns']:.2f} ns"
    )
    return "\n\ncritical path, in ns:\n".join([head, *map(str, paths)])


def tools(found: Sequence[Any], cache: Path) -> str:
    rows = [
        row
        for tool in found
        for row in ((tool.name, tool.status, tool.detail), ("", "", tool.path))
        if row[2]
    ]
    return _table([*rows, ("cache", "", str(cache))], "<<<")


def _results(rows: Sequence[Json]) -> str:
    header = ("workload", "variant", "messages", "cycles", "time, ns", "energy, pJ")
    numbers = ("messages", "cycles", "time_ns", "energy_pj")
    body = [(r["workload"], r["variant"], *(f"{r[key]:,.0f}" for key in numbers)) for r in rows]
    return _table([header, *body], "<<>>>>")


def _table(rows: Sequence[Sequence[str]], alignment: str) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(f"{c:{a}{w}}" for c, a, w in zip(row, alignment, widths, strict=True)).rstrip()
        for row in rows
    )
