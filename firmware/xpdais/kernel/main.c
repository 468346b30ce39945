/* Sets up the flows and their edges, runs them, and checks how each of them ended. */

#include <stdio.h>

#include "flows.h"

enum { CREDIT = 1000, MAX_HOPS = 1000 };
enum { ILLEGAL_INSTRUCTION = 2, BREAKPOINT = 3, STORE_FAULT = 7 };

static const struct {
    const char *name;
    program *entry;
} cast[FLOWS] = {
    [0 ... WORKERS - 1] = {"worker", worker}, [SLEEPER] = {"sleeper", sleeper},
    [FLOODER] = {"flooder", flooder},         [HOARDER] = {"hoarder", hoarder},
    [THIEF] = {"thief", thief},               [VANDAL] = {"vandal", vandal},
};

static int set_up(void) {
    for (unsigned flow = 0; flow < FLOWS; flow++)
        if (xpdais_open(flow) != XPDAIS_CODE_OK) return 0;
    for (unsigned flow = 0; flow < WORKERS; flow++) xpdais_admit(flow, (flow + 1) % WORKERS);
    xpdais_admit(FLOODER, 0);
    xpdais_admit(HOARDER, SLEEPER);
    xpdais_admit(SLEEPER, SLEEPER); /* with no sender left, its wait would end early */

    xpdais_begin(EPOCH << 28 | CREDIT, MAX_HOPS);
    xpdais_grant(EPOCH << 28 | FLOOD_SHARE, FLOODER);
    for (unsigned flow = 0; flow < FLOWS; flow++) spawn(flow, cast[flow].entry);
    return 1;
}

static void print_tasks(void) {
    puts("flow       preempted  moved  dirty  clean  end");
    for (unsigned flow = 0; flow < FLOWS; flow++) {
        const struct task *t = &tasks[flow];
        printf("%u %-8s %9u %6u %6u %6u  ", flow, cast[flow].name, t->preemptions, t->moves,
               t->dirty_switches, t->clean_switches);
        if (t->state == EXITED) printf("exit code %u\n", (unsigned)t->exit_code);
        else printf("killed: mcause %u\n", (unsigned)t->cause);
    }
}

static int failures;

static void claim(int holds, const char *what) {
    printf("%-6s %s\n", holds ? "ok" : "FAILED", what);
    failures += !holds;
}

static int succeeded(unsigned flow) {
    return tasks[flow].state == EXITED && !tasks[flow].exit_code;
}

static int killed(unsigned flow, uint32_t cause) {
    return tasks[flow].state == KILLED && tasks[flow].cause == cause;
}

static void judge(void) {
    struct tally all = {0};
    int finished = 1, moved = 1;
    for (unsigned flow = 0; flow < WORKERS; flow++) {
        const struct tally *its = (void *)pages[flow];
        all.fillers += its->fillers, all.received += its->received;
        all.flood += its->flood, all.gave_up += its->gave_up;
        finished &= succeeded(flow), moved &= tasks[flow].moves > 0;
    }
    uint32_t messages = all.fillers + WORKERS * ((2 << LEVELS) - 1);

    claim(finished && all.gave_up, "a cycle of full mailboxes drained");
    claim(finished && moved && all.received == messages,
          "workers changed harts with messages pending; each came once, in order");
    claim(succeeded(SLEEPER) && tasks[SLEEPER].dirty_switches && tasks[SLEEPER].clean_switches,
          "the sleeper's CSRs outlasted Dirty and Clean switches");
    claim(all.flood == FLOOD_SHARE && killed(FLOODER, ILLEGAL_INSTRUCTION),
          "the flooder was held to its share");
    claim(succeeded(THIEF), "the thief could not use another's handle");
    claim(killed(VANDAL, STORE_FAULT) && tasks[VANDAL].value == (uintptr_t)&tasks[VANDAL].moves &&
              tasks[VANDAL].moves != NOTHING,
          "the vandal could not write kernel memory");
    claim(killed(HOARDER, BREAKPOINT) && xpdais_quiesce_poll(EPOCH) == XPDAIS_CODE_LOSSY,
          "the hoarder died holding permits, and the epoch quiesced, lossy");
    claim(xpdais_ledger(EPOCH, XPDAIS_LEDGER_SPENT) == messages + FLOOD_SHARE &&
              xpdais_ledger(EPOCH, XPDAIS_LEDGER_BURNED) == HOARD,
          "the ledger accounts for every message and lost permit");
}

int main(void) {
    if (hart_id() == 0 && !set_up()) {
        printf("the unit needs %d flows: run with --config firmware/xpdais/kernel/soc.toml\n", FLOWS);
        return 2;
    }
    barrier();
    schedule();
    if (hart_id() == 0) print_tasks(), judge();
    return failures != 0;
}
