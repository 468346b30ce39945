/* The probes of `probes.h`, and the word of each instruction that can be written into them. */

#include <pdais.h>
#include <xpdais.h>

#define MIE (1 << 3)
#define MPP (3 << 11)
#define MTIE (1 << 7)

/* The fields of `struct trial`, to which a3 points. */
#define RD 0(a3)
#define RS1 4(a3)
#define RS2 8(a3)
#define DELAY 12(a3)
#define CALLS_PEER 16(a3)
#define RESUMES 20(a3)
#define TRAPPED_AT 24(a3)

.macro list name
    .pushsection .rodata.\name, "a"
.endm

.macro string text
    .pushsection .rodata.names, "a"
9:  .asciz "\text"
    .popsection
    .word 9b
.endm

.irp name, slots, encodings, shadows
    list \name
    .balign 4
    .globl \name
\name:
    .popsection
.endr

/* ---- Instructions */

.macro instructions operands, names:vararg
    .irp name, \names
    string \name
    xpdais.\name \operands
    .endr
.endm

.macro access op, name, csr, operand
    string "\op \name"
    \op a0, \csr, \operand
.endm

    list encodings
    instructions "a0", ack, unbind, reset
    instructions "a0, a1", recv, recv_poll, sink, sink_poll, sink_chain, keep_poll, join, cancel
    instructions "a0, a1", query, open, bind, rebind, close, seal, quiesce, quiesce_poll
    instructions "a0, a1, a2", send, send_poll, send_chain, transfer, ledger, reserve, spend
    instructions "a0, a1, a2", admit, revoke, begin, grant
    .irp op, csrrw, csrrs, csrrc
    access \op, xstatus, XPDAIS_CSR_XSTATUS, a1
    access \op, xpatience, XPDAIS_CSR_XPATIENCE, a1
    .endr
    access csrrwi, xpatience, XPDAIS_CSR_XPATIENCE, 5
    access csrrs, xcontext, XPDAIS_CSR_XCONTEXT, zero
    .word 0
    .popsection

/* ---- The way in and out */

    .text
    .option norelax
    .globl run_probe, probe_timed, timed_slot
run_probe:
    mv a3, a1
    mv a4, a0
    la a5, trap
    csrrw a5, mtvec, a5
    lw a0, RD
    lw a1, RS1
    lw a2, RS2
    jr a4

trap:
    csrw mie, zero
    csrr t0, mepc
    sw t0, TRAPPED_AT
    lw t1, RESUMES
    beqz t1, leave
    csrr t1, mcause
    bltz t1, 1f
    addi t0, t0, 4
    csrw mepc, t0
1:  mret

leave:
    csrci mstatus, MIE
    csrw mie, zero
    csrw mtvec, a5
    sw a0, RD
    ret

.macro slot
8:  nop
    list slots
    .word 8b
    .popsection
.endm

/* ---- An interrupt. Nothing between the timer's start and the slot depends on the delay. */

probe_timed:
    li t0, CLINT_MTIMECMP(0)
    li t1, CLINT_MSIP(1)
    li t2, MTIE
    lw t3, DELAY
    lw t4, CALLS_PEER
    sw t4, (t1)
    rdtime t1
    add t1, t1, t3
    sw t1, (t0)
    csrw mie, t2
    nop /* the CLINT takes two cycles to withdraw the last trial's interrupt */
    csrsi mstatus, MIE
    .rept 3
    nop
    .endr
timed_slot:
    slot
    .rept 3
    nop
    .endr
    j leave

/* ---- Shadows. Stages D and F hold two instructions behind the one that redirects them. */

.macro shadow name, retires
    list shadows
    string "\name"
    .word 7f, \retires
    .popsection
7:
.endm

.macro behind name, culprit:vararg
    shadow "\name", 0
    la t0, leave
    \culprit
    slot
    slot
    j leave
.endm

    behind "a forward branch", beqz zero, 1f
1:  j leave
    behind "a backward branch", beqz zero, leave
    behind "jal", j leave
    behind "jalr", jr t0
    behind "ecall", ecall
    behind "an illegal instruction", unimp
    behind "a load fault", lw t0, (zero)
    behind "a misaligned store", sw t0, 1(a3)

    shadow "mret", 0
    la t0, leave
    csrw mepc, t0
    li t0, MPP
    csrs mstatus, t0
    mret
    slot
    slot
    j leave

1:  slot
    slot
    j leave
    shadow "a backward branch not taken", 0
    bnez zero, 1b
    j leave

    shadow "its own trap, with the extension off", 0
    csrwi CSR_MXSTATE, MXSTATE_OFF
    slot
    j leave

    shadow "a branch to it", 1
    beqz zero, 1f
1:  slot
    j leave

    shadow "an ecall that returns to it", 1
    ecall
    slot
    j leave

.irp name, slots, shadows
    list \name
    .word 0
    .popsection
.endr
