"""The page's charts, as inline SVG."""

import io
from collections.abc import Sequence
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

__all__ = ["draw"]

Json = dict[str, Any]

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, SKY, PINK, GREY = "#0072b2", "#e69f00", "#009e73", "#56b4e9", "#cc79a7", "#999"
ENERGY_KINDS = {"sram": BLUE, "clock": ORANGE, "switching": GREEN, "internal": SKY, "leakage": PINK}
STYLE: Any = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "ytick.left": False,
    "text.parse_math": False,  # a user's name with dollar signs stays text
    "svg.hashsalt": "pdais",  # the same report gives the same bytes
}


def draw(report: Json) -> dict[str, str]:
    with rc_context(STYLE):
        drawn = {"area": _area(report)}
        if rows := report["results"]:
            drawn |= {"time": _time(rows, report["plan"]["candidate"]), "energy": _energy(rows)}
        return drawn


def _time(rows: Sequence[Json], candidate: str) -> str:
    figure, panels = _panels(rows)
    for axes, its in panels:
        times = [row["time_ns"] / _items(row) for row in its]
        colours = [BLUE if row["variant"] == candidate else GREY for row in its]
        _label(axes, axes.barh(range(len(its)), times, color=colours), times)
        axes.set_xlabel(f"ns {_per(its[0])}")
    return _svg(figure)


def _energy(rows: Sequence[Json]) -> str:
    figure, panels = _panels(rows, extra_inches=0.3)
    for axes, its in panels:
        totals = [0.0] * len(its)
        for kind, colour in ENERGY_KINDS.items():
            parts = [row["energy_by_kind_pj"][kind] / _items(row) for row in its]
            axes.barh(range(len(its)), parts, left=totals, color=colour)
            totals = [total + part for total, part in zip(totals, parts, strict=True)]
        _label(axes, axes.containers[-1], [row["energy_pj"] / _items(row) for row in its])
        axes.set_xlabel(f"pJ {_per(its[0])}")
    names = ["SRAM" if kind == "sram" else kind for kind in ENERGY_KINDS]
    spacing = {"handlelength": 0.8, "handletextpad": 0.4, "columnspacing": 0.9}
    figure.legend(
        [Patch(color=colour) for colour in ENERGY_KINDS.values()],
        names,
        loc="outside upper center",
        ncols=5,
        frameon=False,
        **spacing,
    )
    return _svg(figure)


def _area(report: Json) -> str:
    area = report["area_um2"]
    bars = {
        "unit alone": (area["unit"], BLUE),
        "one core": (area["core"], GREY),
        "SoC logic, no unit": (area["soc_logic_without_unit"], GREY),
        "SoC logic, with unit": (area["soc_logic"], BLUE),
    }
    figure = Figure(figsize=(4.8, 2.0), layout="constrained")
    axes = figure.add_subplot()
    sizes = [um2 / 1000 for um2, _ in bars.values()]
    _label(axes, axes.barh(list(bars), sizes, color=[colour for _, colour in bars.values()]), sizes)
    axes.invert_yaxis()
    axes.set_xlabel("1,000 µm² of standard cells")
    return _svg(figure)


def _panels(
    rows: Sequence[Json], extra_inches: float = 0
) -> tuple[Figure, list[tuple[Axes, list[Json]]]]:
    """A panel for each workload, as their scales differ, with a bar for each variant."""
    groups: dict[str, list[Json]] = {}
    for row in rows:
        groups.setdefault(row["workload"], []).append(row)
    height = 0.95 * len(groups) + 0.32 * len(rows) + extra_inches
    figure = Figure(figsize=(4.8, height), layout="constrained")
    ratios = [len(its) for its in groups.values()]
    grid = figure.subplots(len(groups), squeeze=False, height_ratios=ratios)
    for [axes], (workload, its) in zip(grid, groups.items(), strict=True):
        axes.set_title(workload, loc="left", fontweight="bold", fontsize=10)
        axes.set_yticks(range(len(its)), [row["variant"] for row in its])
        axes.invert_yaxis()
    return figure, [(axes, its) for [axes], its in zip(grid, groups.values(), strict=True)]


def _label(axes: Axes, bars: Any, values: Sequence[float]) -> None:
    axes.bar_label(bars, [f"{v:,.0f}" if v >= 100 else f"{v:.1f}" for v in values], padding=3)
    axes.set_xlim(0, 1.2 * max(values))
    axes.locator_params(axis="x", nbins=4)


def _items(row: Json) -> int:
    return row["messages"] or 1


def _per(row: Json) -> str:
    return "per message" if row["messages"] else "in all"


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    return text.getvalue()[text.getvalue().index("<svg") :]
