// All that a page shows of a trace, from one pass: a panel for each view that has something to say, and the tracks.
#pragma once
#include "analysis/page/clock.h"
#include "analysis/page/tracks.h"

struct panel {
    const struct view *view;
    void *state;
    struct report *report;         // NULL if the page leaves it out
    const struct profile *profile; // of a view of stacks
};

struct trace_page {
    struct trace *trace;
    struct view_options options;
    ARRAY(struct panel) panels;
    struct tracks *gatherer;
    ARRAY(int64_t) joins_ns; // where each further file begins

    // Once it has finished.
    const struct profile *tracks; // by enum track
    struct page_clock clock;
};

// Its state is a `struct trace_page`, and its report that of `info`. The option `page_of` says what it shows.
extern const struct view trace_page_view;
