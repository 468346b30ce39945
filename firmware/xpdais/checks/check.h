/* A check that ends the program, and names its line. */

#pragma once

#include <pdais.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void check(uint32_t got, uint32_t expected, int line) {
    if (got == expected) return;
    printf("line %d: got %#x, expected %#x\n", line, (unsigned)got, (unsigned)expected);
    exit(1);
}

#define CHECK(got, expected) check((uint32_t)(got), (uint32_t)(expected), __LINE__)
