"""Asks ABC whether an output of a circuit can rise. Only definite answers are cached."""

import re
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

from jinja2 import StrictUndefined, Template

from ...toolchain.cache import cached
from ...toolchain.programs import YOSYS, ProgramFailed, abc_path, run

__all__ = ["OutOfTime", "Witness", "can_rise", "search", "simulate", "unroll"]

HERE = Path(__file__).parent
# Kissat ignores ABC's own limits; and one on CPU time does not shrink on a busy machine.
LIMITED = ("sh", "-c", 'ulimit -c 0; ulimit -S -t "$0"; "$@"; echo "exit status $?"')


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Witness:
    output: int
    """Which of those asked about has risen."""
    inputs: list[str]
    """A string of bits for each cycle, from power-up."""


def unroll(folder: Path) -> None:
    """Writes the two forms of `bench.aig` that the questions below are about."""
    shutil.copy(HERE / "unroll.abc", folder)  # ABC splits a path at its spaces
    log = run("ABC", [abc_path(), "-s", "-f", "unroll.abc"], cwd=folder)
    if not (folder / "run.aig").exists():
        raise ProgramFailed("ABC", 0, log)  # it stops at a failed command, but exits with 0


def can_rise(circuit: Path, output: int, cpu_seconds: int) -> bool:
    """Whether any values at all raise this output of the two-cycle circuit."""
    log = ""
    # Kissat is by far the faster, but aborts on a trivial problem: Glucose takes those first.
    for solver in ("&glucose2 -C 100", "&kissat"):
        answer = _ask(circuit / "step.aig", "step", cpu_seconds, output=output, solver=solver)
        log = (answer / "log").read_text()
        if verdict := re.search(r"\b(un)?satisfiable\b", log, re.IGNORECASE):
            return not verdict[1]
    raise ProgramFailed("ABC", 0, log)


def search(circuit: Path, first: int, count: int, cpu_seconds: int) -> Witness | None:
    """A run from power-up that raises one of these outputs; None if there is no such run."""
    answer = _ask(circuit / "run.aig", "search", cpu_seconds, first=first, count=count)
    log = (answer / "log").read_text()
    if risen := re.search(r"Output (\d+) of miter .* was asserted in frame (\d+)", log):
        _registers, *cycles = re.findall(r"^[01]*", (answer / "witness").read_text(), re.MULTILINE)
        return Witness(int(risen[1]), cycles[: int(risen[2]) + 1])
    if "Property proved" in log:
        return None
    raise ProgramFailed("ABC", 0, log)


def simulate(circuit: Path, inputs: list[str], cpu_seconds: int) -> list[str]:
    """The outputs in each cycle from power-up, with registers that power up as zero."""
    graph = circuit / "run.aig"
    width = int(graph.read_bytes().split(maxsplit=3)[2])  # "aig", variables, inputs
    stimulus = "".join(f"{bits:0<{width}}\n" for bits in inputs)
    answer = _ask(graph, "simulate", cpu_seconds, stimulus)
    if not (answer / "stimulus_out.txt").exists():
        raise ProgramFailed("ABC", 0, (answer / "log").read_text())
    return (answer / "stimulus_out.txt").read_text().split()


def _ask(
    graph: Path, question: str, cpu_seconds: int, stimulus: str = "", **values: object
) -> Path:
    template = (HERE / f"{question}.abc.j2").read_text()
    script = Template(template, undefined=StrictUndefined).render(values)

    def solve(folder: Path) -> None:
        (folder / graph.name).symlink_to(graph)
        (folder / "script.abc").write_text(f"{script}\n")
        (folder / "stimulus.txt").write_text(stimulus)
        command = [*LIMITED, str(cpu_seconds), abc_path(), "-s", "-f", "script.abc"]
        log = run("ABC", command, cwd=folder)
        status = int(log.split()[-1])
        if status == 128 + signal.SIGXCPU:
            raise OutOfTime
        if status:
            raise ProgramFailed("ABC", status, log)
        (folder / graph.name).unlink()
        (folder / "log").write_text(log)

    return cached("proof", (graph, script, stimulus, YOSYS.version), solve)
