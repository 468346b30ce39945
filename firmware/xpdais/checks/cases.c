/* The cases: every instruction and CSR, and each way in which a wait can end. */

#include "cases.h"

#include <xpdais.h>

#define CODE(name) XPDAIS_CODE_##name

enum { SELF, PEER, SPARE, CREDIT = 200, HOPS = 9, PATIENCE = 12, SENTINEL = 0xbad };
enum { COUNTED = 1 << 8, HANDLE = 1 << 16 /* the first after a reset: flow 0, slot 0 */ };

static uint32_t share_at_start;

void set_scene(const struct test_case *it) {
    xpdais_close(SELF), xpdais_close(PEER), xpdais_close(SPARE);
    for (unsigned epoch = 0; epoch < 2; epoch++) xpdais_seal(epoch), xpdais_quiesce_poll(epoch);
    xpdais_reset();

    xpdais_open(SELF), xpdais_open(PEER);
    xpdais_admit(SELF, PEER), xpdais_admit(PEER, SELF);
    xpdais_begin(CREDIT, HOPS);
    xpdais_bind(SELF), xpdais_join(0);
    xpdais_swap_xpatience(it->expires ? PATIENCE : 0);
    if (it->arrange) it->arrange();
    share_at_start = xpdais_ledger(0, XPDAIS_LEDGER_SHARE);
    xpdais_swap_xstatus(STATUS);
}

/* ---- Arrangements */

static void fill_peer(void) {
    while (xpdais_send_poll(PEER, 0) == CODE(OK)) {}
}

static void hold_1_queue_2_3(void) {
    xpdais_admit(SELF, SELF);
    for (uint32_t word = 1; word <= 3; word++) xpdais_send(SELF, word);
    xpdais_recv(SENTINEL);
}

static void second_epoch(void) { xpdais_begin(1 << 28 | CREDIT, HOPS); }
static void permit(void) { xpdais_reserve(PEER, 0); }
static void no_edge(void) { xpdais_revoke(SELF, PEER); }
static void sealed(void) { xpdais_seal(0); }
static void draining(void) { xpdais_send(PEER, 0), sealed(); }
static void old_permit(void) { permit(), xpdais_cancel(HANDLE), sealed(), xpdais_quiesce(0); }
static void patient(void) { xpdais_swap_xpatience(PATIENCE); }

static void peer_sinks(void) { xpdais_bind(PEER), xpdais_sink(SENTINEL); }
static void peer_sends_5(void) { xpdais_bind(PEER), xpdais_join(0), xpdais_send(SELF, 5); }

/* ---- Observations, a hexadecimal digit for each fact */

static uint32_t mail(unsigned flow) {
    uint32_t digits = 0;
    xpdais_bind(flow);
    for (uint32_t word; (word = xpdais_keep_poll(SENTINEL)) != SENTINEL;)
        digits = digits << 4 | word;
    return digits;
}

/* The peer's mail, and the credit that has left this flow's share. */
static uint32_t outbox(void) {
    uint32_t drawn = share_at_start - xpdais_ledger(0, XPDAIS_LEDGER_SHARE);
    return mail(PEER) << 4 | drawn;
}

/* This flow's mail, and its next hop stamp: 1 if it holds a message. */
static uint32_t inbox(void) {
    uint32_t stamp = xpdais_read_xcontext() >> 16;
    return mail(SELF) << 4 | stamp;
}

/* The peer's mail, and the credit reserved, spent and burned. */
static uint32_t permits(void) {
    uint32_t digits = mail(PEER);
    for (unsigned item = XPDAIS_LEDGER_RESERVED; item <= XPDAIS_LEDGER_BURNED; item++)
        digits = digits << 4 | xpdais_ledger(0, item);
    return digits;
}

/* The states of epochs 1 and 0. */
static uint32_t epochs(void) {
    return xpdais_ledger(1, XPDAIS_LEDGER_STATE) << 4 | xpdais_ledger(0, XPDAIS_LEDGER_STATE);
}

static uint32_t current_epoch(void) { return xpdais_read_xcontext() >> 8 & 0x7f; }
static uint32_t try_send(void) { return xpdais_send_poll(PEER, 0); }
static uint32_t try_spare(void) { return xpdais_admit(SPARE, SPARE); }
static uint32_t try_handle(void) { return xpdais_query(HANDLE); }
static uint32_t patience(void) { return xpdais_read_xpatience(); }

/* ---- The table */

#define SENDS(name) {name, PEER, 7, CODE(OK), 0, outbox, 0x00, 0x71, COUNTED}
#define SEND_WAITS(name)                                                               \
    {name, PEER, 7, CODE(OK), fill_peer, outbox, 0x00, 0x71, COUNTED, peer_sinks},     \
    {name, PEER, 7, CODE(MAILBOX_FULL), fill_peer, outbox, 0, 0, CODE(MAILBOX_FULL), .expires = 1}

#define RECEIVES(name, holds) \
    {name, SENTINEL, 0, 2, hold_1_queue_2_3, inbox, 0x231, 0x30 | holds, COUNTED}
#define RECEIVE_WAITS(name, holds)                                        \
    {name, SENTINEL, 0, 5, 0, inbox, 0x50, holds, COUNTED, peer_sends_5}, \
    {name, SENTINEL, 0, SENTINEL, 0, inbox, 0, 0, CODE(MAILBOX_EMPTY), .expires = 1}

#define STOPS_SENDS(name, rs1, rs2, code) {name, rs1, rs2, CODE(OK), 0, try_send, CODE(OK), code}

const struct test_case cases[] = {
    SENDS("send"), SEND_WAITS("send"),
    SENDS("send_poll"),
    SENDS("send_chain"), SEND_WAITS("send_chain"),

    RECEIVES("recv", 1), RECEIVE_WAITS("recv", 1),
    RECEIVES("recv_poll", 1),
    RECEIVES("sink", 0), RECEIVE_WAITS("sink", 0),
    RECEIVES("sink_poll", 0),
    RECEIVES("sink_chain", 0), RECEIVE_WAITS("sink_chain", 0),
    RECEIVES("keep_poll", 1),

    /* name, rs1, rs2, rd, arrange, observe, before, after, status */
    {"ack", 0, 0, CODE(OK), hold_1_queue_2_3, inbox, 0x231, 0x230},
    {"join", 1, 0, CODE(OK), second_epoch, current_epoch, 0, 1},
    {"transfer", PEER, 3, CODE(OK), 0, outbox, 0x00, 0x03},
    {"ledger", 0, XPDAIS_LEDGER_UNSPENT, CREDIT, 0, permits, 0, 0},

    {"reserve", PEER, 0, HANDLE, 0, permits, 0x0000, 0x0100},
    {"spend", HANDLE, 7, CODE(OK), permit, permits, 0x0100, 0x7010},
    {"cancel", HANDLE, 0, CODE(OK), permit, permits, 0x0100, 0x0001},
    {"query", HANDLE, 0, XPDAIS_PERMIT_STATE_RESERVED, permit, permits, 0x0100, 0x0100},

    {"open", SPARE, 0, CODE(OK), 0, try_spare, CODE(NO_SUCH_FLOW), CODE(OK)},
    {"admit", SELF, PEER, CODE(OK), no_edge, try_send, CODE(STALE_EPOCH_OR_EDGE), CODE(OK)},
    STOPS_SENDS("bind", PEER, 0, CODE(STALE_EPOCH_OR_EDGE)),
    STOPS_SENDS("unbind", 0, 0, CODE(UNBOUND)),
    STOPS_SENDS("rebind", SELF, 0, CODE(STALE_LEASE)),
    STOPS_SENDS("close", PEER, 0, CODE(STALE_EPOCH_OR_EDGE)),
    STOPS_SENDS("revoke", SELF, PEER, CODE(STALE_EPOCH_OR_EDGE)),
    STOPS_SENDS("grant", 0, SELF, CODE(SHARE_EXCEEDED)),
    STOPS_SENDS("seal", 0, 0, CODE(EPOCH_SEALED)),

    {"begin", 1 << 28 | CREDIT, HOPS, CODE(OK), 0, epochs, 0x01, 0x11},
    {"quiesce", 0, 0, CODE(OK), sealed, epochs, 0x02, 0x00},
    {"quiesce", 0, 0, CODE(OK), draining, epochs, 0x02, 0x00, .relief = peer_sinks},
    {"quiesce", 0, 0, CODE(NOT_QUIESCENT), draining, epochs, 0x02, 0x02, .expires = 1},
    {"quiesce_poll", 0, 0, CODE(OK), sealed, epochs, 0x02, 0x00},
    {"reset", 0, 0, CODE(OK), old_permit, try_handle, XPDAIS_PERMIT_STATE_BURNED, CODE(BAD_HANDLE)},

    {"csrrw xstatus", STATUS + 0x105, 0, STATUS, 0, patience, 0, 0, 0x105},
    {"csrrs xstatus", 0x400, 0, STATUS, 0, patience, 0, 0, 0x400},
    {"csrrc xstatus", 0x1000, 0, STATUS, 0, patience, 0, 0, -0x1000},
    {"csrrw xpatience", 20, 0, PATIENCE, patient, patience, PATIENCE, 20},
    {"csrrs xpatience", 3, 0, PATIENCE, patient, patience, PATIENCE, PATIENCE | 3},
    {"csrrc xpatience", 4, 0, PATIENCE, patient, patience, PATIENCE, PATIENCE & ~4},
    {"csrrwi xpatience", 0, 0, PATIENCE, patient, patience, PATIENCE, 5},
    {"csrrs xcontext", 0, 0, 1 << 16 | 1 << 15, hold_1_queue_2_3, inbox, 0x231, 0x231,
     .only_reads = 1},
    {0},
};
