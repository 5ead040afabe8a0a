// Reads a file, or several traces as one, once, through one view.
#pragma once
#include "analysis/view.h"
#include "jobs/read_trace.h"

struct analysis {
    struct report *report;         // with the warnings about the file itself
    struct trace *trace;           // NULL unless the view reads one
    struct heap_graph *heap;       // likewise
    struct process_state *process; // likewise
    struct clr *clr;               // of a dump or a live process; it owns `heap`
    const struct view *view;       // as view_for_input chose it
    void *state;                   // the view's
    int exit_code;                 // of a command that shows the report: not 0 if it falls short of what was asked for

    struct view_options options;
    const struct input_format *format;
    struct name_list further;
    struct trace_sources sources;
};

// A file that is cut or damaged is no error, once its header is there: the report says what is missing.
struct error *analysis_run(const char *path, const struct view *view, const struct view_options *options,
                           struct analysis **out);

// The traces at `further` are laid end to end behind `input`.
struct error *analysis_run_on(struct input *input, struct name_list further, const struct view *view,
                              const struct view_options *options, struct analysis **out);
// What the input is, unless a view asks for something else to be made of it. Reads nothing away.
struct error *analysis_input_kind(struct input *input, enum input_kind *out);

// Whether the input of an overview would also do for `view`.
bool analysis_offers(const struct analysis *analysis, const struct view *view);

void analysis_destroy(struct analysis *analysis);
DEFINE_AUTO(analysis)

// Call this after the report has been written, because its streamed rows are read only then.
struct error *analysis_check(struct analysis *analysis);
