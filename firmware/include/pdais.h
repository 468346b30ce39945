/* What every program may use: its hart, region markers, counters, sleep and a barrier. */

#pragma once

/* The build defines HARTS, the number of harts that enter main(). */

#define CLINT_MSIP(hart) (0x02000000 + 4 * (hart))
#define CLINT_MTIMECMP(hart) (0x02004000 + 8 * (hart))
#define CLINT_MTIME 0x0200bff8

#ifndef __ASSEMBLER__

#include <stdint.h>

#define csr_read(csr) ({ uint32_t v_; __asm__ volatile("csrr %0, " #csr : "=r"(v_)); v_; })
#define csr_write(csr, v) ({ __asm__ volatile("csrw " #csr ", %z0" : : "rJ"(v) : "memory"); })
#define csr_set(csr, bits) ({ __asm__ volatile("csrs " #csr ", %0" : : "r"(bits) : "memory"); })
#define csr_clear(csr, bits) ({ __asm__ volatile("csrc " #csr ", %0" : : "r"(bits) : "memory"); })

static inline unsigned hart_id(void) { return csr_read(mhartid); }

/* The measured region runs from the first region_begin() on any hart to the last region_end(). */
static inline void region_begin(void) { __asm__ volatile("slti zero, zero, 1" ::: "memory"); }
static inline void region_end(void) { __asm__ volatile("slti zero, zero, 2" ::: "memory"); }

/* Hides a value from the optimiser, which may then neither fold it nor move its computation
 * across a region marker. It costs no instruction. */
static inline uint32_t opaque(uint32_t value) {
    __asm__ volatile("" : "+r"(value));
    return value;
}

/* Reads a word, and watches the aligned 64 bytes around it. */
static inline uint32_t watch(volatile uint32_t *word) {
    uint32_t value;
    __asm__ volatile("lr.w %0, %1" : "=r"(value) : "A"(*word) : "memory");
    return value;
}

/* Sleeps until another hart has written to the block last watched, or an interrupt is pending. */
static inline void sleep_on_watch(void) { __asm__ volatile("wrs.nto" ::: "memory"); }

static inline void sleep_while_equal(volatile uint32_t *word, uint32_t value) {
    while (watch(word) == value) sleep_on_watch();
}

/* Sleeps until all HARTS have called it. */
void barrier(void);

#endif
