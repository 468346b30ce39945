/* clock() and time(), on a nominal 1 MHz: one of CLOCKS_PER_SEC's ticks is one cycle. */

#include <pdais.h>
#include <sys/time.h>
#include <sys/times.h>

static uint64_t cycles(void) {
    uint32_t high, low;
    do {
        high = csr_read(timeh);
        low = csr_read(time);
    } while (high != csr_read(timeh));
    return (uint64_t)high << 32 | low;
}

clock_t times(struct tms *spent) {
    *spent = (struct tms){.tms_utime = cycles()};
    return spent->tms_utime;
}

int gettimeofday(struct timeval *now, void *zone) {
    uint64_t us = cycles();
    *now = (struct timeval){.tv_sec = us / 1000000, .tv_usec = us % 1000000};
    return 0;
}
