// The part of a recording that a report is about: a range of time and, for a benchmark, only its measured iterations.
#pragma once
#include "base/array.h"
#include "base/error.h"
#include "model/event.h"

struct moment {
    enum { MOMENT_UNSET, MOMENT_OFFSET, MOMENT_UNIX } kind;
    int64_t ns;
};

// An offset into the recording (`2.5s`, `00:01:30`), or an ISO 8601 time, which is local unless it says otherwise.
struct error *moment_parse(const char *text, struct moment *out);

struct selection_request {
    struct moment from, to;
    int64_t process;      // a pid, or 0: see decode/processes.h
    bool only_operations; // BenchmarkDotNet's, as its EventSource tells them
};

struct stretch {
    int64_t start_ns, end_ns;
};

struct selection {
    struct selection_request request;
    struct stretch range;
    ARRAY(struct stretch) iterations; // in time order. One that still runs ends at INT64_MAX
    uint64_t operations;
};

#define BENCHMARK_PROVIDER "BenchmarkDotNet.EngineEventSource"

void selection_deinit(struct selection *selection);

// Once the wall clock of time 0 is known.
void selection_resolve(struct selection *selection, int64_t start_unix_ns);

bool selection_wants(const struct selection *selection, const struct event_type *type);
void selection_note(struct selection *selection, const struct event *event);

bool selection_is_everything(const struct selection *selection);
bool selection_holds(const struct selection *selection, int64_t time_ns);

// Takes the first selected piece off the front of `*rest`. Returns false if there is none.
bool selection_take(const struct selection *selection, struct stretch *rest, struct stretch *out);

// How much is selected of a recording that ends at `end_ns`.
int64_t selection_duration_ns(const struct selection *selection, int64_t end_ns);
