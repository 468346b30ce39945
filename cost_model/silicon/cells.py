"""Standard cells as the cost model sees them, in ns, pF, pJ, nW, V and µm²."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from .logic import Function
from .table import Table

__all__ = [
    "EDGES",
    "FALL",
    "RISE",
    "Arc",
    "Cell",
    "ClockGate",
    "Input",
    "InternalEnergy",
    "Output",
    "Setup",
    "Storage",
]

RISE, FALL = EDGES = 0, 1

ByEdge = Mapping[int, Table]


@dataclass(frozen=True)
class Arc:
    """A path from the pin `source` to an output; its tables are by the output's edge."""

    source: str
    kind: str
    """Liberty's `timing_type`."""
    sense: str
    delay_ns: ByEdge
    slew_ns: ByEdge

    @property
    def clocked(self) -> bool:
        return self.kind.endswith("_edge")

    def edges(self) -> Iterator[tuple[int, int]]:
        """Each edge of the source, with an edge of the output that it can cause."""
        for edge in self.delay_ns:
            if self.clocked:
                yield RISE if self.kind == "rising_edge" else FALL, edge
                continue
            if self.sense != "negative_unate":
                yield edge, edge
            if self.sense != "positive_unate":
                yield 1 - edge, edge


@dataclass(frozen=True)
class Setup:
    clock: str
    kind: str
    margin_ns: ByEdge


@dataclass(frozen=True)
class InternalEnergy:
    """What an edge of a pin costs inside the cell, `when` a condition holds."""

    source: str | None
    """For an output, the input that made it change."""
    when: Function | None
    energy_pj: ByEdge


@dataclass(frozen=True)
class Input:
    capacitance_pf: tuple[float, float]
    """By edge."""
    setups: tuple[Setup, ...] = ()
    energies: tuple[InternalEnergy, ...] = ()


@dataclass(frozen=True)
class Output:
    function: Function | None
    arcs: tuple[Arc, ...]
    energies: tuple[InternalEnergy, ...] = ()


@dataclass(frozen=True)
class Storage:
    """A flip-flop or a latch. `state` names the stored bit and its complement."""

    latch: bool
    state: tuple[str, str]
    clock: Function
    next_state: Function
    clear: Function | None = None
    preset: Function | None = None


@dataclass(frozen=True)
class ClockGate:
    """The pins of a latch-based gate for rising-edge clocks."""

    clock: str
    enable: str
    output: str


@dataclass(frozen=True, eq=False)
class Cell:
    name: str
    area_um2: float
    volts: float
    leakage_nw: float
    """In the states that `leakage_nw_when` leaves out."""
    inputs: Mapping[str, Input]
    outputs: Mapping[str, Output]
    leakage_nw_when: Mapping[Function, float] = field(default_factory=dict)
    storage: Storage | None = None
    gate: ClockGate | None = None
    usable: bool = True
    """Whether synthesis may choose it."""

    @property
    def clock_pins(self) -> tuple[str, ...]:
        if self.gate:
            return (self.gate.clock,)
        return self.storage.clock.inputs if self.storage else ()

    @property
    def output(self) -> Output:
        """The first output, which for a gate of logic is the only one."""
        return next(iter(self.outputs.values()))

    @property
    def repeats(self) -> str | None:
        """Whether it is a "buffer" or an "inverter"; None for any other cell."""
        if len(self.inputs) != 1 or not self.outputs or self.clock_pins:
            return None
        truth = self.output.function.truth.tolist() if self.output.function else []
        return {(False, True): "buffer", (True, False): "inverter"}.get(tuple(truth))

    @property
    def input_pf(self) -> float:
        """The mean capacitance of an input."""
        return sum(sum(pin.capacitance_pf) / 2 for pin in self.inputs.values()) / len(self.inputs)

    def drive(self, slew_ns: float, load_pf: float) -> tuple[float, float]:
        """Delay and output slew, as means over the first arc's edges."""
        arc = self.output.arcs[0]
        delay, slew = (
            sum(float(table(slew_ns, load_pf)) for table in tables.values()) / len(tables)
            for tables in (arc.delay_ns, arc.slew_ns)
        )
        return delay, slew
