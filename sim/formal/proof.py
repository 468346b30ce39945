"""What became of one claim."""

from dataclasses import dataclass, field
from enum import StrEnum

from .bench import Run

__all__ = ["Proof", "Status"]


class Status(StrEnum):
    PROVED = "proved"
    FAILED = "failed"
    """A run from reset breaks the claim; or, for a cover, none can reach it."""
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Proof:
    name: str
    claim: str
    configuration: str
    status: Status
    detail: str
    """How it was settled, or what stood in the way. The same in every run."""
    counterexample: Run = field(default=(), repr=False, hash=False)
    """The inputs in each cycle after reset, up to the one that breaks the claim."""
