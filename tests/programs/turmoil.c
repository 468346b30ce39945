/* Flows send at random on all edges while hart 0 revokes, grants and seals. Whatever the timing,
 * each accepted word comes once and in order, hops are exact, and the ledger agrees. */

#include <messaging.h>

#include <checks/check.h>

#define CODE(name) XPDAIS_CODE_##name

enum { FIRST = 1, MAX_HOPS = 5, ROOTS = 12 };

static uint32_t all_sent, all_received;

struct state {
    uint32_t random, stamp; /* the hop count that the next send must carry */
    uint32_t sent[HARTS], received[HARTS];
};

static uint32_t below(struct state *s, uint32_t bound) {
    s->random = s->random * 1664525 + 1013904223;
    return (s->random >> 16) * bound >> 16;
}

static void dawdle(struct state *s, uint32_t most) {
    for (uint32_t n = below(s, most); opaque(n); n--) {}
}

static unsigned any_flow(struct state *s) { return FIRST + below(s, HARTS - FIRST); }

/* A word is its number on the edge, and its hop count. */
static void hold(struct state *s, unsigned source, uint32_t word) {
    CHECK(word >> 8, s->received[source]++);
    if ((word & 0xff) >= s->stamp) s->stamp = (word & 0xff) + 1;
}

static void emit(struct state *s, msg_flow *flow, msg_edge *edges) {
    unsigned target = any_flow(s), count = 1;
    uint32_t words[MSG_BATCH], word;
    for (unsigned n = 0; n < MSG_BATCH; n++) words[n] = (s->sent[target] + n) << 8 | s->stamp;

    msg_code code;
    if (below(s, 3)) count = !(code = msg_send(flow, &edges[target], words[0]));
    else code = msg_send_batch(flow, &edges[target], words, &count);
    s->sent[target] += count;

    if (count || code == CODE(HOP_BUDGET_EXCEEDED)) CHECK(s->stamp < MAX_HOPS, count != 0);
    if (code == CODE(EPOCH_SEALED)) CHECK(s->stamp, 0);
    if (code == CODE(MAILBOX_FULL)) {
        CHECK(msg_keep(flow, &word), MSG_OK);
        hold(s, msg_source(flow), word);
    }
}

static void work(struct state *s) {
    msg_flow flow = msg_join();
    msg_edge edges[HARTS];
    for (unsigned target = FIRST; target < HARTS; target++)
        edges[target] = msg_edge_to(&flow, target);
    for (unsigned n = below(s, ROOTS); n; n--) emit(s, &flow, edges);

    for (;;) {
        uint32_t word;
        msg_code code = msg_recv(&flow, &word);
        s->stamp = 0;
        if (code == CODE(EPOCH_QUIESCENT)) break;
        if (code != CODE(NO_SENDER)) CHECK(code, MSG_OK), hold(s, msg_source(&flow), word);
        for (unsigned n = below(s, 3); n; n--) dawdle(s, 6), emit(s, &flow, edges);
    }
    for (unsigned other = FIRST; other < HARTS; other++) {
        __atomic_fetch_add(&all_sent, s->sent[other], __ATOMIC_RELAXED);
        __atomic_fetch_add(&all_received, s->received[other], __ATOMIC_RELAXED);
    }
}

static void meddle(struct state *s) {
    for (unsigned n = below(s, 10); n; n--) {
        dawdle(s, 200);
        unsigned action = below(s, 4), source = any_flow(s), target = any_flow(s);
        if (action == 0) msg_revoke(source, target);
        else if (action == 1) msg_admit(source, target);
        else if (action == 2) msg_grant(source, below(s, 40));
        else msg_spent();
    }
    CHECK(msg_seal(), MSG_OK);
    CHECK(msg_quiesce(), MSG_OK);
}

int main(void) {
    for (uint32_t epoch = 0; epoch < EPOCHS; epoch++) {
        struct state s = {.random = ((SEED + epoch) * HARTS + hart_id()) * 0x9e3779b1};
        uint32_t credit = 1 + below(&s, 300);
        if (hart_id() == 0) {
            CHECK(msg_begin(credit, MAX_HOPS), MSG_OK);
            for (unsigned n = 0; n < HARTS * HARTS / 2; n++) msg_admit(any_flow(&s), any_flow(&s));
            all_sent = all_received = 0;
        }
        barrier();
        if (hart_id() == 0) meddle(&s);
        else work(&s);
        barrier();
        if (hart_id() == 0) {
            CHECK(all_received, all_sent);
            CHECK(msg_spent(), all_sent);
            CHECK(all_sent <= credit, 1);
        }
    }
    return 0;
}
