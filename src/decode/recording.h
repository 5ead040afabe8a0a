// What a trace says about itself: the process, what was asked for, and how it ended. A zeroed one knows nothing yet.
#pragma once
#include "base/array.h"
#include "base/interner.h"
#include "model/event.h"
#include "model/report.h"

// Text is NULL where the trace does not say.
struct recording {
    const char *app, *command, *runtime, *system, *architecture;
    unsigned library_version; // the major one, or 0. .NET Core 3.1 says 4

    // The rest only clrlens records: see model/own_events.h.
    const char *tool, *profiles, *providers;
    const char *sampler, *sampler_note; // of the latest recording, if there are several
    uint32_t frequency_hz;
    int64_t process_age_ns; // at time 0
    double cpu_quota;
    uint64_t memory_limit, gc_limit;
    const char *settings;
    const char *end_reason;
    bool has_begun, ended_cleanly;          // of the latest of several recordings
    const char *trigger, *trigger_evidence; // the last condition that held
    ARRAY(struct warning) notices;

    struct map thread_names; // thread -> id in `text`
    struct interner text;
};

void recording_deinit(struct recording *recording);
bool recording_wants(const struct event_type *type);
void recording_note(struct recording *recording, const struct event *event);

// NULL if the trace does not name it.
const char *recording_thread_name(const struct recording *recording, uint64_t thread);

void recording_name_thread(struct recording *recording, uint64_t thread, const char *name);

// Adds the fields `trigger` and `trigger_evidence`. The latter may name a request's path.
void recording_add_trigger(const struct recording *recording, bool redact, struct report *report);

// Whether the app is known to have been compiled with Native AOT.
bool recording_is_aot(const struct recording *recording);

// The code of the notice that the symbols of such an app were not to be had.
#define WARNING_NO_SYMBOLS "no-symbols"
bool recording_lacks_symbols(const struct recording *recording);

bool recording_has_profile(const struct recording *recording, const char *name);

enum coverage { COVERAGE_UNKNOWN, COVERAGE_OFF, COVERAGE_ON };

// Whether `provider` was on with one of `keywords` (any, if 0) at `level`. This is what tells "none happened" from "not
// recorded", and only our own recordings know.
enum coverage recording_covers(const struct recording *recording, const char *provider, uint64_t keywords,
                               unsigned level);
