/* Every hart adds to shared counters: with AMOs, with LR/SC, and, to show that they race, with neither. */

#include <checks/check.h>

enum { EACH = 1000 };
static volatile uint32_t by_amo, unguarded, by_reservation[2], largest;

static void add_by_reservation(volatile uint32_t *counter) {
    uint32_t value, failed;
    __asm__ volatile("1: lr.w %0, %2; addi %0, %0, 1; sc.w %1, %0, %2; bnez %1, 1b"
                     : "=&r"(value), "=&r"(failed), "+A"(*counter));
}

int main(void) {
    for (int n = 0; n < EACH; n++) __atomic_fetch_add(&by_amo, 1, __ATOMIC_RELAXED);
    barrier();
    for (int n = 0; n < EACH; n++) unguarded++;
    barrier();
    for (int n = 0; n < EACH; n++) add_by_reservation(&by_reservation[0]);
    barrier();
    /* One word, by both means at once. */
    for (int n = 0; n < EACH; n++) {
        if ((hart_id() + n) % 2) add_by_reservation(&by_reservation[1]);
        else __atomic_fetch_add(&by_reservation[1], 1, __ATOMIC_RELAXED);
        __atomic_fetch_max(&largest, n * HARTS + hart_id(), __ATOMIC_RELAXED);
    }
    barrier();

    CHECK(by_amo, HARTS * EACH);
    CHECK(by_reservation[0], HARTS * EACH);
    CHECK(by_reservation[1], HARTS * EACH);
    CHECK(largest, HARTS * EACH - 1);
    CHECK(unguarded < HARTS * EACH, 1);
    return 0;
}
