"""Mutation testing: how many random faults in the unit would the random run have caught?"""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...rtl.design import Design
from ...toolchain.cache import cached
from ...toolchain.errors import CheckFailed
from ...toolchain.programs import YOSYS, abc_path, run
from ...toolchain.progress import step
from .native import Exchange
from .random_run import RandomRun
from .script import Job, Session

__all__ = ["Mutants", "mutate"]

HERE = Path(__file__).parent
FURTHER_OPERATIONS = 20_000
"""How far past its first difference a mutant is followed. One that only changes timing passes."""


@dataclass(frozen=True)
class Mutants:
    total: int
    killed: int
    equivalent: int
    """Proved to give the same outputs as the unit, whatever the inputs."""
    survivors: list[str]


def mutate(design: Design, job: Job, passed: Sequence[Exchange], count: int) -> Mutants:
    """`passed` is the unit's own run of `job`. All mutants share one build, with a selector."""
    folder = _mutants(design, count, job.seed)
    faults = (folder / "mutants.ys").read_text(encoding="utf-8").splitlines()
    mutable = replace(design, verilog=folder / "mutants.v")
    replay, session = RandomRun(mutable, job), Session(job)
    table = session.stimulus.table

    def first_difference(mutant: int) -> tuple[int, Exchange] | None:
        """Replaying the pins is ten times as fast as checking them."""
        with replay.bench(session, mutant) as bench:
            answers = enumerate(bench.exchange(it.steps) for it in passed)
            return next(((n, it) for n, it in answers if it != passed[n]), None)

    def fate(mutant: int) -> str:
        if (difference := first_difference(mutant)) is None:
            return "equivalent" if _equivalent(folder, mutant) else "never differs"
        batch, answer = difference
        if answer.contradicts(passed[batch], table):
            return "killed"
        reached = (batch + 1) * job.operations // len(passed)
        shorter = replace(job, operations=min(job.operations, reached + FURTHER_OPERATIONS))
        failure = RandomRun(mutable, shorter).check(mutant=mutant).failure
        return "killed" if failure else "differs only as the reference allows"

    with step(f"Running {len(faults)} mutants"):
        if first_difference(0):
            raise CheckFailed("with no fault switched on, the mutable unit differs from the unit")
        fates = [fate(n + 1) for n in range(len(faults))]
    survivors = [
        f"{_described(fault)}: {it}"
        for fault, it in zip(faults, fates, strict=True)
        if it not in ("killed", "equivalent")
    ]
    return Mutants(len(faults), fates.count("killed"), fates.count("equivalent"), survivors)


def _mutants(design: Design, count: int, seed: int) -> Path:
    script = (HERE / "mutation.ys").read_text(encoding="utf-8")
    script = script.format(top=design.top, count=count, seed=seed)

    def build(folder: Path) -> None:
        shutil.copyfile(design.verilog, folder / "design.v")
        (folder / "mutation.ys").write_text(script, encoding="utf-8")
        with step(f"Making {count} mutants of {design.top}"):
            YOSYS.run("-q", "-s", "mutation.ys", cwd=folder)

    return cached("mutants", (design.verilog, script, YOSYS.version), build)


def _equivalent(folder: Path, mutant: int) -> bool:
    """By induction on equal registers; bounded by conflicts, not time, so as to be repeatable."""
    selected = "".join(f"cof in_mutant[{bit}] {mutant >> bit & 1}; " for bit in range(16))
    commands = f"read_blif miter.blif; {selected}strash; lcorr -C 200; dsat -C 2000"
    said = run("ABC", [abc_path(), "-c", commands], cwd=folder)
    return "UNSATISFIABLE" in said


def _described(fault: str) -> str:
    options = dict(re.findall(r"-(\w+) (\S+)", fault))
    where = f"{options['wire']}[{options['wirebit']}]" if "wire" in options else options["cell"]
    return (
        f"{options['mode']} on {where}, at bit {options['portbit']} of a cell's {options['port']}"
    )
