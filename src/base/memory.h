// Allocation that cannot fail, and ownership by scope.
//
// These functions end the program when memory runs out. Check a size from input against the input's length first.
#pragma once
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define MUST_USE __attribute__((warn_unused_result))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
// -1, 0 or 1, for qsort.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t size) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list arguments) PRINTF(1, 0) __attribute__((returns_nonnull));

// Ends the program with quick_exit and exit code 2. Also for an allocation that failed within a library.
_Noreturn void memory_exhausted(void);
#define MEMORY_EXHAUSTED_MESSAGE "out of memory"

// Returns `memory`, a large array that is about to be filled from its start, after a hint that spares it page faults.
void *memory_in_large_pages(void *memory, size_t size) __attribute__((returns_nonnull));

// A zeroed `type` on the heap.
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

// `AUTO(thing) struct thing *t` calls thing_destroy when `t` leaves scope. The module's header says DEFINE_AUTO(thing).
#define AUTO(name) __attribute__((unused, cleanup(name##_cleanup)))
#define DEFINE_AUTO(name)                                                           \
    __attribute__((unused)) static inline void name##_cleanup(struct name **holder) \
    {                                                                               \
        name##_destroy(*holder);                                                    \
    }

// `SCOPED(thing) struct thing t` calls thing_deinit when `t` leaves scope.
#define SCOPED(name) __attribute__((cleanup(name##_deinit)))

#define AUTO_FREE __attribute__((cleanup(memory_cleanup)))
void memory_cleanup(void *holder);

// Hands a pointer on, and leaves NULL behind.
#define STEAL(pointer)                           \
    __extension__({                              \
        __typeof__(pointer) stolen_ = (pointer); \
        (pointer) = NULL;                        \
        stolen_;                                 \
    })
