/* The scheduler: one queue for all harts, and what a switch and a death mean for Xpdais. */

#include "kernel.h"

enum { PC = 0, RA = 1, SP = 2, GP = 3, A0 = 10, A1 = 11, A7 = 17 };
enum { USER_ECALL = 8, TIMER_INTERRUPT = 0x80000007, MTIE = 1 << 7 };
enum { PMP_R = 1, PMP_W = 2, PMP_X = 4, PMP_NAPOT = 3 << 3 };

extern char __code_base[], __data_base[];
void run_user(uint32_t x[32]), return_from_flow(void);

struct task tasks[FLOWS];
_Alignas(PAGE_BYTES) char pages[FLOWS][PAGE_BYTES];
_Alignas(BOARD_BYTES) uint32_t board_memory[BOARD_BYTES / 4];

/* ---- The queue */

static uint32_t lock, living, rooting;
static volatile uint32_t tickets; /* idle harts sleep on it */

static void acquire(void) {
    while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) {}
}

static void release(void) { __atomic_store_n(&lock, 0, __ATOMIC_RELEASE); }

static void put_back(struct task *task, int state) {
    acquire();
    task->state = state;
    task->ticket = tickets++;
    living -= state != READY;
    release();
}

/* The task that has waited longest, or none once all have ended. */
static struct task *take(void) {
    for (;;) {
        acquire();
        struct task *next = 0;
        for (struct task *it = tasks; it < tasks + FLOWS; it++) {
            if (it->state != READY || (it->must_move && it->hart == hart_id())) continue;
            if (!next || it->ticket < next->ticket) next = it;
        }
        if (next) next->state = RUNNING;
        uint32_t seen = tickets, ended = !living;
        release();
        if (next || ended) return next;
        sleep_while_equal(&tickets, seen);
    }
}

void spawn(unsigned flow, program *entry) {
    struct task *task = &tasks[flow];
    task->x[PC] = (uintptr_t)entry, task->x[RA] = (uintptr_t)return_from_flow;
    task->x[A0] = flow, task->x[A1] = (uintptr_t)pages[flow];
    task->x[SP] = (uintptr_t)pages[flow] + PAGE_BYTES;
    __asm__("mv %0, gp" : "=r"(task->x[GP])); /* the linker may reach the board through it */
    task->may_root = 1;
    living++, rooting++;
    xpdais_bind(flow), xpdais_join(EPOCH);
    put_back(task, READY);
}

/* ---- Switching */

static uint32_t napot(void *base, uint32_t bytes) { return ((uintptr_t)base + bytes / 2 - 1) >> 2; }

static void fence_in(unsigned flow) {
    enum { CODE = PMP_NAPOT | PMP_R | PMP_X, DATA = PMP_NAPOT | PMP_R | PMP_W };
    csr_write(pmpaddr0, napot(__code_base, __data_base - __code_base));
    csr_write(pmpaddr1, napot(pages[flow], PAGE_BYTES));
    csr_write(pmpaddr2, napot(board_memory, BOARD_BYTES));
    csr_write(pmpcfg0, CODE | DATA << 8 | DATA << 16);
}

static void switch_in(struct task *task) {
    task->moves += task->hart != hart_id();
    task->hart = hart_id(), task->must_move = 0;
    fence_in(task - tasks);

    /* Its mailbox, permits and held messages come with it, from whichever hart had them. */
    xpdais_bind(task - tasks);
    xpdais_swap_xstatus(task->xstatus);
    xpdais_swap_xpatience(task->xpatience);
    csr_write(CSR_MXSTATE, MXSTATE_CLEAN); /* last, as each of those made it Dirty */
}

static void switch_out(struct task *task) {
    int dirty = csr_read(CSR_MXSTATE) == MXSTATE_DIRTY;
    if (dirty) task->xstatus = xpdais_read_xstatus();
    if (dirty) task->xpatience = xpdais_read_xpatience();
    task->dirty_switches += dirty, task->clean_switches += !dirty;
}

static void start_quantum(void) {
    volatile uint32_t *mtimecmp = (void *)CLINT_MTIMECMP(hart_id());
    uint32_t high, low;
    do high = csr_read(timeh), low = csr_read(time); while (high != csr_read(timeh));
    uint64_t end = ((uint64_t)high << 32 | low) + QUANTUM_CYCLES;
    mtimecmp[0] = end, mtimecmp[1] = end >> 32;
}

/* ---- Traps */

static void no_more_roots(struct task *task) {
    if (task->may_root && !__atomic_sub_fetch(&rooting, 1, __ATOMIC_ACQ_REL)) xpdais_seal(EPOCH);
    task->may_root = 0;
}

/* Gives the task's next state. */
static int serve(struct task *task) {
    uint32_t cause = csr_read(mcause), call = task->x[A7];
    if (cause == TIMER_INTERRUPT) {
        task->preemptions++; /* a waiting instruction was withdrawn, and will simply run again */
        return READY;
    }
    if (cause == USER_ECALL && (call == NO_MORE_ROOTS || call == MOVE)) {
        if (call == NO_MORE_ROOTS) no_more_roots(task);
        task->must_move = call == MOVE && HARTS > 1;
        task->x[PC] += 4;
        return READY;
    }

    /* Whatever it still holds would keep the epoch from draining. */
    xpdais_close(task - tasks);
    no_more_roots(task);
    task->exit_code = task->x[A0], task->cause = cause, task->value = csr_read(mtval);
    return cause == USER_ECALL && call == EXIT ? EXITED : KILLED;
}

void schedule(void) {
    for (struct task *task; (task = take());) {
        switch_in(task);
        start_quantum();
        csr_set(mie, MTIE); /* mstatus.MIE stays clear, so only U-mode is interrupted */
        run_user(task->x);
        csr_clear(mie, MTIE);
        switch_out(task);
        put_back(task, serve(task));
    }
}
