"""Programs that check Xpdais as an architecture. Each exits with 0 only if all its checks hold."""

from pathlib import Path

__all__ = ["LITMUS", "PRECISE"]

HERE = Path(__file__).parent

PRECISE = (HERE / "precise.c", HERE / "cases.c", HERE / "probes.S")
"""Interrupts and squashes around every instruction. It needs two harts."""
LITMUS = (HERE / "litmus.c",)
"""Memory order of sends and receives. It needs three harts."""
