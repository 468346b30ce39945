"""Another commit comes first: the branch and its fork are invalidated, and E recomputes."""

from pipeline import Pipeline

from pdais.isa.vm import Scheduler

SCENARIO_VERSION = 1


def scenario(world: Scheduler) -> dict[str, object]:
    return Pipeline(world, stale_snapshot=True).run()
