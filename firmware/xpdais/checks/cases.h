/* A case is one instruction in one situation, with the outcome that `docs/xpdais.md` gives it. */

#pragma once

#include <stdint.h>

enum { STATUS = 0x30 << 8 }; /* `xstatus` before each instruction: no code, and some count */

struct test_case {
    const char *name; /* of its encoding */
    uint32_t rs1, rs2, rd;
    void (*arrange)(void);     /* if the common scene is not enough */
    uint32_t (*observe)(void); /* it may disturb what it looks at */
    uint32_t before, after;    /* what `observe` gives without the effect, and with it */
    int32_t status;            /* what the instruction adds to `xstatus` */
    void (*relief)(void);      /* what hart 1 does to end the instruction's wait */
    int expires;               /* it waits until `xpatience` runs out */
    int only_reads;            /* so it leaves `mxstate` Clean */
};

extern const struct test_case cases[]; /* ends with a null name */

/* Clears away whatever the last trial left, and sets up the unit for this one. */
void set_scene(const struct test_case *it);
