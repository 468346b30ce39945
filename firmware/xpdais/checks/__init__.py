"""Programs that check Xpdais as an architecture. Each exits with 0 only if all its checks hold."""

from pathlib import Path

__all__ = ["LITMUS", "PRECISE", "PRIVILEGED", "TEST_PLAN"]

HERE = Path(__file__).parent

PRECISE = (HERE / "precise.c", HERE / "cases.c", HERE / "probes.S")
"""Interrupts and squashes around every instruction. It needs two harts."""
LITMUS = (HERE / "litmus.c",)
"""Memory order of sends and receives. It needs three harts."""
PRIVILEGED = (HERE / "privileged.c",)
"""Traps, modes and the rules of access. It needs four PMP regions."""
TEST_PLAN = HERE / "test_plan.toml"
