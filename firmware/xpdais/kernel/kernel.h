/* A preemptive kernel: it runs U-mode flows on any number of harts, all in one epoch. */

#pragma once

#include <pdais.h>
#include <xpdais.h>

enum { FLOWS = 8, EPOCH = 0, QUANTUM_CYCLES = 500, PAGE_BYTES = 1024, BOARD_BYTES = 64 };

/* ---- For flows. PMP leaves each the code, its own page and the board: no other variable. */

/* `page` is the bottom of the flow's page, and its stack is at the top. */
typedef uint32_t program(unsigned self, void *page);

extern uint32_t board_memory[BOARD_BYTES / 4];

enum call {
    EXIT,          /* made by returning from the program */
    NO_MORE_ROOTS, /* once every flow has said this or ended, the kernel seals the epoch */
    MOVE,          /* go on, but on another hart */
};

static inline void call_kernel(enum call call) {
    register uint32_t a7 __asm__("a7") = call;
    __asm__ volatile("ecall" : : "r"(a7) : "memory");
}

/* ---- For M-mode */

struct task {
    uint32_t x[32]; /* the registers, with the pc in place of x0 */
    uint32_t xstatus, xpatience;

    enum { UNUSED, READY, RUNNING, EXITED, KILLED } state;
    uint32_t exit_code;    /* once EXITED */
    uint32_t cause, value; /* once KILLED: mcause and mtval */

    uint32_t ticket; /* its place in the queue */
    unsigned hart;   /* where it last ran */
    int must_move, may_root;
    unsigned moves, preemptions, dirty_switches, clean_switches;
};

extern struct task tasks[FLOWS];
extern char pages[FLOWS][PAGE_BYTES];

/* The flow and the epoch must be open. */
void spawn(unsigned flow, program *entry);
/* Every hart calls it. It returns when all flows have ended. */
void schedule(void);
