"""The cocotb test: random operations on all harts, checked in every cycle.

It runs inside the simulator's process; `job.py` starts that, and reads the result.
"""

import pickle
from pathlib import Path
from random import Random
from typing import Any

import cocotb
from cocotb.triggers import Timer

from ...toolchain.errors import blame
from .job import JOB_FILE, RESULT_FILE, Job, Verification
from .ports import Driver, Monitor, Probe
from .scoreboard import Mismatch, Scoreboard

BUSY = 0.85
"""The chance that an idle hart presents an operation in a cycle."""
INTERRUPTED = 0.1
"""The chance that a waiting hart withdraws its operation in a cycle."""
BURST_CYCLES, QUIET_CYCLES = 400, 80
"""After each burst the harts hold still, to show that what still waits has a reason to."""


class Bench:
    def __init__(self, dut: Any, job: Job, probe: dict[str, int]) -> None:
        self.dut, self.cycles = dut, 0
        self.random = Random(job.seed)
        self.stimulus = job.stimulus(self.random)
        table = self.stimulus.table
        self.drivers = [Driver(dut, table, hart) for hart in range(job.harts)]
        self.monitors = [Monitor(dut, table, hart) for hart in range(job.harts)]
        self.probe = Probe(dut, probe) if probe else None
        self.scoreboard = Scoreboard(table, self.stimulus.reference, self.stimulus.outcome)
        self.timed = set[int]()
        # A unit without registers has no clock.
        self.clk, self.rst = getattr(dut, "clk", None), getattr(dut, "rst", None)
        self.settle = Timer(1, "step")

    async def reset(self) -> None:
        for driver in self.drivers:
            driver.present(None)
        if self.rst is not None:
            self.rst.value = 1
            await self.settle
            await self.edge()
            self.rst.value = 0

    async def edge(self) -> None:
        if self.clk is not None:
            self.clk.value = 1
            await self.settle
            self.clk.value = 0

    async def cycle(self) -> bool:
        """Checks one clock cycle, and says whether anything retired in it."""
        await self.settle
        observations = [seen for monitor in self.monitors if (seen := monitor.observe())]
        self.scoreboard.check_cycle(observations)
        await self.edge()
        if self.probe:
            self.scoreboard.check_state(self.probe.read())
        self.cycles += 1

        retired = [seen.op.hart for seen in observations if seen.rd is not None]
        self.timed = {seen.op.hart for seen in observations if seen.timed}
        for hart in retired:
            self.drivers[hart].present(None)
        return bool(retired)

    async def burst(self) -> None:
        for _ in range(BURST_CYCLES):
            for driver in self.drivers:
                if driver.pending is None and self.random.random() < BUSY:
                    driver.present(self.stimulus.draw(driver.hart))
                elif driver.pending and self.random.random() < INTERRUPTED:
                    driver.present(None)
            await self.cycle()

    async def hold_still(self) -> None:
        quiet = 0
        while quiet < QUIET_CYCLES and any(driver.pending for driver in self.drivers):
            quiet = 0 if await self.cycle() else quiet + 1
        for driver in self.drivers:
            if driver.pending and driver.hart not in self.timed:
                self.scoreboard.check_stuck(driver.pending)


@cocotb.test()
async def unit_matches_reference(dut: Any) -> None:
    job, probe = pickle.loads(Path(JOB_FILE).read_bytes())
    bench = Bench(dut, job, probe)
    outcomes, failure = bench.scoreboard.outcomes, None
    try:
        await bench.reset()
        while (before := outcomes.total()) < job.operations:
            await bench.burst()
            await bench.hold_still()
            if outcomes.total() == before:
                raise Mismatch(f"nothing has retired in {BURST_CYCLES} cycles")
    except Mismatch as mismatch:
        failure = f"cycle {bench.cycles}, {mismatch}"
    except Exception as error:
        failure = f"cycle {bench.cycles}, the reference failed at {blame(error)}"

    missed = sorted(bench.stimulus.goals() - set(outcomes))
    result = Verification(job.seed, bench.cycles, dict(sorted(outcomes.items())), missed, failure)
    Path(RESULT_FILE).write_bytes(pickle.dumps(result))
