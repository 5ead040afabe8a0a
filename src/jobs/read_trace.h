// Feeds files into one trace, each behind the one before.
#pragma once
#include "decode/trace.h"
#include "formats/detect.h"

// The parsers that own a trace's event types. A zeroed list is empty and ready.
struct trace_sources {
    ARRAY(struct nettrace_parser *) parsers;
};

void trace_sources_deinit(struct trace_sources *sources);

// `format` is a nettrace, or has `read_stacks`. A file that is cut or damaged is no error, once its header is
// there: the trace's defects say what is missing.
struct error *read_trace(struct trace *trace, struct input *input, const struct input_format *format,
                         struct trace_sources *sources);

// The error for a stream that ended inside its header.
struct error *read_trace_headless_error(const struct input *input);
