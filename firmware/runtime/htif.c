/* The C library's way out: console and exit through HTIF, the host interface of Spike. */

#include <pdais.h>
#include <stdio.h>
#include <sys/lock.h>
#include <unistd.h>

extern volatile uint32_t tohost[2], fromhost[2];

enum { SYS_WRITE = 64, SYS_EXIT = 93 };

static int call_host(uint32_t number, int first, const void *second, size_t third) {
    volatile uint64_t call[8];
    call[0] = number, call[1] = first, call[2] = (uintptr_t)second, call[3] = third;
    __LIBC_LOCK();
    tohost[0] = (uintptr_t)call;
    tohost[1] = 0;
    while (!fromhost[0]) {}
    fromhost[0] = 0;
    __LIBC_UNLOCK();
    return call[0];
}

ssize_t write(int file, const void *bytes, size_t count) {
    return count ? call_host(SYS_WRITE, file, bytes, count) : 0;
}

/* Each hart collects a line of its own, so that the lines of several harts do not mingle. */
static _Thread_local char line[124];
static _Thread_local unsigned length;

static int flush(FILE *file) {
    if (length) write(STDOUT_FILENO, line, length);
    length = 0;
    return 0;
}

static int put(char c, FILE *file) {
    line[length++] = c;
    if (c == '\n' || length == sizeof line) flush(file);
    return (unsigned char)c;
}

static int get(FILE *file) { return _FDEV_EOF; }

static FILE console = FDEV_SETUP_STREAM(put, get, flush, _FDEV_SETUP_RW);
FILE *const stdin = &console, *const stdout = &console, *const stderr = &console;

_Noreturn void _exit(int code) {
    flush(stdout);
    /* HTIF's short form of exit would drop the top bit, and so turn INT_MIN into success. */
    for (;;) call_host(SYS_EXIT, code, 0, 0);
}

/* abort() and a failed assert() end here, with a shell's code for a signal. */
pid_t getpid(void) { return 1; }
int kill(pid_t pid, int signal) { _exit(128 + signal); }
