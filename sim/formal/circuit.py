"""Turns a bench into a cached and-inverter graph, whose outputs are its goals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import msgspec

from ...toolchain.cache import cached, digest
from ...toolchain.programs import YOSYS
from ...toolchain.progress import step
from .abc import unroll
from .bench import Bench, Goal, Run

__all__ = ["Circuit", "circuit_of"]

HERE = Path(__file__).parent
SOURCES = digest(HERE)


@dataclass(frozen=True)
class Circuit:
    folder: Path
    configuration: str
    goals: list[Goal]

    @property
    def outputs(self) -> int:
        return max(goal.first + len(goal.facts) for goal in self.goals)

    def decode(self, cycles: list[str]) -> Run:
        """An AIGER witness, which begins with the cycle of reset, by port."""
        run = tuple(dict.fromkeys((port for port, _ in self._pins.values()), 0) for _ in cycles)
        for values, bits in zip(run, cycles, strict=True):
            for index, (port, bit) in self._pins.items():
                values[port] |= (bits[index] == "1") << bit
        return run[1:]

    def encode(self, run: Run) -> list[str]:
        """The reverse. Reset sees the first cycle's inputs."""
        pins = [self._pins.get(index, ("clk", 0)) for index in range(max(self._pins) + 1)]
        cycles = (run[0], *run)
        return ["".join(str(it.get(port, 0) >> bit & 1) for port, bit in pins) for it in cycles]

    @cached_property
    def _pins(self) -> dict[int, tuple[str, int]]:
        """The port and the bit of each of the graph's inputs."""
        rows = (line.split() for line in (self.folder / "bench.map").read_text().splitlines())
        inputs = (row[1:] for row in rows if row[0] == "input" and row[3] != "clk")
        return {int(index): (port, int(bit)) for index, bit, port in inputs}


def circuit_of(build: Callable[[], Bench], key: object) -> Circuit:
    def convert(folder: Path) -> None:
        with step("Elaborating the properties"):
            bench = build()
            rtlil, goals = bench.finish()
            (folder / "bench.il").write_text(rtlil, encoding="utf-8")
            YOSYS.run("-q", "-s", HERE / "circuit.ys", cwd=folder)
            (folder / "bench.il").unlink()
            unroll(folder)
        (folder / "goals.json").write_bytes(msgspec.json.encode((bench.configuration, goals)))

    folder = cached("circuit", (key, SOURCES, version("amaranth"), YOSYS.version), convert)
    stored = (folder / "goals.json").read_bytes()
    return Circuit(folder, *msgspec.json.decode(stored, type=tuple[str, list[Goal]]))
