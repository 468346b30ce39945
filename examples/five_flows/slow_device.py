"""B computes on the simulated device, and cannot read the buffer until the batch completes."""

from pipeline import Pipeline

from pdais.isa.vm import Scheduler

SCENARIO_VERSION = 1


def scenario(world: Scheduler) -> dict[str, object]:
    return Pipeline(world, on_device=True).run()
