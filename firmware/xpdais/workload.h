/* What the messaging workloads share. */

#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "messaging.h"

/* A flow's loop gets all the registers, and is unrolled as far as suits the variant. */
#define APART static __attribute__((noinline))
#define PRAGMA(text) _Pragma(#text)
#define UNROLLED(times) PRAGMA(clang loop unroll_count(times))

__attribute__((cold, noinline, noreturn)) static void refused(msg_code code, int line) {
    printf("the call at line %d was refused with code %u\n", line, (unsigned)code);
    exit(2);
}

#define MUST(call)                                         \
    do {                                                   \
        msg_code code_ = (call);                           \
        if (MSG_UNLIKELY(code_)) refused(code_, __LINE__); \
    } while (0)

/* Ends the epoch and prints the answer, which passes only if the ledger agrees with it too. */
static int conclude(uint32_t messages, uint32_t checksum, uint32_t expected) {
    MUST(msg_seal());
    MUST(msg_quiesce());
    printf("{\"messages\": %u, \"checksum\": %u}\n", (unsigned)msg_spent(), (unsigned)checksum);
    return msg_spent() != messages || checksum != expected;
}
