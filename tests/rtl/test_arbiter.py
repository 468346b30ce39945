from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st

from pdais.rtl.arbiter import Arbiter


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 6), st.lists(st.tuples(st.integers(0, 63), st.booleans()), max_size=40))
def test_the_grant_goes_to_the_next_requester_after_the_last_one_served(count, cycles):
    arbiter = Arbiter(count)

    async def bench(ctx):
        last = count - 1
        for requests, taken in cycles:
            ctx.set(arbiter.requests, requests % (1 << count))
            ctx.set(arbiter.taken, taken)
            order = ((last + 1 + n) % count for n in range(count))
            winner = next((n for n in order if requests >> n & 1), None)
            assert ctx.get(arbiter.grants) == (0 if winner is None else 1 << winner)
            last = winner if taken and winner is not None else last
            await ctx.tick()

    simulator = Simulator(arbiter)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
