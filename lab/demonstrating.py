"""Runs the programs of a test plan on the RTL, in lockstep with Spike if that is installed."""

from pathlib import Path

from ..cost_model.claims import Architecture, CheckProgram, Demonstration, TestPlan
from ..sim.spike import spike_folder
from ..toolchain.errors import CheckFailed
from ..toolchain.files import checked, read_toml
from ..toolchain.progress import step
from .running import run
from .subject import Subject, load

__all__ = ["demonstrate"]


def demonstrate(subject: Subject) -> Architecture | None:
    if not (file := subject.extension.test_plan):
        return None
    plan = checked(TestPlan, read_toml(file), source=file)
    programs = {name: _run(name, it, file.parent, subject) for name, it in plan.programs.items()}
    return Architecture(claims=plan.claims, programs=programs)


def _run(name: str, program: CheckProgram, folder: Path, subject: Subject) -> Demonstration:
    lockstep = spike_folder() is not None
    sources = [folder / source for source in program.sources]
    configured = load(subject.extension, program.config)
    try:
        with step(f"Running the test plan's {name}"):
            result = run(sources, configured, on="lockstep" if lockstep else "rtl")
    except CheckFailed as error:
        return Demonstration(failure=str(error), in_lockstep=lockstep, differs=lockstep)
    last_words = result.stdout.strip().rpartition("\n")[2]
    failure = result.stopped or f"it ended with code {result.exit_code}: {last_words}"
    failure = None if result.exit_code == 0 else failure
    return Demonstration(failure=failure, in_lockstep=lockstep, differs=False)
