"""The plain run: two copies race, one origin is counted, and one commit has one effect."""

from pipeline import Pipeline

from pdais.isa.vm import Scheduler

SCENARIO_VERSION = 1


def scenario(world: Scheduler) -> dict[str, object]:
    return Pipeline(world).run()
