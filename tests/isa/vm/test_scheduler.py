"""Flows as coroutines and generators, in virtual time."""

import pytest

from pdais.isa.vm import (
    Applied,
    Fault,
    Machine,
    Pending,
    Scheduler,
    Unknown,
    Wait,
    applied,
    sleep,
    step,
    wait,
)
from pdais.isa.vm.audit import audit
from pdais.isa.vm.faults.case import Case
from pdais.isa.vm.scheduler import Stalled


def streamed(seed, faults=()):
    """A coroutine and a generator each send ten numbers to a third flow."""
    events = []
    case = Case(vm := Machine(trace=events.append), 0, credit=20)
    world = Scheduler(vm, seed, dict(faults))
    cb = applied(vm.couple(vm.root, "C", "B"))

    async def coroutine():
        for number in range(10):
            permit = applied(await wait(vm.diffuse_reserve, case.a, case.ab, case.epoch))
            if isinstance(await step(vm.diffuse_send, case.a, permit, number), Unknown):
                await step(vm.diffuse_query, permit)

    def generator():
        for number in range(10, 20):
            permit = applied((yield wait(vm.diffuse_reserve, case.c, cb, case.epoch)))
            if isinstance((yield step(vm.diffuse_send, case.c, permit, number)), Unknown):
                yield step(vm.diffuse_query, permit)

    async def consumer():
        return [applied(await wait(vm.diffuse_next, case.b, sink=True)).payload for _ in range(20)]

    for name, program in ("A", coroutine), ("C", generator), ("B", consumer):
        world.spawn(name, program())
    return world.run()["B"], events


def test_a_seed_fixes_the_schedule():
    assert streamed(1) == streamed(1)
    assert streamed(1)[0] != streamed(2)[0]


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_nothing_is_lost_or_repeated_under_delays_and_crashed_dispatches(seed):
    received, events = streamed(seed, {Fault.TransportDelay: 0.2, Fault.DispatchCrash: 0.1})
    assert sorted(received) == list(range(20))
    assert {"Unknown"} <= {event.result_variant for event in events}
    assert events[-1].timestamp_monotonic > 0
    assert audit(events).violation is None


def test_time_passes_only_as_far_as_the_next_timer(ring):
    vm, world = ring.vm, Scheduler(ring.vm)

    async def late_sender():
        await sleep(30)
        await step(vm.diffuse, ring.a, ring.ab, ring.epoch, 7)

    async def impatient():
        assert await wait(vm.diffuse_receive, ring.b).within(20) == Pending(Wait.MailboxEmpty)
        assert vm.state.now == 20
        assert isinstance(await wait(vm.diffuse_receive, ring.b).within(20), Applied)
        return vm.state.now

    world.spawn("A", late_sender())
    world.spawn("B", impatient())
    assert world.run() == {"A": None, "B": 30}


def test_a_deadlock_says_where_each_flow_waits_and_a_crash_ends_it(ring):
    vm, world = ring.vm, Scheduler(ring.vm)

    def waiter():
        yield wait(vm.diffuse_receive, ring.b)

    world.spawn("B", waiter())
    with pytest.raises(Stalled, match=r"B is at DIFFUSE_RECEIVE, Pending\(MailboxEmpty\)"):
        world.run()
    world.crash("B")
    assert world.run() == {}


def test_a_flow_that_never_ends_is_stopped():
    def spinner():
        while True:
            yield sleep(1)

    world = Scheduler(Machine())
    world.spawn("spinner", spinner())
    with pytest.raises(Stalled, match="after 100 steps: spinner is at sleep"):
        world.run(max_steps=100)


def test_a_seal_wakes_a_sleeper_even_while_its_own_alias_waits(ring):
    vm, world, message = ring.vm, Scheduler(ring.vm), ring.deliver()

    async def holder():
        await wait(vm.phase_wait, ring.b, "A", ring.epoch, "sync")
        await step(vm.diffuse_ack, ring.b, message)

    async def closer():
        return applied(await wait(vm.quiesce, vm.root, ring.epoch)).drained

    world.spawn("B", holder())
    world.spawn("host", closer())
    assert world.run()["host"]
