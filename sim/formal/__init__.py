"""Proves properties of an Amaranth component for all time, by induction, with Yosys and ABC."""

from .bench import Bench, Facts, Run, all_of, implies
from .proof import Proof, Status
from .prover import prove

__all__ = ["Bench", "Facts", "Proof", "Run", "Status", "all_of", "implies", "prove"]
