/* Start-up: every hart gets a stack, with its thread-local storage on top, and enters C. */

    .section .text.init, "ax"
    .globl _start
_start:
    jal take_pointers
    la t0, unhandled_trap
    csrw mtvec, t0
    tail __start_hart

/* A program that wants traps sets mtvec itself. A bad sp or gp may be the culprit. */
    .balign 4
unhandled_trap:
    jal take_pointers
    csrr a0, mcause
    csrr a1, mepc
    csrr a2, mtval
    tail __report_trap

take_pointers:
    .option push
    .option norelax
    la gp, __global_pointer$
    .option pop
    csrr t0, mhartid
    lui t1, %hi(__stack_bytes)
    addi t1, t1, %lo(__stack_bytes)
    mul t0, t0, t1
    la sp, __memory_end
    sub sp, sp, t0
    lui t1, %hi(__tls_bytes)
    addi t1, t1, %lo(__tls_bytes)
    sub sp, sp, t1
    lui t1, %hi(__tls_mask)
    addi t1, t1, %lo(__tls_mask)
    and sp, sp, t1
    mv tp, sp
    ret
