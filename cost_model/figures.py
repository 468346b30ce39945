"""Turns evidence into figures with intervals: time, energy, gain and share of area."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median
from typing import NamedTuple

from .evidence import Measurement, Synthesis

__all__ = ["Figures", "Gain", "Interval", "mean_of"]


class Interval(NamedTuple):
    """The median over the synthesis runs, and their extremes."""

    value: float
    low: float
    high: float

    @staticmethod
    def of(values: Iterable[float]) -> "Interval":
        ordered = sorted(values)
        return Interval(median(ordered), ordered[0], ordered[-1])

    def over(self, other: "Interval") -> "Interval":
        return Interval(self.value / other.value, self.low / other.high, self.high / other.low)

    def scaled(self, factor: float) -> "Interval":
        return Interval(*(end * factor for end in self))


def mean_of(intervals: Sequence[Interval]) -> Interval:
    return Interval(*(geometric_mean(ends) for ends in zip(*intervals, strict=True)))


class Gain(NamedTuple):
    """How many times better the candidate is than the best rival, chosen for each measure."""

    rival: str
    """The fastest."""
    cycles: float
    time: Interval
    energy: Interval


@dataclass(frozen=True)
class Figures:
    synthesis: dict[str, list[Synthesis]]
    workloads: list[Measurement]
    harts: int

    def spread(self, design: str, figure: Callable[[Synthesis], float]) -> Interval:
        return Interval.of(map(figure, self.synthesis[design]))

    def logic_um2(self, design: str) -> Interval:
        return self.spread(design, lambda run: run.logic_um2)

    def time_ns(self, row: Measurement) -> Interval:
        design = "soc" if row.uses_unit else "soc_without_unit"
        return self.spread(design, lambda run: run.period_ns * row.best.cycles)

    def energy_pj(self, row: Measurement) -> Interval:
        return Interval.of(sum(kinds.values()) for kinds in row.energy_pj)

    def added_um2(self) -> Interval:
        """The unit alone, or what it adds to the SoC with its ports, whichever is more."""
        with_unit, without = self.logic_um2("soc"), self.logic_um2("soc_without_unit")
        added = (
            with_unit.value - without.value,
            with_unit.low - without.high,
            with_unit.high - without.low,
        )
        return Interval(*map(max, added, self.logic_um2("unit")))

    def area_share(self) -> Interval:
        return self.added_um2().over(self.logic_um2("core").scaled(self.harts))

    def rows(self, workload: str, variants: Iterable[str]) -> list[Measurement]:
        """Those that ran, and gave the right answer."""
        wanted = {(workload, variant) for variant in variants}
        return [r for r in self.workloads if (r.workload, r.variant) in wanted and not r.failure]

    def gain(self, workload: str, candidate: str, rivals: Iterable[str]) -> Gain | None:
        ours, theirs = self.rows(workload, [candidate]), self.rows(workload, rivals)
        if not ours or not theirs:
            return None
        fastest = min(theirs, key=self.time_ns)
        return Gain(
            fastest.variant,
            fastest.best.cycles / ours[0].best.cycles,
            self.time_ns(fastest).over(self.time_ns(ours[0])),
            min(map(self.energy_pj, theirs)).over(self.energy_pj(ours[0])),
        )
