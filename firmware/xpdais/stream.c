/* One flow sends a sequence to another, which sums it. Batching is free to help. */

#include "workload.h"

enum { CONSUMER, PRODUCER, BATCHES = WORDS / MSG_BATCH };
_Static_assert(WORDS % MSG_BATCH == 0, "WORDS must be a whole number of batches");

APART void produce(void) {
    msg_flow flow = msg_join();
    msg_edge edge = msg_edge_to(&flow, CONSUMER);
    uint32_t word = 0, step = opaque(STEP), words[MSG_BATCH];
    unsigned count;
    barrier();

    region_begin();
    for (uint32_t batch = BATCHES; batch; batch--) {
        MSG_UNROLLED for (unsigned n = 0; n < MSG_BATCH; n++) words[n] = word = opaque(word + step);
        MUST(msg_send_batch(&flow, &edge, words, &count));
    }
}

APART uint32_t consume(void) {
    msg_flow flow = msg_join();
    uint32_t sum = 0, words[MSG_BATCH];
    unsigned count;
    barrier();

    for (uint32_t batch = BATCHES; batch; batch--) {
        MUST(msg_recv_batch(&flow, words, &count));
        MSG_UNROLLED for (unsigned n = 0; n < MSG_BATCH; n++) sum += words[n];
    }
    sum = opaque(sum);
    region_end();
    return sum;
}

int main(void) {
    if (hart_id() == CONSUMER) {
        MUST(msg_begin(2 * WORDS, 1));
        MUST(msg_admit(PRODUCER, CONSUMER));
    }
    barrier();
    if (hart_id() != CONSUMER) return hart_id() == PRODUCER ? produce() : barrier(), 0;

    return conclude(WORDS, consume(), (uint32_t)((uint64_t)WORDS * (WORDS + 1) / 2 * STEP));
}
