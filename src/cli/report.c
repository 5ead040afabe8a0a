#include "cli/report.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "jobs/analyse.h"
#include "jobs/convert.h"

enum { OVERVIEW_ROWS = 8 };

// First enum show_format, then enum convert_format but for nettrace.
static const char *const formats[] = {"text", "json", "csv", "speedscope", "chromium", "pprof", "folded", NULL};
enum { FIRST_EXPORT = SHOW_CSV + 1 };

struct report_args {
    struct show_args show;
    int format;
    struct view_options view;
    struct text_list providers, events;
};

static const struct option_spec output_options[] = {
    {"format", 0, OPTION_CHOICE, offsetof(struct report_args, format), "FORMAT",
     "text (the default), json or csv; for cpu, wall, alloc and heap also speedscope, chromium, pprof or folded",
     .choices = formats},
    {"output", 'o', OPTION_TEXT, offsetof(struct report_args, show.output), "FILE", "write the result there"},
    {0},
};

static const struct option_spec stack_options[] = {
    {"tree", 0, OPTION_FLAG, offsetof(struct report_args, view.tree), NULL,
     "show the call tree, with the hot path marked; --top counts its branches"},
    {"raw-names", 0, OPTION_FLAG, offsetof(struct report_args, view.raw_names), NULL,
     "spell methods as the runtime does, not as C# does"},
    {0},
};

static const struct option_spec event_options[] = {
    {"provider", 0, OPTION_LIST, offsetof(struct report_args, providers), "NAME",
     "only this provider's events; may be repeated, and * stands for any text"},
    {"event", 0, OPTION_LIST, offsetof(struct report_args, events), "NAME", "only events of this name or id; likewise"},
    {0},
};

static const struct option_spec heap_options[] = {
    {"type", 0, OPTION_TEXT, offsetof(struct report_args, view.type), "NAME",
     "only this type: its name, with or without the namespace, or a part of it; * stands for any text"},
    {"min-size", 0, OPTION_SIZE, offsetof(struct report_args, view.min_size), "SIZE",
     "only objects at least this large"},
    {"generation", 0, OPTION_CHOICE, offsetof(struct report_args, view.generation), NULL,
     "only objects there: a generation, or the large or the pinned object heap", .choices = heap_generation_names},
    {"pinned", 0, OPTION_FLAG, offsetof(struct report_args, view.pinned), NULL, "only objects that cannot move"},
    {0},
};

struct error *report_check_output(const char *path, const struct show_args *show)
{
    if (!show->output || file_is_stream(show->output) || !file_same(path, show->output))
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "the output would replace the trace itself, %s", path),
                      "give --output another name");
}

// The views that have a section, and those that never have one.
static bool is_worth_advice(const struct view *view, const struct report *report)
{
    bool is_advised = view->reads != INPUT_TRACE || view == &info_view || view == &events_view;
    array_each (section, &report->sections)
        is_advised |= text_equal((*section)->view, view->name);
    return is_advised;
}

static void advise(struct report *report, enum input_kind kind, const char *path)
{
    SCOPED(buffer) struct buffer advice = {0};
    buffer_puts(&advice, "More: clrlens report ");
    text_put_shell_word(&advice, text_equal(path, "-") ? "FILE" : path);
    buffer_puts(&advice, " VIEW, where VIEW is one of");
    for (const struct view *const *view = named_views; *view; view++)
        if ((*view)->reads == kind && is_worth_advice(*view, report))
            buffer_printf(&advice, " %s,", (*view)->name);
    advice.size--; // the last comma
    report->advice = arena_strdup(&report->arena, buffer_text(&advice));
}

struct error *report_file(const char *path, const struct view *view, const struct view_options *given,
                          const struct show_args *shown, struct invocation *call)
{
    struct show_args show = *shown;
    if (view == &overview && show.format == SHOW_TEXT && !show.top)
        show.top = OVERVIEW_ROWS;
    struct view_options options = *given;
    options.row_limit = show_row_limit(&show);
    options.sort = show.sort;

    AUTO(analysis) struct analysis *analysis = NULL;
    TRY(report_check_output(path, &show));
    TRY(analysis_run(path, view, &options, &analysis));
    if (view == &overview)
        advise(analysis->report, analysis->view->reads, path);
    TRY(show_report(analysis->report, &show));
    call->exit_code = analysis->exit_code;
    return analysis_check(analysis);
}

static struct error *export_stacks(const char *path, const struct view *view, const struct report_args *args,
                                   struct invocation *call)
{
    if ((args->view.tree && !view->profile) || args->show.top || args->show.sort || args->show.table)
        return error_create(ERROR_INPUT,
                            "--format %s holds every stack: --tree, --top, --sort and --table do not apply",
                            formats[args->format]);
    struct conversion conversion = {path, args->show.output, CONVERT_SPEEDSCOPE + args->format - FIRST_EXPORT, view,
                                    args->view};
    AUTO(report) struct report *notes = NULL;
    TRY(convert_run(&conversion, &notes));
    show_warnings(notes);
    call->exit_code = report_is_incomplete(notes) ? ERROR_PARTIAL : 0;
    return NULL;
}

// An option that is accepted does its job.
static struct error *check_features(const struct view *view, const struct report_args *args)
{
    const struct {
        bool is_used;
        const char *option;
        unsigned feature; // any one of these
    } uses[] = {
        {args->view.tree, "--tree", VIEW_STACKS | VIEW_TREE},
        {args->format >= FIRST_EXPORT, "this --format", VIEW_STACKS | VIEW_TREE},
        {args->providers.count > 0, "--provider", VIEW_EVENT_FILTERS},
        {args->events.count > 0, "--event", VIEW_EVENT_FILTERS},
        {args->view.type != NULL, "--type", VIEW_TYPE_FILTER},
        {args->view.min_size > 0, "--min-size", VIEW_OBJECT_FILTERS},
        {args->view.has_generation, "--generation", VIEW_OBJECT_FILTERS},
        {args->view.pinned, "--pinned", VIEW_OBJECT_FILTERS},
    };
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        if (!uses[i].is_used || view->features & uses[i].feature)
            continue;
        SCOPED(buffer) struct buffer names = {0};
        for (const struct view *const *other = named_views; *other; other++)
            if ((*other)->features & uses[i].feature)
                buffer_printf(&names, "%s%s", names.size ? ", " : "", (*other)->name);
        return error_hint(error_create(ERROR_INPUT, "%s does not apply to the %s view", uses[i].option, view->name),
                          "it is for these views: %s", buffer_text(&names));
    }
    return NULL;
}

static struct error *run(void *arguments, struct invocation *call)
{
    struct report_args *args = arguments;
    const char *path = call->operands.items[0];
    const struct view *view = args->view.tree || args->format >= FIRST_EXPORT ? &cpu_view : &overview;
    if (call->operands.count > 1)
        TRY(view_find(call->operands.items[1], &view));
    args->view.has_generation = args->view.generation >= 0;
    TRY(check_features(view, args));
    args->view.providers = (struct name_list){args->providers.items, args->providers.count};
    args->view.events = (struct name_list){args->events.items, args->events.count};
    if (args->format >= FIRST_EXPORT)
        return export_stacks(path, view, args, call);
    args->show.format = (enum show_format)args->format;
    return report_file(path, view, &args->view, &args->show, call);
}

static void describe(struct buffer *out)
{
    buffer_puts(out, "FILE is a .nettrace or .gcdump, plain, gzip or zip; - is standard input. With no view, an "
                     "overview.\n\nViews:\n");
    for (const struct view *const *view = named_views; *view; view++)
        help_put_entry(out, (*view)->name, (*view)->summary);
}

const struct command report_command = {
    .name = "report",
    .summary = "explain a recording",
    .operands = "FILE [VIEW]",
    .min_operands = 1,
    .max_operands = 2,
    .describe = describe,
    .groups = (const struct option_group[]){{"Output", output_options},
                                            {NULL, show_table_options, offsetof(struct report_args, show)},
                                            {"Stacks", stack_options},
                                            {"Events", event_options},
                                            {"Heaps", heap_options},
                                            {0}},
    .details = "Examples:\n"
               "  clrlens report trace.nettrace\n"
               "  clrlens report trace.nettrace cpu --tree\n"
               "  clrlens report trace.nettrace gc --sort pause_ms\n"
               "  clrlens report trace.nettrace events --event ExceptionThrown --format json\n"
               "  clrlens report heap.gcdump roots --type Order\n",
    .args_size = sizeof(struct report_args),
    .defaults = &(const struct report_args){.view.generation = -1},
    .run = run,
};
