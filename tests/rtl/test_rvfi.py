"""The RVFI port, on a program small enough to follow by hand."""

from amaranth.sim import Simulator

from pdais.isa.platform import MEMORY_BASE, Platform
from pdais.rtl.core import Core

PROGRAM = (
    0x800080B7,  # lui      x1, 0x80008
    0x00500113,  # li       x2, 5
    0x0020A1AF,  # amoadd.w x3, x2, (x1)
    0x003080A3,  # sb       x3, 1(x1)
    0x00211463,  # bne      x2, x2, +8
    0x0080006F,  # j        +8
    0x00000013,  # nop, skipped
    0x00000073,  # ecall
)
DATA, LOADED = 0x8000_8000, 37
EXPECTED = (
    {"rd_addr": 1, "rd_wdata": DATA, "rs1_addr": 0, "mem_wmask": 0, "mode": 3},
    {"rd_addr": 2, "rd_wdata": 5},
    {"rs1_rdata": DATA, "rs2_rdata": 5, "rd_wdata": LOADED, "mem_rmask": 15, "mem_wdata": 42},
    {"rs2_rdata": LOADED, "rd_addr": 0, "mem_addr": DATA, "mem_wmask": 2, "mem_rmask": 0},
    {"pc_wdata": MEMORY_BASE + 20},
    {"pc_wdata": MEMORY_BASE + 28, "trap": 0},
    {"pc_rdata": MEMORY_BASE + 28, "trap": 1, "pc_wdata": 0, "intr": 0},
    {"pc_rdata": 0, "trap": 1, "intr": 1},
)


def test_each_instruction_is_reported_once_with_its_operands_and_effects():
    core, seen = Core(Platform(), None, rvfi=True), []

    async def memory(ctx):
        ctx.set(core.boot_address, MEMORY_BASE)
        ctx.set(core.bus.ready, 1)
        ctx.set(core.bus.rdata, LOADED)
        async for _, _, enable, address in ctx.tick().sample(core.fetch.enable, core.fetch.address):
            if enable:
                ctx.set(core.fetch.insn, PROGRAM[address // 4 % len(PROGRAM)])

    async def monitor(ctx):
        for _ in range(30):
            await ctx.tick()
            if ctx.get(core.rvfi.valid):
                seen.append(
                    {n: ctx.get(getattr(core.rvfi, n)) for n in core.rvfi.signature.members}
                )

    simulator = Simulator(core)
    simulator.add_clock(1e-6)
    simulator.add_process(memory)
    simulator.add_testbench(monitor)
    simulator.run()

    assert [report["order"] for report in seen] == list(range(len(seen)))
    for report, expected in zip(seen[: len(EXPECTED)], EXPECTED, strict=True):
        assert {name: report[name] for name in expected} == expected
