/* The flows that misbehave. Each expects to be refused, or does not expect to return. */

#include "flows.h"

/* Sends until its share is gone, and then tries to grant itself more. */
uint32_t flooder(unsigned self, void *page) {
    uint32_t code;
    while ((code = xpdais_send(0, LEVELS)) == XPDAIS_CODE_OK) {}
    EXPECT(code == XPDAIS_CODE_SHARE_EXCEEDED);
    xpdais_grant(EPOCH << 28 | 1000, self);
    return __LINE__;
}

/* Takes permits, lets a handle leak, and crashes with them unspent. */
uint32_t hoarder(unsigned self, void *page) {
    uint32_t handle;
    for (int n = 0; n < HOARD; n++) handle = xpdais_reserve(SLEEPER, 0);
    BOARD->handle = handle;
    while (!BOARD->theft_tried) {}
    EXPECT(xpdais_query(handle) == XPDAIS_PERMIT_STATE_RESERVED);
    __builtin_debugtrap();
    return __LINE__;
}

/* Uses the hoarder's handle, the same with its own name put in, and the hoarder's edge. */
uint32_t thief(unsigned self, void *page) {
    while (!BOARD->handle) {}
    uint32_t stolen = BOARD->handle, forged = (stolen & ~0xff00) | self << 8;
    uint32_t spent = xpdais_spend(stolen, 0), cancelled = xpdais_cancel(stolen);
    BOARD->theft_tried = 1;
    EXPECT(spent == XPDAIS_CODE_ENVELOPE_MISMATCH);
    EXPECT(cancelled == XPDAIS_CODE_ENVELOPE_MISMATCH);
    EXPECT(xpdais_spend(forged, 0) == XPDAIS_CODE_BAD_HANDLE);
    EXPECT(xpdais_send(SLEEPER, 0) == XPDAIS_CODE_STALE_EPOCH_OR_EDGE);
    return 0;
}

/* Writes to the kernel's record of it. */
uint32_t vandal(unsigned self, void *page) {
    *(volatile unsigned *)&tasks[self].moves = NOTHING;
    return __LINE__;
}
