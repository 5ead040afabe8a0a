// The patient's chart: all that any number of files say of one process, in the one shape that the doctor's rules read.
//
// Each kind of input has an intake (analysis/chart/intake.h). Call chart_finish after the last. A figure that nothing
// has told is NaN, so that it passes no threshold.
#pragma once
#include "analysis/chart/course.h"
#include "decode/collections.h"
#include "decode/cpu_samples.h"
#include "model/profile.h"

// What comes with call stacks. Time is in milliseconds.
enum evidence {
    EVIDENCE_CPU,
    EVIDENCE_WALL,        // by thread
    EVIDENCE_MOMENT,      // every thread's stack at one moment, as if it were a millisecond of wall time
    EVIDENCE_WAITS,       // for tasks and wait handles, as .NET 9 and later measure them
    EVIDENCE_ALLOCATIONS, // bytes. The label is the type, and the kind is of enum allocation_kind
    EVIDENCE_CONTENTION,  // waits for a lock that have ended, by thread. The kind is the thread that held it, or 0
    EVIDENCE_BLOCKED,     // likewise, those that had not ended when their recording did
    EVIDENCE_EXCEPTIONS,  // a count. The label is the type
    EVIDENCE_JIT,         // compilations that the app waited for, by who needed them. The kind is 1 for made-up code
    EVIDENCE_AWAITS,      // the kind is 1 within a request or an activity
    EVIDENCE_COLLECTIONS, // pauses, by who set them off. The kind is an index in `collections`
    EVIDENCE_KINDS,
};

struct clue {
    uint32_t stack; // in the chart's `names`
    uint32_t kind;
    const char *label, *message; // interned, or ""
    uint64_t thread;
    double weight;
    uint64_t count;
    bool is_waiting; // of wall time, moments and waits
};

struct clues {
    struct clue *items;
    size_t count, capacity;
    double total;
    uint64_t samples;
    double seconds;   // for which they were recorded: 0 if never, NaN in a file without times
    const char *path; // of a file that has them, or NULL
};

// Sizes are in bytes, and a rate is for each second.
enum figure {
    FIGURE_CPU,         // in cores
    FIGURE_CPU_PERCENT, // of all that the process may use
    FIGURE_RESIDENT,
    FIGURE_NATIVE,    // resident, and neither the GC's heap nor code
    FIGURE_STACKS,    // the part of that which is threads' stacks
    FIGURE_CONTAINER, // what the cgroup is charged, less the page cache
    FIGURE_HEAP,      // with garbage
    FIGURE_COMMITTED,
    FIGURE_SURVIVORS, // the heap after the latest collection, as counters tell it
    FIGURE_ALLOCATION,
    FIGURE_GC_PAUSED, // share of the time
    FIGURE_POOL_THREADS,
    FIGURE_POOL_QUEUE,
    FIGURE_POOL_ITEMS,
    FIGURE_CONTENTION,
    FIGURE_EXCEPTIONS,
    FIGURE_JIT, // share of a thread's time
    FIGURE_REQUESTS,
    FIGURE_ACTIVE_REQUESTS,
    FIGURES,
};

// How far one trace can be trusted.
struct trace_quality {
    const char *path;
    uint64_t events, lost_events;
    const char *busiest_provider; // or NULL
};

struct module_code {
    const char *name;
    uint32_t methods, unoptimised; // compiled ones, and those that were compiled for debugging
    bool has_run;
};

// Objects on one path from a root.
struct holding {
    const char *holder; // the field at fault; NULL if there are none
    const char *path, *type;
    double bytes, count;
    bool lacks_field; // the holder is an object, and the snapshot does not name its fields
};

// Between snapshots, on one path. The pools and caches of a steady process move by less.
#define HEAP_LEAKED_BYTES (512.0 * 1024)

struct heap_facts {
    size_t snapshots;
    const char *first_path, *last_path;
    double first_bytes, bytes, seconds;
    struct holding largest, growing; // the second is by how much
};

// A deadlock that the process's memory shows.
struct knot {
    const char *culprit, *story;
    size_t threads;
};

// The lock that most threads waited for at that moment.
struct wanted_lock {
    const char *name; // NULL if there was none
    const char *owner, *owner_site, *waiter_site;
    size_t waiters;
};

struct scheduling {
    double running_s, queued_s; // of the app's threads: on a core, and waiting for one
    double helping_s;           // on a core, of those that recompile in the background and that send us events
};

struct chart {
    const char *app, *runtime; // or NULL
    unsigned version;          // the major one, or 0
    const char *remote;        // the options that name it at a monitor, or NULL
    uint32_t pid, processors;  // or 0
    double cpu_quota;          // in cores; the limits are 0 for none
    double memory_limit, gc_limit;
    double age_s;         // when the first recording began
    const char *settings; // as in OWN_RECORDING_STARTED
    double seconds;       // of all traces, or else of the counters
    bool redact;
    bool is_aot, lacks_symbols; // as in decode/recording.h

    struct clues evidence[EVIDENCE_KINDS];
    enum cpu_source cpu_source;
    bool is_cpu_second_best; // better samples will take its place
    struct course figures[FIGURES];
    const char *counters_path;

    // The kernel's accounts. Throttling is of the cgroup.
    bool has_accounts;
    struct scheduling scheduling[2]; // of the recordings without costly events, and of those with them
    double quota_periods, throttled_periods, throttled_s;
    struct map thread_cpu_ns; // within the recordings
    struct map thread_names;  // ids in `text`

    ARRAY(struct collection) collections; // times are by the wall clock, and stacks are in the evidence
    bool is_server_gc;
    uint64_t starved_injections; // threads that the pool added because its own were blocked
    bool has_pool_events;

    struct report *requests, *database; // those views' reports, of the trace with most to say; or NULL
    const char *requests_path, *database_path;

    ARRAY(struct module_code) modules; // of the user's
    bool has_database_driver;          // whose code has run
    struct interner value_types;

    ARRAY(struct trace_quality) traces;
    struct heap_facts heap;
    bool has_locks; // the process's memory was read, so that `knots` are all of its deadlocks
    ARRAY(struct knot) knots;
    struct wanted_lock wanted_lock;
    const char *dump_path;

    // The stacks and methods of all evidence. Its rows are not used.
    struct profile names;
    const char **method_names; // by method, once finished
    uint32_t *sites;           // by stack: the part of it that ends in its innermost frame of the user's, or 0

    struct interner text;
    struct arena arena;
};

struct chart *chart_create(void);
void chart_destroy(struct chart *chart);
DEFINE_AUTO(chart)

const char *chart_intern(struct chart *chart, const char *text);
void chart_add_clue(struct chart *chart, enum evidence kind, struct clue clue);
void chart_finish(struct chart *chart);

static inline bool chart_has(const struct chart *chart, enum evidence kind)
{
    return chart->evidence[kind].seconds != 0;
}

// The weight of the evidence in each second, or NaN.
double chart_rate(const struct chart *chart, enum evidence kind);

static inline double chart_mean(const struct chart *chart, enum figure figure)
{
    return course_mean(&chart->figures[figure]);
}

// Wall time if there is any, and else the moment.
enum evidence chart_threads(const struct chart *chart);

// How many threads a weight of time amounts to, on average.
double chart_in_threads(const struct chart *chart, enum evidence kind, double weight_ms);

// Without the background JIT and our own sessions, where the accounts tell them apart.
double chart_cores(const struct chart *chart);

// By how much waiting for a core has stretched the process's work: 1 on a machine with cores to spare.
double chart_stretch(const struct chart *chart);

// Whether it uses so much CPU, or would if it got it, that what the CPU does matters.
bool chart_is_busy(const struct chart *chart);

// What a rate would be if the process did not have to wait for a core. It stays as it is unless that holds it back.
double chart_unhindered(const struct chart *chart, double rate);

double chart_allocation_rate(const struct chart *chart);

// The share of the time for which collections paused the process.
double chart_gc_share(const struct chart *chart);

// "NAME=VALUE" for the setting whose name ends in `name`, as it was given to the process; or NULL.
const char *chart_setting(struct chart *chart, const char *name);
// The same, if its value is 0 or false.
const char *chart_setting_if_off(struct chart *chart, const char *name);

// "thread 17 (Importer)".
const char *chart_thread_name(struct chart *chart, uint64_t thread);
