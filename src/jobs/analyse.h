// Reads one file, once, through one view.
#pragma once
#include "analysis/view.h"
#include "base/input.h"

struct analysis {
    struct report *report;   // with the warnings about the file itself
    struct trace *trace;     // NULL unless the view reads one
    struct heap_graph *heap; // likewise
    const struct view *view; // as view_for_input chose it
    void *state;             // the view's
    int exit_code;           // of a command that shows the report: not 0 if it falls short of what was asked for

    struct view_options options;
    struct nettrace_parser *parser;
};

// A file that is cut or damaged is no error, once its header is there: the report says what is missing.
struct error *analysis_run(const char *path, const struct view *view, const struct view_options *options,
                           struct analysis **out);
struct error *analysis_run_on(struct input *input, const struct view *view, const struct view_options *options,
                              struct analysis **out);
void analysis_destroy(struct analysis *analysis);
DEFINE_AUTO(analysis)

// Call this after the report has been written, because its streamed rows are read only then.
struct error *analysis_check(struct analysis *analysis);

// The error for a stream that ended inside its header.
struct error *analysis_headless_error(const struct input *input);
