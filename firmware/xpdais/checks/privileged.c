/* Traps, interrupts, U-mode, PMP, code that writes code, and the rules of access to Xpdais.
 * Expected values are those of the privileged specification. */

#include <xpdais.h>

#include "check.h"

enum { NONE = 99, ILLEGAL = 2, LOAD_FAULT = 5, STORE_FAULT = 7, USER_ECALL = 8 };
enum { MIE = 1 << 3, MPP = 3 << 11, TW = 1 << 21, MSIP = 1 << 3, MTIP = 1 << 7 };

static volatile uint32_t cause = NONE, value, epc, interrupts, timer_period;
static volatile uint32_t *const msip = (void *)CLINT_MSIP(0), *const mtime = (void *)CLINT_MTIME;
static volatile uint32_t *const mtimecmp = (void *)CLINT_MTIMECMP(0);

static void alarm_in(uint32_t cycles) { mtimecmp[0] = *mtime + cycles, mtimecmp[1] = 0; }

/* Notes an exception, skips the instruction, and stays in M-mode. */
__attribute__((interrupt, aligned(4))) static void handler(void) {
    cause = csr_read(mcause), value = csr_read(mtval), epc = csr_read(mepc);
    if ((int)cause < 0) {
        interrupts++;
        *msip = 0;
        if (timer_period) mtimecmp[0] = *mtime + timer_period + interrupts % 13;
        else mtimecmp[1] = -1;
    } else {
        csr_write(mepc, epc + 4);
        csr_set(mstatus, MPP);
    }
}

#define RAISES(expected, statement) \
    do { cause = NONE; statement; CHECK(cause, expected); } while (0)
#define IN_USER_MODE(instruction)                                                          \
    __asm__ volatile("la t0, 1f; csrw mepc, t0; csrc mstatus, %0; mret; 1:" instruction   \
                     "; csrr t0, mscratch" : : "r"(MPP) : "t0", "memory")
/* If the instruction does not trap, the `csrr` after it does. */
#define ALLOWED_TO_USERS(instruction) ({ IN_USER_MODE(instruction); value == 0x340022f3; })

static volatile _Alignas(16) uint32_t secret[8] = {1, 2, 3, 4, 5, 6, 7, 8};
static volatile uint32_t sink;

static void modes_and_memory(void) {
    RAISES(LOAD_FAULT, sink = *(volatile uint32_t *)0x1000);
    CHECK(value, 0x1000);
    RAISES(USER_ECALL, IN_USER_MODE("ecall"));
    CHECK(ALLOWED_TO_USERS("nop"), 1);
    CHECK(ALLOWED_TO_USERS("mret"), 0);
    CHECK(ALLOWED_TO_USERS("rdcycle t0"), 0);
    csr_write(mcounteren, 1);
    CHECK(ALLOWED_TO_USERS("rdcycle t0"), 1);
    CHECK(ALLOWED_TO_USERS("rdinstret t0"), 0);
    csr_set(mstatus, TW);
    CHECK(ALLOWED_TO_USERS("wfi"), 0);
    csr_clear(mstatus, TW);

    /* Words 0 to 3 read-only by NAPOT, 4 and 5 forbidden by TOR, and all else allowed. */
    csr_write(pmpaddr0, (uintptr_t)secret >> 2 | 1);
    csr_write(pmpaddr1, (uintptr_t)&secret[4] >> 2);
    csr_write(pmpaddr2, (uintptr_t)&secret[6] >> 2);
    csr_write(pmpaddr3, -1);
    csr_write(pmpcfg0, 0x1f080019);
#define TOUCH(instruction, word) "la t0, %1 + 4 * " #word "; " instruction " t0, (t0)"
#define USER_ACCESS(instruction, word)                                                          \
    __asm__ volatile("la t0, 1f; csrw mepc, t0; csrc mstatus, %0; mret; 1:" TOUCH(instruction, word) \
                     "; csrr t0, mscratch" : : "r"(MPP), "i"(secret) : "t0", "memory")
    RAISES(ILLEGAL, USER_ACCESS("lw", 3));
    RAISES(STORE_FAULT, USER_ACCESS("sw", 3));
    RAISES(LOAD_FAULT, USER_ACCESS("lw", 4));
    RAISES(LOAD_FAULT, USER_ACCESS("lw", 5));
    RAISES(ILLEGAL, USER_ACCESS("sw", 6));
    CHECK(secret[3], 4);
    RAISES(NONE, secret[3] = 0); /* M-mode is exempt, until the region is locked */
    csr_set(pmpcfg0, 0x80);
    RAISES(STORE_FAULT, secret[0] = 0);
    csr_write(pmpaddr0, 0);
    CHECK(csr_read(pmpaddr0), (uintptr_t)secret >> 2 | 1);
}

static void sleep_and_interrupts(void) {
    csr_clear(mstatus, MIE);
    csr_write(mie, MSIP | MTIP);
    alarm_in(20000); /* longer than the simulators wait before they call it a deadlock */
    RAISES(NONE, __asm__ volatile("wfi")); /* wakes, but takes no trap */
    CHECK(csr_read(mip), MTIP);
    *msip = 1;
    RAISES(0x80000003, (csr_read(mip), sink = 0, csr_set(mstatus, MIE))); /* software goes first */

    alarm_in(300);
    RAISES(0x80000007, __asm__ volatile("wfi"));
    CHECK(*(uint32_t *)(epc - 4), 0x10500073);
    watch(&sink);
    RAISES(NONE, __asm__ volatile("wrs.sto"));
}

__attribute__((naked, noinline)) static int patched(void) { __asm__("li a0, 1; ret"); }

static void self_modifying_code(void) {
    CHECK(opaque(patched()), 1);
    __atomic_fetch_add((volatile uint32_t *)patched, 6 << 20, __ATOMIC_RELAXED);
    __asm__ volatile("fence.i" ::: "memory");
    CHECK(((int (*)(void))opaque((uintptr_t)patched))(), 7);
}

static void extension_access(void) {
    CHECK(csr_read(mstatus) >> 15 & 3, 1);
    xpdais_read_xstatus();
    CHECK(csr_read(0x7c0), 1);
    xpdais_ack();
    CHECK(csr_read(mstatus) & 0x80018000, 0x80018000);

    CHECK(ALLOWED_TO_USERS(".insn r 0x0b, 2, 0, t0, x0, x0"), 1); /* ack */
    CHECK(ALLOWED_TO_USERS("csrw 0x810, x0"), 1);
    CHECK(ALLOWED_TO_USERS(".insn r 0x0b, 7, 0, t0, x0, x0"), 0); /* open */
    CHECK(ALLOWED_TO_USERS("csrr t0, 0x7c0"), 0);
    RAISES(ILLEGAL, __asm__ volatile("csrw 0xcc0, x0"));
    RAISES(ILLEGAL, __asm__ volatile(".insn r 0x0b, 2, 0, x0, x1, x0")); /* a reserved field */
    RAISES(ILLEGAL, __asm__ volatile(".insn r 0x0b, 4, 0, x0, x0, x0"));
    csr_write(0x7c0, 0);
    RAISES(ILLEGAL, xpdais_open(0));
    RAISES(ILLEGAL, xpdais_read_xstatus());
    csr_write(0x7c0, 2);
    CHECK(xpdais_open(0), XPDAIS_CODE_OK); /* so neither refused `open` had any effect */
}

static void effects_happen_once(void) {
    enum { ROUNDS = 1000 }; /* within the life of one permit slot */
    xpdais_bind(0), xpdais_admit(0, 0), xpdais_begin(10000, 1), xpdais_join(0);

    xpdais_swap_xpatience(9000);
    CHECK(xpdais_recv(5), 5);
    CHECK(xpdais_swap_xstatus(0), XPDAIS_CODE_MAILBOX_EMPTY);
    CHECK(xpdais_swap_xpatience(0), 1);

    timer_period = 30, interrupts = 0;
    alarm_in(30);
    for (uint32_t n = 1; n <= ROUNDS; n++) {
        /* A send in the shadow of a taken branch. */
        __asm__ volatile("beqz zero, 1f; .insn r 0x0b, 0, 0, x0, x0, x0; 1:");
        xpdais_send(0, n);
        xpdais_spend(xpdais_reserve(0, 0), opaque(3 * n) / opaque(3));
        CHECK(xpdais_sink(0) + xpdais_sink(0), 2 * n);
    }
    csr_clear(mstatus, MIE);
    CHECK(interrupts > ROUNDS / 4, 1);
    CHECK(xpdais_ledger(0, XPDAIS_LEDGER_SPENT), 2 * ROUNDS);
    CHECK(xpdais_ledger(0, XPDAIS_LEDGER_UNSPENT), 10000 - 2 * ROUNDS);
}

int main(void) {
    if (hart_id()) return 0;
    csr_write(mtvec, handler);
    extension_access();
    modes_and_memory();
    self_modifying_code();
    sleep_and_interrupts();
    effects_happen_once();
    return 0;
}
