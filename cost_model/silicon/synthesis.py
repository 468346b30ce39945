"""Synthesizes any Verilog design to a technology's cells, by one recipe for all."""

import re
import shutil
from functools import cache
from pathlib import Path

from ...rtl.design import Design
from ...toolchain.cache import cached, digest
from ...toolchain.errors import InputError
from ...toolchain.files import read_bytes
from ...toolchain.programs import YOSYS, ProgramFailed
from ...toolchain.progress import step
from .circuit import Circuit
from .generic import read_yosys_json
from .mapping import map_logic
from .naming import net_names, register_bits
from .netlist import Netlist, load_netlist, save_netlist
from .technology import Technology
from .templates import liberty_text, render

__all__ = ["synthesize"]

MAX_VERILOG_BYTES = 256 << 20
MIN_GATED_BITS = 4
"""A gate's own clock pin costs about as much as a flip-flop's, in every cycle."""
ANALYSES = "activity", "area", "delays", "energy", "power", "timing"
"""The files of this package that have no bearing on a netlist."""
SRAM_OUTPUTS = "en", "we", "addr", "wdata"


def synthesize(design: Design, technology: Technology, *, seed: int = 0) -> Netlist:
    """The mapped netlist. Each `seed` shuffles the logic anew before it is mapped."""
    source = read_bytes(design.verilog, limit=MAX_VERILOG_BYTES)
    for name in (design.top, *design.monitors):
        if not re.fullmatch(r"[A-Za-z_][\w$.]*", name):
            raise InputError(f"{name!r} is not the name of a Verilog module or port")

    def build(folder: Path) -> None:
        work = folder / "work"
        work.mkdir()
        (work / "design.v").write_bytes(source)
        with step(f"Synthesizing {design.top} for {technology.name}"):
            _run_yosys(design, technology, work)
            generic, wires = read_yosys_json(work / "generic.json", design.top, technology.cells)
            _ = generic.ordered  # refuses a combinational loop before ABC meets it
            arrivals = _sram_arrivals(design, technology, generic)
            mapped = map_logic(generic, technology, work, arrivals_ns=arrivals, seed=seed)
            names, registers = net_names(generic, wires, mapped), register_bits(generic, wires)
            save_netlist(folder, design.top, mapped, names, registers)
        shutil.rmtree(work)

    subject = design.top, source, design.srams, design.monitors
    key = digest(subject, technology.digest, seed, YOSYS.version, _recipe())
    return load_netlist(cached("netlist", key, build), design, technology, key)


@cache
def _recipe() -> str:
    files = (path for path in Path(__file__).parent.glob("*.*") if path.stem not in ANALYSES)
    return digest({path.name: path for path in files})


def _run_yosys(design: Design, technology: Technology, work: Path) -> None:
    script = render(
        "synthesis.ys",
        top=design.top,
        monitors=design.monitors,
        gate=technology.clock_gate,
        min_gated_bits=MIN_GATED_BITS,
    )
    (work / "synthesis.ys").write_text(script, encoding="utf-8")
    (work / "cells.lib").write_text(liberty_text(technology.usable), encoding="utf-8")
    try:
        YOSYS.run("-q", "-s", "synthesis.ys", cwd=work)
    except ProgramFailed as error:
        if not (said := re.search(r"^(?:design\.v(:\d+)\S* )?ERROR: (.*)", error.output, re.M)):
            raise
        raise InputError(f"{design.verilog}{said[1] or ''}: {said[2]}") from error


def _sram_arrivals(design: Design, technology: Technology, circuit: Circuit) -> dict[int, float]:
    arrivals = {}
    for sram in design.srams:
        driven = {f"{sram.port}__{pin}" for pin in SRAM_OUTPUTS} - circuit.outputs.keys()
        if missing := driven | ({f"{sram.port}__rdata"} - circuit.inputs.keys()):
            raise InputError(f"{design.top} has no port {min(missing)} for its SRAM")
        nets = circuit.inputs[f"{sram.port}__rdata"].tolist()
        arrivals |= dict.fromkeys(nets, technology.memory(sram.words).access_ns)
    return arrivals
