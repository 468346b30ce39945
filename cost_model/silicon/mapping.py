"""Has ABC replace a circuit's generic gates with library cells, buffered and sized.

ABC is run directly, not by Yosys, so that it can be told which inputs arrive late.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path

import numpy as np

from ...toolchain.errors import ToolError
from ...toolchain.programs import YOSYS, ProgramFailed, run
from .cells import Cell
from .circuit import ONE, ZERO, Circuit, joined
from .generic import COVERS, GATES
from .technology import Technology
from .templates import liberty_text, render
from .wires import wire_pf

__all__ = ["map_logic"]

CONSTANTS = {"_const0_": ZERO, "_const1_": ONE}
TYPICAL_FANOUT = 2.5


def map_logic(
    circuit: Circuit,
    technology: Technology,
    work: Path,
    *,
    arrivals_ns: Mapping[int, float],
    seed: int,
) -> Circuit:
    """Nets at the ports and at the remaining cells keep their numbers; inner nets get new ones."""
    gates = [group for group in circuit.groups if group.cell.name in GATES]
    others = [group for group in circuit.groups if group.cell.name not in GATES]
    driven = joined(group.nets["Y"] for group in gates)
    read = joined(group.nets[pin] for group in gates for pin in group.cell.inputs)
    needed = [*circuit.outputs.values(), *(g.nets[pin] for g in others for pin in g.cell.inputs)]
    outputs = np.intersect1d(joined(needed), driven).tolist()
    inputs = np.setdiff1d(read, [ZERO, ONE, *driven]).tolist()

    blif = ""
    if outputs:
        late = {net: 1e3 * arrivals_ns[net] for net in inputs if net in arrivals_ns}
        logic = {"inputs": inputs, "outputs": outputs, "gates": gates, "covers": COVERS}
        blif = _run_abc(render("logic.blif", arrivals_ps=late, **logic), technology, work, seed)

    instances = [(group.cell.name, pins) for group in others for pins in group.rows()]
    instances += _read_gates(blif, first_free=circuit.nets)
    tied = {pins["z"]: CONSTANTS[kind] for kind, pins in instances if kind in CONSTANTS}

    def untied(nets: Iterable[int]) -> list[int]:
        return [tied.get(net, net) for net in nets]

    cells = (
        (technology.cells[kind], dict(zip(pins, untied(pins.values()), strict=True)))
        for kind, pins in instances
        if kind not in CONSTANTS
    )
    return Circuit.of(cells, circuit.inputs, {n: untied(v) for n, v in circuit.outputs.items()})


def _run_abc(blif: str, technology: Technology, work: Path, seed: int) -> str:
    cells = [cell for cell in technology.usable if not cell.clock_pins]
    wire = wire_pf(technology)
    load_pf = TYPICAL_FANOUT * (technology.inverter.input_pf + wire)
    slew_ns = technology.inverter.drive(technology.fo4[1], load_pf)[1]

    def delay_ps(cell: Cell, pin: str) -> float:
        arcs = [arc for arc in cell.output.arcs if arc.source == pin] or cell.output.arcs
        delays = ([table(slew_ns, load_pf) for table in arc.delay_ns.values()] for arc in arcs)
        return 1e3 * float(max(map(np.mean, delays)))

    files = {
        "logic.blif": blif,
        "logic.lib": liberty_text(cells, wire_pf=wire),
        "logic.genlib": render("logic.genlib", cells=cells, delay_ps=delay_ps),
        "logic.constr": render("logic.constr", driver=technology.buffers[0], load_pf=load_pf),
        "mapping.abc": render("mapping.abc", seed=seed, slew_ns=slew_ns),
    }
    for name, text in files.items():
        (work / name).write_text(text, encoding="utf-8")
    if not (abc := YOSYS.path.resolve().with_name("yosys-abc")).exists():
        raise ToolError(f"ABC is missing: it should lie beside Yosys, as {abc}")
    log = run("ABC", [abc, "-s", "-f", "mapping.abc"], cwd=work)
    if not (work / "mapped.blif").exists():  # ABC stops at a failed command, but exits with 0
        raise ProgramFailed("ABC", 0, log)
    return (work / "mapped.blif").read_text(encoding="utf-8")


def _read_gates(blif: str, *, first_free: int) -> Iterator[tuple[str, dict[str, int]]]:
    numbers: dict[str, int] = {}
    free = count(first_free)

    def net(name: str) -> int:
        if name not in numbers:
            numbers[name] = int(name[3:]) if name.startswith("net") else next(free)
        return numbers[name]

    for kind, pins in re.findall(r"^\.gate +(\S+)(.*)", blif.replace("\\\n", " "), re.MULTILINE):
        connections = (connection.split("=") for connection in pins.split())
        yield kind, {pin: net(name) for pin, name in connections}
