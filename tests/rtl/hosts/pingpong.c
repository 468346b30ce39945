/* Two harts pass a word back and forth, each changing it, and check the word and the ledger.
 * Hart 0 reports the cycles taken, hart 1 the last word that it sent. */

#ifdef XPDAIS_WINDOW
#include <xpdais_mmio.h>
#else
#include <xpdais.h>
#endif

#include "board.h"

#define CHECK(condition) if (!(condition)) return __LINE__

enum { EPOCH = 0, CREDIT = 1000, HOPS = 4, NOTHING = -1, SERVE = 1 };

static uint32_t ping(uint32_t word) { return word + 0x12345; }
static uint32_t pong(uint32_t word) { return word ^ word << 1; }

static int serve(void) {
    CHECK(!xpdais_open(0) && !xpdais_open(1) && !xpdais_admit(0, 1) && !xpdais_admit(1, 0));
    CHECK(!xpdais_begin(EPOCH << 28 | CREDIT, HOPS) && !xpdais_bind(0) && !xpdais_join(EPOCH));

    /* Refusals come back, and so do operands of all 32 bits. */
    CHECK(xpdais_send(0x10001, 0) == XPDAIS_CODE_STALE_EPOCH_OR_EDGE);
    CHECK(xpdais_sink_poll(0x9e3779b9) == 0x9e3779b9 && xpdais_sink_poll(NOTHING) == NOTHING);
#ifndef CFU
    CHECK(xpdais_swap_xstatus(0x500) == XPDAIS_CODE_STALE_EPOCH_OR_EDGE);
    CHECK(xpdais_read_xstatus() == 0x500 && xpdais_read_xstatus() == 0x500);
#endif
#ifndef XPDAIS_WINDOW
    /* A send in the shadow of a taken branch would show in the ledger. */
    __asm__ volatile("bnez %0, 1f; .insn r 0x0b, 0, 0, x0, %0, %0; 1:" : : "r"(1));
#endif
#ifdef RESERVED
    __asm__ volatile(".insn r 0x0b, 6, 0x7f, x0, x0, x0");
#endif

    /* The other hart waits meanwhile, for longer than PCPI lets an instruction go unclaimed. */
    for (uint32_t start = BOARD_CYCLE; BOARD_CYCLE - start < 200;) continue;

    uint32_t word = SERVE, expected = SERVE, start = BOARD_CYCLE;
    for (int round = 0; round < ROUNDS; round++) {
        xpdais_send(1, ping(word));
        word = xpdais_sink(NOTHING);
    }
    BOARD_REPORT = BOARD_CYCLE - start;

    for (int round = 0; round < ROUNDS; round++) expected = pong(ping(expected));
    CHECK(word == expected);
    CHECK(xpdais_ledger(EPOCH, XPDAIS_LEDGER_SPENT) == 2 * ROUNDS);
    CHECK(!xpdais_seal(EPOCH) && !xpdais_quiesce(EPOCH));
    return 0;
}

static int answer(void) {
    while (xpdais_bind(1) || xpdais_join(EPOCH)) continue;
    uint32_t word;
    for (int round = 0; round < ROUNDS; round++) xpdais_send(0, word = pong(xpdais_sink(NOTHING)));
    BOARD_REPORT = word;
    return 0;
}

void play(void) { BOARD_EXIT = BOARD_HART_ID ? answer() : serve(); }
