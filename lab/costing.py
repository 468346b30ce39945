"""Measures what things cost: the unit, any Verilog, or one workload."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ..cost_model.figures import Figures
from ..cost_model.measure import survey, tune
from ..cost_model.silicon import (
    Area,
    Technology,
    Timing,
    area,
    fit_technology,
    load_technology,
    synthesize,
    timing,
)
from ..cost_model.summary import result_row
from ..firmware.workload import Variant, Workload
from ..rtl.design import Design
from ..rtl.verilog import soc_design, unit_design
from ..toolchain.errors import CheckFailed, InputError
from ..toolchain.files import make_folder, suggestion, write_whole
from .subject import AnyPath, Subject, load

__all__ = ["Cost", "cost", "cost_of_verilog", "fit", "technology_of", "workload"]

Named = TypeVar("Named", Workload, Variant)


@dataclass(frozen=True)
class Cost:
    design: str
    technology: str
    area: Area
    timing: Timing


def technology_of(liberty: Sequence[AnyPath]) -> Technology:
    return load_technology([Path(file) for file in liberty])


def cost(subject: Subject | None = None, *, liberty: Sequence[AnyPath] = ()) -> Cost:
    """Area and timing of the unit alone."""
    subject, technology = subject or load(), technology_of(liberty)
    return _cost(unit_design(subject.platform.harts, subject.hardware), technology)


def cost_of_verilog(verilog: AnyPath, top: str, *, liberty: Sequence[AnyPath] = ()) -> Cost:
    return _cost(Design(top, Path(verilog)), technology_of(liberty))


def fit(liberty: Sequence[AnyPath], out: AnyPath) -> None:
    """Writes a compact technology, which can then be given in place of the Liberty files."""
    if Path(out).suffix != ".toml":
        raise InputError(f"a fitted technology is a .toml file, and {out} is not named as one")
    make_folder(Path(out).parent)
    write_whole(Path(out), fit_technology([Path(file) for file in liberty]))


def workload(
    name: str, variant: str, subject: Subject | None = None, *, liberty: Sequence[AnyPath] = ()
) -> dict[str, Any]:
    """A row of `report.json`'s results, from one synthesis run."""
    subject, technology = subject or load(), technology_of(liberty)
    chosen = _named("workload", name, subject.extension.workloads)
    built_as = _named("variant", variant, chosen.variants)
    try:
        tuned = tune(chosen, built_as, subject.platform, subject.hardware)
    except CheckFailed as error:
        raise CheckFailed(f"{name} fails as {variant}: {error}") from error

    netlist = synthesize(soc_design(subject.platform, tuned.hardware), technology)
    run = survey(netlist, seed=0)
    row = tuned.with_energy([(netlist, run.period_ns)])
    design = "soc" if built_as.uses_unit else "soc_without_unit"
    return result_row(row, Figures({design: [run]}, [row], subject.platform.harts))


def _cost(design: Design, technology: Technology) -> Cost:
    netlist = synthesize(design, technology)
    return Cost(design.top, technology.name, area(netlist), timing(netlist))


def _named(kind: str, name: str, choices: Sequence[Named]) -> Named:
    by_name = {choice.name: choice for choice in choices}
    if name not in by_name:
        raise InputError(f"unknown {kind} {name}; {suggestion(name, list(by_name))}")
    return by_name[name]
