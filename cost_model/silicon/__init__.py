"""Area, clock period and energy of a design in a technology: post-synthesis, before layout."""

from .area import Area, area
from .energy import Energy, energy
from .fit import fit_technology
from .netlist import Netlist
from .sram import Memory
from .synthesis import synthesize
from .technology import Technology, load_technology
from .timing import Stage, Timing, TimingPath, timing

__all__ = [
    "Area",
    "Energy",
    "Memory",
    "Netlist",
    "Stage",
    "Technology",
    "Timing",
    "TimingPath",
    "area",
    "energy",
    "fit_technology",
    "load_technology",
    "synthesize",
    "timing",
]
