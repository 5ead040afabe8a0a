#include "jobs/repair.h"

#include "base/units.h"
#include "decode/layouts.h"
#include "decode/trace.h"
#include "formats/detect.h"
#include "formats/nettrace_parser.h"
#include "jobs/read_trace.h"

// Passes bytes on once the parser has vouched for them. Returns what stopped it, or NULL at the end of the input.
static struct error *copy_sound_prefix(struct input *input, struct nettrace_parser *parser, struct output *out)
{
    const struct nettrace_progress *progress = nettrace_parser_progress(parser);
    SCOPED(buffer) struct buffer unproven = {0};
    struct error *damage = NULL;
    for (struct cursor bytes;
         !damage && !progress->ended && !out->failed && (bytes = input_read(input), cursor_left(&bytes));) {
        uint64_t before = progress->whole_bytes;
        buffer_put(&unproven, bytes.at, cursor_left(&bytes));
        damage = nettrace_parser_feed(parser, bytes.at, cursor_left(&bytes));
        buffer_put(&out->buffer, unproven.data, progress->whole_bytes - before);
        buffer_consume(&unproven, progress->whole_bytes - before);
        output_pace(out);
    }
    return damage;
}

static struct report *describe(const struct trace *trace, const struct nettrace_progress *progress, const char *fault)
{
    struct report *notes = report_create("convert", NULL);
    if (!progress->ended)
        report_warn(notes, fault ? "damaged" : "truncated",
                    "the trace is sound up to byte %s, %s into the recording, where %s. The new file ends there",
                    format_count((int64_t)progress->whole_bytes).text, format_duration(trace->end_ns).text,
                    fault ? fault : "it is cut short");
    bool has_names =
        trace->recording.tool || trace_count(trace, EVENT_RUNDOWN_COMPLETE) || trace_count(trace, EVENT_SYMBOL);
    if (!progress->ended && !has_names)
        report_warn(notes, "unnamed-frames", "the list of methods came later, so frames will lack their names");
    trace_warn(trace, notes);
    return notes;
}

struct error *repair_nettrace(struct input *input, struct output *out, struct report **out_notes)
{
    const struct input_format *format;
    TRY(format_detect(input, &format));
    if (format != &nettrace_input)
        return error_create(ERROR_INPUT, "%s is not a nettrace, and cannot be made into one", input_name(input));
    AUTO(trace) struct trace *trace = trace_create();
    trace_begin_source(trace, input_name(input));
    struct event_sink sink = trace_sink(trace);
    AUTO(nettrace_parser) struct nettrace_parser *parser = nettrace_parser_create(&sink);
    const struct nettrace_progress *progress = nettrace_parser_progress(parser);

    AUTO(error) struct error *damage = copy_sound_prefix(input, parser, out);
    if (!progress->has_header)
        return damage ? error_wrap(STEAL(damage), "cannot read %s", input_name(input))
                      : read_trace_headless_error(input);
    if (!progress->events && !out->failed)
        return error_hint(error_create(ERROR_INPUT, "%s ends before its first event, so there is nothing to repair",
                                       input_name(input)),
                          "record again");
    nettrace_parser_put_end(parser, &out->buffer);
    TRY(output_commit(out));
    trace->is_whole = progress->ended;
    trace_finish(trace);
    *out_notes = describe(trace, progress, damage ? damage->message : input_fault(input));
    return NULL;
}
