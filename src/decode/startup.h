// What a process did between its launch and its first request.
#pragma once
#include "decode/trace.h"
#include "model/profile.h"

#define STARTUP_NEVER INT64_MAX

struct sample_list {
    struct sample *items;
    size_t count, capacity;
};

struct startup {
    // Each is STARTUP_NEVER if the trace does not have it.
    int64_t resumed_ns;   // the runtime's first event: until then it waited for the recorder
    int64_t app_ns;       // the first module of the app's own was loaded
    int64_t listening_ns; // the web host had started
    int64_t request_ns, response_ns;

    // Those that began before the first request.
    struct sample_list compilations; // see decode/compilations.h
    struct sample_list loads;        // of assemblies, whose names are the labels. Only from .NET 5 on
    struct sample_list thread_samples;
    struct interner labels;
    bool is_cut; // there were too many to keep
};

// The result belongs to the trace.
const struct startup *startup_listen(struct trace *trace);
