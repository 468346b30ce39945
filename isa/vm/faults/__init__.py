"""The thirty faults, injected one by one. Their list and numbering are this project's own."""

from ..machine import Machine
from . import commits, credit, evidence
from .case import FaultRecord, FaultSpec

__all__ = ["FAULTS", "FaultRecord", "run_faults"]

_DECLARED = (it for module in (credit, evidence, commits) for it in vars(module).values())
FAULTS = sorted((it for it in _DECLARED if isinstance(it, FaultSpec)), key=lambda it: it.id)


def run_faults(seed: int = 0, machine: type[Machine] = Machine) -> tuple[FaultRecord, ...]:
    return tuple(spec.run(seed, machine) for spec in FAULTS)
