"""Synthesizes any Verilog design to a technology's cells, by one recipe for all."""

import re
import shutil
from functools import cache
from pathlib import Path

import numpy as np

from ...rtl.design import Design
from ...toolchain.cache import cached, digest
from ...toolchain.errors import InputError
from ...toolchain.files import read_bytes
from ...toolchain.programs import YOSYS, ProgramFailed
from ...toolchain.progress import step
from .circuit import ONE, ZERO, Circuit, joined
from .generic import Wire, read_yosys_json
from .mapping import map_logic
from .naming import net_names, register_bits
from .netlist import Netlist, load_netlist, save_netlist
from .technology import Technology
from .templates import liberty_text, render

__all__ = ["synthesize"]

MAX_VERILOG_BYTES = 256 << 20
MIN_GATED_BITS = 4
"""A gate's own clock pin costs about as much as a flip-flop's, in every cycle."""
ANALYSES = "activity", "area", "delays", "energy", "power", "taps", "timing"
"""The files of this package that have no bearing on a netlist."""
SRAM_OUTPUTS = "en", "we", "addr", "wdata"


def synthesize(design: Design, technology: Technology, *, seed: int = 0) -> Netlist:
    """The mapped netlist. Each `seed` shuffles the logic anew before it is mapped."""
    sources = _sources(design.verilog)
    if re.search(r'["\n*?]', design.verilog.resolve().name):
        raise InputError(f'Yosys cannot open {design.verilog}: rename it without ", * or ?')
    for name in (design.top, *design.monitors):
        if not re.fullmatch(r"[A-Za-z_][\w$.]*", name):
            raise InputError(f"{name!r} is not the name of a Verilog module or port")

    def elaborate(folder: Path) -> None:
        work = folder / "work"
        work.mkdir()
        with step(f"Synthesizing {design.top} for {technology.name}"):
            _run_yosys(design, technology, work)
        (work / "generic.json").rename(folder / "generic.json")
        shutil.rmtree(work)

    def build(folder: Path) -> None:
        gates = cached("generic", recipe, elaborate) / "generic.json"  # the same for every seed
        work = folder / "work"
        work.mkdir()
        with step(f"Mapping {design.top} to cells, run {seed + 1}"):
            generic, wires = read_yosys_json(gates, design.top, technology.cells)
            _refuse_faults(design, generic, wires)
            arrivals = _sram_arrivals(design, technology, generic)
            mapped = map_logic(generic, technology, work, arrivals_ns=arrivals, seed=seed)
            names, registers = net_names(generic, wires, mapped), register_bits(generic, wires)
            save_netlist(folder, design.top, mapped, names, registers)
        shutil.rmtree(work)

    subject = design.top, sources, design.srams, design.monitors
    recipe = digest(subject, technology.digest, YOSYS.version, _recipe())
    key = digest(recipe, seed)
    return load_netlist(cached("netlist", key, build), design, technology, key)


def _sources(verilog: Path) -> list[bytes]:
    """The text of the file, and of those that it includes or loads into memories."""
    paths, texts = [verilog.resolve()], [read_bytes(verilog, limit=MAX_VERILOG_BYTES)]
    for path, text in zip(paths, texts, strict=True):  # both grow on the way
        for name in re.findall(rb'(?:`include|\$readmem[bh]\s*\()\s*"([^"\n\0]+)"', text):
            other = (path.parent / name.decode(errors="replace")).resolve()
            if other.is_file() and other not in paths:
                paths.append(other)
                texts.append(read_bytes(other, limit=MAX_VERILOG_BYTES))
    return texts


@cache
def _recipe() -> str:
    files = (path for path in Path(__file__).parent.glob("*.*") if path.stem not in ANALYSES)
    return digest({path.name: path for path in files})


def _run_yosys(design: Design, technology: Technology, work: Path) -> None:
    script = render(
        "synthesis.ys",
        file=design.verilog.resolve().name,
        top=design.top,
        monitors=design.monitors,
        gate=technology.clock_gate,
        min_gated_bits=MIN_GATED_BITS,
    )
    (work / "source").symlink_to(design.verilog.resolve().parent)
    (work / "synthesis.ys").write_text(script, encoding="utf-8")
    (work / "cells.lib").write_text(liberty_text(technology.usable), encoding="utf-8")
    try:
        YOSYS.run("-q", "-s", "synthesis.ys", cwd=work)
    except ProgramFailed as error:
        if not (said := re.search(r"^(?:source/(.*?:\d+)\S* )?ERROR: (.*)", error.output, re.M)):
            raise
        place = design.verilog.parent / said[1] if said[1] else design.verilog
        raise InputError(f"{place}: {said[2]}") from error


def _refuse_faults(design: Design, circuit: Circuit, wires: list[Wire]) -> None:
    def signal(net: int) -> str:
        return min((wire.name for wire in wires if net in wire.nets), key=len, default="a net")

    outputs = (group.nets[pin] for group in circuit.groups for pin in group.cell.outputs)
    drivers = np.bincount([ZERO, ONE, *joined([*outputs, *circuit.inputs.values()])])
    if drivers.max() > 1:
        raise InputError(
            f"{signal(int(drivers.argmax()))} in {design.top} has more than one driver"
        )
    ordered = joined(group.nets[pin] for group in circuit.ordered for pin in group.cell.outputs)
    if stuck := np.setdiff1d(circuit.driven, ordered).tolist():
        raise InputError(f"{design.top} has a combinational loop, at or before {signal(stuck[0])}")


def _sram_arrivals(design: Design, technology: Technology, circuit: Circuit) -> dict[int, float]:
    arrivals = {}
    for sram in design.srams:
        driven = {f"{sram.port}__{pin}" for pin in SRAM_OUTPUTS} - circuit.outputs.keys()
        if missing := driven | ({f"{sram.port}__rdata"} - circuit.inputs.keys()):
            raise InputError(f"{design.top} has no port {min(missing)} for its SRAM")
        nets = circuit.inputs[f"{sram.port}__rdata"].tolist()
        arrivals |= dict.fromkeys(nets, technology.memory(sram.words).access_ns)
    return arrivals
