#include "jobs/read_trace.h"

#include "base/units.h"
#include "decode/imported.h"
#include "formats/nettrace_parser.h"

void trace_sources_deinit(struct trace_sources *sources)
{
    array_each (parser, &sources->parsers)
        nettrace_parser_destroy(*parser);
    array_deinit(&sources->parsers);
}

struct error *read_trace_headless_error(const struct input *input)
{
    return error_hint(error_create(ERROR_INPUT, "%s is cut short: it ends inside its header and holds no events%s%s",
                                   input_name(input), input_fault(input) ? ", because " : "",
                                   input_fault(input) ? input_fault(input) : ""),
                      "copy it again, or record again");
}

static void note_defects(struct trace *trace, const struct nettrace_progress *progress, uint64_t size,
                         const char *fault)
{
    trace->is_whole &= progress->ended && !progress->damaged_places && !fault;
    if (progress->damaged_places)
        trace_add_defect(trace, "damaged",
                         "the file is damaged in %s place%s, first at byte %s, where %s. The blocks there are left out",
                         format_count((int64_t)progress->damaged_places).text, progress->damaged_places > 1 ? "s" : "",
                         format_count((int64_t)progress->first_damage_offset).text, progress->first_damage);
    if (fault)
        trace_add_defect(trace, "damaged", "reading stopped at byte %s: %s", format_count((int64_t)size).text, fault);
    if (!progress->ended)
        trace_add_defect(trace, "truncated",
                         "the trace is cut short: its last whole block ends at byte %s of %s, %s into the recording. "
                         "This report has all that came before",
                         format_count((int64_t)progress->whole_bytes).text, format_count((int64_t)size).text,
                         format_duration(trace->end_ns).text);
    if (progress->missing_stacks)
        trace_add_defect(trace, "missing-stacks", "%s events refer to stacks that the file does not hold",
                         format_count((int64_t)progress->missing_stacks).text);
}

static struct error *read_nettrace(struct trace *trace, struct input *input, struct trace_sources *sources)
{
    struct event_sink sink = trace_sink(trace);
    struct nettrace_parser *parser = *array_push(&sources->parsers) = nettrace_parser_create(&sink);
    nettrace_parser_delay(parser, trace->end_ns);
    nettrace_parser_tolerate_damage(parser);
    uint64_t size = 0;
    for (struct cursor bytes = input_read(input); cursor_left(&bytes); bytes = input_read(input)) {
        size += cursor_left(&bytes);
        TRY(error_wrap(nettrace_parser_feed(parser, bytes.at, cursor_left(&bytes)), "cannot read %s",
                       input_name(input)));
    }
    nettrace_parser_finish(parser);
    const struct nettrace_progress *progress = nettrace_parser_progress(parser);
    if (!progress->has_header)
        return read_trace_headless_error(input);
    note_defects(trace, progress, size, input_fault(input));
    return NULL;
}

static void note_other_members(struct trace *trace, struct input *input)
{
    AUTO_FREE char *first = xstrdup(input_member(input));
    const char *second = format_next_readable_member(input);
    if (second)
        trace_add_defect(trace, "several-in-zip",
                         "the zip holds more than one trace, and only %s was read. Unpack it to read %s", first,
                         second);
}

static struct error *read_import(struct trace *trace, struct input *input, const struct input_format *format)
{
    SCOPED(import) struct import import = {0};
    TRY(error_wrap(format->read_stacks(input, &import), "cannot read %s as %s", input_name(input), format->noun));
    const char *shortfall = input_fault(input) ? input_fault(input) : import.shortfall;
    trace->is_whole &= !shortfall;
    if (shortfall)
        trace_add_defect(trace, "truncated", "the file was read only in part: %s. Its last threads may be missing",
                         shortfall);
    return imported_feed(trace, &import);
}

struct error *read_trace(struct trace *trace, struct input *input, const struct input_format *format,
                         struct trace_sources *sources)
{
    struct imported_facts before = trace->imported;
    bool is_first = !trace->source_count, was_recorded = sources->parsers.count > 0;
    trace_begin_source(trace, input_name(input));
    TRY(format == &nettrace_input ? read_nettrace(trace, input, sources) : read_import(trace, input, format));
    if (!is_first && (format == &nettrace_input ? !was_recorded : was_recorded || before.unit != trace->imported.unit))
        return error_hint(
            error_create(ERROR_INPUT, "%s is of another kind than the files before it", input_name(input)),
            "merge only traces, or only stack files with the same unit");
    if (input_member(input))
        note_other_members(trace, input);
    return NULL;
}
