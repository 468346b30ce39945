/* Each instruction takes effect exactly once or not at all, wherever an interrupt lands and
 * whatever squashes it. Link with `cases.c` and `probes.S`; prints a line of JSON for each case.
 *
 * Every interrupt is tried twice. Once the handler goes no further, and the effect must be there
 * just if mepc is past the instruction. Once it returns, and the effect must be there once. */

#include <pdais.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xpdais.h>

#include "cases.h"
#include "probes.h"

_Static_assert(HARTS >= 2, "a second hart must end the waits: run with --harts 2");

enum { UNWRITTEN = 0x5a5a5a5a, MSIE = 1 << 3, PEER_PAUSE = 6, REACH = 2 };

static volatile uint32_t *const peer_called = (void *)CLINT_MSIP(1);
static void (*volatile relief)(void);

static _Noreturn void serve_as_peer(void) {
    csr_write(mie, MSIE);
    for (;;) {
        do __asm__ volatile("wfi"); while (!(csr_read(mip) & MSIE));
        for (uint32_t n = PEER_PAUSE; opaque(n); n--) {} /* so that hart 0 does wait */
        relief();
        *peer_called = 0;
        while (csr_read(mip) & MSIE) {}
    }
}

static const char *ending(const struct test_case *it) {
    return it->relief ? "woken" : it->expires ? "expired" : "at once";
}

static uint32_t install(const struct test_case *it) {
    const struct encoding *encoding = encodings;
    while (encoding->name && strcmp(encoding->name, it->name)) encoding++;
    if (!encoding->name) printf("\nFAILED %s: it has no encoding\n", it->name), exit(1);
    for (uint32_t *const *slot = slots; *slot; slot++) **slot = encoding->word;
    __asm__ volatile("fence.i" ::: "memory");
    relief = it->relief;
    return encoding->word;
}

/* ---- One trial */

static struct {
    const struct test_case *it;
    const char *amid;
    struct trial trial;
    uint32_t patience; /* before the trial: an abandoned wait still uses some up */
} now;

static void expect(const char *what, uint32_t got, uint32_t expected) {
    if (got == expected) return;
    printf("\nFAILED %s (%s), amid %s, delay %u, %s: %s is %#x, not %#x\n", now.it->name,
           ending(now.it), now.amid, (unsigned)now.trial.delay,
           now.trial.resumes ? "resumed" : "abandoned", what, (unsigned)got, (unsigned)expected);
    exit(1);
}

static void run(const char *amid, probe *entry, uint32_t delay, int resumes) {
    const struct test_case *it = now.it;
    now.amid = amid;
    now.trial = (struct trial){UNWRITTEN, it->rs1, it->rs2, delay, !!it->relief, resumes};
    set_scene(it);
    now.patience = xpdais_read_xpatience();
    csr_write(CSR_MXSTATE, MXSTATE_CLEAN);
    run_probe(entry, &now.trial);
    while (*peer_called) {}
}

static void expect_effect(int retired) {
    const struct test_case *it = now.it;
    uint32_t state = csr_read(CSR_MXSTATE);
    csr_write(CSR_MXSTATE, MXSTATE_CLEAN);
    expect("rd", now.trial.rd, retired ? it->rd : UNWRITTEN);
    expect("xstatus", xpdais_read_xstatus(), STATUS + (retired ? it->status : 0));
    expect("the unit's state", it->observe(), retired ? it->after : it->before);
    expect("being Dirty", state == MXSTATE_DIRTY,
           (retired && !it->only_reads) || xpdais_read_xpatience() != now.patience);
}

/* ---- All the trials of a case */

/* Delays the interrupt a cycle at a time, until it lands REACH instructions past the slot. As
 * nothing else varies, `on` is the number of cycles that the instruction took. */
static void interrupt_everywhere(void) {
    unsigned before = 0, on = 0, after = 0;
    for (int delay = 0, last = 0, landed = 0; landed < REACH; delay++, last = landed) {
        run("an interrupt", probe_timed, delay, 0);
        uint32_t trapped_at = now.trial.trapped_at;
        landed = (const uint32_t *)trapped_at - timed_slot;
        expect("being interrupted", trapped_at != 0, 1);
        if (delay) expect("keeping step", landed == last || landed == last + 1, 1);
        else expect("starting early", landed <= -REACH, 1);
        expect_effect(landed > 0);

        run("an interrupt", probe_timed, delay, 1);
        expect("mepc", now.trial.trapped_at, trapped_at);
        expect_effect(1);
        before += landed < 0, on += landed == 0, after += landed > 0;
    }
    printf("\"before\": %u, \"on\": %u, \"after\": %u, ", before, on, after);
}

static void squash_everywhere(void) {
    unsigned count = 0;
    /* A case with a relief is the same as its twin that expires, until the peer is called. */
    for (const struct shadow *it = shadows; it->name && !now.it->relief; it++, count++) {
        run(it->name, it->entry, 0, it->retires);
        expect_effect(it->retires);
    }
    printf("\"shadows\": %u", count);
}

int main(void) {
    if (hart_id() == 1) serve_as_peer();
    if (hart_id() != 0) return 0;

    ((volatile uint32_t *)CLINT_MTIMECMP(0))[1] = 0;
    for (now.it = cases; now.it->name; now.it++) {
        printf("{\"name\": \"%s\", \"word\": %u, \"ends\": \"%s\", ", now.it->name,
               (unsigned)install(now.it), ending(now.it));
        interrupt_everywhere();
        squash_everywhere();
        puts("}");
    }
    return 0;
}
