// A profile in the formats of other viewers. Frames have Microsoft's names: Module!Namespace.Type.Method(args).
#pragma once
#include "base/output.h"
#include "model/profile.h"
#include "model/timeline.h"

#define EXPORTER "clrlens@" CLRLENS_VERSION " (dotnet-trace compatible)"

struct export
{
    const struct profile *profile;
    struct timeline *timeline; // NULL unless the profile weighs time and the format keeps its order
    const char *name;          // of the recording
    const char *app, *command; // or empty
    uint32_t pid;
    unsigned pointer_size;
    int64_t start_unix_ns, duration_ns;
};

// https://www.speedscope.app/file-format-schema.json. The first profile merges all threads, heaviest stack first; with
// a timeline, one for each thread follows, in time order and under dotnet-trace's pseudo-frames.
void speedscope_write(const struct export *export, struct output *out);
#define SPEEDSCOPE_MERGED_PROFILE "All threads"

// Chromium's Trace Event Format, for Perfetto. Needs a timeline.
void chromium_write(const struct export *export, struct output *out);

// profile.proto of github.com/google/pprof. `out` should compress.
void pprof_write(const struct export *export, struct output *out);

// A line for each stack, `root;...;leaf weight`, for flamegraph.pl. Time is in microseconds.
void folded_write(const struct export *export, struct output *out);
