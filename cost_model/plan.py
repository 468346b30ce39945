"""The plan: the margins and the amounts of evidence, fixed before anything is measured."""

from typing import Literal, get_args

from pydantic import ConfigDict, Field

from ..isa.platform import Parameters

__all__ = ["CRITERIA", "EFFORTS", "Criterion", "Plan"]

Criterion = Literal[
    "v0-safety", "v1-gain", "bottleneck", "architecture", "refinement", "costs", "net-benefit"
]
CRITERIA: tuple[Criterion, ...] = get_args(Criterion)


class Plan(Parameters):
    """The `[plan]` table. Gains are ratios to the best baseline, as a geometric mean."""

    model_config = ConfigDict(strict=False, allow_inf_nan=False)  # TOML has lists, not tuples

    criteria: tuple[Criterion, ...] = Field(default=CRITERIA, min_length=1)
    applications: tuple[str, ...] = ()
    """The workloads that `net-benefit` is judged on."""
    candidate: str = "opcode"
    baselines: tuple[str, ...] = Field(default=("software",), min_length=1)

    time_gain: float = Field(default=1.5, gt=0)
    energy_gain: float = Field(default=1.25, gt=0)
    mmio_gain: float = Field(default=1.05, ge=0)
    """In time, over the variant named `mmio`; 0 if the plan has no such rival."""
    area_share: float = Field(default=0.20, gt=0)
    """Of the cores' logic."""

    cocotb_operations: int = Field(default=100_000, ge=1)
    random_operations: int = Field(default=1_000_000, ge=1)
    mutants: int = Field(default=100, ge=0)
    synthesis_runs: int = Field(default=3, ge=1, le=99)

    def departures(self) -> list[str]:
        """Where this plan asks less than the standard gate, or other."""
        standard = Plan()
        own = {"applications", "candidate", "baselines"}
        return [
            f"{name} is {_spelt(value)}, not {_spelt(getattr(standard, name))}"
            for name, value in self
            if name not in own and value != getattr(standard, name)
        ]


EFFORTS: dict[str, dict[str, int]] = {
    "standard": {},
    "signoff": {"random_operations": 10_000_000, "mutants": 500, "synthesis_runs": 7},
}


def _spelt(value: object) -> str:
    return f"[{', '.join(value)}]" if isinstance(value, tuple) else f"{value:,}"
