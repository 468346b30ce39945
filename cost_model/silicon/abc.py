"""Runs ABC to map, buffer and size logic: directly, as Yosys cannot tell it of late inputs."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...toolchain.programs import ProgramFailed, abc_path, run
from .cells import Cell
from .technology import Technology
from .templates import liberty_text, render
from .wires import wire_pf

__all__ = ["run_abc"]

TYPICAL_FANOUT = 2.5


def run_abc(
    logic: str, technology: Technology, work: Path, *, arrivals_ns: Mapping[int, float], seed: int
) -> str:
    """The BLIF `logic` as BLIF of library cells."""
    _describe_cells(technology, work)

    def depth_ns(*, sooner_ns: float, trial: bool) -> float:
        times = {net: 1e3 * max(0, ns - sooner_ns) for net, ns in arrivals_ns.items()}
        arrivals = "".join(f".input_arrival net{net} {ps} {ps}\n" for net, ps in times.items())
        (work / "logic.blif").write_text(f"{logic}{arrivals}.end\n")
        (work / "mapping.abc").write_text(render("mapping.abc", seed=seed, trial=trial))
        log = run("ABC", [abc_path(), "-s", "-f", "mapping.abc"], cwd=work)
        delay = re.search(r"delay *= *(-?[\d.]+)", log)
        if not (delay and (trial or (work / "mapped.blif").exists())):
            raise ProgramFailed("ABC", 0, log)  # it stops at a failed command, but exits with 0
        return max(0, float(delay[1]) / 1e3)  # it is negative if every output is constant

    # The mapper slows every path to the length of the longest, to save area. To keep the period
    # tight both with and without SRAM, its data is declared just late enough to tie with the logic.
    excess_ns = 0.0
    if arrivals_ns:
        excess_ns = depth_ns(sooner_ns=0, trial=True) - depth_ns(sooner_ns=np.inf, trial=True)
    depth_ns(sooner_ns=excess_ns, trial=False)
    return (work / "mapped.blif").read_text()


def _describe_cells(technology: Technology, work: Path) -> None:
    cells = [cell for cell in technology.usable if not cell.clock_pins]
    wire = wire_pf(technology)
    load_pf = TYPICAL_FANOUT * (technology.inverter.input_pf + wire)
    slew_ns = technology.inverter.drive(technology.fo4[1], load_pf)[1]

    def delay_ps(cell: Cell, pin: str) -> float:
        arcs = [arc for arc in cell.output.arcs if arc.source == pin] or cell.output.arcs
        delays = ([table(slew_ns, load_pf) for table in arc.delay_ns.values()] for arc in arcs)
        return 1e3 * float(max(map(np.mean, delays)))

    files = {
        "logic.lib": liberty_text(cells, wire_pf=wire),
        "logic.genlib": render("logic.genlib", cells=cells, delay_ps=delay_ps),
        "logic.constr": render("logic.constr", driver=technology.buffers[0], load_pf=load_pf),
    }
    for name, text in files.items():
        (work / name).write_text(text)
