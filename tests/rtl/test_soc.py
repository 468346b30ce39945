"""Several harts on one memory, near and far."""

import pytest
from support import DISTANT, REFERENCE, SIMULATORS, passes, written

from pdais import lab


@pytest.mark.parametrize("on", SIMULATORS)
def test_four_harts_lose_no_update_with_amos_or_lr_sc(on):
    passes("counters.c", REFERENCE, on=on)


def test_no_update_is_lost_across_a_slow_interconnect():
    passes("counters.c", DISTANT)


@pytest.mark.parametrize("code", ["lw a0, (sp)", "sw a0, -4(sp)", "xpdais.ack a0"])
def test_latency_is_charged_alike_to_memory_and_to_the_unit(tmp_path, code):
    source = f"""#include <xpdais.h>
        .globl main
        main: csrr a0, mhartid; bnez a0, 2f
              li a0, 200; 1: addi a0, a0, -1; bnez a0, 1b  # until the others sleep
              slti zero, zero, 1; {code}; slti zero, zero, 2
        2:    li a0, 0; ret
    """
    program = [written(tmp_path, "one.S", source)]
    near, far = (len(lab.run(program, soc).region) for soc in (REFERENCE, DISTANT))
    assert (near, far) == (1, 1 + DISTANT.platform.latency)


def test_a_harts_store_to_code_reaches_every_other_harts_fetch(tmp_path):
    source = """#include <pdais.h>
        __attribute__((naked, noinline)) static int patched(void) { __asm__("li a0, 1; ret"); }
        int main(void) {
            if (hart_id() == HARTS - 1) ((volatile char *)patched)[2] = 0x70;
            barrier();
            __asm__ volatile("fence.i" ::: "memory");
            return ((int (*)(void))opaque((uintptr_t)patched))();
        }
    """
    assert lab.run([written(tmp_path, "patch.c", source)], REFERENCE).exit_code == 7
