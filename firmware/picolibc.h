/* How picolibc is configured: built for speed, with full printf, and safe on several harts. */

#pragma once

#define _PICOLIBC_VERSION "1.7.9"
#define __PICOLIBC_VERSION__ _PICOLIBC_VERSION
#define __PICOLIBC__ 1
#define __PICOLIBC_MINOR__ 7
#define __PICOLIBC_PATCHLEVEL__ 9
#define _NEWLIB_VERSION "4.3.0"
#define __NEWLIB__ 4
#define __NEWLIB_MINOR__ 3
#define __NEWLIB_PATCHLEVEL__ 0

/* Features. */
#define TINY_STDIO
#define POSIX_IO
#define FORMAT_DEFAULT_DOUBLE
#define _IO_FLOAT_EXACT
#define _WANT_IO_C99_FORMATS
#define _WANT_IO_LONG_LONG
#define _NANO_MALLOC
#define _LITE_EXIT
#define _PICO_EXIT
#define _IEEE_LIBM
#define FAST_STRCMP
#define _MB_LEN_MAX 1
#define __OBSOLETE_MATH_FLOAT 1
#define __OBSOLETE_MATH_DOUBLE 1

/* Several harts. */
#define NEWLIB_TLS
#define PICOLIBC_TLS
#define ATOMIC_UNGETC
#define _RETARGETABLE_LOCKING

/* What clang offers. */
#define _HAVE_ALIAS_ATTRIBUTE
#define _HAVE_ALLOC_SIZE
#define _HAVE_ATTRIBUTE_ALWAYS_INLINE
#define _HAVE_ATTRIBUTE_GNU_INLINE
#define _HAVE_BITFIELDS_IN_PACKED_STRUCTS
#define _HAVE_BUILTIN_ADD_OVERFLOW
#define _HAVE_BUILTIN_ALLOCA
#define _HAVE_BUILTIN_COPYSIGN
#define _HAVE_BUILTIN_EXPECT
#define _HAVE_BUILTIN_MUL_OVERFLOW
#define _HAVE_FORMAT_ATTRIBUTE
#define _HAVE_INITFINI_ARRAY
#define _HAVE_LONG_DOUBLE
#define _HAVE_NO_BUILTIN_ATTRIBUTE
#define _HAVE_WEAK_ATTRIBUTE
