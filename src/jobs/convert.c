#include "jobs/convert.h"

#include "analysis/stack_view.h"
#include "base/file.h"
#include "base/text.h"
#include "decode/layouts.h"
#include "jobs/analyse.h"
#include "jobs/repair.h"

#define WORD(id, word) #word,
const char *const convert_format_names[] = {"nettrace", EXPORTERS(WORD) NULL};

#define ADDRESS(id, word) &word##_exporter,
static const struct exporter repairer = {".repaired.nettrace"};
static const struct exporter *const exporters[] = {&repairer, EXPORTERS(ADDRESS)};

char *convert_output_path(const char *input, const char *output, enum convert_format format)
{
    if (output && (file_is_stream(output) || text_ends_with(output, "/")))
        return xstrdup(output);
    bool has_extension = output && output_stem_length(output) < strlen(output);
    if (has_extension && (format == CONVERT_NETTRACE || !text_has_extension(output, ".nettrace")))
        return xstrdup(output);
    const char *base = output ? output : file_is_stream(input) ? "trace" : input;
    const char *suffix = output && format == CONVERT_NETTRACE ? ".nettrace" : exporters[format]->suffix;
    return xasprintf("%.*s%s", (int)output_stem_length(base), base, suffix);
}

static struct error *no_time_to_show(enum convert_format format, const struct profile *profile)
{
    return error_hint(error_create(ERROR_INPUT,
                                   "the %s format shows time in its order, which this %s view does not keep",
                                   convert_format_names[format], profile->name),
                      "use --format speedscope, pprof or folded");
}

// An empty file that says "done" helps nobody.
static struct error *check_contents(const struct conversion *conversion, const struct analysis *analysis)
{
    const struct stack_view *view = analysis->state;
    if (exporters[conversion->format]->timeline == TIMELINE_NEEDED && !view->has_timeline)
        return no_time_to_show(conversion->format, &view->profile);
    if (view->profile.count)
        return NULL;
    struct error *err = NULL;
    array_each (warning, &analysis->report->warnings) {
        struct error *cause = error_create(ERROR_INPUT, "%s", warning->message);
        cause->cause = err;
        err = cause;
    }
    if (view->unfiltered_count)
        return error_wrap(err ? err : error_create(ERROR_INPUT, "the filters leave no stack"),
                          "there is nothing to convert");
    if (view->gathered.count)
        return error_hint(error_wrap(err, "there is nothing to convert: every sampled thread was waiting"),
                          "for the waits, use `clrlens report FILE wall --format %s`",
                          convert_format_names[conversion->format]);
    err = error_wrap(err, "there is nothing to convert: the trace has no samples");
    if (view->profile.unit == UNIT_BYTES || !trace_count(analysis->trace, EVENT_ALLOCATION_TICK))
        return err;
    return error_hint(err, "for its allocations, use `clrlens report FILE alloc --format speedscope -o OUT.json`");
}

static struct error *write_export(const struct conversion *conversion, struct stack_view *view, struct output *out)
{
    const struct trace *trace = view->trace;
    const char *file_name = text_basename(conversion->input);
    AUTO_FREE char *name = xstrndup(file_name, output_stem_length(file_name));
    struct export export = {.profile = &view->profile,
                            .timeline = view->has_timeline ? &view->timeline : NULL,
                            .name = name,
                            .app = trace->recording.app ? trace->recording.app : "",
                            .command =
                                trace->recording.command && !view->options->redact ? trace->recording.command : "",
                            .pid = trace->header.pid,
                            .pointer_size = trace->header.pointer_size,
                            .start_unix_ns = trace->header.start_unix_ns,
                            .duration_ns = trace->end_ns};
    TRY(spool_check(&view->timeline.spans));
    exporters[conversion->format]->write(&export, out);
    TRY(spool_check(&view->timeline.spans));
    return output_commit(out);
}

// A tree that is not of call stacks, such as a heap's.
static struct error *write_tree(const struct conversion *conversion, const struct profile *profile, struct output *out)
{
    if (exporters[conversion->format]->timeline == TIMELINE_NEEDED)
        return no_time_to_show(conversion->format, profile);
    struct export export = {profile, .name = text_basename(conversion->input), .app = "", .command = ""};
    exporters[conversion->format]->write(&export, out);
    return output_commit(out);
}

struct error *convert_run(const struct conversion *conversion, struct report **out_notes)
{
    const struct exporter *exporter = exporters[conversion->format];
    if (conversion->output && !file_is_stream(conversion->output) && file_same(conversion->input, conversion->output))
        return error_hint(error_create(ERROR_INPUT, "the output would replace the trace itself, %s", conversion->input),
                          "give --output another name");
    AUTO(input) struct input *input = NULL;
    AUTO(output) struct output *out = NULL;
    TRY(input_open(conversion->input, &input));
    TRY((exporter->is_gzip ? output_open_gzip : output_open)(conversion->output, &out));
    if ((exporter->is_gzip || !exporter->write) && output_terminal_width(out))
        return error_hint(error_create(ERROR_INPUT, "%s is binary, and a terminal cannot show it",
                                       convert_format_names[conversion->format]),
                          "name a file with --output");
    if (!exporter->write)
        return repair_nettrace(input, out, out_notes);

    struct view_options options = conversion->options;
    options.raw_names = options.is_export = true;
    options.tree = conversion->view && conversion->view->profile;
    options.keeps_timeline = options.marks_leaves = exporter->timeline != TIMELINE_UNUSED;
    AUTO(analysis) struct analysis *analysis = NULL;
    TRY(analysis_run_on(input, conversion->further, conversion->view ? conversion->view : &samples_view, &options,
                        &analysis));
    if (analysis->view->profile) {
        TRY(write_tree(conversion, analysis->view->profile(analysis->state), out));
    } else {
        TRY(check_contents(conversion, analysis));
        TRY(write_export(conversion, analysis->state, out));
    }
    *out_notes = STEAL(analysis->report);
    return NULL;
}
