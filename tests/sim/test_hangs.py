"""A program that cannot end is stopped, with a word on each hart."""

import re

import pytest
from support import REFERENCE, SIMULATORS, written

from pdais import lab


@pytest.mark.parametrize("on", SIMULATORS)
def test_a_deadlock_says_where_each_hart_waits(tmp_path, on):
    source = """#include <pdais.h>
        #include <xpdais.h>
        static volatile uint32_t flag;
        __attribute__((noinline)) void listen(void) { xpdais_recv(0); }
        int main(void) {
            if (hart_id() == 0) xpdais_open(0), xpdais_bind(0), xpdais_admit(0, 0), listen();
            if (hart_id() == 1) sleep_while_equal(&flag, 0);
            while (hart_id() == 2) for (;;) {}
            return 0;
        }
    """
    result = lab.run([written(tmp_path, "stuck.c", source)], REFERENCE, on=on)
    assert result.exit_code is None
    assert result.cycles < 10_000
    expected = (
        "deadlock",
        r"hart 0 at 0x8\w+ \(listen\+0x0\) waits for the unit: xpdais.recv x\d+, x0",
        r"hart 1 at .*\(main\+.* sleeps in wrs.nto",
        r"hart 2 at .* jumps to itself",
        r"hart 3 at .* sleeps in wfi",
    )
    for pattern, line in zip(expected, result.stopped.splitlines(), strict=True):
        assert re.search(pattern, line)


@pytest.mark.parametrize("on", SIMULATORS)
def test_a_busy_loop_is_stopped_at_the_limit_and_its_output_is_kept(tmp_path, on):
    source = '#include <stdio.h>\nvolatile int n; int main(void) { puts("begun"); for (;;) n++; }'
    result = lab.run([written(tmp_path, "busy.c", source)], on=on, max_cycles=30_000)
    assert (result.exit_code, result.cycles, result.stdout) == (None, 30_000, "begun\n")
    assert re.search(r"still running.*\n  hart 0 at .*\(main\+.* runs", result.stopped)


@pytest.mark.parametrize("on", SIMULATORS)
def test_a_trap_with_no_handler_names_the_instruction_that_began_it(tmp_path, on):
    source = ".globl _start; _start: nop; culprit: ecall\n"
    stopped = lab.run([written(tmp_path, "trap.S", source)], on=on).stopped
    assert "traps without end, since 0x80000004 (culprit+0x0)" in stopped
