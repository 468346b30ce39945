"""Adapters from the extension port to the ports of other cores, and to a memory bus."""

from .adapter import Adapted, Adapter
from .cfu import CfuAdapter
from .cvxif import CvxifAdapter
from .mmio import MmioAdapter
from .pcpi import PcpiAdapter

__all__ = [
    "ADAPTERS",
    "Adapted",
    "Adapter",
    "CfuAdapter",
    "CvxifAdapter",
    "MmioAdapter",
    "PcpiAdapter",
]

ADAPTERS = {
    "pcpi": PcpiAdapter,
    "cfu": CfuAdapter,
    "cvxif": CvxifAdapter,
    "mmio": MmioAdapter,
}
