/* Two flows pass one word back and forth, each changing it. Nothing can be batched. */

#include "workload.h"

enum { PING, PONG, MESSAGES = 2 * ROUNDS };

APART uint32_t ping(void) {
    msg_flow flow = msg_join();
    msg_edge edge = msg_edge_to(&flow, PONG);
    uint32_t word = opaque(SEED), step = opaque(STEP);
    barrier();

    region_begin();
    UNROLLED(UNROLL) for (uint32_t round = ROUNDS; round; round--) {
        MUST(msg_send(&flow, &edge, word));
        MUST(msg_recv(&flow, &word));
        word += step;
    }
    msg_ack(&flow);
    region_end();
    return word;
}

APART void pong(void) {
    msg_flow flow = msg_join();
    msg_edge edge = msg_edge_to(&flow, PING);
    uint32_t mask = opaque(SEED);
    barrier();

    UNROLLED(UNROLL) for (uint32_t round = ROUNDS, word; round; round--) {
        MUST(msg_recv(&flow, &word));
        MUST(msg_send(&flow, &edge, word ^ mask));
    }
    msg_ack(&flow);
}

int main(void) {
    if (hart_id() == PING) {
        MUST(msg_begin(2 * MESSAGES, MESSAGES));
        MUST(msg_admit(PING, PONG));
        MUST(msg_admit(PONG, PING));
    }
    barrier();
    if (hart_id() != PING) return hart_id() == PONG ? pong() : barrier(), 0;

    uint32_t word = ping(), expected = SEED;
    for (uint32_t round = ROUNDS; round; round--) expected = (expected ^ SEED) + STEP;
    return conclude(MESSAGES, word, expected);
}
