"""Draws a trace as a message sequence chart."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .trace.event import TraceEvent

MAX_ROWS = 150

_HOST = "(host)"
_INK, _FAINT, _MESSAGE = "#22262b", "#c4c9d0", "#1f6fb2"
_COLOURS = {"Pending": "#7b828c", "Rejected": "#c62f2f", "Failed": "#c62f2f", "Unknown": "#b56a00"}
_STYLE = {"font.size": 8, "text.parse_math": False, "svg.hashsalt": "pdais"}
_LANE_INCHES, _ROW_INCHES = 2.5, 0.2


class Chart:
    """A sink that keeps the first rows of a trace, less the retries of a step that still waits."""

    def __init__(self) -> None:
        self._rows: list[TraceEvent] = []
        self._waiting: dict[str, str] = {}
        self._left_out = 0

    def __call__(self, event: TraceEvent) -> None:
        lane = _lane(event)
        if event.result_variant != "Pending":
            self._waiting.pop(lane, None)
        elif self._waiting.get(lane) == event.op_name:
            return
        else:
            self._waiting[lane] = event.op_name
        if len(self._rows) < MAX_ROWS:
            self._rows.append(event)
        else:
            self._left_out += 1

    def save(self, path: Path, title: str) -> None:
        """In the format that the suffix names, such as `.svg` or `.png`."""
        rows = self._rows
        ends = (end for it in rows for end in (it.flow_id, it.target_flow_id) if end is not None)
        lanes = {name: x for x, name in enumerate(dict.fromkeys([_HOST, *map(str, ends)]))}
        if self._left_out:
            title += f" (the first {len(rows)} steps; {self._left_out} more are in the trace)"
        with rc_context(_STYLE):  # pyright: ignore[reportArgumentType]
            figure = Figure((_LANE_INCHES * len(lanes) + 0.5, _ROW_INCHES * (len(rows) + 5)))
            axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.25, len(lanes)), ylim=(len(rows) + 1, -4))
            axes.set_axis_off()
            axes.text(-0.2, -3, title, size=11, weight="bold", color=_INK, va="center")
            for name, x in lanes.items():
                axes.plot([x, x], [-0.8, len(rows)], color=_FAINT, linewidth=1, zorder=0)
                axes.text(x, -1.3, name, size=10, weight="bold", color=_INK, ha="center")
            _draw_steps(axes, rows, lanes)
            figure.savefig(
                path, dpi=110, metadata={"Date": None} if path.suffix == ".svg" else None
            )


def _draw_steps(axes: Axes, rows: Sequence[TraceEvent], lanes: dict[str, int]) -> None:
    sent: dict[tuple[int | None, int | None], tuple[int, int]] = {}
    for y, event in enumerate(rows):
        x, colour = lanes[_lane(event)], _COLOURS.get(event.result_variant, _INK)
        axes.text(-0.08, y, str(event.event_id), color=_COLOURS["Pending"], ha="right", va="center")
        axes.plot(x, y, "o", markersize=3.5, color=colour)
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.85}
        axes.text(x + 0.035, y, _label(event), color=colour, va="center", bbox=backing, zorder=4)
        credit = event.event_epoch, event.credit_id
        if event.op_name == "DIFFUSE_SEND" and event.result_variant != "Rejected":
            sent[credit] = x, y
        elif event.op_name == "DIFFUSE_RECEIVE" and credit in sent:
            bend = 0.4 if sent[credit][0] == x else 0
            arrow = {"arrowstyle": "-|>", "color": _MESSAGE, "connectionstyle": f"arc3,rad={bend}"}
            axes.annotate("", (x, y), sent[credit], arrowprops=arrow, zorder=3)


def _lane(event: TraceEvent) -> str:
    by_host = event.flow_id is None or event.authority_generation is not None
    return _HOST if by_host else str(event.flow_id)


def _label(event: TraceEvent) -> str:
    if event.result_variant != "Applied":
        return f"{event.op_name}: {event.reason or event.result_variant}"
    if event.op_name == "TIME_ADVANCE":
        return f"time is {event.timestamp_monotonic}"
    if event.op_name.startswith("COUPLE"):
        source = event.operands.get("source", event.flow_id)
        return f"{event.op_name} {source} → {event.target_flow_id}"
    subjects = (
        event.effect_key,
        event.commit_key,
        event.message_id and f"{event.message_id}, credit {event.credit_id}",
        event.branch_id and f"branch {event.branch_id}",
        event.operands.get("kind"),
        event.operands.get("flow"),
        event.event_epoch and f"epoch {event.event_epoch}",
    )
    return f"{event.op_name} {next(filter(None, subjects), '')}"
