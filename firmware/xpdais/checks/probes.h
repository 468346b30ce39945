/* A probe runs one instruction amid an interrupt, a branch or a trap. `probes.S` has the code. */

#pragma once

#include <stdint.h>

/* The instruction reads a1 and a2, and writes a0. */
struct trial {
    uint32_t rd, rs1, rs2;
    uint32_t delay;       /* cycles from now to the timer's interrupt, in `probe_timed` */
    uint32_t calls_peer;  /* 1 to wake hart 1 on the way in */
    uint32_t resumes;     /* after a trap: 1 to go on, 0 to leave the probe there and then */
    uint32_t trapped_at;  /* mepc of the trap; left alone if there is none */
};

typedef void probe(void);
void run_probe(probe *entry, struct trial *trial);

extern probe probe_timed;
extern const uint32_t timed_slot[];

/* Each of these lists ends with a null. */

/* The places in the probes where the instruction is to be written. */
extern uint32_t *const slots[];

extern const struct encoding {
    const char *name;
    uint32_t word;
} encodings[];

extern const struct shadow {
    const char *name;
    probe *entry;
    uint32_t retires; /* whether the instruction is reached in the end, having been squashed once */
} shadows[];
