/* The flows that behave: a ring of workers whose mailboxes all fill, and a sleeper. */

#include "flows.h"

/* A message of level n > 0 causes two of level n - 1. It carries its number on the edge too. */
struct worker {
    struct tally tally;
    unsigned next, spilt, disorder;
    uint8_t spill[WORKERS << LEVELS];
};

static uint32_t message(const struct worker *w, unsigned level) {
    return w->tally.sent << 8 | level;
}

static void accept(struct worker *w, uint32_t word) {
    if (word == NOTHING) return; /* even a full mailbox may have none: permits take slots too */
    if ((xpdais_read_xcontext() & 0xff) == FLOODER) { /* hardware's stamp: it cannot be forged */
        w->tally.flood++;
        return;
    }
    w->disorder += word >> 8 != w->tally.received++;
    if (word & 0xff) w->spill[w->spilt++] = word;
}

/* Where every sender would sleep for ever, a send gives up, and the sender makes room. */
static uint32_t forward(struct worker *w, unsigned level) {
    uint32_t code;
    while ((code = xpdais_send(w->next, message(w, level))) == XPDAIS_CODE_MAILBOX_FULL) {
        w->tally.gave_up++;
        accept(w, xpdais_keep_poll(NOTHING));
    }
    w->tally.sent++;
    return code;
}

uint32_t worker(unsigned self, void *page) {
    struct worker *w = page;
    w->next = (self + 1) % WORKERS;

    /* Nobody receives until the whole ring is full, so each worker moves with messages pending. */
    while (xpdais_send_poll(w->next, message(w, 0)) == XPDAIS_CODE_OK) w->tally.sent++;
    w->tally.fillers = w->tally.sent;
    __atomic_fetch_add(&BOARD->full_mailboxes, 1, __ATOMIC_ACQ_REL);
    while (BOARD->full_mailboxes < WORKERS) {}
    call_kernel(MOVE);

    EXPECT(forward(w, LEVELS) == XPDAIS_CODE_OK);
    call_kernel(NO_MORE_ROOTS);

    for (;;) {
        /* `recv` would acknowledge the spilt messages, so their consequences are sent first. */
        while (w->spilt) {
            unsigned level = w->spill[--w->spilt];
            for (int n = 0; n < 2; n++) EXPECT(forward(w, level - 1) == XPDAIS_CODE_OK);
        }
        xpdais_swap_xstatus(0);
        uint32_t word = xpdais_recv(NOTHING), code = xpdais_read_xstatus() & 0xff;
        if (code == XPDAIS_CODE_EPOCH_QUIESCENT) break;
        EXPECT(code == (word == NOTHING ? XPDAIS_CODE_ACKNOWLEDGED : XPDAIS_CODE_OK));
        accept(w, word);
    }
    EXPECT(!w->disorder);
    return 0;
}

/* Computes for several quanta, then waits for several in vain. Its CSRs must outlast them all. */
uint32_t sleeper(unsigned self, void *page) {
    enum { COUNT = 42 << 8 };
    xpdais_swap_xstatus(COUNT);
    xpdais_swap_xpatience(4 * QUANTUM_CYCLES);
    for (uint32_t n = 0; n < QUANTUM_CYCLES; n = opaque(n + 1)) {}
    EXPECT(xpdais_recv(NOTHING) == NOTHING);
    EXPECT(xpdais_read_xstatus() == (COUNT | XPDAIS_CODE_MAILBOX_EMPTY));
    return 0;
}
