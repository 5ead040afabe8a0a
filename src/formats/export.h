// A profile in the formats of other viewers. Each has a file of its own, and a row in EXPORTERS.
//
// Frames have Microsoft's names: Module!Namespace.Type.Method(args).
#pragma once
#include "base/output.h"
#include "model/profile.h"
#include "model/timeline.h"

#define EXPORTER "clrlens@" CLRLENS_VERSION " (dotnet-trace compatible)"
#define SPEEDSCOPE_MERGED_PROFILE "All threads"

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

struct exporter {
    const char *suffix; // of a file that `trace convert` names itself
    void (*write)(const struct export *export, struct output *out);
    enum { TIMELINE_UNUSED, TIMELINE_WANTED, TIMELINE_NEEDED } timeline;
    bool is_gzip; // whatever the file's name
};

// The second word is the one that --format takes, and the row stands for `const struct exporter WORD_exporter`.
#define EXPORTERS(ROW)          \
    ROW(SPEEDSCOPE, speedscope) \
    ROW(CHROMIUM, chromium)     \
    ROW(PPROF, pprof)           \
    ROW(FOLDED, folded)

#define DECLARE_EXPORTER(id, word) extern const struct exporter word##_exporter;
EXPORTERS(DECLARE_EXPORTER)
