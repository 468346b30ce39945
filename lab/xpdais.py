"""Xpdais, put together from its five layers as any other extension would be."""

from typing import TYPE_CHECKING

from ..cost_model.plan import Plan
from ..firmware.xpdais import INCLUDE, WORKLOADS
from ..firmware.xpdais.checks import TEST_PLAN
from ..isa.reference import Reference
from ..isa.xpdais.parameters import XpdaisParameters
from ..isa.xpdais.table import TABLE
from .extension import Extension

if TYPE_CHECKING:
    from random import Random

    from ..cost_model.evidence import Check
    from ..isa.table import Table
    from ..isa.xpdais.binding import XpdaisReference
    from ..rtl.port import Unit
    from ..sim.formal import Proof
    from ..sim.testbench.stimulus import Stimulus

__all__ = ["XPDAIS"]

# Each part is imported when it is needed: a cached run on the RTL needs none of them.


def _reference(parameters: XpdaisParameters, harts: int) -> Reference:
    from ..isa.xpdais.binding import XpdaisReference

    return XpdaisReference(parameters, harts)


def _unit(parameters: XpdaisParameters, harts: int) -> "Unit":
    from ..rtl.xpdais import XpdaisUnit

    return XpdaisUnit(parameters, harts)


def _stimulus(table: "Table", reference: "XpdaisReference", random: "Random") -> "Stimulus":
    from ..sim.xpdais.stimulus import XpdaisStimulus

    return XpdaisStimulus(reference, random)


def _proofs(parameters: XpdaisParameters, harts: int) -> list["Proof"]:
    from ..sim.xpdais.properties import prove_xpdais

    return prove_xpdais(parameters, harts)


def _safety() -> list["Check"]:
    from ..cost_model.evidence import Check
    from .vm import measure_v0

    v0 = measure_v0()
    invariants = [(it.name, it.holds and it.caught_when_weakened) for it in v0.invariants]
    groups = {"safety checks": v0.checks, "progress properties": v0.progress, "faults": v0.faults}
    return [
        *(Check(group="invariants", name=name, passed=holds) for name, holds in invariants),
        *(
            Check(group=g, name=it.name, passed=it.passed)
            for g, its in groups.items()
            for it in its
        ),
    ]


XPDAIS = Extension(
    table=TABLE,
    reference=_reference,
    unit=_unit,
    workloads=WORKLOADS,
    plan=Plan(
        applications=("bfs", "pipeline", "hedged", "coded", "commit"),
        baselines=("lock", "atomic", "sharded"),
    ),
    parameters=XpdaisParameters,
    defaults=lambda soc: {"flows": max(XpdaisParameters().flows, soc.harts + 1)},
    stimulus=_stimulus,
    includes=(INCLUDE,),
    proofs=_proofs,
    test_plan=TEST_PLAN,
    safety=_safety,
)
