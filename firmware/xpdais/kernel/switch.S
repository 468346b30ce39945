/* run_user(x): loads a flow's registers and runs it. The next trap saves them, and returns. */

#define KERNEL_REGISTERS 1, 3, 4, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27
#define ALL_BUT_SP_AND_A0 1, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, \
                          23, 24, 25, 26, 27, 28, 29, 30, 31
#define MPP (3 << 11)

/* The kernel's frame is laid out as a flow's. Two spare slots hold `x` and the kernel's mtvec. */
#define FRAME 128
#define SAVED_X 0
#define SAVED_MTVEC 8

.macro each op, base, registers:vararg
    .irp n, \registers
    \op x\n, 4 * \n(\base)
    .endr
.endm

    .text
    .option norelax /* gp is the flow's */
    .globl run_user, return_from_flow
run_user:
    addi sp, sp, -FRAME
    each sw, sp, KERNEL_REGISTERS
    sw a0, SAVED_X(sp)
    sc.w zero, a0, (sp) /* a flow must not inherit a reservation */
    csrw mscratch, sp
    la t0, trap
    csrrw t0, mtvec, t0
    sw t0, SAVED_MTVEC(sp)

    lw t0, (a0)
    csrw mepc, t0
    li t0, MPP
    csrc mstatus, t0
    each lw, a0, ALL_BUT_SP_AND_A0
    lw sp, 4 * 2(a0)
    lw a0, 4 * 10(a0)
    mret

trap:
    csrrw sp, mscratch, sp /* the flow's sp could point anywhere */
    sw a0, 4 * 10(sp)
    lw a0, SAVED_X(sp)
    each sw, a0, ALL_BUT_SP_AND_A0
    lw t0, 4 * 10(sp)
    sw t0, 4 * 10(a0)
    csrr t0, mscratch
    sw t0, 4 * 2(a0)
    csrr t0, mepc
    sw t0, (a0)

    lw t0, SAVED_MTVEC(sp)
    csrw mtvec, t0
    each lw, sp, KERNEL_REGISTERS
    addi sp, sp, FRAME
    ret

return_from_flow:
    li a7, 0 /* EXIT */
    ecall
