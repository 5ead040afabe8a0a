// Durations, sizes and counts, as people type and read them.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

// Takes `hh:mm:ss`, `dd:hh:mm:ss` and `d.hh:mm:ss`, whose fields may overflow; `hh:mm`; `500ms`, `90s`, `1h30m`; and a
// bare number of seconds.
struct error *duration_parse(const char *text, int64_t *out_ns);

// Whether `text` is `hh:mm`, which many would take for minutes and seconds.
bool duration_is_surprising(const char *text);

// Takes a number of bytes with an optional unit: `512`, `20MB`, `1.5GiB`, `64k`. KB, MB and GB count in thousands; KiB,
// MiB, GiB and the bare letters in 1024s.
struct error *size_parse(const char *text, int64_t *out_bytes);

// A short string by value, to pass straight to printf: `printf("%s", format_size(bytes).text)`.
struct formatted {
    char text[40];
};

struct formatted format_duration(int64_t ns); // 850 us, 12.3 ms, 4.56 s, 2 min 5 s, 1 h 30 min
struct formatted format_period(int64_t ns);   // one that was chosen, not measured: 60 s, 30 min, 2 h
struct formatted format_size(int64_t bytes);  // 512 B, 1.50 KiB, 113 MiB
struct formatted format_count(int64_t count); // 1,234,567
struct formatted format_utc(int64_t unix_ns); // 2025-03-01T12:30:05.250Z

static inline double ns_to_ms(int64_t ns)
{
    return (double)ns / 1e6;
}

// CLOCK_MONOTONIC, which is also the clock of a runtime's events on Linux.
int64_t clock_monotonic_ns(void);
int64_t clock_unix_ns(void);
