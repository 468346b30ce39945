/* What every variant of the messaging API must do. Expected codes are the reference VM's. */

#include <messaging.h>

#include <checks/check.h>

#define CODE(name) XPDAIS_CODE_##name
#define OK(call) CHECK(call, MSG_OK)

static uint32_t total, counts[HARTS];

static void guards(void) {
    uint32_t word;
    CHECK(msg_seal(), CODE(STALE_EPOCH_OR_EDGE));
    CHECK(msg_admit(0, 0), CODE(NO_SUCH_FLOW));
    OK(msg_begin(6, 2));
    CHECK(msg_begin(6, 2), CODE(ALREADY_OPEN));
    CHECK(msg_admit(0, 40), CODE(NO_SUCH_FLOW));
    CHECK(msg_revoke(0, 0), CODE(STALE_EPOCH_OR_EDGE));
    CHECK(msg_quiesce(), CODE(NOT_SEALED));

    msg_flow flow = msg_join();
    msg_edge self = msg_edge_to(&flow, 0), nowhere = msg_edge_to(&flow, 40);
    CHECK(msg_send(&flow, &self, 1), CODE(STALE_EPOCH_OR_EDGE));
    CHECK(msg_recv(&flow, &word), CODE(NO_SENDER));
    OK(msg_admit(0, 0));
    CHECK(msg_send(&flow, &nowhere, 1), CODE(STALE_EPOCH_OR_EDGE));
    CHECK(msg_keep(&flow, &word), CODE(MAILBOX_EMPTY));

    self = msg_edge_to(&flow, 0);
    OK(msg_send(&flow, &self, 0x9e3779b9)); /* the sentinel of `opcode` is a payload too */
    OK(msg_recv(&flow, &word));
    CHECK(word, 0x9e3779b9);
    OK(msg_send(&flow, &self, 2));
    OK(msg_recv(&flow, &word));
    CHECK(msg_send(&flow, &self, 3), CODE(HOP_BUDGET_EXCEEDED));
    msg_ack(&flow);

    OK(msg_grant(0, 1));
    OK(msg_send(&flow, &self, 4));
    CHECK(msg_send(&flow, &self, 5), CODE(SHARE_EXCEEDED));
    OK(msg_grant(0, 100));
    OK(msg_send(&flow, &self, 6));
    OK(msg_revoke(0, 0));
    CHECK(msg_send(&flow, &self, 7), CODE(STALE_EPOCH_OR_EDGE));
    OK(msg_admit(0, 0));

    OK(msg_seal());
    CHECK(msg_send(&flow, &self, 8), CODE(EPOCH_SEALED));
    OK(msg_recv(&flow, &word));
    CHECK(word, 4);
    uint32_t batch[MSG_BATCH] = {9, 10, 11, 12};
    unsigned count;
    CHECK(msg_send_batch(&flow, &self, batch, &count), CODE(NO_CREDIT)); /* caused, so not refused */
    CHECK(count, 2);
    CHECK(msg_recv_batch(&flow, batch, &count), CODE(EPOCH_QUIESCENT));
    CHECK(count, 3);
    CHECK(batch[0] * 10000 + batch[1] * 100 + batch[2], 60910);
    OK(msg_quiesce());
    CHECK(msg_spent(), 6);
    OK(msg_revoke(0, 0));
}

/* Senders race for the credit: every last one is spent, none twice, and each edge keeps order. */
static void fan_in(unsigned self) {
    enum { CREDIT = 501 };
    if (self == 0) {
        OK(msg_begin(CREDIT, 1));
        for (unsigned source = 1; source < HARTS; source++) OK(msg_admit(source, 0));
    }
    barrier();
    msg_flow flow = msg_join();
    if (self == 0) {
        for (uint32_t n = 0, word; n < CREDIT; n++) {
            OK(msg_recv(&flow, &word));
            CHECK(word, counts[msg_source(&flow)]++);
        }
        msg_ack(&flow);
        for (unsigned source = 1; source < HARTS && FAIR; source++)
            CHECK(counts[source] > CREDIT / 4 / HARTS, 1);
    } else {
        msg_edge edge = msg_edge_to(&flow, 0);
        msg_code code = MSG_OK;
        for (uint32_t sent = 0; !code;) {
            uint32_t batch[MSG_BATCH] = {sent, sent + 1, sent + 2, sent + 3};
            unsigned count = 1;
            code = sent % 3 ? msg_send(&flow, &edge, sent) : msg_send_batch(&flow, &edge, batch, &count);
            sent += count;
        }
        CHECK(code, CODE(NO_CREDIT));
    }
    barrier();
    if (self == 0) {
        OK(msg_seal());
        OK(msg_quiesce());
        CHECK(msg_spent(), CREDIT);
    }
}

/* Each word n > 0 causes two of n - 1, round a cycle whose mailboxes all fill. Only quiescence
 * tells the flows that the work is done. */
static void diffusion(unsigned self) {
    enum { LEVELS = 8 };
    static uint8_t spills[HARTS][1 << LEVELS];
    if (self == 0) {
        OK(msg_begin(10000, 10000));
        for (unsigned source = 0; source < HARTS; source++) OK(msg_admit(source, (source + 1) % HARTS));
    }
    barrier();
    msg_flow flow = msg_join();
    msg_edge next = msg_edge_to(&flow, (self + 1) % HARTS);
    OK(msg_send(&flow, &next, LEVELS - 1));
    barrier();
    if (self == 0) OK(msg_seal());

    uint8_t *spill = spills[self];
    uint32_t handled = 0, spilt = 0, word, kept;
    msg_code code;
    while (spilt ? (word = spill[--spilt], 1) : !(code = msg_recv(&flow, &word))) {
        handled++;
        for (int copies = word ? 2 : 0; copies;) {
            code = msg_send(&flow, &next, word - 1);
            if (code == MSG_OK) copies--;
            else if (CHECK(code, CODE(MAILBOX_FULL)), !msg_keep(&flow, &kept)) spill[spilt++] = kept;
        }
    }
    CHECK(code, CODE(EPOCH_QUIESCENT));
    __atomic_fetch_add(&total, handled, __ATOMIC_RELAXED);
    barrier();
    if (self == 0) {
        OK(msg_quiesce());
        CHECK(total, HARTS * ((1 << LEVELS) - 1));
        CHECK(msg_spent(), total);
    }
}

int main(void) {
    if (hart_id() == 0) guards();
    fan_in(hart_id());
    diffusion(hart_id());
    return 0;
}
