// Garbage collections, put together from the runtime's events with the meanings that PerfView's GCStats gives them.
//
// A pause runs from the request to suspend until the threads run again. A background collection pauses twice, at its
// start and for its final marking, and others may run in between. When one of those starts within its first pause, that
// one is charged from its own start, so that no time counts twice.
//
// One difference: the runtime may announce a background collection and then run all of it with the threads suspended.
// PerfView shows only the time that suspending took. Here the pause is the whole of it.
#pragma once
#include "decode/trace.h"

enum generation { GENERATION_0, GENERATION_1, GENERATION_2, GENERATION_LARGE, GENERATION_PINNED, GENERATION_COUNT };

enum collection_kind {
    COLLECTION_BLOCKING,
    COLLECTION_BACKGROUND,
    COLLECTION_FOREGROUND, // blocks, during a background one
};

struct collection {
    uint32_t number, generation, reason;
    enum collection_kind kind;
    int64_t start_ns, pause_start_ns;
    int64_t pause_ns;
    int64_t final_pause_start_ns, final_pause_ns; // of a background one: the part of `pause_ns` that came later
    int64_t suspend_ns;                           // the part of the pause that went into stopping the threads
    int64_t duration_ns;                          // from start to end, with the concurrent part
    uint32_t trigger_stack;                       // in the trace's stacks: who asked for it or ran out of room, or 0

    uint64_t after[GENERATION_COUNT], promoted;
    uint32_t pinned_objects;
    bool has_before; // older runtimes do not tell
    uint64_t before[GENERATION_COUNT];
    bool compacted;

    bool has_sizes, has_resumed; // how far the events have got
};

struct collections {
    ARRAY(struct collection) all;        // by start
    ARRAY(struct collection) unfinished; // those whose end the trace lacks: it stops within them, or lost events
    uint32_t heaps;                      // the most that a collection used, or 0
    bool is_server;
};

// The result belongs to the trace. Once that has finished, it holds the collections that began in the selected time.
const struct collections *collections_listen(struct trace *trace);

// As PerfView names them: "AllocSmall", "Induced".
const char *collection_reason(const struct collection *collection);
const char *collection_kind_name(const struct collection *collection);

// Whether the app asked for it, as with GC.Collect.
bool collection_is_induced(const struct collection *collection);

uint64_t generations_total(const uint64_t sizes[GENERATION_COUNT]);
