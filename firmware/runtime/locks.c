/* The C library's locks, so that any hart may call malloc() or print. One lock serves them all. */

#include <pdais.h>
#include <sys/lock.h>

struct __lock {
    volatile uint32_t owner; /* the holder's thread pointer, which U-mode can read too */
    unsigned depth;
} __lock___libc_recursive_mutex;

void __retarget_lock_acquire_recursive(_LOCK_T lock) {
    uint32_t self = (uintptr_t)__builtin_thread_pointer() | 1, seen = 0;
    while (!__atomic_compare_exchange_n(&lock->owner, &seen, self, 0, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED) && seen != self) {
        sleep_while_equal(&lock->owner, seen);
        seen = 0;
    }
    lock->depth++;
}

void __retarget_lock_release_recursive(_LOCK_T lock) {
    if (--lock->depth == 0) __atomic_store_n(&lock->owner, 0, __ATOMIC_RELEASE);
}

void __retarget_lock_init(_LOCK_T *lock) { *lock = &__lock___libc_recursive_mutex; }
void __retarget_lock_close(_LOCK_T lock) {}

#define ALIAS(target) __attribute__((alias(#target)))
void __retarget_lock_acquire(_LOCK_T) ALIAS(__retarget_lock_acquire_recursive);
void __retarget_lock_release(_LOCK_T) ALIAS(__retarget_lock_release_recursive);
void __retarget_lock_init_recursive(_LOCK_T *) ALIAS(__retarget_lock_init);
void __retarget_lock_close_recursive(_LOCK_T) ALIAS(__retarget_lock_close);
