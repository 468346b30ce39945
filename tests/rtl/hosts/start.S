/* Start-up for cores that lack the CSRs of the lab's own. Each hart has a RAM to itself. */

    .section .text.init, "ax"
    .globl _start
_start:
    .option push
    .option norelax
    la gp, __global_pointer$
    .option pop
    la sp, __memory_end
#ifdef CFU
    li t0, 1 << 31
    csrs 0xbc0, t0 /* VexRiscv's CFU port starts disabled */
#endif
    call play
1:  j 1b
