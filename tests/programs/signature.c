/* Runs a random program's `body`, and prints all the memory that it may have written. */

#include <stdint.h>
#include <stdio.h>

extern uint32_t signature[], signature_end[];
void body(void);

int main(void) {
    body();
    for (uint32_t *word = signature; word < signature_end; word++) printf("%08x\n", (unsigned)*word);
    return 0;
}
