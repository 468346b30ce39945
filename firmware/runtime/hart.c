/* A hart's life: constructors once, main() on every hart, and the run's end with hart 0's. */

#include <pdais.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern char __tdata_start[], __tdata_bytes[], __tls_bytes[], __harts[];
void __libc_init_array(void);
int main(int argc, char **argv);

enum { TRAP_EXIT_CODE = 128 };

void barrier(void) {
    static volatile uint32_t arrived; /* volatile, so that it is cleared before the round ends */
    static _Alignas(64) volatile uint32_t round; /* apart, so that arrivals wake nobody */

    uint32_t mine = round;
    if (__atomic_add_fetch(&arrived, 1, __ATOMIC_ACQ_REL) < (uintptr_t)__harts) {
        sleep_while_equal(&round, mine);
    } else {
        arrived = 0;
        round = mine + 1;
    }
}

_Noreturn void __start_hart(void) {
    static char *no_arguments[1];

    /* The loader has placed .data and zeroed .bss, and the stacks with it. */
    memcpy(__builtin_thread_pointer(), __tdata_start, (uintptr_t)__tdata_bytes);
    if (hart_id() == 0) __libc_init_array();
    barrier();

    int code = main(0, no_arguments);
    if (hart_id() == 0) exit(code);
    fflush(stdout);
    for (;;) __asm__ volatile("wfi");
}

static void print_hex(const char *label, uint32_t value) {
    fputs(label, stderr);
    for (int shift = 28; shift >= 0; shift -= 4)
        fputc("0123456789abcdef"[value >> shift & 15], stderr);
}

_Noreturn void __report_trap(uint32_t cause, uint32_t pc, uint32_t value) {
    static const char *const names[] = {
        "misaligned jump", "fetch fault", "illegal instruction", "breakpoint", "misaligned load",
        "load fault", "misaligned store", "store fault", "ecall", "", "", "ecall",
    };
    fputs("unhandled trap: ", stderr);
    fputs(cause < sizeof names / sizeof *names ? names[cause] : "interrupt", stderr);
    print_hex(", mhartid 0x", hart_id());
    print_hex(", mepc 0x", pc);
    print_hex(", mtval 0x", value);
    fputc('\n', stderr);
    _exit(TRAP_EXIT_CODE);
}
