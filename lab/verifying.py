"""Checks an extension's unit against its reference model."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from ..rtl.verilog import unit_design
from ..sim.testbench.job import Job, Verification, run_cocotb
from ..toolchain.errors import InputError
from ..toolchain.programs import ProgramFailed
from .subject import AnyPath, Subject, load

__all__ = ["verify"]


def verify(
    subject: Subject | None = None,
    *,
    operations: int | None = None,
    seed: int = 1,
    dut: AnyPath | None = None,
) -> Verification:
    """Runs the planned number of random operations under cocotb, unless given another.

    `dut` is Verilog to check in place of the unit, with the module and ports that `export` writes.
    """
    subject = subject or load()
    operations = subject.plan.cocotb_operations if operations is None else operations
    if operations < 1:
        raise InputError(f"the number of operations is {operations}, but it should be at least 1")
    extension, harts = subject.extension, subject.platform.harts
    design = unit_design(harts, subject.hardware)
    job = Job(
        partial(extension.stimulus, extension.table, subject.reference()), harts, operations, seed
    )
    if dut is None:
        return run_cocotb(design, job)
    if not Path(dut).is_file():
        raise InputError(f"{dut} does not exist")
    try:
        return run_cocotb(replace(design, verilog=Path(dut)), job)
    except ProgramFailed as error:
        said = error.output.replace("design.v", str(dut)).strip()
        raise InputError(f"{dut} does not build as {design.top}:\n{said}") from error
