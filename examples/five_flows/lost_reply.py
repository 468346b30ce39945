"""The decision's reply is lost: E queries the same key, and publishes what it finds."""

from pipeline import Pipeline

from pdais.isa.vm import Scheduler

SCENARIO_VERSION = 1


def scenario(world: Scheduler) -> dict[str, object]:
    return Pipeline(world, lost_reply=True).run()
