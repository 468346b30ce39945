/* The C library, on every hart at once. */

#include <errno.h>
#include <math.h>
#include <string.h>

#include <checks/check.h>

static _Thread_local int own = 40;
static int constructed;

__attribute__((constructor)) static void construct(void) { constructed++; }
static int by_value(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

int main(void) {
    own += hart_id();
    errno = hart_id();
    barrier();
    CHECK(errno, hart_id());
    CHECK(constructed, 1);

    for (int round = 0; round < 10; round++) {
        int *numbers = malloc(8 * sizeof *numbers);
        for (int n = 0; n < 8; n++) numbers[n] = own + n * 5 % 8;
        qsort(numbers, 8, sizeof *numbers, by_value);
        for (int n = 0; n < 8; n++) CHECK(numbers[n], own + n);
        free(numbers);
    }
    CHECK(malloc(1 << 30), NULL);
    printf("hart %d: %.4f %lld %s\n", own - 40, sqrt(opaque(2)), (1ll << 40) / opaque(3), "µs");
    barrier();
    return 0;
}
