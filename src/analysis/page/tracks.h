// What has no stacks, by name and by time: the timeline's tracks, and the figures of a range that is chosen on it.
#pragma once
#include "analysis/view.h"

// Each is a profile whose labels are names. What lasts a while counts where it began, as --from and --to count it.
enum track {
    TRACK_GC,       // pauses by generation
    TRACK_REQUESTS, // durations by route, of those that ended
    TRACK_FAILED,   // requests by route
    TRACK_DATABASE, // durations by statement
    TRACK_EVENTS,   // by provider and name
    TRACK_HEAP,     // sizes after collections. From here on they are levels: weight over count
    TRACK_RESIDENT,
    TRACK_MEMORY, // its parts
    TRACK_COUNTERS,
    TRACK_COUNT,
};

struct tracks;

struct tracks *tracks_create(struct trace *trace, const struct view_options *options);
void tracks_destroy(struct tracks *tracks);

// After the trace has finished. Returns TRACK_COUNT profiles, which the tracks own.
const struct profile *tracks_finish(struct tracks *tracks);
